"""Bins of continuous features, and their position in a histogram."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from ..jit import Array, ArrayOf, Floats, FloatTable, Int32Table, Int64s, helper, kernel
from ..settings import Settings
from ..splitting.thresholds import roundest, set_threshold
from ..tree import Nodes, Tree, continuous_tests, cuts_of, later_bands, with_room

_BUCKETS_PER_BIN, _MOST_BUCKETS = 16, 1 << 22


class _Finder(NamedTuple):
    """Each feature's range in equal buckets, to shorten the search for a value's bin."""

    offsets: Int64s  # (features + 1): where each feature's cells begin.
    edges: Floats  # (cells): the greatest value of each cell of a continuous feature.
    firsts: Int32Table  # (features, buckets + 2): how many edges lie in earlier buckets.
    lows: Floats  # (features): where the first bucket begins. NaN for a categorical feature.
    scales: Floats  # (features): buckets to a unit.


class Span(NamedTuple):
    """The values of a feature that are above `low`, up to `high`."""

    feature: int
    low: float
    high: float

    def holds(self, values: Array) -> Array:
        return np.asarray((values > self.low) & (values <= self.high))


def quantile_edges(values: Array, counts: Array, max_bins: int, leeway: float = 0.0) -> Array:
    """The upper ends of up to `max_bins` bins of about equal count, from sorted values.

    The last bin has no end. A value that would fill several bins gets one, and leaves the
    others to the remaining values. Each end is the roundest number that misses its quantile by
    at most `leeway` of a bin.
    """
    mass = counts.astype(np.float64)
    heavy = np.sort(mass)[::-1][: max_bins - 1]
    caps = (mass.sum() - np.cumsum(heavy) + heavy) / (max_bins - np.arange(len(heavy)))
    cap = caps[np.argmax(heavy <= caps)] if (heavy <= caps).any() else mass.min(initial=1)
    reached = np.cumsum(np.minimum(mass, cap))
    if not len(values):
        return np.array([np.inf])

    def quantiles(shift: float) -> Array:
        ends = (np.arange(1, max_bins) + shift) * reached[-1] / max_bins
        return np.asarray(np.searchsorted(reached, ends * (1 - 1e-12)))

    low, own, high = quantiles(-leeway), quantiles(0), quantiles(leeway)
    beyond = np.append(values, math.nextafter(values[-1], math.inf))
    edges = values[own]
    _round_each(values[low], beyond[high + 1], edges)
    distinct = np.unique(np.searchsorted(values, edges, side="right"), return_index=True)[1]
    return np.append(edges[distinct], np.inf)


@dataclass(frozen=True)
class Bins:
    """For each feature, one cell per bin or category and then one for missing values."""

    features: Array
    edges: list[Array]  # the greatest value of each bin; empty for a categorical feature
    exact: Array  # whether each of the feature's values has a bin to itself
    # By feature, the cuts of a given tree, if some lie inside bins. Rows get one more cell for
    # each such feature, which is not counted and only sends them down that tree.
    inner_cuts: dict[int, Array] = field(default_factory=dict)
    searched: tuple[Span, ...] = ()  # Where every cut that matters has been made an edge.

    @cached_property
    def offsets(self) -> Array:
        sizes = self.features["categories"] + [len(edges) for edges in self.edges] + 1
        return np.concatenate([[0], np.cumsum(sizes)])

    def encode(self, values: Array, extremes: Array | None = None) -> Array:
        """Each value's cell within its feature, in the smallest integer type.

        The values are also noted in the `extremes`.
        """
        cells = np.empty((len(self.missing), values.shape[1]), np.uint32)
        _find_cells(
            values, self._finder, cells, self.no_extremes() if extremes is None else extremes
        )
        for place, (feature, cuts) in enumerate(self.inner_cuts.items(), len(values)):
            cells[place] = np.searchsorted(np.append(cuts, np.inf), values[feature])
        return cells.astype(np.min_scalar_type(int(self.missing.max())), order="F")

    @cached_property
    def _finder(self) -> _Finder:
        count = len(self.edges)
        buckets = min(_BUCKETS_PER_BIN * max(1, *map(len, self.edges)), _MOST_BUCKETS // count)
        firsts, lows = np.zeros((count, buckets + 2), np.int32), np.full(count, np.nan)
        finder = _Finder(self.offsets, np.zeros(self.offsets[-1]), firsts, lows, np.ones(count))
        for feature in np.flatnonzero(self.features["categories"] == 0):
            edges = self.edges[feature]
            finite = edges[np.isfinite(edges)]
            low, high = (finite[0], finite[-1]) if len(finite) > 1 else (0.0, 1.0)
            scale = buckets / 2 / max(high / 2 - low / 2, 1e-300)
            with np.errstate(over="ignore"):
                own = ((edges - low) * scale).clip(0, buckets).astype(np.int64)
            finder.edges[self.offsets[feature] :][: len(edges)] = edges
            firsts[feature] = np.searchsorted(own, np.arange(buckets + 2))
            lows[feature], finder.scales[feature] = low, scale
        return finder

    @cached_property
    def missing(self) -> Array:
        """Each feature's cell for a missing value, which is also its number of other cells."""
        of_cuts = [len(cuts) + 1.0 for cuts in self.inner_cuts.values()]
        return np.append(np.diff(self.offsets) - 1.0, of_cuts)

    @cached_property
    def may_hide_cuts(self) -> Array:
        """For each cell, whether it is a bin of several values that has not been searched."""
        may_hide = np.repeat(~self.exact, np.diff(self.offsets))
        may_hide[self.offsets[1:] - 1] = False
        for span in self.searched:
            inside = np.flatnonzero(span.holds(self.edges[span.feature]))
            may_hide[self.offsets[span.feature] + inside] = False
        return may_hide

    def feature_of(self, cells: Array) -> Array:
        return np.asarray(np.searchsorted(self.offsets, cells, side="right") - 1)

    def alone(self, feature: int) -> "Bins":
        """As if it were the only one, and hid no cuts."""
        features, edges = self.features[[feature]], self.edges[feature]
        features["averaged"] = True
        return Bins(features, [edges], self.exact[[feature]], searched=(Span(0, -np.inf, np.inf),))

    def with_edges(self, feature: int, more: Array) -> "Bins":
        edges = list(self.edges)
        edges[feature] = np.union1d(edges[feature], more)
        return replace(self, edges=edges)

    def with_cuts_of(self, tree: Tree) -> "Bins":
        """Bins on which rows go down the tree as their values do."""
        inner_cuts = {}
        for feature, tests in continuous_tests(tree).items():
            cuts = np.unique(cuts_of(tree, tests))
            if not self.divide_at({feature: cuts}):
                inner_cuts[feature] = cuts
        return replace(self, inner_cuts=inner_cuts)

    def divide_at(self, thresholds: dict[int, Array]) -> bool:
        """Whether no threshold, given by feature, divides the values of a bin."""
        return all(
            self.exact[feature] or np.isin(own, self.edges[feature]).all()
            for feature, own in thresholds.items()
        )

    def no_extremes(self) -> Array:
        """Room for the least and the greatest value of each cell."""
        return np.full((self.offsets[-1], 2), [np.inf, -np.inf])

    def by_feature(self, extremes: Array) -> list[Array]:
        """The values at the ends of each feature's bins, but for those of the empty bins."""
        parts = np.split(extremes, self.offsets[1:-1])
        return [own[own[:, 0] <= own[:, 1]].ravel() for own in parts]

    def on_bins(self, tree: Tree) -> Tree:
        """A copy that sends cells where the tree sends their values."""
        copy = with_room(tree, 0)

        def cut_by(tests: Array, edges: Array) -> None:
            for name, own in (("threshold", tests), ("band_start", later_bands(tree, tests))):
                below = np.searchsorted(edges, tree.nodes[name][own], "right")
                copy.nodes[name][own] = below - 0.5

        for feature, tests in continuous_tests(tree).items():
            cut_by(tests, self.edges[feature])
        for place, (feature, cuts) in enumerate(self.inner_cuts.items(), len(self.edges)):
            thresholds = tree.nodes["threshold"]
            tests = np.flatnonzero((tree.nodes["feature"] == feature) & np.isin(thresholds, cuts))
            copy.nodes["feature"][tests] = place
            cut_by(tests, cuts)
        return copy

    def on_values(self, tree: Tree, settings: Settings) -> Tree:
        """The reverse of `on_bins`, for a tree that was grown on cells."""
        tree = with_room(tree, 0)
        for feature, tests in continuous_tests(tree).items():
            low = tree.nodes["threshold"][tests].astype(np.int64)
            self.set_thresholds(
                tree.nodes, tests, feature, np.column_stack([low, low + 1]), settings
            )
        return tree

    def representatives(self, feature: int) -> Array:
        """A value from each of the feature's cells."""
        codes = np.arange(self.features["categories"][feature])
        return np.concatenate([codes, self.edges[feature], [np.nan]])

    def set_thresholds(
        self, nodes: Array, tests: Array, feature: int, cuts: Array, settings: Settings
    ) -> None:
        """`cuts` is (tests, 2): the bins on either side, with nothing at the node in between."""
        edges, (low, high) = self.edges[feature], cuts.T
        if self.exact[feature]:
            above = np.append(edges, np.nan)[high.clip(max=len(edges))]
            _set_thresholds(nodes, tests, edges[low], above, settings)
            return
        middle = edges[((low + high - 1) // 2).clip(max=len(edges) - 1)]
        nodes["threshold"][tests] = np.where(high > len(edges), np.inf, middle)
        nodes["below"][tests] = nodes["above"][tests] = np.nan


@kernel
def _find_cells(
    values: FloatTable,
    finder: _Finder,
    cells: Annotated[Array, ArrayOf(np.uint32, 2)],
    extremes: FloatTable,
) -> None:
    """Fill the (features, rows) cells by a binary search among the few edges in a bucket."""
    for feature in range(len(values)):
        edges = finder.edges[finder.offsets[feature] : finder.offsets[feature + 1]]
        firsts, start, scale = finder.firsts[feature], finder.lows[feature], finder.scales[feature]
        for row in range(values.shape[1]):
            value = values[feature, row]
            if value != value:
                cells[feature, row] = len(edges) - 1
            elif start != start:
                cells[feature, row] = min(value, len(edges) - 1)
            else:
                bucket = np.uint32(min(max((value - start) * scale, 0.0), len(firsts) - 2))
                low, high = firsts[bucket], firsts[bucket + 1]
                while low < high:
                    middle = (low + high) >> 1
                    if edges[middle] < value:
                        low = middle + 1
                    else:
                        high = middle
                cells[feature, row] = low
        _note_extremes(values[feature], cells[feature], extremes[finder.offsets[feature] :])


@helper
def _note_extremes(values: Array, cells: Array, extremes: Array) -> None:
    for row in range(len(values)):
        if values[row] < extremes[cells[row], 0]:
            extremes[cells[row], 0] = values[row]
        if values[row] > extremes[cells[row], 1]:
            extremes[cells[row], 1] = values[row]


def joint_extremes(one: Array, other: Array) -> Array:
    least, greatest = np.minimum(one[:, 0], other[:, 0]), np.maximum(one[:, 1], other[:, 1])
    return np.column_stack([least, greatest])


@kernel
def _set_thresholds(
    nodes: Nodes, tests: Int64s, low: Floats, high: Floats, settings: Settings
) -> None:
    for index in range(len(tests)):
        set_threshold(nodes[tests[index]], low[index], high[index], settings)


@kernel
def _round_each(low: Floats, high: Floats, edges: Floats) -> None:
    for index in range(len(edges)):
        edges[index] = roundest(low[index], high[index], edges[index])
