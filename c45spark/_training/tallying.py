"""The pass that fills a target's tally, once the tests are chosen."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import NO_PARTS, Rows, route
from .._data.blocks import BinnedBlock, Block
from .._data.row_reader import RowReader
from .._model.fitted_tree import FittedTree
from .._model.origin import Origin
from .._targets.sums import LabelledBlock
from .._targets.tallies import Tally
from .confounding import require_random_arms
from .given_top import bins_that_serve
from .training_set import TrainingSet, too_few_to_be_honest

_MARKED_ROWS, _MARKS_OF_AN_OVERLAP = 32, 4


def with_tallies(training: TrainingSet, trees: list[FittedTree]) -> list[FittedTree]:
    """No test may share a row among its branches."""
    if not training.target.has_tally:
        return trees
    require_random_arms(training)
    tallies, is_honest = _filled_tallies(training, trees), training.config.honest_share > 0
    if not tallies[0].rows:
        raise too_few_to_be_honest()
    rows = training.counted_rows + (tallies[0].rows if is_honest else 0)
    marks = training.table.marks[: 1 + _MARKED_ROWS] if is_honest else []
    return [
        replace(
            fitted,
            tallied=tally.tallied(fitted.tree),
            origin=fitted.origin._replace(rows=rows, marks=marks),
        )
        for fitted, tally in zip(trees, tallies, strict=True)
    ]


def has_rows_of(marks: list[int], origin: Origin) -> bool:
    """Whether a table with those marks may have rows that chose a model's tests."""
    return marks[0] in origin.marks or len({*marks} & {*origin.marks}) >= _MARKS_OF_AN_OVERLAP


def _filled_tallies(training: TrainingSet, fitted: list[FittedTree]) -> list[Tally]:
    training.progress.report("measuring the leaves")
    table, trees = training.table, [each.tree for each in fitted]
    reader = RowReader(table.encoder, training.schema.label, training.to_tally)
    empty, bins = list(map(training.target.new_tally, trees)), bins_that_serve(training, trees)
    settings, missing = training.learner.settings, bins.missing if bins else NO_PARTS
    trees = list(map(bins.on_bins, trees)) if bins else trees

    def fill(parts: Iterator[tuple[Array, Block]]) -> list[Tally]:
        tallies = deepcopy(empty)
        for values, block in parts:
            rows = Rows(values, *reader.labels(block))
            for tree, tally in zip(trees, tallies, strict=True):
                nodes = np.empty(len(rows.weights), np.intp)
                for ends in route(tree, values, rows.weights, settings, rows.keys, 0, missing):
                    nodes[ends["row"]] = ends["node"]
                tally.add(nodes, LabelledBlock.of(rows, block.roles))
        return tallies

    def of_values(blocks: Iterator[Block]) -> list[Tally]:
        return fill((reader.encoder.values(each), each) for each in map(reader.block, blocks))

    def of_bins(blocks: Iterator[BinnedBlock]) -> list[Tally]:
        return fill((reader.binned_rows(each).cells, reader.block(each.labels)) for each in blocks)

    def merge(one: list[Tally], other: list[Tally]) -> list[Tally]:
        return [own.merge(more) for own, more in zip(one, other, strict=True)]

    if bins:
        return table.sum(training.binned, of_bins, merge, 0)
    return table.sum(table.blocks, of_values, merge, 0)
