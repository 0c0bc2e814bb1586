"""Training from a saved model, which is grown on or refitted, in place of a new fit."""

from typing import Any

from .._data.fields import AnyTable
from .._errors import InputError
from .._ml.learners import ALGORITHMS
from .._ml.model import FittedModel
from .._ml.tree_models import TreeModel
from .arguments import flag_of
from .models import option_key, params_for
from .options import Options


class Start:
    """The options may repeat the model's params, so that one config file serves every run."""

    def __init__(self, model: FittedModel, options: Options) -> None:
        self.model, self._refits = model, options.get("refit", False)
        _check_algorithm(model, options)
        if not (self._refits or isinstance(model, TreeModel)):
            raise InputError(
                f"--start-from grows one tree, but the model is {model!r}. "
                "To keep its tests, use retrain --refit."
            )
        model.setLabelCol(options.get("label", model.getLabelCol()))
        self._params = _new_params(model, options)
        if self._refits:
            for name, value in self._params.items():
                _set_without_a_fit(model, name, value)

    def train(self, table: AnyTable) -> FittedModel:
        if self._refits:
            return self.model.refit(table)
        assert isinstance(self.model, TreeModel)
        return self.model.grow(table, **self._params)


def _check_algorithm(model: FittedModel, options: Options) -> None:
    learner, asked = model._fitted.origin.learner, options.get("algorithm")
    if asked and learner and ALGORITHMS[asked].__name__ != learner:
        raise InputError(f"--algorithm is {asked}, but {learner} made the model. Remove it.")


def _new_params(model: FittedModel, options: Options) -> dict[str, Any]:
    """A fit adds to the excluded columns, and those that are no features change nothing."""
    params = params_for(type(model), options)
    if not set(params.get("excludeCols", ())) & set(model.featureNames):
        params.pop("excludeCols", None)
    return params


def _set_without_a_fit(model: FittedModel, name: str, value: object) -> None:
    if name in model._of_the_cluster:
        model._record(**{name: value})
        return
    model._unfitted().setParams(**{name: value})  # A wrong value has a message of its own.
    try:
        model.setParams(**{name: value})
    except InputError:
        raise InputError(
            f"{flag_of(option_key(name))} is {value!r}, but the model has {model._value(name)!r}, "
            "and --refit keeps its params. Remove one of the two."
        ) from None
