"""Splitting open nodes by their histograms."""

from typing import Annotated, NamedTuple

import numpy as np

from ..bagging import begin_features, next_feature
from ..jit import Array, ArrayOf, Floats, Int64s, Int64Table, Record, helper, kernel
from ..settings import SQUARED_ERROR, Features, Settings
from ..splitting.entries import (
    CANDIDATE,
    CASE,
    NODE_SUMS,
    RANK_SHIFT,
    UNKNOWN_RANK,
    Cases,
    Workspace,
    clear,
    new_workspace,
    rank_of,
)
from ..splitting.rule import add_branches, add_threshold, choose_feature, finish_test, score_feature
from ..tree import (
    LEAF,
    MEAN,
    OPEN,
    SQUARES,
    UNKNOWN,
    Tree,
    branch_of,
    children,
    open_if_splittable,
    with_room,
)
from .bins import Bins
from .histograms import FIRST_SUM, ROWS, WEIGHT

SKEWED_SHARE = 0.1  # A split is skewed if all but one of its branches hold at most this.
_ROUNDING = 1e-12  # squared error below this share of the raw squares is noise


class _Level(NamedTuple):
    nodes: Int64s
    centres: Floats
    histograms: Annotated[Array, ArrayOf(np.float64, 3)]
    offsets: Int64s
    candidates: Annotated[Array, ArrayOf(CANDIDATE, 2)]  # (nodes, features)
    cuts: Int64Table  # (nodes, 2): the bins on either side of the threshold
    entries: Int64s
    cases: Cases


def split_nodes(
    tree: Tree,
    nodes: Array,
    histograms: Array,
    bins: Bins,
    settings: Settings,
    centres: Array | None = None,
) -> tuple[Tree, Array]:
    """Give each node a test and counted children, or make it a leaf.

    Returns the tree, copied if it needed room, and each node's candidates.
    """
    labels = 1 if settings.criterion == SQUARED_ERROR else tree.stats.shape[1]
    longest = int(np.diff(bins.offsets).max()) * labels
    work = new_workspace(bins.features, labels, 0, longest, settings)
    room = len(nodes) * (len(work.groups) + 1)
    if min(len(tree.nodes) - tree.used[0], len(tree.routes) - tree.used[1]) < room:
        tree = with_room(tree, room + int(tree.used[0]))
    level = _Level(
        nodes,
        tree.stats[nodes, MEAN] if centres is None else centres,
        histograms,
        bins.offsets,
        np.zeros((len(nodes), len(bins.features)), CANDIDATE),
        np.zeros((len(nodes), 2), np.int64),
        np.empty(longest, np.int64),
        np.empty(longest, CASE),
    )
    _split_nodes(tree, level, bins.features, work, settings)
    tested = tree.nodes["feature"][nodes]
    for feature in np.unique(tested[level.cuts[:, 1] > 0]):
        own = tested == feature
        bins.set_thresholds(tree.nodes, nodes[own], feature, level.cuts[own], settings)
    return tree, level.candidates


@kernel
def _split_nodes(
    tree: Tree, level: _Level, features: Features, work: Workspace, settings: Settings
) -> None:
    offsets, cases = level.offsets, level.cases
    for slot in range(len(level.nodes)):
        histogram, candidates = level.histograms[slot], level.candidates[slot]
        index = level.nodes[slot]
        node, stats, working = tree.nodes[index], tree.stats[index], tree.working[index]
        working.rows, node.weight = 0, 0.0
        clear(stats)
        for cell in range(offsets[1]):
            _add_cell(node, stats, working, histogram[cell], 1.0)
        offset = stats[MEAN] / node.weight
        _finish_counting(node, stats, level.centres[slot], True, settings)
        if node.feature != OPEN:
            continue
        gain_unit = _prepare(node, stats, work, settings)
        begin_features(candidates, work.order)
        offered = 0
        for tried in range(len(features)):
            drawn = next_feature(working.path, tried, work.order, settings)
            cells = histogram[offsets[drawn] : offsets[drawn + 1]]
            entries = _as_entries(cells, offset, gain_unit, level.entries, cases, settings)
            score_feature(
                level.entries[:entries], cases, features[drawn], work, settings, candidates[drawn]
            )
            offered += candidates[drawn].valid
            if 0 < settings.features_per_node <= offered:
                break
        feature = choose_feature(node, candidates, features, gain_unit, settings)
        if feature == LEAF:
            continue
        cells, winner = histogram[offsets[feature] : offsets[feature + 1]], candidates[feature]
        entries = _as_entries(cells, offset, gain_unit, level.entries, cases, settings)
        categories = features[feature].categories
        if categories:
            groups = score_feature(
                level.entries[:entries], cases, features[feature], work, settings, winner
            )
            add_branches(tree, index, work.groups[:groups], categories, settings)
        else:
            node.threshold = level.cuts[slot, 0] = rank_of(level.entries[winner.cut])
            level.cuts[slot, 1] = rank_of(level.entries[winner.cut + 1])
            add_threshold(tree, index, winner, cells[len(cells) - 1, ROWS] > 0, settings)
        _count_children(tree, index, cells, level.centres[slot], settings)


@helper
def _add_cell(node: Record, stats: Array, working: Record, cell: Array, share: float) -> None:
    working.rows += int(cell[ROWS])
    node.weight += cell[WEIGHT] * share
    for column in range(len(stats)):
        stats[column] += cell[FIRST_SUM + column] * share


@helper
def _finish_counting(
    node: Record, stats: Array, centre: float, own_centre: bool, settings: Settings
) -> None:
    if settings.criterion == SQUARED_ERROR:
        offset, raw = stats[MEAN] / node.weight, stats[SQUARES]
        stats[MEAN], stats[SQUARES] = centre + offset, raw - node.weight * offset**2
        if stats[SQUARES] < _ROUNDING * raw:
            # Too small to tell from the parent's centre: stay open for a closer look.
            stats[SQUARES] = 0.0 if own_centre else np.finfo(np.float64).tiny
    open_if_splittable(node, stats, settings)


@helper
def _prepare(node: Record, stats: Array, work: Workspace, settings: Settings) -> float:
    """Hand the node's totals to the split rule. Returns the unit of its gains."""
    work.totals[0].weight = node.weight
    if settings.criterion == SQUARED_ERROR:
        work.sums[NODE_SUMS, 0] = 0.0
        return float(stats[SQUARES] / node.weight)
    for label in range(len(stats)):
        work.sums[NODE_SUMS, label] = stats[label]
    return 1.0


@helper
def _as_entries(
    cells: Array, offset: float, variance: float, entries: Array, cases: Array, settings: Settings
) -> int:
    """Present a feature's cells as sorted cases. Returns how many."""
    regression, count = settings.criterion == SQUARED_ERROR, 0
    for index in range(len(cells)):
        rank = UNKNOWN_RANK if index == len(cells) - 1 else index
        for label in range(1 if regression else cells.shape[1] - FIRST_SUM):
            weight = amount = cells[index, FIRST_SUM + label]
            if regression:
                weight = cells[index, WEIGHT]
                amount = (amount - weight * offset) / np.sqrt(variance)
            if weight > 0:
                cases[count].weight, cases[count].amount, cases[count].label = weight, amount, label
                entries[count] = rank << RANK_SHIFT | count
                count += 1
    return count


@helper
def _count_children(
    tree: Tree, index: int, cells: Array, centre: float, settings: Settings
) -> None:
    """Where fragments are drawn, the counts are only expected ones, and each child stays open."""
    node, parent = tree.nodes[index], tree.working[index]
    unknown = cells[len(cells) - 1]
    is_shared = unknown[ROWS] > 0 and node.missing == UNKNOWN
    for cell in range(len(cells) - 1 if is_shared else len(cells)):
        if cells[cell, ROWS]:
            value = np.nan if cell == len(cells) - 1 else float(cell)
            position = node.first_child + branch_of(node, tree.routes, value)
            child = tree.nodes[position]
            _add_cell(child, tree.stats[position], tree.working[position], cells[cell], 1.0)
            child.share = child.weight
    finish_test(tree.nodes, tree.working, node, settings)
    for position in children(node):
        child, stats, working = tree.nodes[position], tree.stats[position], tree.working[position]
        known_rows = working.rows
        if is_shared:
            _add_cell(child, stats, working, unknown, child.share)
        _finish_counting(child, stats, centre, False, settings)
        if is_shared and settings.min_fragment:
            chance = min(child.share / settings.min_fragment, 1.0)
            child.feature = OPEN
            working.rows = known_rows + int(np.ceil(chance * unknown[ROWS]))
        if unknown[ROWS] == 0 and working.rows >= (1 - SKEWED_SHARE) * parent.rows:
            working.skewed_splits = min(parent.skewed_splits + 1, 255)
