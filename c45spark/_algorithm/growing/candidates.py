"""Finding each feature's best test from a node's histogram. It runs where that was merged."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, Int64s, Record, as_int, helper, kernel
from ..settings import MOMENTS, Features, Settings, gain_unit_for
from ..splitting.entries import (
    CASE,
    NODE_SUMS,
    RANK_SHIFT,
    UNKNOWN_RANK,
    Cases,
    Workspace,
    clear,
    new_workspace,
)
from ..splitting.noise import note_scale
from ..splitting.rule import best_feature, score_feature, score_features
from ..tree import LEAF, MEAN, OPEN, SQUARES, WEIGHT, Tree, new_tree, open_if_splittable
from .bins import Bins
from .coarse_bins import CoarseBin, find_coarse_bins
from .histograms import SQUARED_WEIGHT, Histogram, PackedHistogram

_ROUNDING = 1e-12  # Squared error below this share of the raw squares is noise.


class CellRoom(NamedTuple):
    """Room for one feature's cells as sorted cases."""

    entries: Int64s
    cases: Cases


class Scale(NamedTuple):
    """What standardises numeric targets at a node."""

    offset: float  # The mean, less the centre that the histogram was counted around.
    variance: float
    gain_unit: float


def new_rooms(bins: Bins, width: int, settings: Settings) -> tuple[CellRoom, Workspace]:
    labels = 1 if settings.stats_kind == MOMENTS else width
    longest = int(np.diff(bins.offsets).max()) * labels
    room = CellRoom(np.empty(longest, np.int64), np.empty(longest, CASE))
    return room, new_workspace(bins.features, labels, 0, longest, settings)


@helper
def count_node(
    tree: Tree, index: int, total: Histogram, centre: float, work: Workspace, settings: Settings
) -> Scale:
    """Give a node the counts of its histogram's total, and hand them to the split rule."""
    node, stats = tree.nodes[index], tree.stats[index]
    tree.working[index].rows, node.weight = 0, 0.0
    clear(stats)
    add_cell(tree, index, total, as_int(0), 1.0, settings)
    offset = stats[MEAN] / node.weight
    finish_counting(node, stats, centre, True, settings)
    work.totals[0].weight = node.weight
    if settings.stats_kind == MOMENTS:
        work.sums[NODE_SUMS, 0] = 0.0
        variance = stats[SQUARES] / node.weight
        note_scale(stats[MEAN], variance, work.totals[0], settings)
        return Scale(offset, variance, gain_unit_for(stats[MEAN], variance, settings))
    for label in range(len(stats)):
        work.sums[NODE_SUMS, label] = stats[label]
    return Scale(0.0, 1.0, 1.0)


@helper
def add_cell(
    tree: Tree, index: int, histogram: Histogram, cell: int, share: float, settings: Settings
) -> None:
    sums = histogram.sums[cell]
    weight = sums[WEIGHT] if settings.stats_kind == MOMENTS else _sum(sums)
    tree.working[index].rows += rows_in(histogram, cell)
    tree.nodes[index].weight += weight * share
    for column in range(tree.stats.shape[1]):
        tree.stats[index, column] += sums[column] * share


@helper
def rows_in(histogram: Histogram, cell: int) -> int:
    return int(histogram.rows[cell] if len(histogram.rows) else _sum(histogram.sums[cell]))


@helper
def _sum(weights: Array) -> float:
    total = 0.0
    for label in range(len(weights)):
        total += weights[label]
    return total


@helper
def finish_counting(
    node: Record, stats: Array, centre: float, own_centre: bool, settings: Settings
) -> None:
    if settings.stats_kind == MOMENTS:
        offset, raw = stats[MEAN] / node.weight, stats[SQUARES]
        stats[MEAN], stats[SQUARES] = centre + offset, raw - node.weight * offset**2
        if stats[SQUARES] < _ROUNDING * raw:
            # Too small to tell from the parent's centre: stay open for a closer look.
            stats[SQUARES] = 0.0 if own_centre else np.finfo(np.float64).tiny
    open_if_splittable(node, stats, settings)


@helper
def as_entries(sums: Array, scale: Scale, room: CellRoom, settings: Settings) -> int:
    """Present the sums of a feature's cells as sorted cases. Returns how many."""
    are_moments, count = settings.stats_kind == MOMENTS, 0
    for cell in range(len(sums)):
        rank = UNKNOWN_RANK if cell == len(sums) - 1 else cell
        for label in range(1 if are_moments else sums.shape[1]):
            weight = amount = sums[cell, label]
            # An empty case is written over, which is quicker than a branch.
            case = room.cases[np.uint64(count)]
            if are_moments:
                weight = sums[cell, WEIGHT]
                if weight > 0:
                    case.single = sums[cell, SQUARED_WEIGHT] / weight
                    case.error = (sums[cell, SQUARES] - amount**2 / weight) / scale.variance
                amount = (amount - weight * scale.offset) / np.sqrt(scale.variance)
            case.weight, case.amount, case.label = weight, amount, label
            room.entries[np.uint64(count)] = rank << RANK_SHIFT | count
            count += weight > 0
    return count


class NodeScores(NamedTuple):
    """All that it takes to split a node, which is far less than its histogram."""

    centre: float  # Around which numeric targets were counted.
    total: Histogram
    candidates: Array  # A CANDIDATE for each feature.
    cells: PackedHistogram | None  # Of the feature with the best candidate, if any is valid.
    feature: int
    coarse_bins: list[CoarseBin]


class NodeScorer:
    def __init__(self, bins: Bins, width: int, settings: Settings) -> None:
        self._bins, self._settings = bins, settings
        self._room, self._work = new_rooms(bins, width, settings)
        self._copy = new_tree(1, width)

    def score(
        self, tree: Tree, node: int, histogram: Histogram, centre: float | None = None
    ) -> NodeScores:
        """The centre is the node's mean, unless the histogram was counted for an ancestor."""
        offsets, features, copy = self._bins.offsets, self._bins.features, self._copy
        for inherited in ("depth", "exclusion"):
            copy.nodes[inherited] = tree.nodes[inherited][node]
        copy.working["path"] = tree.working["path"][node]
        centre = float(tree.stats[node, MEAN]) if centre is None else centre
        total = histogram.cells(0, offsets[1]).total()  # Each feature's cells hold all the rows.
        own = _NodeCells(histogram, offsets, self._room)
        feature = _score_node(copy, total, centre, own, features, self._work, self._settings)
        cells = None
        if feature != LEAF:
            cells = histogram.cells(offsets[feature], offsets[feature + 1]).packed()
        candidates = self._work.candidates.copy()
        coarse_bins = []
        if copy.nodes["feature"][0] == OPEN:
            coarse_bins = find_coarse_bins(
                histogram, centre, candidates, feature, self._bins, self._settings
            )
        return NodeScores(centre, total, candidates, cells, feature, coarse_bins)


class _NodeCells(NamedTuple):
    histogram: Histogram
    offsets: Int64s
    room: CellRoom


@kernel
def _score_node(
    tree: Tree,
    total: Histogram,
    centre: float,
    cells: _NodeCells,
    features: Features,
    work: Workspace,
    settings: Settings,
) -> int:
    """Fill in the candidates of the tree's root. Returns the best one's feature, or LEAF."""
    scale = count_node(tree, as_int(0), total, centre, work, settings)
    for feature in range(len(features)):
        candidate = work.candidates[feature]
        candidate.valid, candidate.gain, candidate.split_info, candidate.cut = False, 0.0, 0.0, 0
    if tree.nodes[0].feature != OPEN:
        return LEAF
    path, exclusion = tree.working[0].path, tree.nodes[0].exclusion
    score_features(_score_cells, (cells, scale), path, exclusion, features, work, settings)
    return best_feature(work.candidates, features, tree.nodes[0].weight, settings)


@helper
def _score_cells(
    node: tuple[_NodeCells, Scale], index: int, feature: Record, work: Workspace, settings: Settings
) -> None:
    (histogram, offsets, room), scale = node
    count = as_entries(histogram.sums[offsets[index] : offsets[index + 1]], scale, room, settings)
    score_feature(room.entries[:count], room.cases, feature, work, settings, work.candidates[index])
