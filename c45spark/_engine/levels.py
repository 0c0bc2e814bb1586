"""Growing the top of the tree from histograms, one pass for each level."""

from collections.abc import Iterator

import numpy as np

from .._algorithm.assembly import graft
from .._algorithm.growing import peeling
from .._algorithm.growing.histograms import FIRST_SUM, BinnedRows, Counter
from .._algorithm.growing.levels import split_nodes
from .._algorithm.jit import Array
from .._algorithm.tree import MAX_NODES, MEAN, OPEN, Tree, new_tree, too_many_nodes, with_room
from .._errors import InputError
from .dealing import deal_and_play
from .table import TrainingTable

_MAX_HISTOGRAM_BYTES = 1 << 30
_PEELS_BEFORE_SHORTCUT = 2


def open_root(table: TrainingTable) -> Tree:
    tree = new_tree(1, table.learner.width)
    tree.nodes["rows"] = table.rows
    if table.learner.regression:
        tree.stats[0, MEAN] = np.median(
            table.profile.edges[-1][: max(1, len(table.profile.edges[-1]) - 1)]
        )
    return tree


def grow_top(table: TrainingTable) -> Tree:
    """Split nodes until those left open are small enough for one task."""
    tree = open_root(table)
    while True:
        nodes = tree.nodes[: tree.used[0]]
        large = np.flatnonzero((nodes["feature"] == OPEN) & (nodes["rows"] > table.local_rows))
        if len(large) == 0:
            return with_room(tree, 0)
        if len(nodes) > MAX_NODES:
            raise too_many_nodes(MAX_NODES, "tree")
        level = nodes["depth"][large].min()
        settled = 1 - nodes["weight"][large].sum() / nodes["weight"][0] if level else 0.0
        table.report(f"growing level {level}", max(settled, 0.0))
        per_pass = max(1, table.request.histogram_bytes // histogram_bytes(table))
        for first in range(0, len(large), per_pass):
            tree = _split(table, tree, large[first : first + per_pass])


def histogram_bytes(table: TrainingTable) -> int:
    size = 8 * int(table.bins.offsets[-1]) * (FIRST_SUM + table.learner.width)
    if size > _MAX_HISTOGRAM_BYTES:
        raise InputError(
            f"One node's histogram would take {size >> 20:,} MB, and the limit is 1,024. Lower "
            "maxBins or maxCategories, set minCategoryWeight, or use fewer features or classes."
        )
    return size


def count_histograms(table: TrainingTable, tree: Tree, nodes: Array) -> Array:
    top, bins, settings = with_room(tree, 0), table.bins, table.learner.settings

    def count(blocks: Iterator[BinnedRows]) -> Array:
        counter = Counter(top, nodes, bins, settings)
        for rows in blocks:
            counter.add(rows)
        return counter.histograms

    return table.sum_binned(count, len(nodes) * histogram_bytes(table))


def _split(table: TrainingTable, tree: Tree, nodes: Array) -> Tree:
    histograms = count_histograms(table, tree, nodes)
    peels = tree.nodes["peels"][nodes] >= _PEELS_BEFORE_SHORTCUT
    if peels.any():
        tree = _peel(table, with_room(tree, 0), nodes[peels], histograms[peels])
        nodes, histograms = nodes[~peels], histograms[~peels]
    return split_nodes(tree, nodes, histograms, table.bins, table.learner.settings)[0]


def _peel(table: TrainingTable, tree: Tree, nodes: Array, histograms: Array) -> Tree:
    """Send each node's fringe to a task, which grows as many levels as that allows."""
    bins, settings, small = table.bins, table.learner.settings, table.local_rows
    roots = [peeling.subtree_root(tree, node) for node in nodes]
    fringes = [
        peeling.choose_fringe(root, histogram, bins, settings, table.task_rows)
        for root, histogram in zip(roots, histograms, strict=True)
    ]

    def deal(blocks: Iterator[BinnedRows]) -> Iterator[tuple[int, BinnedRows]]:
        for rows in blocks:
            yield from peeling.fringe_rows(tree, nodes, fringes, rows, bins, settings)

    def play(hand: int, pieces: list[BinnedRows]) -> Tree:
        return peeling.peel(
            roots[hand], histograms[hand], BinnedRows.join(pieces), bins, settings, small
        )

    subtrees = deal_and_play(table, table.binned, len(nodes), deal, play, 0)
    return graft(tree, [(nodes[hand : hand + 1], subtrees[hand]) for hand in range(len(nodes))])
