"""The learners. They differ in their defaults, and share one engine."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

from .._algorithm.settings import Settings
from .._training.config import FitConfig
from .configs import imply_monotone_needs, tree_config, unpruned_config
from .ensemble_model import EnsembleModel, refuse_leaf_output
from .learner import Learner, Model
from .params import (
    BoostingParams,
    ClassificationTreeParams,
    ForestParams,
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


class _EnsembleLearner(_TreeLearner[EnsembleModel]):
    _model_class = EnsembleModel

    def _config(self) -> FitConfig:
        for name in ("leafCol", "pathCol"):
            refuse_leaf_output(name, self._value(name))
        config = super()._config()
        return replace(config, growth=replace(config.growth, **self._ensemble_fields()))

    @abstractmethod
    def _ensemble_fields(self) -> dict[str, Any]:
        """What the params add to the growth config."""


class BoostedC45Classifier(_EnsembleLearner, BoostingParams):
    """Pruned C4.5 trees, each of which weighs most the rows that the earlier ones got wrong.

    With validationIndicatorCol or validationFraction, it keeps the best number of trials.
    """

    _own_defaults: ClassVar[dict[str, Any]] = {
        "trials": 10,
        "learningRate": 0.5,
        "minWeightFractionPerNode": 1 / 2000,
    }

    def _ensemble_fields(self) -> dict[str, Any]:
        fields = {"trials": self._value("trials"), "learning_rate": self._value("learningRate")}
        if self.isSet("validationFraction"):
            fields["validation_fraction"] = self._value("validationFraction")
        return fields


class C45ForestClassifier(_EnsembleLearner, ForestParams):
    """Unpruned trees, each on its own draw of the rows, and of the features at each node."""

    _family = _CART
    _own_defaults: ClassVar[dict[str, Any]] = _CART_DEFAULTS | {
        "numTrees": 20,
        "featureSubsetStrategy": "auto",
        "criterion": "gain",
        "collapse": False,
        "missing": "learned",
        "categoryCost": 1.0,
        "minWeightFractionPerNode": 1 / 20_000,
    }

    def _ensemble_fields(self) -> dict[str, Any]:
        trees, subset = self._value("numTrees"), self._value("featureSubsetStrategy")
        if subset == "auto":
            subset = "sqrt" if trees > 1 else "all"
        return {"forest_trees": trees, "feature_subset": subset}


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
