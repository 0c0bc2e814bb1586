"""Quinlan's C4.5 decision tree, and its relatives, on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._errors import C45Warning, InputError

if TYPE_CHECKING:
    from ._ml.estimators import (
        C45Classifier,
        C45RuleClassifier,
        CARTClassifier,
        CARTRegressor,
        ID3Classifier,
    )
    from ._ml.evaluator import Evaluator
    from ._ml.loading import load
    from ._ml.rule_model import RuleSetModel
    from ._ml.selector import GainRatioSelector, GainRatioSelectorModel, rankFeatures
    from ._ml.tree_models import TreeClassificationModel, TreeRegressionModel
    from ._model.metrics import ClassificationSummary, RegressionSummary

__version__ = "0.1.0"
__all__ = [
    "C45Classifier",
    "C45RuleClassifier",
    "C45Warning",
    "CARTClassifier",
    "CARTRegressor",
    "ClassificationSummary",
    "Evaluator",
    "GainRatioSelector",
    "GainRatioSelectorModel",
    "ID3Classifier",
    "InputError",
    "RegressionSummary",
    "RuleSetModel",
    "TreeClassificationModel",
    "TreeRegressionModel",
    "load",
    "rankFeatures",
]
_HOMES = (
    "_ml.estimators",
    "_ml.evaluator",
    "_ml.loading",
    "_ml.selector",
    "_ml.tree_models",
    "_ml.rule_model",
    "_model.metrics",
)


def __getattr__(name: str) -> Any:
    """Import on first use, so that executors and `--help` do not pay for pyspark.ml."""
    for home in _HOMES if name in __all__ else ():
        found = vars(import_module(f"{__name__}.{home}")).get(name)
        if found:
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
