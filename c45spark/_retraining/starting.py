"""What a run takes from an earlier model: its tests, or else its learner and params."""

from typing import Any

from .._data.fields import AnyTable
from .._errors import InputError
from .._ml.estimator import C45Estimator
from .._ml.learners import ALGORITHMS, C45Classifier
from .._ml.model import FittedModel
from .._ml.params import OF_THE_CLUSTER
from .._ml.persistence import public_name
from .._ml.tree_models import TreeModel
from .settings import NamedLearner


class Start:
    """The learner's params may repeat the model's, so that one config file serves every run."""

    def __init__(self, model: FittedModel, learner: NamedLearner, refits: bool) -> None:
        self.model, self._params, self._refits = (
            model.copy(),
            dict(learner.params(type(model))),
            refits,
        )
        model, params, spelled = self.model, self._params, learner.spelled
        model.setLabelCol(params.pop("labelCol", model.getLabelCol()))
        made_by = model._fitted.origin.learner
        if learner.kind and made_by and public_name(learner.kind) != made_by:
            name = next((name for name, kind in ALGORITHMS.items() if kind is learner.kind), "")
            raise InputError(f"--algorithm is {name}, but {made_by} made the model. Remove it.")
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

    def fit(self, table: AnyTable) -> FittedModel:
        if self._refits:
            return self.model.refit(table)
        assert isinstance(self.model, TreeModel)
        return self.model.grow(table, **self._params)


def estimator_for(learner: NamedLearner, current: FittedModel | None) -> C45Estimator[FittedModel]:
    """A run that names no learner has the current model's, with the params that it does not set."""
    if learner.kind or current is None:
        kind: type[C45Estimator[Any]] = learner.kind or C45Classifier
        return kind(**learner.params(kind))
    by_name = {kind.__name__: kind for kind in ALGORITHMS.values()}
    kind = by_name.get(current._fitted.origin.learner, C45Classifier)
    estimator, earlier = kind(), current._unfitted()
    inherited = {
        name: value
        for name, value in earlier._values().items()
        if earlier.isSet(name) and estimator.hasParam(name) and name not in OF_THE_CLUSTER
    }
    return estimator.setParams(**inherited | dict(learner.params(kind)))


def _set_without_a_fit(model: FittedModel, name: str, value: object, spelled: str) -> None:
    if name in OF_THE_CLUSTER:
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
