"""Bins of continuous features, and their place in a histogram."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..jit import Array, kernel
from ..splitting.continuous import threshold_between
from ..tree import Tree

_BUCKETS = 4096


class _Finder(NamedTuple):
    """A feature's range in equal buckets, to shorten the search for a value's bin."""

    edges: Array
    firsts: Array  # of each bucket: how many edges lie in earlier ones
    low: float
    scale: float


def quantile_edges(values: Array, counts: Array, max_bins: int) -> Array:
    """The upper ends of up to `max_bins` bins of about equal count, from sorted values.

    The last bin has no end. A value that would fill several bins gets one, and leaves the
    others to the remaining values.
    """
    mass = counts.astype(np.float64)
    heavy = np.sort(mass)[::-1][: max_bins - 1]
    caps = (mass.sum() - np.cumsum(heavy) + heavy) / (max_bins - np.arange(len(heavy)))
    cap = caps[np.argmax(heavy <= caps)] if (heavy <= caps).any() else mass.min(initial=1)
    reached = np.cumsum(np.minimum(mass, cap))
    wanted = np.arange(1, max_bins) * (reached[-1] / max_bins if len(values) else 0)
    places = np.unique(np.searchsorted(reached, wanted * (1 - 1e-12)))
    return np.append(values[places[places < len(values)]], np.inf)


@dataclass(frozen=True)
class Bins:
    """For each feature, one cell per bin or category and then one for missing values."""

    features: Array
    edges: list[Array]  # the greatest value of each bin; empty for a categorical feature
    exact: Array  # whether each of the feature's values has a bin to itself

    @cached_property
    def offsets(self) -> Array:
        sizes = self.features["categories"] + [len(edges) for edges in self.edges] + 1
        return np.concatenate([[0], np.cumsum(sizes)])

    def encode(self, values: Array) -> Array:
        """Each value's cell within its feature, in the smallest integer type."""
        sizes = np.diff(self.offsets)
        cells = np.empty(values.shape, np.min_scalar_type(sizes.max() - 1))
        found = np.empty(values.shape[1], np.int32)
        for feature, finder in enumerate(self._finders):
            _find_cells(values[feature], finder, sizes[feature] - 1, found)
            cells[feature] = found
        return cells

    @cached_property
    def _finders(self) -> list[_Finder]:
        return list(map(_new_finder, self.edges))

    def decode(self, cells: Array, tree: Tree) -> Array:
        """Values that take the same branches as the original ones, for tested features."""
        values = np.empty(cells.shape)
        tested = tree.nodes["feature"][: tree.used[0]]
        for feature in np.unique(tested[tested >= 0]):
            values[feature] = self.representatives(feature)[cells[feature]]
        return values

    def representatives(self, feature: int) -> Array:
        """A value from each of the feature's cells."""
        codes = np.arange(self.features["categories"][feature])
        return np.concatenate([codes, self.edges[feature], [np.nan]])

    def thresholds(self, feature: int, low: Array, high: Array, midpoints: bool) -> Array:
        """Thresholds between the pairs of bins, with nothing at the node in between."""
        edges = self.edges[feature]
        if not self.exact[feature]:
            return np.asarray(edges[(low + high - 1) // 2])
        thresholds = edges[low]
        _between(thresholds, edges[high], midpoints)
        return np.asarray(thresholds)


def _new_finder(edges: Array) -> _Finder:
    finite = edges[np.isfinite(edges)]
    low, high = (finite[0], finite[-1]) if len(finite) > 1 else (0.0, 1.0)
    scale = _BUCKETS / 2 / max(high / 2 - low / 2, 1e-300)
    with np.errstate(over="ignore"):
        buckets = ((edges - low) * scale).clip(0, _BUCKETS).astype(np.int64)
    return _Finder(
        edges, np.searchsorted(buckets, np.arange(_BUCKETS + 2)), float(low), float(scale)
    )


@kernel
def _find_cells(values: Array, finder: _Finder, missing: int, cells: Array) -> None:
    """A binary search among the edges in the value's bucket, of which there are few or none."""
    for row in range(len(values)):
        value = values[row]
        if value != value:
            cells[row] = missing
        elif len(finder.edges) == 0:
            cells[row] = min(value, missing)
        else:
            bucket = np.uint32(min(max((value - finder.low) * finder.scale, 0.0), _BUCKETS))
            low, high = finder.firsts[bucket], finder.firsts[bucket + 1]
            while low < high:
                middle = (low + high) >> 1
                if finder.edges[middle] < value:
                    low = middle + 1
                else:
                    high = middle
            cells[row] = low


@kernel
def _between(low: Array, high: Array, midpoints: bool) -> None:
    for index in range(len(low)):
        low[index] = threshold_between(low[index], high[index], midpoints)
