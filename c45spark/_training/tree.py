"""Trees from one growth, each pruned in its own way."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from .._algorithm.assembly import finished, with_ranks_as_routes
from .._algorithm.growing import observed
from .._algorithm.growing.bins import joint_extremes
from .._algorithm.jit import Array
from .._algorithm.learner import Pruning
from .._algorithm.pruning import held_out
from .._algorithm.routing import Rows
from .._algorithm.tree import Tree
from .._backends.interface import add_each
from .._data.blocks import Block
from .._data.row_reader import Encoder
from .._model.fitted_tree import FittedTree
from .config import FitConfig
from .finishing import finish_small_nodes, fit_in_one_task
from .level_passes import LevelPasses
from .levels import grow_best_first, grow_top
from .tallying import with_tallies
from .training_set import TrainingSet


def fit_trees(training: TrainingSet, configs: list[FitConfig]) -> list[FittedTree]:
    """The configs must all have the training set's growth config."""
    fields = [training.tree_fields(config) for config in configs]  # This checks the params.
    prunings = list(dict.fromkeys(shared_part(training, config) for config in configs))
    with ExitStack() as kept:
        trees, _ = grow(training, prunings, kept)
    if not training.is_exact:
        observe_thresholds(training, trees)
    record_held_out_errors(training, trees, prunings)
    fitted = []
    for config, own in zip(configs, fields, strict=True):
        grown = trees[prunings.index(shared_part(training, config))]
        tree, path = cut_to_size(training, config.pruning, grown)
        fitted.append(FittedTree(**own, tree=tree, grown_path=path))
    return [each.without_idle_tests() for each in with_tallies(training, fitted)]


def shared_part(training: TrainingSet, config: FitConfig) -> Pruning:
    """What `grow` does of the pruning."""
    pruning = training.pruning(config)
    limit = pruning.max_leaves if training.config.best_first else None
    return replace(pruning.by_counts, max_leaves=limit)


def grow(
    training: TrainingSet, prunings: list[Pruning], kept: ExitStack
) -> tuple[list[Tree], TrainingSet]:
    """For each pruning, a tree or all the trees of a forest.

    Also the training set with the bins that growth ended on, whose blocks `kept` holds.
    """
    if training.is_exact:
        training.progress.report("growing the tree in one task", 0.0)
        return fit_in_one_task(training, prunings), training
    with LevelPasses(training, kept) as passes:
        if not training.config.best_first:
            top = grow_top(passes, any(each.raises for each in prunings))
        else:
            grown = grow_best_first(passes, [int(each.max_leaves or 0) for each in prunings])
            learners = [replace(training.learner, pruning=each) for each in prunings]
            return [
                each.assemble(tree, []) for each, tree in zip(learners, grown, strict=True)
            ], passes.training
    return _finished(passes.training, top, prunings), passes.training


def _finished(training: TrainingSet, top: Tree, prunings: list[Pruning]) -> list[Tree]:
    progress, settings = training.progress, training.learner.settings
    learners = [replace(training.learner, pruning=each) for each in prunings]
    top = training.bins.on_bins(top) if training.finishes_on_bins else top
    progress.report("finishing small nodes")
    forests = finish_small_nodes(training, top, prunings)
    progress.report("pruning", 1.0)
    trees = [
        learner.assemble(top, [(nodes, pruned[index]) for nodes, pruned in forests])
        for index, learner in enumerate(learners)
    ]
    if training.finishes_on_bins:
        return [finished(training.bins.on_values(tree, settings)) for tree in trees]
    return trees


def cut_to_size(training: TrainingSet, pruning: Pruning, tree: Tree) -> tuple[Tree, Array | None]:
    """The last of the pruning. Also returns the path that the tree was chosen from, if any."""
    tree, path = replace(training.learner, pruning=pruning).cut_to_size(tree)
    return with_ranks_as_routes(tree, training.ranked), path


def observe_thresholds(training: TrainingSet, trees: list[Tree]) -> None:
    thresholds = observed.thresholds_of(trees)
    if not (thresholds and training.learner.settings.observes_thresholds):
        return
    # Binning noted the extremes of each bin, though of all the table's rows.
    if training.bins.divide_at(thresholds) and training.reader.row_filter.takes_all:
        values = dict(enumerate(training.bins.by_feature(training.table.extremes(is_round=False))))
    else:
        values = _neighbours(training, thresholds)
    observed.move_thresholds(trees, values)


def _neighbours(training: TrainingSet, thresholds: observed.ByFeature) -> observed.ByFeature:
    """The values on either side of each threshold, from a pass of their own."""
    training.progress.report("moving thresholds to observed values")
    tested, bins = training.table.encoder.of_only(thresholds), observed.bins_ending_at(thresholds)

    def note(encoder: Encoder, blocks: Iterator[Block]) -> Array:
        extremes = bins.no_extremes()
        for block in blocks:
            bins.encode(encoder.values(block), extremes)
        return extremes

    size = 16 * bins.offsets[-1]
    if not training.reader.row_filter.takes_all:  # Rows are drawn by all their columns.
        extremes = training.sum_blocks(partial(note, tested), joint_extremes, size)
    else:
        extremes = training.table.sum_columns(tested, note, joint_extremes, size)
    return dict(zip(thresholds, bins.by_feature(extremes), strict=True))


def record_held_out_errors(
    training: TrainingSet, trees: list[Tree], prunings: list[Pruning]
) -> None:
    """Each tree's errors count at the costs of its pruning."""
    if not training.held_out_rows:
        return
    training.progress.report("counting held-out rows")
    stats = training.learner.stats

    def count(blocks: Iterator[Rows]) -> list[Array]:
        sums = [held_out.new_node_sums(tree, stats) for tree in trees]
        for rows in blocks:
            for tree, own in zip(trees, sums, strict=True):
                held_out.add_rows(tree, rows, stats, own)
        return sums

    size = sum(2 * tree.stats.nbytes for tree in trees)
    totals = training.sum_held_out(count, add_each, size)
    for tree, sums, pruning in zip(trees, totals, prunings, strict=True):
        costs = None if pruning.costs is None else np.array(pruning.costs)
        held_out.record_errors(tree, sums, stats, costs)
