"""Events and their exposure: a leaf estimates the rate for one unit of exposure.

The rows are read as rates that their exposure weighs, so the tree grows as a number's does, but by
Poisson deviance.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from .._algorithm.assembly import parents
from .._algorithm.estimates import deviances, levels_below_root
from .._algorithm.jit import Array
from .._algorithm.tree import Tree
from .._schema.columns import Column
from .._schema.roles import EXPOSURE, Role
from .effective_rows import kish_rows
from .number import Number
from .rate_metrics import RateSums, row_weights
from .sums import LabelledBlock, sums_at, whole_if_possible
from .tallies import SumsTally
from .target import Z_95, Detail, LabelMean, Setup

# A node's sums. `_AT_ONE` is its deviance from a rate of 1. The next three sum the squares of the
# exposures, times the rates to a power, and `_POISSON` is the events' variance at a rate of 1.
_ROWS, _EXPOSURE, _EVENTS, _AT_ONE, _SQUARES, _BY_RATE, _BY_SQUARED_RATE, _POISSON = range(8)


@dataclass(frozen=True, eq=False)
class Rate(Number):
    exposure: str  # The name of its column.

    name, criterion, has_tally = "rate", "poisson", True
    metrics: ClassVar[Mapping[str, bool]] = {"d2": True, "deviance": False}
    gated_metrics: ClassVar[Mapping[str, str]] = {name: name for name in metrics}
    twin_metrics: ClassVar[Mapping[str, str]] = {"d2": "deviance"}
    ranking_metric, purpose, figure, error_name = "d2", "rates", "rate", "deviance"
    legend = "In brackets are the training rows' events and exposure."

    @classmethod
    def of(cls, label: Column, setup: Setup) -> Self:
        return cls(label, setup.roles[EXPOSURE])

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"exposure": self.exposure}

    @classmethod
    def from_dict(cls, label: Column, fields: Mapping[str, Any]) -> Self:
        return cls(label, fields["exposure"])

    @property
    def question(self) -> tuple[object, ...]:
        return (self.name,)

    @property
    def roles(self) -> Mapping[Role, str]:
        return {EXPOSURE: self.exposure}

    def new_tally(self, tree: Tree) -> SumsTally:
        return SumsTally(tree, self.sums_by_node, self.as_node_sums)

    def node_sums(self, nodes: Array, block: LabelledBlock, stats: Array) -> Array:
        rates, exposures, squares = block.rows.targets, block.rows.weights, block.squared_weights
        columns = [row_weights(block), exposures, exposures * rates]
        columns += [exposures * deviances(rates, 1.0), squares, squares * rates, squares * rates**2]
        columns += [_ratios(squares, block.roles[EXPOSURE]), np.zeros(len(rates))]
        return sums_at(nodes, len(stats), columns)

    def estimates(self, stats: Array, weights: Array) -> tuple[Array, Array]:
        return _rates(stats)[:, None], weights

    def shrunk(self, tree: Tree, stats: Array, weights: Array, shrinkage: float | None) -> Array:
        """Each node gains one event at its parent's rate, so that no rate is 0."""
        above, root = parents(tree), stats[0]
        events, exposures = stats[:, _EVENTS], stats[:, _EXPOSURE]
        one_event = root[_POISSON] / root[_EXPOSURE]  # In the unit of the weights.
        of_shrinkage = (shrinkage or 0) * root[_EXPOSURE] / weights[0]
        rates = np.full(len(stats), (events[0] or one_event / 2) / exposures[0])
        for level in levels_below_root(tree):
            priors = rates[above[level]]
            added = one_event / priors + of_shrinkage
            rates[level] = (events[level] + added * priors) / (exposures[level] + added)
        return rates[:, None]

    def errors(self, stats: Array, weights: Array, estimates: Array) -> Array:
        rates = estimates[:, 0]
        change = stats[:, _EXPOSURE] * (rates - 1) - stats[:, _EVENTS] * np.log(rates)
        return np.asarray(
            (stats[:, _AT_ONE] + 2 * change).clip(0) * _ratios(weights, stats[:, _ROWS])
        )

    def variances(self, stats: Array, weights: Array, estimates: Array) -> Array:
        of_events = _variances_of_events(stats, estimates[:, 0])
        return _ratios(weights * of_events, stats[:, _EXPOSURE] ** 2)

    @classmethod
    def usual_metric(cls, has_costs: bool) -> str:
        return "deviance"

    def label_means(self, totals: Array, weight: float) -> dict[str, LabelMean]:
        [rate] = rates = _rates(totals[None])
        [variance] = self.variances(totals[None], np.array([weight]), rates[None])
        return {"the rate": LabelMean(rate, float(np.sqrt(variance)))}

    def new_sums(self, label: Column, weight_name: str | None) -> RateSums:
        return RateSums(label, weight_name)

    def segments(
        self, sums: Array, effective_rows: Array, stats: Array, columns: Array
    ) -> pd.DataFrame:
        rows, exposures, events = sums[:, _ROWS], sums[:, _EXPOSURE], sums[:, _EVENTS]
        rates = events / exposures
        # So many events are worth one that is independent of all others.
        dispersions = np.where(
            events > 0, _variances_of_events(sums, rates) / events, sums[:, _POISSON] / exposures
        )
        dispersions *= kish_rows(exposures, sums[:, _SQUARES]) / effective_rows
        low, high = _poisson_interval(events / dispersions) * dispersions / exposures
        figures = {
            "rows": whole_if_possible(rows.round(6)),
            "share": rows / rows.sum(),
            "exposure": exposures,
            "events": whole_if_possible(events.round(6)),
            "rate": rates,
            "low": low,
            "high": high,
            "lift": rates / (events.sum() / exposures.sum()),
            "capture": events.cumsum() / events.sum(),
        }
        return pd.DataFrame(figures)

    @property
    def task(self) -> str:
        return f"a rate, for one unit of {self.exposure}"

    def detail(self, stats: Array, estimates: Array, decimals: int) -> Detail:
        figures = (stats[_EVENTS], stats[_EXPOSURE])
        return Detail(
            " events in ".join(f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in figures)
        )

    def shown(self, name: str) -> str:
        return f"the rate of {name}, for one unit of {self.exposure}"


def _ratios(amounts: Array, bases: Array) -> Array:
    """0 where the base is."""
    return np.asarray(amounts / np.where(bases > 0, bases, np.inf))


def _rates(sums: Array) -> Array:
    return _ratios(sums[:, _EVENTS], sums[:, _EXPOSURE])


def _variances_of_events(sums: Array, rates: Array) -> Array:
    """As the rows show them around those rates, but no less than Poisson's."""
    shown = sums[:, _BY_SQUARED_RATE] - 2 * rates * sums[:, _BY_RATE] + rates**2 * sums[:, _SQUARES]
    return np.asarray(np.maximum(shown, rates * sums[:, _POISSON]))


def _poisson_interval(events: Array) -> Array:
    """Byar's approximation of the exact 95% interval."""

    def bound(count: Array, errors: float) -> Array:
        return np.asarray(count * (1 - 1 / (9 * count) + errors / (3 * np.sqrt(count))) ** 3)

    return np.array(
        [np.where(events > 0, bound(events, -Z_95).clip(0), 0), bound(events + 1, Z_95)]
    )
