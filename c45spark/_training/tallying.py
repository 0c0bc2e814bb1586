"""The pass that fills a target's tally, once the tests are chosen."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import NO_PARTS, Rows, route
from .._algorithm.tree import Tree
from .._data.blocks import BinnedBlock, Block
from .._data.row_reader import RowReader
from .._data.row_splits import RowFilter
from .._model.fitted_tree import FittedTree
from .._model.origin import Origin
from .._targets.sums import LabelledBlock
from .._targets.tallies import Tally
from .confounding import require_random_arms
from .given_top import bins_that_serve
from .preparing import too_few_to_be_honest
from .training_set import TrainingSet

_MARKED_ROWS, _MARKS_OF_AN_OVERLAP = 32, 4


def with_tallies(training: TrainingSet, trees: list[FittedTree]) -> list[FittedTree]:
    """No test may share a row among its branches."""
    if not training.target.has_tally:
        return trees
    require_random_arms(training)
    return [_with_tally(training, fitted) for fitted in trees]


def _with_tally(training: TrainingSet, fitted: FittedTree) -> FittedTree:
    # No row has chosen a test of a single leaf, so all may measure it.
    is_honest = training.config.honest_share > 0 and fitted.leaf_count > 1
    tally = _filled_tally(training, fitted.tree, training.to_tally if is_honest else training.whole)
    if not tally.rows:
        raise too_few_to_be_honest()
    origin = fitted.origin._replace(
        rows=tally.rows + (training.counted_rows if is_honest else 0),
        marks=training.table.marks[: 1 + _MARKED_ROWS] if is_honest else [],
    )
    return replace(fitted, tallied=tally.tallied(fitted.tree), origin=origin)


def has_rows_of(marks: list[int], origin: Origin) -> bool:
    """Whether a table with those marks may have rows that chose a model's tests."""
    return marks[0] in origin.marks or len({*marks} & {*origin.marks}) >= _MARKS_OF_AN_OVERLAP


def _filled_tally(training: TrainingSet, tree: Tree, rows: RowFilter) -> Tally:
    training.progress.report("measuring the leaves")
    table, settings = training.table, training.learner.settings
    reader = RowReader(table.encoder, training.schema.label, rows)
    empty, bins = training.target.new_tally(tree), bins_that_serve(training, [tree])
    routed, missing = (bins.on_bins(tree), bins.missing) if bins else (tree, NO_PARTS)

    def fill(parts: Iterator[tuple[Array, Block]]) -> Tally:
        tally = deepcopy(empty)
        for values, block in parts:
            own = Rows(values, *reader.labels(block))
            nodes = np.empty(len(own.weights), np.intp)
            for ends in route(routed, values, own.weights, settings, own.keys, 0, missing):
                nodes[ends["row"]] = ends["node"]
            tally.add(nodes, LabelledBlock(own, block.roles))
        return tally

    def of_values(blocks: Iterator[Block]) -> Tally:
        return fill((reader.encoder.values(each), each) for each in map(reader.block, blocks))

    def of_bins(blocks: Iterator[BinnedBlock]) -> Tally:
        return fill((reader.binned_rows(each).cells, reader.block(each.labels)) for each in blocks)

    if bins:
        return table.sum(training.binned, of_bins, type(empty).merge, 0)
    return table.sum(table.blocks, of_values, type(empty).merge, 0)
