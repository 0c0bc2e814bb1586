"""The learners. They differ in their defaults, and share one engine."""

from typing import Any, ClassVar, TypeVar

from pyspark.ml import Estimator
from pyspark.sql import DataFrame

from .._algorithm.settings import Settings
from .._engine.columns import require_table
from .._engine.fit import fit_tree
from .._engine.rules import fit_rules
from .._model.fitted import Fitted
from .model import FittedModel
from .params import ClassificationTreeParams, RegressionTreeParams, RuleParams, TreeParams
from .persistence import Persistent
from .requests import growth_request, tree_request
from .rule_model import RuleSetModel
from .settings import HasSettings
from .tree_models import TreeClassificationModel, TreeRegressionModel

Model = TypeVar("Model", bound=FittedModel)

_CART = Settings(threshold_cost=False, scale_min_cases=False, cuts_must_gain=False)
_CART_DEFAULTS = {
    "categoricalSplit": "binary",
    "thresholdStyle": "midpoint",
    "minInstancesPerNode": 1,
    "pruning": "none",
}


class _TreeLearner(TreeParams, Persistent):
    _family: ClassVar[Settings] = Settings()

    def _grow(self, dataset: DataFrame) -> Fitted:
        method = self._value("pruning")
        if method == "none" and not self.isSet("pruning") and self._value("ccpAlpha") is not None:
            method = "cost_complexity"  # as in scikit-learn, an alpha is enough
        return fit_tree(require_table(dataset), tree_request(self, self._family, method))


class _TreeClassifier(Estimator[TreeClassificationModel], ClassificationTreeParams, _TreeLearner):
    def _fit(self, dataset: DataFrame) -> TreeClassificationModel:
        return _as_model(TreeClassificationModel(), self._grow(dataset), self)


class C45Classifier(_TreeClassifier):
    """Quinlan's C4.5 Release 8, from raw columns with missing values.

    >>> model = C45Classifier(labelCol="play").fit(table)  # doctest: +SKIP

    `explainParams()` lists the params.
    """


class ID3Classifier(_TreeClassifier):
    """ID3: plain gain, a branch for each category, and no pruning."""

    _family = Settings(threshold_cost=False, scale_min_cases=False)
    _own_defaults: ClassVar[dict[str, Any]] = {
        "criterion": "gain",
        "minInstancesPerNode": 1,
        "pruning": "none",
        "collapse": False,
    }


class CARTClassifier(_TreeClassifier):
    """CART: Gini and two branches to a test. Its defaults grow the tree that scikit-learn's do."""

    _family = _CART
    _own_defaults: ClassVar[dict[str, Any]] = _CART_DEFAULTS | {
        "criterion": "gini",
        "collapse": False,
    }


class CARTRegressor(Estimator[TreeRegressionModel], RegressionTreeParams, _TreeLearner):
    """CART with squared error, for a numeric label."""

    _family = _CART
    _own_defaults: ClassVar[dict[str, Any]] = _CART_DEFAULTS

    def _fit(self, dataset: DataFrame) -> TreeRegressionModel:
        return _as_model(TreeRegressionModel(), self._grow(dataset), self)


class C45RuleClassifier(Estimator[RuleSetModel], RuleParams, Persistent):
    """C4.5's simplified, ordered rules, made from a sample and counted on the whole table."""

    def _fit(self, dataset: DataFrame) -> RuleSetModel:
        request = growth_request(self, Settings())
        fitted = fit_rules(require_table(dataset), request, self._value("sampleRows"))
        return _as_model(RuleSetModel(), fitted, self)


def _as_model(model: Model, fitted: Fitted, estimator: HasSettings) -> Model:
    estimator._copyValues(model)
    model._fitted, model._is_fitted = fitted, True
    return model
