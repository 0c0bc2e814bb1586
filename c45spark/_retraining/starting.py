"""Training from a saved model, which is grown on or refitted, in place of a new fit."""

from collections.abc import Callable, Mapping
from typing import Any

from .._data.fields import AnyTable
from .._errors import InputError
from .._ml.learners import ALGORITHMS
from .._ml.model import FittedModel
from .._ml.tree_models import TreeModel


class Start:
    """`params` may repeat the model's, so that one config file serves every run.

    `spelled` gives a param's name as the user would write it.
    """

    def __init__(
        self,
        model: FittedModel,
        params: Mapping[str, Any],
        refits: bool,
        algorithm: str | None = None,
        spelled: Callable[[str], str] = str,
    ) -> None:
        self.model, self._params, self._refits = model, dict(params), refits
        learner = model._fitted.origin.learner
        if algorithm and learner and ALGORITHMS[algorithm].__name__ != learner:
            raise InputError(
                f"--algorithm is {algorithm}, but {learner} made the model. Remove it."
            )
        if not (refits or isinstance(model, TreeModel)):
            raise InputError(
                f"--start-from grows one tree, but the model is {model!r}. "
                "To keep its tests, use retrain --refit."
            )
        # A fit adds to the excluded columns, and those that are no features change nothing.
        if not set(params.get("excludeCols", ())) & set(model.featureNames):
            self._params.pop("excludeCols", None)
        if refits:
            for name, value in self._params.items():
                _set_without_a_fit(model, name, value, spelled(name))

    def train(self, table: AnyTable) -> FittedModel:
        if self._refits:
            return self.model.refit(table)
        assert isinstance(self.model, TreeModel)
        return self.model.grow(table, **self._params)


def _set_without_a_fit(model: FittedModel, name: str, value: object, spelled: str) -> None:
    if name in model._of_the_cluster:
        model._record(**{name: value})
        return
    model._unfitted().setParams(**{name: value})  # A wrong value has a message of its own.
    try:
        model.setParams(**{name: value})
    except InputError:
        raise InputError(
            f"{spelled} is {value!r}, but the model has {model._value(name)!r}, "
            "and --refit keeps its params. Remove one of the two."
        ) from None
