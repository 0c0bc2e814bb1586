"""The figures that say how a model did."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError
from .schema import value_text

# The metrics of each task, as the summaries name them, and whether more is better.
CLASS_METRICS = {
    "accuracy": True,
    "auc": True,
    "prAuc": True,
    "ks": True,
    "macroF1": True,
    "recall": True,
    "logLoss": False,
    "brier": False,
}
REGRESSION_METRICS = {"r2": True, "rmse": False, "mae": False}
METRICS = CLASS_METRICS | REGRESSION_METRICS


@dataclass(frozen=True, repr=False, eq=False)
class ClassificationSummary:
    """How a classifier did. The matrix has actual classes as rows, and predicted as columns.

    From `brier` on, figures are of the positive class. Without one, `brier` is summed over the
    classes, the two tables pool them, and the other figures are their means.
    """

    rows: int
    accuracy: float
    logLoss: float
    auc: float  # the mean over classes of one against the rest; NaN if the rows have one class
    confusionMatrix: pd.DataFrame
    perClass: pd.DataFrame
    brier: float = np.nan
    prAuc: float = np.nan
    ks: float = np.nan
    recall: float = np.nan
    reliability: pd.DataFrame = field(default_factory=pd.DataFrame)
    roc: pd.DataFrame = field(default_factory=pd.DataFrame)

    def toDict(self) -> dict[str, Any]:
        """The figures as plain values for JSON."""
        names = [value_text(value) for value in self.perClass.index]
        per_class = self.perClass.set_axis(names).map(_plain).astype(object)
        return {
            "rows": self.rows,
            "accuracy": self.accuracy,
            "logLoss": self.logLoss,
            "auc": _plain(self.auc),
            "macroF1": float(self.perClass["f1"][self.perClass["support"] > 0].mean()),
            **{name: _plain(getattr(self, name)) for name in ("brier", "prAuc", "ks", "recall")},
            "reliability": self.reliability.to_dict("records"),
            "classes": names,
            "confusionMatrix": self.confusionMatrix.to_numpy().tolist(),
            "perClass": per_class.where(per_class.notna(), None).to_dict("index"),
        }

    def __repr__(self) -> str:
        figures = f"rows={self.rows}, accuracy={self.accuracy:.4f}, auc={self.auc:.4f}"
        return f"ClassificationSummary({figures})"


@dataclass(frozen=True)
class RegressionSummary:
    """How a regression tree did. R² is NaN if the label is constant."""

    rows: int
    rmse: float
    mae: float
    r2: float

    def toDict(self) -> dict[str, Any]:
        """The figures as plain values for JSON."""
        return {"rows": self.rows, "rmse": self.rmse, "mae": self.mae, "r2": _plain(self.r2)}


Summary = ClassificationSummary | RegressionSummary


def require_metric(name: str, regression: bool) -> None:
    known = REGRESSION_METRICS if regression else CLASS_METRICS
    if name not in known:
        task = "regression" if regression else "classification"
        raise InputError(f"{name!r} is not a metric for {task}. Use one of {', '.join(known)}.")


def metric_of(summary: Summary, name: str) -> float:
    """NaN where the metric is undefined."""
    value = summary.toDict()[name]
    return np.nan if value is None else float(value)


def _plain(number: float) -> float | None:
    return None if np.isnan(number) else number
