"""The learners. They differ in their defaults, and share one engine."""

from typing import Any, ClassVar, Self

from .._data.fields import AnyTable
from .._errors import InputError
from .._model.origin import Family, Kind
from .._targets.effect import Effect
from .._targets.number import Number
from .._targets.ranges import Ranges
from .._targets.rate import Rate
from .._targets.target import Target
from .._training.config import FitConfig
from . import keywords
from .configs import imply_needs
from .ensemble_model import EnsembleModel, refuse_leaf_output
from .estimator import C45Estimator, Model
from .leaf_model import RuleSetModel
from .params import (
    BOOSTING_PARAMS,
    CLASSIFICATION_TREE_PARAMS,
    FOREST_PARAMS,
    REGRESSION_TREE_PARAMS,
    RULE_PARAMS,
    UPLIFT_PARAMS,
)
from .tree_models import TreeClassificationModel, TreeRegressionModel
from .uplift_model import UpliftModel

_CART = Family(threshold_cost=False, scale_min_cases=False, cuts_must_gain=False)
_COMPACT = Family(scale_min_cases=False)
_CART_DEFAULTS: dict[str, object] = {
    "categoricalSplit": "binary",
    "thresholdStyle": "midpoint",
    "minInstancesPerNode": 1,
    "pruning": "none",
}


_COMPACT_DEFAULTS: dict[str, object] = {
    "growth": "best_first",
    "maxLeaves": 20,
    "categoricalSplit": "binary",
    "missing": "learned",
    "thresholdStyle": "round",
    "categoryCost": 1.0,
    "shrinkage": 10.0,
    "minInstancesPerNode": 5,
    "pruning": "none",
}


class _TreeLearner(C45Estimator[Model]):
    def _prepared(self, table: AnyTable) -> Self:
        learner = super()._prepared(table)
        imply_needs(learner)
        return learner


class _TreeClassifier(keywords.ClassificationTreeKeywords, _TreeLearner[TreeClassificationModel]):
    _declared = CLASSIFICATION_TREE_PARAMS
    _model_class = TreeClassificationModel


class _TreeRegressor(keywords.RegressionTreeKeywords, _TreeLearner[TreeRegressionModel]):
    _declared = REGRESSION_TREE_PARAMS
    _model_class = TreeRegressionModel

    @property
    def _target(self) -> type[Target]:
        if self._value("exposureCol") and self._value("quantiles"):
            raise InputError("A rate has no quantiles. Set exposureCol or quantiles, but not both.")
        if self._value("exposureCol"):
            return Rate
        return Ranges if self._value("quantiles") else Number


class C45Classifier(_TreeClassifier):
    """Quinlan's C4.5 Release 8, from raw columns with missing values.

    >>> model = C45Classifier(labelCol="defaulted").fit(loans)
    """


class ID3Classifier(_TreeClassifier):
    """ID3: plain gain, a branch for each category, and no pruning.

    >>> model = ID3Classifier(labelCol="defaulted", maxDepth=3).fit(loans)
    """

    _family = Family(threshold_cost=False, scale_min_cases=False)
    _own_defaults: ClassVar[dict[str, object]] = {
        "criterion": "gain",
        "minInstancesPerNode": 1,
        "pruning": "none",
        "collapse": False,
    }


class CARTClassifier(_TreeClassifier):
    """CART: Gini and two branches to a test. Its defaults grow the tree that scikit-learn's do.

    >>> model = CARTClassifier(labelCol="defaulted", pruning="cost_complexity").fit(loans)
    """

    _family = _CART
    _own_defaults: ClassVar[dict[str, object]] = _CART_DEFAULTS | {
        "criterion": "gini",
        "collapse": False,
    }


class CompactTreeClassifier(_TreeClassifier):
    """A small tree that ranks rows well, and can be shown and defended.

    It grows best first to `maxLeaves`, with two-way tests at round thresholds. Every row
    reaches one leaf, and no leaf claims certainty.

    >>> model = CompactTreeClassifier(labelCol="defaulted", maxLeaves=8).fit(loans)
    """

    _family = _COMPACT
    _own_metric = "logLoss"  # It is made to rank rows, often of a class too rare to move accuracy.
    _own_defaults: ClassVar[dict[str, object]] = _COMPACT_DEFAULTS | {
        "criterion": "gain",
        "collapse": False,
    }


class _EnsembleLearner(_TreeLearner[EnsembleModel]):
    _model_class = EnsembleModel

    def _config(self) -> FitConfig:
        for name in ("leafCol", "pathCol"):
            refuse_leaf_output(name, self._value(name))
        return super()._config()


class BoostedC45Classifier(keywords.BoostingKeywords, _EnsembleLearner):
    """Pruned C4.5 trees, each of which weighs most the rows that the earlier ones got wrong.

    With validationIndicatorCol or validationFraction, it keeps the best number of trials.

    >>> model = BoostedC45Classifier(labelCol="defaulted", trials=5).fit(loans)
    """

    _family = Family(Kind.BOOSTED)
    _declared = BOOSTING_PARAMS

    _own_defaults: ClassVar[dict[str, object]] = {
        "trials": 10,
        "learningRate": 0.5,
        "minWeightFractionPerNode": 1 / 2000,
    }


class C45ForestClassifier(keywords.ForestKeywords, _EnsembleLearner):
    """Unpruned trees, each on its own draw of the rows, and of the features at each node.

    >>> model = C45ForestClassifier(labelCol="defaulted", numTrees=10).fit(loans)
    """

    _family = _CART._replace(kind=Kind.FOREST)
    _declared = FOREST_PARAMS

    _own_defaults: ClassVar[dict[str, object]] = _CART_DEFAULTS | {
        "numTrees": 20,
        "featureSubsetStrategy": "auto",
        "criterion": "gain",
        "collapse": False,
        "missing": "learned",
        "categoryCost": 1.0,
        "minWeightFractionPerNode": 1 / 20_000,
    }


class CARTRegressor(_TreeRegressor):
    """CART with squared error, for a numeric label.

    >>> model = CARTRegressor(labelCol="income", maxDepth=4).fit(loans)
    """

    _family = _CART

    _own_defaults: ClassVar[dict[str, object]] = _CART_DEFAULTS


class CompactTreeRegressor(_TreeRegressor):
    """A small tree for a numeric label, which can be shown and defended.

    It grows as CompactTreeClassifier does, by squared error. The label's noise decides when it
    stops, and how far a leaf's estimate stays with its parent's.

    >>> model = CompactTreeRegressor(labelCol="income", maxLeaves=8).fit(loans)
    """

    _family = _COMPACT
    _own_defaults: ClassVar[dict[str, object]] = _COMPACT_DEFAULTS | {"shrinkage": None}


class UpliftTree(keywords.UpliftKeywords, _TreeLearner[UpliftModel]):
    """A small tree of a treatment's effects, from the rows of an experiment.

    Half of the rows choose the tests, and only the others give the effects and their intervals.
    minInstancesPerNode counts the rows that a branch can expect in the smaller arm.

    >>> effects = UpliftTree(labelCol="bought", treatmentCol="arm", control="none").fit(campaign)
    """

    _declared = UPLIFT_PARAMS
    _model_class = UpliftModel
    # Effects are faint beside the noise, so a test that had to be clear would leave most unfound.
    # Tests still pay for their noise, or a column of many values would win by chance.
    _family = _COMPACT._replace(cuts_must_gain=False)
    _own_defaults: ClassVar[dict[str, object]] = _COMPACT_DEFAULTS | {
        "maxLeaves": 8,
        "minInstancesPerNode": 50,
        "shrinkage": 0.0,
    }

    @property
    def _target(self) -> type[Target]:
        return Effect

    def _prepared(self, table: AnyTable) -> Self:
        learner = super()._prepared(table)
        if not learner._value("treatmentCol"):
            raise InputError(
                "UpliftTree needs treatmentCol (--treatment-col), the column of the arms."
            )
        return learner


class C45RuleClassifier(keywords.RuleKeywords, C45Estimator[RuleSetModel]):
    """C4.5's simplified, ordered rules, made from a sample and counted on the whole table.

    >>> model = C45RuleClassifier(labelCol="defaulted").fit(loans)
    """

    _family = Family(Kind.RULES)
    _declared = RULE_PARAMS
    _model_class = RuleSetModel


# By the names that the commands take.
ALGORITHMS: dict[str, type[C45Estimator[Any]]] = {
    "c45": C45Classifier,
    "compact": CompactTreeClassifier,
    "compact-regression": CompactTreeRegressor,
    "uplift": UpliftTree,
    "id3": ID3Classifier,
    "cart": CARTClassifier,
    "cart-regression": CARTRegressor,
    "rules": C45RuleClassifier,
    "boosted": BoostedC45Classifier,
    "forest": C45ForestClassifier,
}
