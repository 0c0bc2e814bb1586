"""Quinlan's C4.5 decision tree, and its relatives, on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._errors import C45Warning, InputError
from ._version import __version__ as __version__

if TYPE_CHECKING:
    from ._ml.dataset import Dataset
    from ._ml.ensemble_model import EnsembleModel
    from ._ml.evaluator import Evaluator
    from ._ml.leaf_model import RuleSetModel
    from ._ml.learners import (
        BoostedC45Classifier,
        C45Classifier,
        C45ForestClassifier,
        C45RuleClassifier,
        CARTClassifier,
        CARTRegressor,
        CompactTreeClassifier,
        CompactTreeRegressor,
        ID3Classifier,
        UpliftTree,
    )
    from ._ml.loading import load
    from ._ml.selector import GainRatioSelector, GainRatioSelectorModel, rankFeatures
    from ._ml.tree_models import TreeClassificationModel, TreeRegressionModel
    from ._ml.tuning import TuningResult, tune
    from ._ml.uplift_model import UpliftModel
    from ._retraining.store import RetrainResult, Store
    from ._targets.class_metrics import ClassificationSummary
    from ._targets.effect_metrics import UpliftSummary
    from ._targets.number_metrics import RegressionSummary
    from ._targets.rate_metrics import RateSummary
    from ._views.comparison import Comparison


_HOMES = {
    "_ml.dataset": ("Dataset",),
    "_ml.ensemble_model": ("EnsembleModel",),
    "_ml.learners": (
        "BoostedC45Classifier",
        "C45Classifier",
        "C45ForestClassifier",
        "C45RuleClassifier",
        "CARTClassifier",
        "CARTRegressor",
        "CompactTreeClassifier",
        "CompactTreeRegressor",
        "ID3Classifier",
        "UpliftTree",
    ),
    "_ml.evaluator": ("Evaluator",),
    "_ml.loading": ("load",),
    "_ml.leaf_model": ("RuleSetModel",),
    "_ml.selector": ("GainRatioSelector", "GainRatioSelectorModel", "rankFeatures"),
    "_retraining.store": ("RetrainResult", "Store"),
    "_ml.tree_models": ("TreeClassificationModel", "TreeRegressionModel"),
    "_ml.tuning": ("TuningResult", "tune"),
    "_ml.uplift_model": ("UpliftModel",),
    "_targets.effect_metrics": ("UpliftSummary",),
    "_targets.rate_metrics": ("RateSummary",),
    "_targets.class_metrics": ("ClassificationSummary",),
    "_targets.number_metrics": ("RegressionSummary",),
    "_views.comparison": ("Comparison",),
}
__all__ = [
    "BoostedC45Classifier",
    "C45Classifier",
    "C45ForestClassifier",
    "C45RuleClassifier",
    "C45Warning",
    "CARTClassifier",
    "CARTRegressor",
    "ClassificationSummary",
    "CompactTreeClassifier",
    "CompactTreeRegressor",
    "Comparison",
    "Dataset",
    "EnsembleModel",
    "Evaluator",
    "GainRatioSelector",
    "GainRatioSelectorModel",
    "ID3Classifier",
    "InputError",
    "RateSummary",
    "RegressionSummary",
    "RetrainResult",
    "RuleSetModel",
    "Store",
    "TreeClassificationModel",
    "TreeRegressionModel",
    "TuningResult",
    "UpliftModel",
    "UpliftSummary",
    "UpliftTree",
    "load",
    "rankFeatures",
    "tune",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that executors do not pay for pyspark.ml."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    if name in ("mlflow", "sklearn"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
