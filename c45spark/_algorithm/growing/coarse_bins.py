"""Bins that are too coarse for a node, and the cuts that they hide.

A rare class, or a few extreme numbers, may fill only part of one bin. That bin then stands out:
parting it from all others gains about as much as the node's best test, and far more than chance.
A smooth signal spreads over many bins, so on most tables none does.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..jit import Array
from ..node_stats import STATS
from ..pruning.complexity import weighted_impurities
from ..routing import Rows
from ..settings import CHI_SQUARED_PER_BIT, FEATURE, GAIN, GINI, MOMENTS, Settings
from ..tree import MEAN, SQUARES, WEIGHT, continuous_tests, new_tree
from .bins import Bins, Span
from .exact import grow_exactly
from .histograms import Histogram

_LEAST_BITS = 20.0  # One bin in seven million gains so much by chance.
_LEAST_SHARE = 0.5  # Of the gain of the node's best test.
_LEAST_EXTREMES = 4.0  # A bin must owe its mean to more rows than that.
_SEARCHED_DEPTH, _DRAWN_EDGES = 3, 32


class CoarseBin(NamedTuple):
    gain: float  # Times the node's weight.
    span: Span  # The bin and its neighbours, into which what stands out may reach.
    rows: int  # Of the node in the span.


def find_coarse_bins(
    histogram: Histogram, total: Histogram, candidates: Array, bins: Bins, settings: Settings
) -> list[CoarseBin]:
    """At most one for each feature."""
    stats, [node_sums] = STATS[settings.stats_kind], total.sums
    weight, weights = stats.weights(node_sums), stats.weights(histogram.sums)
    is_tried = bins.may_hide_cuts & (weights > 0) & (weights < weight)
    if settings.features_per_node:
        is_tried &= np.repeat(candidates["valid"], np.diff(bins.offsets))
    cells = np.flatnonzero(is_tried)
    sums = histogram.sums[cells]
    if settings.stats_kind == MOMENTS:
        gains = _gains_of_number(sums, node_sums)
    else:
        gains = _gains_of_classes(sums, node_sums, settings.criterion)
    best = weight * candidates["gain"][candidates["valid"]].max(initial=0)
    found: dict[int, CoarseBin] = {}
    standing_out = np.flatnonzero(gains > _LEAST_SHARE * best)
    for place in standing_out[np.argsort(-gains[standing_out].round(6), kind="stable")]:
        feature = int(np.searchsorted(bins.offsets, cells[place], side="right")) - 1
        if feature not in found:
            own = int(cells[place] - bins.offsets[feature])
            found[feature] = _with_neighbours(histogram, bins, feature, own, gains[place])
    return list(found.values())


def _gains_of_classes(sums: Array, node_sums: Array, criterion: int) -> Array:
    """What parting each cell from the node gains, or 0 if chance could do that."""
    weight, weights = node_sums.sum(), sums.sum(axis=1)
    rates, gains = node_sums / weight, np.zeros(len(sums))
    # Pearson's statistic bounds the gain, and spares nearly all cells their logarithms.
    excess = sums - np.outer(weights, rates)
    pearson = excess**2 @ (1 / np.where(rates > 0, rates, 1)) / (weights * (1 - weights / weight))
    odd = np.flatnonzero(pearson > _LEAST_BITS * np.log(2))

    def gains_by(measure: int) -> Array:
        after = weighted_impurities(sums[odd], measure) + weighted_impurities(
            node_sums - sums[odd], measure
        )
        return np.asarray(weighted_impurities(node_sums[None], measure) - after)

    bits = gains_by(GAIN)
    gains[odd] = np.where(bits > _LEAST_BITS, gains_by(GINI) if criterion == GINI else bits, 0)
    return gains


def _gains_of_number(sums: Array, node_sums: Array) -> Array:
    """As `_gains_of_classes`, in units of the node's variance."""
    weight, weights = node_sums[WEIGHT], sums[:, WEIGHT]
    mean = node_sums[MEAN] / weight
    variance = node_sums[SQUARES] / weight - mean**2
    excess = sums[:, MEAN] - weights * mean
    squares = sums[:, SQUARES] - mean * (sums[:, MEAN] + excess)
    gains = excess**2 / (weights * (1 - weights / weight)) / variance
    is_clear = gains > _LEAST_BITS * CHI_SQUARED_PER_BIT
    return np.where(is_clear & (excess**2 > _LEAST_EXTREMES * squares), gains, 0)


def _with_neighbours(
    histogram: Histogram, bins: Bins, feature: int, own: int, gain: float
) -> CoarseBin:
    edges, offset = bins.edges[feature], bins.offsets[feature]
    first, last = max(own - 1, 0), min(own + 1, len(edges) - 1)
    span = Span(feature, float(edges[first - 1]) if first else -np.inf, float(edges[last]))
    rows = histogram.cells(offset + first, offset + last + 1).row_counts.sum()
    return CoarseBin(float(gain), span, int(rows))


def hidden_cuts(rows: Rows, edges: Array, width: int, settings: Settings) -> Array:
    """The cuts that pay for themselves among some rows of one feature, and are not edges yet."""
    searching = Settings(
        stats_kind=settings.stats_kind,
        criterion=settings.criterion if settings.stats_kind == MOMENTS else GAIN,
        min_cases=min(settings.min_cases, 1.0),
        max_depth=_SEARCHED_DEPTH,
        scale_min_cases=False,
        midpoints=settings.midpoints,
        round_thresholds=settings.round_thresholds,
    )
    sizes, features = np.array([len(rows.weights)]), np.zeros(1, FEATURE)
    tree = grow_exactly(rows, sizes, new_tree(1, width), features, width, searching)
    tests = tree.nodes[continuous_tests(tree).get(0, [])]
    is_new = np.searchsorted(edges, tests["below"]) == np.searchsorted(edges, tests["above"])
    return np.asarray(tests["threshold"][is_new])


def drawn_edges(values: Array) -> Array:
    """A few of the distinct values. Drawing again from several draws equals one draw from all."""
    distinct = np.unique(values)
    return np.asarray(distinct[np.argsort(pd.util.hash_array(distinct))[:_DRAWN_EDGES]])
