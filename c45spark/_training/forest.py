"""A forest: trees with a root each in one array, so that they share every pass."""

from collections.abc import Iterator

import numpy as np

from .._algorithm.assembly import compact
from .._algorithm.bagging import bag_copies
from .._algorithm.boosting import likeliest
from .._algorithm.jit import Array
from .._algorithm.routing import Rows, blend
from .._algorithm.tree import LEAF, Tree, roots_of
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_tree import FittedTree
from .config import FitConfig
from .levels import open_root
from .training_set import TrainingSet
from .tree import cut_to_size, grow, observe_thresholds, record_held_out_errors, shared_part


def fit_forest(training: TrainingSet, config: FitConfig) -> FittedEnsemble:
    fields, count = training.model_fields(config), config.growth.forest_trees
    [forest] = grow(training, [shared_part(training, config.pruning)])
    training.progress.report(f"grown {count} of {count} trees", 1.0)
    _fill_empty_bags(forest, training.class_totals)
    observe_thresholds(training, [forest])
    trees = [compact(forest, 1, root) for root in roots_of(forest)]
    record_held_out_errors(training, trees)
    members = [cut_to_size(training, config, fields, tree) for tree in trees]
    training.progress.report("measuring the out-of-bag error")
    return FittedEnsemble(
        **fields,
        trees=members,
        tree_weights=np.ones(count),
        totals=training.class_totals,
        out_of_bag_error=_out_of_bag_error(training, members),
    )


def _fill_empty_bags(forest: Tree, totals: Array) -> None:
    """A tree that drew none of a tiny table's rows gives the shares of the classes."""
    for root in roots_of(forest):
        if not forest.nodes["weight"][root]:
            forest.stats[root], node = totals, forest.nodes[root]
            node["feature"], node["weight"], node["label"] = LEAF, totals.sum(), totals.argmax()


def _out_of_bag_error(training: TrainingSet, members: list[FittedTree]) -> float | None:
    """Each row is judged by the trees that did not see it. None if every tree saw every row."""
    roots = open_root(training).nodes

    def count(blocks: Iterator[Rows]) -> Array:
        sums = np.zeros(2)
        for rows in blocks:
            votes = np.zeros((len(rows.weights), len(members[0].schema.classes)))
            for root, member in zip(roots, members, strict=True):
                is_unseen = 1.0 * (bag_copies(rows.keys, root) == 0)
                votes += blend(member.tree, rows.values, member.estimates, is_unseen)[0]
            weights = rows.weights * votes.any(axis=1)
            sums += weights @ (likeliest(votes) != rows.targets), weights.sum()
        return sums

    wrong, judged = training.sum_rows(count, np.add, 16)
    return float(wrong / judged) if judged else None
