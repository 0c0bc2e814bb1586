"""Splitting open nodes by their candidates. The driver does this for each level."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple

import numpy as np

from ..fragments import set_shares
from ..jit import Array, ArrayOf, Record, as_int, helper, kernel
from ..settings import Features, Settings
from ..splitting.entries import CANDIDATE, Workspace, rank_of
from ..splitting.rule import (
    add_branches,
    add_threshold,
    choose_feature,
    place_the_unseen,
    score_feature,
)
from ..tree import LEAF, OPEN, UNKNOWN, Tree, branch_of, children, with_room
from .bins import Bins
from .candidates import (
    CellRoom,
    NodeScores,
    add_cell,
    as_entries,
    count_node,
    finish_counting,
    new_rooms,
    rows_in,
)
from .histograms import Histogram, sum_of

SKEWED_SHARE = 0.1  # A split is skewed if all but one of its branches hold at most this.
_NO_CUT = (0, 0)


class _Scored(NamedTuple):
    """A node's scores, as the kernel reads them."""

    node: int
    centre: float
    total: Histogram
    candidates: Annotated[Array, ArrayOf(CANDIDATE)]
    cells: Histogram


def split_nodes(
    tree: Tree, scores: Mapping[int, NodeScores], bins: Bins, settings: Settings
) -> Tree:
    """Give each node a test and counted children, or make it a leaf.

    Returns the tree, copied if it needed room.
    """
    room, work = new_rooms(bins, tree.stats.shape[1], settings)
    sizes, nodes = np.diff(bins.offsets), np.array(sorted(scores), int)
    cuts = np.zeros((len(nodes), 2), np.int64)
    for place, node in enumerate(nodes.tolist()):
        own = scores[node]
        spare = min(len(tree.nodes) - tree.used[0], len(tree.routes) - tree.used[1])
        if spare <= len(work.groups):
            tree = with_room(tree, len(work.groups) + 1 + int(tree.used[0]))
        cells = own.total
        if own.cells:
            cells = sum_of([own.cells], (sizes[own.feature], own.total.sums.shape[1]))
        scored = _Scored(node, own.centre, own.total, own.candidates, cells)
        cuts[place] = _split_node(tree, scored, room, bins.features, work, settings)
    tested = tree.nodes["feature"][nodes]
    for feature in np.unique(tested[cuts[:, 1] > 0]):
        is_own = tested == feature
        bins.set_thresholds(tree.nodes, nodes[is_own], feature, cuts[is_own], settings)
    return tree


@kernel
def _split_node(
    tree: Tree,
    scored: _Scored,
    room: CellRoom,
    features: Features,
    work: Workspace,
    settings: Settings,
) -> tuple[int, int]:
    """Returns the bins on either side of the threshold, if the node gets one."""
    index, cells, cut = scored.node, scored.cells, _NO_CUT
    node = tree.nodes[index]
    scale = count_node(tree, index, scored.total, scored.centre, work, settings)
    if node.feature != OPEN:
        return cut
    feature = choose_feature(node, scored.candidates, features, scale.gain_unit, settings)
    if feature == LEAF:
        return cut
    entries = room.entries[: as_entries(cells.sums, scale, room, settings)]
    winner, categories = scored.candidates[feature], features[feature].categories
    if categories:
        groups = score_feature(entries, room.cases, features[feature], work, settings, winner)
        add_branches(tree, index, work.groups[:groups], categories, settings)
    else:
        cut = rank_of(entries[winner.cut]), rank_of(entries[winner.cut + 1])
        node.threshold = cut[0]
        add_threshold(tree, index, winner)
    _count_children(tree, index, cells, scored.centre, settings)
    return cut


@helper
def _count_children(
    tree: Tree, index: int, cells: Histogram, centre: float, settings: Settings
) -> None:
    """Where fragments are drawn, the counts are only expected ones, and each child stays open."""
    node, parent, unknown = tree.nodes[index], tree.working[index], len(cells.sums) - 1
    unknown_rows = rows_in(cells, unknown)
    for cell in range(unknown):
        if rows_in(cells, cell):
            _add_to_branch(
                tree,
                node,
                branch_of(node, tree.nodes, tree.routes, float(cell)),
                cells,
                cell,
                settings,
            )
    has_branch = node.missing != UNKNOWN
    if unknown_rows and has_branch:
        _add_to_branch(tree, node, as_int(node.missing), cells, unknown, settings)
    place_the_unseen(tree.nodes, node, settings)
    if unknown_rows and settings.learned_missing and not has_branch:
        _add_to_branch(tree, node, as_int(node.missing), cells, unknown, settings)
    set_shares(tree.nodes, tree.working, node)
    is_shared = parent.shares_rows = unknown_rows > 0 and node.missing == UNKNOWN
    for position in children(node):
        child, working = tree.nodes[position], tree.working[position]
        known_rows = working.rows
        if is_shared:
            add_cell(tree, position, cells, unknown, child.share, settings)
        finish_counting(child, tree.stats[position], centre, False, settings)
        if is_shared and settings.min_fragment:
            chance = min(child.share / settings.min_fragment, 1.0)
            child.feature = OPEN
            working.rows = known_rows + int(np.ceil(chance * unknown_rows))
        if unknown_rows == 0 and working.rows >= (1 - SKEWED_SHARE) * parent.rows:
            working.skewed_splits = min(parent.skewed_splits + 1, 255)


@helper
def _add_to_branch(
    tree: Tree, node: Record, branch: int, cells: Histogram, cell: int, settings: Settings
) -> None:
    child = node.first_child + branch
    add_cell(tree, child, cells, cell, 1.0, settings)
    tree.nodes[child].share = tree.nodes[child].weight
