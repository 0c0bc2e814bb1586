"""The learners. They differ in their defaults, and share one engine."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from .._algorithm.settings import Settings
from .._training.config import FitConfig
from .configs import imply_monotone_needs, tree_config, unpruned_config
from .learner import Learner, Model
from .params import (
    ClassificationTreeParams,
    RegressionTreeParams,
    RuleParams,
    TreeParams,
)
from .rule_model import RuleSetModel
from .tree_models import TreeClassificationModel, TreeRegressionModel

_CART = Settings(threshold_cost=False, scale_min_cases=False, cuts_must_gain=False)
_CART_DEFAULTS = {
    "categoricalSplit": "binary",
    "thresholdStyle": "midpoint",
    "minInstancesPerNode": 1,
    "pruning": "none",
}


class _TreeLearner(Learner[Model], TreeParams):
    _family: ClassVar[Settings] = Settings()

    def _prepared(self, table: Any) -> Self:
        learner = super()._prepared(table)
        imply_monotone_needs(learner)
        return learner

    def _config(self) -> FitConfig:
        return tree_config(self, self._family)


class _TreeClassifier(_TreeLearner[TreeClassificationModel], ClassificationTreeParams):
    _model_class = TreeClassificationModel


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


class CompactTreeClassifier(_TreeClassifier):
    """A small tree that ranks rows well, and can be shown and defended.

    It grows best first to `maxLeaves`, with two-way tests at round thresholds. Every row
    reaches one leaf, and no leaf claims certainty.
    """

    _family = Settings(scale_min_cases=False)
    _own_defaults: ClassVar[dict[str, Any]] = {
        "growth": "best_first",
        "maxLeaves": 20,
        "criterion": "gain",
        "categoricalSplit": "binary",
        "missing": "learned",
        "thresholdStyle": "round",
        "categoryCost": 1.0,
        "shrinkage": 10.0,
        "minInstancesPerNode": 5,
        "pruning": "none",
        "collapse": False,
    }


class CARTRegressor(_TreeLearner[TreeRegressionModel], RegressionTreeParams):
    """CART with squared error, for a numeric label."""

    _family = _CART
    _own_defaults: ClassVar[dict[str, Any]] = _CART_DEFAULTS
    _model_class = TreeRegressionModel


class C45RuleClassifier(Learner[RuleSetModel], RuleParams):
    """C4.5's simplified, ordered rules, made from a sample and counted on the whole table."""

    _model_class = RuleSetModel

    def _config(self) -> FitConfig:
        return replace(unpruned_config(self, Settings()), sample_rows=self._value("sampleRows"))
