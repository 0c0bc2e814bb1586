"""Counting given trees on a training set, and starting growth from one.

Their tests must read the training set's features and codes.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from .._algorithm.growing.bins import Bins
from .._algorithm.growing.recounting import Recount
from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._algorithm.tree import Tree, continuous_tests, cuts_of, open_if_splittable, with_room
from .._backends.interface import add_each
from .._data.blocks import BinnedBlock
from .training_set import TrainingSet


def count_again(training: TrainingSet, recounts: list[Recount]) -> None:
    """All of them share each pass."""
    training.progress.report("counting the given tree's rows")
    while recounts:
        counted = zip(recounts, _counts(training, recounts), strict=True)
        recounts = [recount for recount, counts in counted if not recount.settle(counts)]


def recounted(training: TrainingSet, tree: Tree) -> Tree:
    recount = Recount(tree, training.learner.settings)
    count_again(training, [recount])
    return recount.tree


def with_open_leaves(training: TrainingSet, counted: Tree, leaves: Array) -> Tree:
    """A copy in which those of the leaves that may be split are open. All else is given."""
    top = with_room(counted, 0)
    nodes = top.nodes.view(np.recarray)
    nodes["given"] = True
    for leaf in leaves[top.nodes["weight"][leaves] > 0]:
        nodes["given"][leaf] = False
        open_if_splittable(nodes[leaf], top.stats[leaf], training.learner.settings)
    return top


def starting_from(training: TrainingSet, top: Tree, kept: ExitStack) -> TrainingSet:
    """The same rows, for a fit that grows the open nodes of `top`. `kept` holds what is cached."""
    return replace(training, top=top).binned_again(kept)


def _counts(training: TrainingSet, recounts: list[Recount]) -> list[Array]:
    reader, bins = training.reader, bins_that_serve(training, [each.tree for each in recounts])
    size = sum(3 * recount.tree.stats.nbytes for recount in recounts)

    def count(blocks: Iterator[Rows]) -> list[Array]:
        counts = [recount.no_counts() for recount in recounts]
        for rows in blocks:
            for recount, own in zip(recounts, counts, strict=True):
                recount.add(own, rows, bins)
        return counts

    def count_binned(blocks: Iterator[BinnedBlock]) -> list[Array]:
        return count(Rows(*reader.binned_rows(block)) for block in blocks)

    if bins:
        return training.table.sum(training.binned, count_binned, add_each, size)
    return training.table.sum_rows(reader, count, add_each, size)


def bins_that_serve(training: TrainingSet, trees: list[Tree]) -> Bins | None:
    """Bins are far less to read than values, if they are at hand and no threshold divides one."""
    if training.reader.trials or not training.table.is_binned(
        training.config.settings.round_thresholds
    ):
        return None
    for tree in trees:
        tests = continuous_tests(tree).items()
        if not training.bins.divide_at({feature: cuts_of(tree, own) for feature, own in tests}):
            return None
    return training.bins
