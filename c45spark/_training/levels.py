"""Growing the top of the tree from histograms, one pass for each level."""

from collections.abc import Iterator

import numpy as np

from .._algorithm.assembly import compact, graft
from .._algorithm.growing import constrained, skewed
from .._algorithm.growing.best_first import plan_splits, planned_tree
from .._algorithm.growing.candidates import NodeScores
from .._algorithm.growing.constrained import ConstrainedGrowth
from .._algorithm.growing.counting import BinnedRows
from .._algorithm.growing.histograms import Shape, sum_of
from .._algorithm.growing.levels import split_nodes
from .._algorithm.jit import Array
from .._algorithm.settings import MOMENTS
from .._algorithm.tree import (
    LEAF,
    MAX_NODES,
    MEAN,
    OPEN,
    Tree,
    as_roots,
    new_tree,
    roots_of,
    too_many_nodes,
    with_leaves,
    with_room,
)
from .._data.blocks import BinnedBlock
from .._data.row_keys import seeded
from .level_passes import Level, LevelPasses
from .training_set import TrainingSet

_SKEWED_BEFORE_SHORTCUT = 2
_PASSES_WORTH_A_SHUFFLE, _ROWS_WORTH_A_HISTOGRAM = 8, 200


def first_top(training: TrainingSet) -> Tree:
    """The tree that growth starts from: a given one, an open root, or one for each of a forest."""
    if training.top is not None:
        return with_room(training.top, 0)
    trees = training.config.root_count
    tree = new_tree(trees, training.learner.width)
    tree.working["rows"], tree.working["root"] = training.rows, np.arange(len(tree.nodes))
    if training.config.is_forest:
        numbers = np.arange(training.config.first_tree, training.config.first_tree + trees)
        tree.working["path"] = seeded(numbers.astype(np.uint64), training.config.seed)
    # An experiment's transformed outcomes lie around 0 already.
    if training.learner.stats.kind == MOMENTS and not training.target.compared_arms:
        edges = training.table.profile.edges[False][-1]
        tree.stats[0, MEAN] = np.median(edges[: max(1, len(edges) - 1)])
    return tree


def grow_top(passes: LevelPasses, raises: bool) -> Tree:
    """Split nodes until those left open are small enough for one task.

    `raises` says that a pruning will raise subtrees, which needs their rows.
    """
    training = passes.training
    tree = first_top(training)
    while True:
        nodes, level = tree.nodes[: tree.used[0]], _next_level(training, tree, raises)
        if len(level) == 0:
            return with_room(tree, 0)
        if len(nodes) > MAX_NODES:
            raise too_many_nodes(MAX_NODES, "tree")
        depth = nodes["depth"][level].min()
        in_leaves = nodes["weight"][nodes["feature"] == LEAF].sum()
        settled = in_leaves / nodes["weight"][roots_of(tree)].sum() if depth else 0.0
        training.progress.report(f"growing level {depth}", settled)
        tree = _split(passes, tree, level)


def _next_level(training: TrainingSet, tree: Tree, raises: bool) -> Array:
    """The large open nodes. The small ones too, if that spares the shuffle and changes nothing."""
    waiting = np.flatnonzero(tree.nodes["feature"][: tree.used[0]] == OPEN)
    is_large = tree.working["rows"][waiting] > training.local_rows
    if is_large.all():
        return waiting
    small = waiting[~is_large]
    levels_left = training.learner.settings.max_depth - tree.nodes["depth"][small].min()
    are_few = tree.working["rows"][small].mean() >= _ROWS_WORTH_A_HISTOGRAM
    if are_few and levels_left <= _levels_without_rows(training, raises):
        return waiting
    return waiting[is_large]


def _levels_without_rows(training: TrainingSet, raises: bool) -> int:
    """How many last levels of a small node come out the same from histograms, and sooner."""
    if training.finishes_on_bins or not training.bins.exact.all():
        return 0
    return 1 if raises else _PASSES_WORTH_A_SHUFFLE  # A test over leaves has nothing to raise.


def grow_best_first(passes: LevelPasses, sizes: list[int]) -> list[Tree]:
    """A tree of at most each number of leaves."""
    training = passes.training
    if training.learner.features["direction"].any() and not training.config.is_forest:
        return [_grow_constrained(passes, size) for size in sizes]
    return _grow_greedily(passes, first_top(training), sizes)


def _grow_greedily(passes: LevelPasses, tree: Tree, sizes: list[int]) -> list[Tree]:
    """The tree's tests stay. A pass scores all leaves that may be split."""
    fixed, roots = set(np.flatnonzero(tree.nodes["feature"] >= 0).tolist()), roots_of(tree)
    while True:
        plans = [[plan_splits(tree, size, root, fixed) for root in roots] for size in sizes]
        waiting = np.unique([node for own in plans for plan in own for node in plan.waiting])
        if not len(waiting):
            return [planned_tree(tree, own) for own in plans]
        passes.training.progress.report(f"growing level {tree.nodes['depth'][waiting].max()}", 0.0)
        tree = _with_tests(passes, tree, passes.score(tree, waiting).scores)


def _grow_constrained(passes: LevelPasses, size: int) -> Tree:
    training = passes.training
    growth = ConstrainedGrowth(
        first_top(training), training.bins, training.learner, training.ranked
    )
    while not growth.grow(min(size, constrained.MOST_LEAVES)):
        training.progress.report(f"growing leaf {growth.leaf_count + 1}", 0.0)
        ahead, nodes = growth.to_count()
        level, bins = passes.score_afresh(ahead, nodes), passes.training.bins
        if bins.offsets[-1] > growth.bins.offsets[-1]:  # Its histograms are of coarser bins.
            growth.use_bins(bins)
        else:
            histograms = {
                node: sum_of([own], passes.shape) for node, own in level.histograms.items()
            }
            growth.take(histograms, level.scores)
    tree = growth.tree
    if growth.leaf_count == 1 or constrained.MOST_LEAVES <= growth.leaf_count < size:
        return _grow_greedily(passes, tree, [size])[0]  # It also counts a root that stays alone.
    return compact(with_leaves(tree, tree.nodes["feature"] == OPEN))


def _with_tests(passes: LevelPasses, tree: Tree, scores: dict[int, NodeScores]) -> Tree:
    return split_nodes(tree, scores, passes.training.bins, passes.training.learner.settings)


def _split(passes: LevelPasses, tree: Tree, nodes: Array) -> Tree:
    rows = tree.working["rows"]
    chained = nodes[tree.working["skewed_splits"][nodes] >= _SKEWED_BEFORE_SHORTCUT]
    # The shortcut takes a pass of its own, so it is only for nodes with most of the level's rows.
    if passes.training.config.is_forest or 2 * rows[chained].sum() <= rows[nodes].sum():
        return _with_tests(passes, tree, passes.score(tree, nodes).scores)
    level = passes.score(tree, nodes, to_fetch=chained)
    tree = _split_skewed(passes.training, with_room(tree, 0), chained, level, passes.shape)
    others = {node: level.scores[node] for node in np.setdiff1d(nodes, chained).tolist()}
    return _with_tests(passes, tree, others)


def _split_skewed(
    training: TrainingSet, tree: Tree, nodes: Array, level: Level, shape: Shape
) -> Tree:
    """Send each node's candidate rows to a task, which grows as many levels as that allows."""
    bins, settings, small = training.bins, training.learner.settings, training.local_rows
    roots = [as_roots(tree, np.array([node])) for node in nodes]
    histograms = [level.histograms[node] for node in nodes]
    candidates = [
        skewed.choose_candidates(
            level.scores[node], sum_of([histogram], shape), bins, training.table.task_rows
        )
        for node, histogram in zip(nodes, histograms, strict=True)
    ]

    reader = training.reader

    def partition(blocks: Iterator[BinnedBlock]) -> Iterator[tuple[int, BinnedRows]]:
        for rows in map(reader.binned_rows, blocks):
            yield from skewed.candidate_rows(tree, nodes, candidates, rows, bins, settings)

    def split(task: int, parts: list[BinnedRows]) -> Tree:
        histogram, rows = sum_of([histograms[task]], shape), BinnedRows.join(parts)
        return skewed.split_repeatedly(roots[task], histogram, rows, bins, settings, small)

    subtrees = training.table.shuffle_and_apply(training.binned, len(nodes), partition, split, 0)
    return graft(tree, [(nodes[task : task + 1], subtrees[task]) for task in range(len(nodes))])
