"""Starting growth from a given tree, in place of a fresh root."""

from contextlib import ExitStack
from dataclasses import replace

from .._algorithm.growing.recounting import Recount
from .._algorithm.jit import Array
from .._algorithm.tree import Tree
from .._data.blocks import BinnedBlock, Block
from .training_set import TrainingSet


def starting_from(training: TrainingSet, tree: Tree, leaves: Array, kept: ExitStack) -> TrainingSet:
    """The same rows, for a fit that grows those leaves of the tree.

    The tree's tests must read this training set's features and codes. `kept` holds what is cached.
    """
    training.progress.report("counting the given tree's rows")
    recount, size = Recount(tree, training.learner.settings), 2 * tree.stats.nbytes
    while not recount.settle(training.sum_rows(recount.count, size)):
        training.progress.report("counting the rows that its tests share")
    training = replace(training, top=recount.opened(leaves))
    bins, encoder, layout = training.bins, training.table.encoder, training.table.layout
    if not bins.inner_cuts:
        return training

    def to_bins(block: Block) -> BinnedBlock:
        return BinnedBlock(bins.encode(encoder.values(block)), block.labels_only(layout))

    return replace(training, own_binned=training.table.blocks.map_contents(to_bins).keep(kept))
