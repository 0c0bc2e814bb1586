"""Bins that are too coarse for a node, and the cuts that they hide.

A rare class, or a few extreme numbers, may fill only part of one bin. That bin then stands out:
parting it from all others gains about as much as the node's best test, and far more than chance.
A smooth signal spreads over many bins, so on most tables none does.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..estimates import deviances
from ..jit import Array
from ..node_stats import STATS, Moments
from ..pruning.complexity import weighted_impurities
from ..routing import Rows
from ..settings import CHI_SQUARED_PER_BIT, FEATURE, GAIN, GINI, MOMENTS, POISSON, Settings
from ..tree import LEAF, MEAN, SQUARES, WEIGHT, continuous_tests, new_tree
from .bins import Bins, Span
from .exact import grow_exactly
from .histograms import SQUARED_WEIGHT, Histogram

_LEAST_BITS = 24.0  # One bin in a hundred million gains so much by chance.
_LEAST_SHARE = 0.9  # Of the gain of the node's chosen test.
_LEAST_IMPURITY = 0.05  # Of a bin's gain. No cut inside the bin can add more than its impurity.
_LEAST_EXTREMES = 4.0  # A bin must owe its mean to more rows than that.
_MOST_OF_A_NODE = 4
_SEARCHED_DEPTH, _DRAWN_EDGES = 3, 32


class CoarseBin(NamedTuple):
    gain: float  # Times the node's weight.
    own: Span
    with_neighbours: Span  # What stands out may reach into them.
    rows: int  # Of the node, in all three.


def find_coarse_bins(
    histogram: Histogram,
    centre: float,
    candidates: Array,
    chosen: int,
    bins: Bins,
    settings: Settings,
) -> list[CoarseBin]:
    """`chosen` is the feature of the node's test, or LEAF."""
    stats, node_sums = STATS[settings.stats_kind], histogram.sums[: bins.offsets[1]].sum(axis=0)
    cells = np.flatnonzero(bins.may_hide_cuts)
    if settings.features_per_node:  # A forest's node keeps to the features that it drew.
        cells = cells[candidates["valid"][bins.feature_of(cells)]]
    weight, weights = stats.weights(node_sums), stats.weights(histogram.sums[cells])
    cells = cells[(weights > 0) & (weights < weight)]
    if settings.stats_kind == MOMENTS:
        gains = _gains_of_number(histogram.sums[cells], node_sums)
        if settings.criterion == POISSON:
            cells = cells[gains > 0]
            gains = _gains_of_rates(histogram.sums[cells], node_sums, centre)
    else:
        gains = _gains_of_classes(histogram.sums[cells], node_sums, settings.criterion)
    least = 0.0 if chosen == LEAF else _LEAST_SHARE * weight * max(candidates["gain"][chosen], 0)
    cells, gains = cells[gains > least], gains[gains > least]
    greatest = np.argsort(-gains.round(6), kind="stable")[:_MOST_OF_A_NODE]
    return [_coarse_bin(histogram, bins, cells[place], gains[place]) for place in greatest]


def _gains_of_classes(sums: Array, node_sums: Array, criterion: int) -> Array:
    """What parting each cell from the node gains, or 0 if it is by chance or the cell is pure."""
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
    is_mixed = weighted_impurities(sums[odd], GAIN) > _LEAST_IMPURITY * bits
    gains[odd] = np.where(
        (bits > _LEAST_BITS) & is_mixed, gains_by(GINI) if criterion == GINI else bits, 0
    )
    return gains


def _gains_of_number(sums: Array, node_sums: Array) -> Array:
    """As `_gains_of_classes`, in units of the node's variance."""
    weight, weights = node_sums[WEIGHT], sums[:, WEIGHT]
    mean = node_sums[MEAN] / weight
    variance = Moments().variance(node_sums)
    excess = sums[:, MEAN] - weights * mean
    squares = sums[:, SQUARES] - mean * (sums[:, MEAN] + excess)
    gains = excess**2 / (weights * (1 - weights / weight)) / variance
    singles = sums[:, SQUARED_WEIGHT] / weights
    is_clear = gains > _LEAST_BITS * CHI_SQUARED_PER_BIT * singles
    return np.where(is_clear & (excess**2 > _LEAST_EXTREMES * squares * singles), gains, 0)


def _gains_of_rates(sums: Array, node_sums: Array, centre: float) -> Array:
    """In deviance, on the scale of the node's tests. Squared error would flatter a high rate."""
    rate = centre + node_sums[MEAN] / node_sums[WEIGHT]
    saved = sum(
        side[:, WEIGHT] * deviances(centre + side[:, MEAN] / side[:, WEIGHT], rate)
        for side in (sums, node_sums - sums)
    )
    return np.asarray(saved * rate / Moments().variance(node_sums))


def _coarse_bin(histogram: Histogram, bins: Bins, cell: int, gain: float) -> CoarseBin:
    feature = int(bins.feature_of(np.array(cell)))
    offset, ends = bins.offsets[feature], [-np.inf, *bins.edges[feature].tolist()]
    own = cell - offset
    first, end = max(own - 1, 0), min(own + 2, len(ends) - 1)
    rows = int(histogram.cells(offset + first, offset + end).row_counts.sum())
    spans = Span(feature, ends[own], ends[own + 1]), Span(feature, ends[first], ends[end])
    return CoarseBin(float(gain), *spans, rows)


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
