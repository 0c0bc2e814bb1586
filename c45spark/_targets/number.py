"""A numeric label: a leaf estimates its mean."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.node_stats import Moments
from .._algorithm.settings import MOMENTS, TIE
from .._algorithm.tree import MEAN, SQUARES, WEIGHT
from .._schema.columns import Column
from .number_metrics import RegressionSums
from .sums import LabelledBlock, Sums, whole_if_possible
from .target import Z_95, LabelMean, Target

_COUNTS_MISTAKES = (
    "counts misclassified rows, so it cannot prune a regression tree. Use 'cost_complexity', "
    "'reduced_error' or 'none'."
)


class Number(Target):
    name, stats_kind, estimate_prefix = "number", MOMENTS, "prediction"
    refusals: ClassVar[Mapping[tuple[str, str], str]] = {
        ("pruning", "pessimistic"): _COUNTS_MISTAKES,
        ("pruning", "pep"): _COUNTS_MISTAKES,
        ("categoricalSplit", "subset"): (
            "groups values by their classes, so a regression tree cannot use it. Use 'binary' or "
            "'multiway'."
        ),
    }
    metrics: ClassVar[Mapping[str, bool]] = {"r2": True, "rmse": False, "mae": False}
    gated_metrics: ClassVar[Mapping[str, str]] = {name: name for name in metrics}
    twin_metrics: ClassVar[Mapping[str, str]] = {"r2": "rmse"}
    ranking_metric, purpose, figure = "r2", "regression", "mean"

    @property
    def grown_as(self) -> Target:
        return Number(self.label)

    @property
    def width(self) -> int:
        return 2

    def estimates(self, stats: Array, weights: Array) -> tuple[Array, Array]:
        return stats[:, [MEAN]], weights

    def ordered(self, estimates: Array, in_order: Callable[[Array], Array]) -> Array:
        return np.column_stack([in_order(estimates[:, 0]), estimates[:, 1:]])

    def errors(self, stats: Array, weights: Array, estimates: Array) -> Array:
        misses = estimates[:, 0] - stats[:, MEAN]
        return np.asarray(stats[:, SQUARES] + weights * misses**2)

    def variances(self, stats: Array, weights: Array, estimates: Array) -> Array:
        return np.asarray(stats[:, SQUARES] / np.where(weights > 0, weights, 1))

    def estimate_names(self, prefix: str, most_bytes: float = np.inf) -> list[str]:
        return [prefix]

    @classmethod
    def usual_metric(cls, has_costs: bool) -> str:
        return "rmse"

    @classmethod
    def strength(cls, ranking_value: float) -> float:
        return math.sqrt(max(ranking_value, 0))

    @classmethod
    def skill(cls, ranking_value: float) -> float:
        return ranking_value

    def label_means(self, totals: Array, weight: float) -> dict[str, LabelMean]:
        spread = math.sqrt(totals[SQUARES] / weight)
        return {"the mean": LabelMean(totals[MEAN], spread)}

    def new_sums(self, label: Column, weight_name: str | None) -> Sums:
        return RegressionSums(label, weight_name)

    def node_sums(self, nodes: Array, block: LabelledBlock, stats: Array) -> Array:
        """The odd labels are those below 0."""
        rows, sums = block.rows, np.zeros((len(stats), WEIGHT + 2))
        Moments().add(sums, nodes, rows.targets, rows.weights, stats)
        sums[:, -1] = np.bincount(nodes, np.where(rows.targets < 0, rows.weights, 0), len(stats))
        return sums

    def segments(
        self, sums: Array, effective_rows: Array, stats: Array, columns: Array
    ) -> pd.DataFrame:
        """One row gives no interval. A label that can be negative has no shares of its total."""
        rows, found = sums[:, WEIGHT], Moments().as_stats(sums, stats)
        means = np.where(rows > 0, found[:, MEAN], np.nan)
        degrees = np.where(effective_rows > 1 + TIE, effective_rows - 1, np.nan)
        margins = Z_95 * np.sqrt(found[:, SQUARES] / rows / degrees)
        figures = {
            "rows": whole_if_possible(rows),
            "share": rows / rows.sum(),
            "rate": means,
            "low": means - margins,
            "high": means + margins,
        }
        if not sums[:, -1].any() and stats[:, MEAN].min() >= 0:
            amounts = np.nan_to_num(rows * means)
            figures["lift"] = means / (amounts.sum() / rows.sum())
            figures["capture"] = amounts.cumsum() / amounts.sum()
        return pd.DataFrame(figures)

    def observed_rates(self, stats: Array, weights: Array, columns: Array) -> Array:
        return np.where(weights > 0, self.estimates(stats, weights)[0][:, 0], np.nan)

    @property
    def task(self) -> str:
        return "a number"

    def shown(self, name: str) -> str:
        return f"the {self.figure} of {name}"

    def rate_text(self, rate: float, decimals: int) -> str:
        if abs(decimals) >= 10:
            return f"{rate:.4g}"
        return f"{round(rate, decimals) + 0.0:,.{max(decimals, 0)}f}"

    def prediction_text(self, prediction: Any, decimals: int) -> str:
        return f"{round(prediction, decimals + 2) + 0.0:.15g}"
