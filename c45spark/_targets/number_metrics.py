"""How well a number was predicted."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._schema.columns import Column
from .sums import (
    NOISE_OF_ERROR,
    LabelledBlock,
    ScoredGroups,
    Sums,
    Terms,
    first_estimates,
    none_if_nan,
    rounded_coarsely,
)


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
    # With `quantiles`: the share of the labels that lie from the lowest to the highest, if
    # there are two or more, and the mean of their pinball losses.
    coverage: float | None = None
    pinball: float | None = None

    def toDict(self) -> dict[str, Any]:
        """The figures as plain values for JSON.

        >>> regression.evaluate(next_month).toDict()
        """
        of_ranges = {"coverage": self.coverage, "pinball": self.pinball}
        return {
            "rows": self.rows,
            "weightCol": self.weightCol,
            "rmse": self.rmse,
            "mae": self.mae,
            "r2": none_if_nan(self.r2),
            **({} if self.pinball is None else of_ranges),
        }


class RegressionSums(Sums):
    def __init__(self, label: Column, weight_name: str | None) -> None:
        super().__init__(label, weight_name)
        self.mean = 0.0
        self.spread = 0.0  # Around the mean, so that large labels lose no digits.
        self._squared_error = self._absolute_error = self._estimated = 0.0
        self._residuals: Array = np.empty(0)
        self._residual_weights: Array = np.empty(0)

    def merge(self, other: Self) -> Self:
        self._add_labels(other.weight, other.mean, other.spread)
        self._squared_error += other._squared_error
        self._absolute_error += other._absolute_error
        self._estimated += other._estimated
        self._add_residuals(other._residuals, other._residual_weights)
        return super().merge(other)

    def summary(self) -> RegressionSummary:
        shares = self._residual_weights / self.weight
        return RegressionSummary(
            rows=self.rows,
            rmse=float(np.sqrt(self._squared_error / self.weight)),
            mae=float(self._absolute_error / self.weight),
            r2=float(1 - self._squared_error / self.spread) if self.spread else np.nan,
            weightCol=self.weight_name,
            residuals=pd.DataFrame({"residual": self._residuals, "share": shares}),
        )

    def figures(self) -> dict[str, float]:
        if not self.weight:
            return super().figures()
        return super().figures() | {"mean": self.mean, "estimate": self._estimated / self.weight}

    def terms(self, judge: Self) -> Terms:
        return _NumberTerms(self.mean, self.spread)

    def _add(self, block: LabelledBlock, scored: ScoredGroups) -> None:
        actual, weights = block.rows.targets[scored.rows], block.rows.weights[scored.rows]
        mean = weights @ actual / (weights.sum() or 1)
        self._add_labels(weights.sum(), mean, weights @ (actual - mean) ** 2)
        residuals = actual - scored.estimates[scored.groups, 0]
        self._estimated += weights @ (actual - residuals)
        self._squared_error += weights @ residuals**2
        self._absolute_error += weights @ np.abs(residuals)
        self._add_residuals(rounded_coarsely(residuals[weights > 0]), weights[weights > 0])

    def _add_labels(self, weight: float, mean: float, spread: float) -> None:
        """It comes before `self.weight` takes in that weight."""
        shift, share = mean - self.mean, weight / (self.weight + weight or 1)
        self.spread += spread + shift**2 * self.weight * share
        self.mean += shift * share

    def _add_residuals(self, residuals: Array, weights: Array) -> None:
        indexes, self._residuals = pd.factorize(np.append(self._residuals, residuals), sort=True)
        self._residual_weights = np.bincount(indexes, np.append(self._residual_weights, weights))


class _NumberTerms(Terms):
    def __init__(self, mean: float, spread: float) -> None:
        self.metrics = {"r2": 1.0}
        self._mean, self._spread = mean, spread or np.inf  # A constant label shows no difference.

    def of_model(self, block: LabelledBlock, scored: Iterable[ScoredGroups]) -> Array:
        return self._terms(block, first_estimates(len(block.rows.targets), scored))

    def of_base_rate(self, block: LabelledBlock) -> Array:
        return self._terms(block, self._mean)

    def noise(self, metric: str, value: float) -> float:
        return NOISE_OF_ERROR * (1 - value)

    def _terms(self, block: LabelledBlock, predicted: Array | float) -> Array:
        return np.array([-((block.rows.targets - predicted) ** 2) / self._spread])
