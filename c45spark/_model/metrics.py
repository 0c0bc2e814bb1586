"""Sums over scored rows, which merge across tasks, and the figures that follow from them."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._errors import InputError, warn
from .curves import Curve
from .schema import Column, value_text
from .unseen import UnseenValues

UNSEEN_LABEL = "(unseen)"  # stands for every label that the model was not trained on
_LEAST_PROBABILITY = 1e-15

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


class ClassificationSums:
    def __init__(self, label: Column, positive: int | None) -> None:
        self.positive, self.squared_errors = positive, np.zeros(len(label.categories))
        self.label, self.classes, self.unseen = label, label.categories, UnseenValues()
        self.rows = self.unlabelled = 0
        self.loss = 0.0
        self.confusion = np.zeros((len(self.classes) + 1, len(self.classes)))
        self.curves = [Curve()] * len(self.classes)

    @property
    def weight(self) -> float:
        return float(self.confusion.sum())

    def add(
        self, actual: Array, weights: Array, groups: Array, predicted: Array, probabilities: Array
    ) -> None:
        """The first three are by row, and the last two by group. An unseen label is negative."""
        seen, count = actual >= 0, len(self.classes)
        labels = np.where(seen, actual, count).astype(np.intp)
        self.rows += len(labels)
        np.add.at(self.confusion, (labels, predicted[groups]), weights)
        given = np.where(seen, probabilities[groups, labels % count], 0)
        self.loss -= weights @ np.log(given.clip(_LEAST_PROBABILITY))
        size = len(probabilities)
        by_label = np.bincount(labels * size + groups, weights, (count + 1) * size)
        by_label = by_label.reshape(count + 1, size)
        totals = by_label.sum(axis=0)
        for label, column in enumerate(probabilities.T):
            own, others = by_label[label], totals - by_label[label]
            self.squared_errors[label] += own @ (1 - column) ** 2 + others @ column**2
            self.curves[label] = self.curves[label].with_weights(column, own, others)

    def merge(self, other: "ClassificationSums") -> "ClassificationSums":
        self.rows += other.rows
        self.unlabelled += other.unlabelled
        self.loss += other.loss
        self.unseen.merge(other.unseen)
        self.confusion += other.confusion
        self.squared_errors += other.squared_errors
        self.curves = list(map(Curve.merge, self.curves, other.curves))
        return self

    def summary(self) -> ClassificationSummary:
        self.check_labels()
        right, support, predicted = (
            np.diag(self.confusion),
            self.confusion[:-1].sum(axis=1),
            self.confusion.sum(axis=0),
        )
        figures = pd.DataFrame([curve.figures() for curve in self.curves])
        figures["recall"] = right / np.where(support > 0, support, np.nan)
        shown = list(range(len(self.classes))) if self.positive is None else [self.positive]
        curve = reduce(Curve.merge, (self.curves[label] for label in shown))
        per_class = {
            "precision": right / np.where(predicted > 0, predicted, 1),
            "recall": right / np.where(support > 0, support, 1),
            "f1": 2 * right / np.where(right > 0, support + predicted, 1),
            "auc": figures["auc"].to_numpy(),
            "support": _whole_if_possible(support),
        }
        names = [*self.classes, UNSEEN_LABEL][: len(self.classes) + bool(self.confusion[-1].any())]
        matrix = _whole_if_possible(self.confusion[: len(names)])
        return ClassificationSummary(
            self.rows,
            float(right.sum() / self.weight),
            float(self.loss / self.weight),
            float(figures["auc"].mean()),
            pd.DataFrame(
                matrix, pd.Index(names, name="actual"), pd.Index(self.classes, name="predicted")
            ),
            pd.DataFrame(per_class, pd.Index(self.classes, name="class")),
            float(self.squared_errors[shown].sum() / self.weight),
            float(figures["prAuc"].iloc[shown].mean()),
            float(figures["ks"].iloc[shown].mean()),
            float(figures["recall"].iloc[shown].mean()),
            curve.reliability(),
            curve.roc(),
        )

    def check_labels(self) -> None:
        if not self.confusion[-1].any():
            return
        examples = self.unseen.describe(self.label)
        found = examples and f": training had none like {examples}"
        if not self.confusion[:-1].any():
            raise InputError(
                f"Every label in {self.label.name!r} is unseen{found}. "
                "Spell the labels as in training."
            )
        share = self.confusion[-1].sum() / self.weight
        warn(f"{share:.1%} of the labels in {self.label.name!r} are unseen and count wrong{found}.")


@dataclass
class RegressionSums:
    rows: int = 0
    unlabelled: int = 0
    weight: float = 0.0
    mean: float = 0.0
    spread: float = 0.0  # around the mean, so that large labels lose no digits
    squared_error: float = 0.0
    absolute_error: float = 0.0

    def add(self, actual: Array, predicted: Array, weights: Array) -> None:
        mean, misses = weights @ actual / (weights.sum() or 1), np.abs(actual - predicted)
        errors = weights @ (actual - mean) ** 2, weights @ misses**2, weights @ misses
        self.merge(RegressionSums(len(actual), 0, weights.sum(), mean, *errors))

    def merge(self, other: "RegressionSums") -> "RegressionSums":
        shift, share = other.mean - self.mean, other.weight / (self.weight + other.weight or 1)
        self.spread += other.spread + shift**2 * self.weight * share
        self.mean += shift * share
        self.rows += other.rows
        self.unlabelled += other.unlabelled
        self.weight += other.weight
        self.squared_error += other.squared_error
        self.absolute_error += other.absolute_error
        return self

    def summary(self) -> RegressionSummary:
        r2 = 1 - self.squared_error / self.spread if self.spread else np.nan
        rmse = np.sqrt(self.squared_error / self.weight)
        return RegressionSummary(
            self.rows, float(rmse), float(self.absolute_error / self.weight), float(r2)
        )


Sums = ClassificationSums | RegressionSums


def new_sums(label: Column, positive: int | None) -> Sums:
    return ClassificationSums(label, positive) if label.is_categorical else RegressionSums()


def checked(total: Sums | None, label: Column) -> Sums:
    """Refuse sums of no rows, and say how many rows had no label."""
    if total is None or total.weight == 0:
        raise InputError(f"The table is empty, or has no label in {label.name!r}. Check the input.")
    if total.unlabelled:
        warn(f"Skipped {total.unlabelled:,} rows with no label in {label.name!r}.")
    return total


def require_metric(name: str, regression: bool) -> None:
    known = REGRESSION_METRICS if regression else CLASS_METRICS
    if name not in known:
        task = "regression" if regression else "classification"
        raise InputError(f"{name!r} is not a metric for {task}. Use one of {', '.join(known)}.")


def metric_of(sums: Sums, name: str) -> float:
    """NaN where the metric is undefined."""
    value = sums.summary().toDict()[name]
    return np.nan if value is None else float(value)


def _whole_if_possible(counts: Array) -> Array:
    return counts.astype(np.int64) if (counts == np.rint(counts)).all() else counts


def _plain(number: float) -> float | None:
    return None if np.isnan(number) else number
