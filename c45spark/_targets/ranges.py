"""A numeric label whose leaves also estimate quantiles, from rows that chose no test."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.tree import MEAN, SQUARES, Tree
from .._schema.columns import Column
from .number import Number
from .number_metrics import RegressionSummary, RegressionSums
from .quantiles import QuantileTally
from .sums import LabelledBlock, ScoredGroups
from .target import Detail, Setup, named_beside

_FIRST_QUANTILE = SQUARES + 1  # In the stats.


@dataclass(frozen=True, eq=False)
class Ranges(Number):
    quantiles: tuple[float, ...]  # In rising order.

    name, honest_share, has_tally = "ranges", 1 / 3, True
    metrics: ClassVar[Mapping[str, bool]] = {**Number.metrics, "pinball": False, "coverage": True}
    gated_metrics: ClassVar[Mapping[str, str]] = {name: name for name in metrics}

    @classmethod
    def of(cls, label: Column, setup: Setup) -> Self:
        return cls(label, setup.quantiles)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"quantiles": self.quantiles}

    @classmethod
    def from_dict(cls, label: Column, fields: Mapping[str, Any]) -> Self:
        return cls(label, tuple(fields["quantiles"]))

    def new_tally(self, tree: Tree) -> QuantileTally:
        return QuantileTally(tree, self.quantiles)

    def estimates(self, stats: Array, weights: Array) -> tuple[Array, Array]:
        return np.column_stack([stats[:, MEAN], stats[:, _FIRST_QUANTILE:]]), weights

    def shrunk(self, tree: Tree, stats: Array, weights: Array, shrinkage: float | None) -> Array:
        means = self.grown_as.shrunk(tree, stats, weights, shrinkage)
        return np.column_stack([means, stats[:, _FIRST_QUANTILE:]])

    def estimate_names(self, prefix: str, most_bytes: float = np.inf) -> list[str]:
        return [prefix, *(named_beside(prefix, f"quantile_{each!r}") for each in self.quantiles)]

    @classmethod
    def usual_metric(cls, has_costs: bool) -> str:
        return "pinball"

    def new_sums(self, label: Column, weight_name: str | None) -> "RangeSums":
        return RangeSums(label, weight_name, self.quantiles)

    @property
    def outermost(self) -> str:
        """In words."""
        return " to ".join(f"{100 * each:g}%" for each in sorted({*_ends(self.quantiles)}))

    def shown(self, name: str) -> str:
        return f"{super().shown(name)}, and in brackets its {self.outermost} quantile"

    def detail(self, stats: Array, estimates: Array, decimals: int) -> Detail:
        ends = _ends(estimates[1:].tolist())[: len(self.quantiles)]
        return Detail(" to ".join(self.rate_text(each, decimals) for each in ends))


def _ends(values: tuple[float, ...] | list[float]) -> tuple[float, float]:
    return values[0], values[-1]


class RangeSums(RegressionSums):
    def __init__(
        self, label: Column, weight_name: str | None, quantiles: tuple[float, ...]
    ) -> None:
        super().__init__(label, weight_name)
        self._quantiles, self._covered, self._pinball = np.array(quantiles), 0.0, 0.0

    def merge(self, other: Self) -> Self:
        self._covered += other._covered
        self._pinball += other._pinball
        return super().merge(other)

    def summary(self) -> RegressionSummary:
        coverage = float(self._covered / self.weight) if len(self._quantiles) > 1 else None
        pinball = float(self._pinball / self.weight)
        return replace(super().summary(), coverage=coverage, pinball=pinball)

    def _add(self, block: LabelledBlock, scored: ScoredGroups) -> None:
        super()._add(block, scored)
        weights = block.rows.weights[scored.rows]
        misses = block.rows.targets[scored.rows, None] - scored.estimates[scored.groups, 1:]
        self._covered += weights @ ((misses[:, 0] >= 0) & (misses[:, -1] <= 0))
        self._pinball += weights @ (misses * (self._quantiles - (misses < 0))).mean(axis=1)
