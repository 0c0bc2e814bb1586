"""The figures that say how a model did."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._errors import InputError
from .schema import Value, value_text

# The metrics of each task, as the summaries name them, and whether more is better.
CLASS_METRICS = {
    "accuracy": True,
    "auc": True,
    "prAuc": True,
    "ks": True,
    "macroF1": True,
    "recall": True,
    "precision": True,
    "cost": False,
    "logLoss": False,
    "brier": False,
}
REGRESSION_METRICS = {"r2": True, "rmse": False, "mae": False}
METRICS = CLASS_METRICS | REGRESSION_METRICS


@dataclass(frozen=True, repr=False, eq=False)
class ClassificationSummary:
    """How a classifier did. The matrix has actual classes as rows, and predicted as columns.

    `brier`, `prAuc`, `ks`, `recall` and `precision` are of `positiveClass`. Without one, `brier` is
    summed over the table's classes, the other figures are their means, and `reliability` and `roc`
    pool them. A class that the model never saw is one of them.

    >>> model.evaluate(next_month).confusionMatrix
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
    precision: float = np.nan
    cost: float = np.nan  # The mean cost of a row. Without a costMatrix, a mistake costs 1.
    gains: pd.DataFrame = field(default_factory=pd.DataFrame)
    positiveClass: Value | None = None
    weightCol: str | None = None  # The column that weighted the rows.
    _by_actual: pd.DataFrame = field(default_factory=pd.DataFrame)  # Each unseen class has a row.

    def toDict(self) -> dict[str, Any]:
        """The figures as plain values for JSON.

        >>> model.evaluate(next_month).toDict()["macroF1"]
        """
        names = [value_text(value) for value in self.perClass.index]
        per_class = self.perClass.set_axis(names).map(_plain).astype(object)
        return {
            "rows": self.rows,
            "weightCol": self.weightCol,
            "accuracy": self.accuracy,
            "logLoss": self.logLoss,
            "auc": _plain(self.auc),
            "macroF1": float(self.perClass["f1"][self.perClass["support"] > 0].mean()),
            **{
                name: _plain(getattr(self, name))
                for name in ("brier", "prAuc", "ks", "recall", "precision", "cost")
            },
            "reliability": self.reliability.to_dict("records"),
            "classes": names[: self.confusionMatrix.shape[1]],
            "confusionMatrix": self.confusionMatrix.to_numpy().tolist(),
            "perClass": per_class.where(per_class.notna(), None).to_dict("index"),
        }

    def __repr__(self) -> str:
        figures = f"rows={self.rows}, accuracy={self.accuracy:.4f}, auc={self.auc:.4f}"
        weighted = f", weightCol={self.weightCol!r}" if self.weightCol else ""
        return f"ClassificationSummary({figures}{weighted})"


@dataclass(frozen=True)
class RegressionSummary:
    """How a regression tree did. R² is NaN if the label is constant.

    >>> regression.evaluate(next_month).rmse
    """

    rows: int
    rmse: float
    mae: float
    r2: float
    weightCol: str | None = None  # The column that weighted the rows.
    # Each residual, the label less the prediction, to within 0.4%, and its share of the rows.
    residuals: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False, compare=False)

    def toDict(self) -> dict[str, Any]:
        """The figures as plain values for JSON.

        >>> regression.evaluate(next_month).toDict()
        """
        return {
            "rows": self.rows,
            "weightCol": self.weightCol,
            "rmse": self.rmse,
            "mae": self.mae,
            "r2": _plain(self.r2),
        }


Summary = ClassificationSummary | RegressionSummary


def mean_cost(by_actual: pd.DataFrame, classes: Sequence[Value], costs: Array | None) -> float:
    table = cost_of_pairs(by_actual.index.tolist(), by_actual.columns.tolist(), classes, costs)
    weights = by_actual.to_numpy()
    return float((table * weights).sum() / weights.sum())


def cost_of_pairs(
    actual: Sequence[Value],
    predicted: Sequence[Value],
    classes: Sequence[Value],
    costs: Array | None,
) -> Array:
    """As (actual, predicted). `costs` are among `classes`, and any other mistake costs 1."""
    table = np.not_equal.outer(np.array(actual, object), np.array(predicted, object)).astype(float)
    if costs is None:
        return np.asarray(table)
    places = {value: place for place, value in enumerate(classes)}
    rows = np.array([places.get(value, -1) for value in actual])
    columns = np.array([places.get(value, -1) for value in predicted])
    are_known = np.logical_and.outer(rows >= 0, columns >= 0)
    return np.asarray(np.where(are_known, costs[np.ix_(rows, columns)], table))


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
