"""A forest: trees with a root each in one array, so that they share every pass."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from .._algorithm.assembly import compact, finished
from .._algorithm.bagging import bag_copies
from .._algorithm.estimates import likeliest
from .._algorithm.growing.recounting import Recount
from .._algorithm.jit import Array
from .._algorithm.packed import PackedTree
from .._algorithm.routing import Rows
from .._algorithm.tree import Tree, roots_of
from .._model.fitted import TreeFields
from .._model.fitted_ensemble import MANY_CLASSES, FittedEnsemble
from .config import FitConfig
from .given_top import count_again
from .levels import first_top
from .training_set import TrainingSet
from .tree import cut_to_size, grow, observe_thresholds, record_held_out_errors, shared_part

_COUNTS_AT_ONCE = 16_000_000


def fit_forest(training: TrainingSet, config: FitConfig) -> FittedEnsemble:
    fields, count = training.tree_fields(config), config.growth.tree_count
    size, trees = _trees_at_once(training), list[PackedTree]()
    for first in range(0, count, size):
        trees += _grow_trees(training.for_trees(range(count)[first : first + size]), config)
        training.progress.report(f"grown {len(trees)} of {count} trees", len(trees) / count)
    return _as_forest(training, fields, trees)


def refit_forest(training: TrainingSet, config: FitConfig, given: Iterator[Tree]) -> FittedEnsemble:
    """Each tree is counted on its own draw of the rows, as it was grown."""
    fields, settings = training.tree_fields(config), training.learner.settings
    paths, size = first_top(training).working["path"], _trees_at_once(training)
    trees = list[PackedTree]()
    for first in range(0, len(paths), size):
        own = paths[first : first + size]
        recounts = [Recount(next(given), settings, path) for path in own]
        count_again(training, recounts)
        for recount in recounts:
            _give_totals_if_empty(recount.tree, 0, training.class_totals)
        counted = [finished(recount.tree) for recount in recounts]
        record_held_out_errors(training, counted, [training.pruning(config)] * len(counted))
        trees += map(PackedTree.of, counted)
    return _as_forest(training, fields, trees)


def _as_forest(
    training: TrainingSet, fields: TreeFields, trees: list[PackedTree]
) -> FittedEnsemble:
    forest = FittedEnsemble(
        **fields, trees=trees, tree_weights=np.ones(len(trees)), totals=training.class_totals
    )
    training.progress.report("measuring the out-of-bag error")
    return replace(forest, out_of_bag_error=_out_of_bag_error(training, forest))


def _trees_at_once(training: TrainingSet) -> int:
    """All, unless they have many classes: a growing tree has a count for each node and class."""
    config, classes = training.config, len(training.schema.classes)
    if classes <= MANY_CLASSES:
        return config.tree_count
    most_leaves = 1 / max(config.min_weight_fraction, 1 / training.rows)
    return max(1, int(_COUNTS_AT_ONCE / (2 * most_leaves * classes)))


def _grow_trees(training: TrainingSet, config: FitConfig) -> list[PackedTree]:
    pruning = shared_part(training, config)
    with ExitStack() as kept:
        [forest], _ = grow(training, [pruning], kept)
    for root in roots_of(forest):
        _give_totals_if_empty(forest, root, training.class_totals)
    observe_thresholds(training, [forest])
    trees = [compact(forest, 1, root) for root in roots_of(forest)]
    record_held_out_errors(training, trees, [pruning] * len(trees))
    return [PackedTree.of(cut_to_size(training, config.pruning, tree)[0]) for tree in trees]


def _give_totals_if_empty(forest: Tree, root: int, totals: Array) -> None:
    """A tree that drew none of a tiny table's rows gives the shares of the classes."""
    node = forest.nodes[root]
    if not node["weight"]:
        forest.stats[root], node["weight"] = totals, totals.sum()


def _out_of_bag_error(training: TrainingSet, forest: FittedEnsemble) -> float | None:
    """Each row is judged by the trees that did not see it. None if every tree saw every row."""
    paths, classes = first_top(training).working["path"], len(forest.totals)

    def count(blocks: Iterator[Rows]) -> Array:
        sums = np.zeros(2)
        for rows in (run for block in blocks for run in block.in_runs(classes)):
            votes = np.zeros((len(rows.weights), classes))
            for number, path in enumerate(paths):
                is_out_of_bag = bag_copies(rows.keys, path) == 0
                forest.add_votes(number, rows.values, is_out_of_bag.astype(float), votes)
            is_judged, is_wrong = votes.any(axis=1), likeliest(votes) != rows.targets
            sums += rows.weights[is_judged & is_wrong].sum(), rows.weights[is_judged].sum()
        return sums

    wrong, judged = training.sum_rows(count, 16)
    return float(wrong / judged) if judged else None
