"""Sending rows down a tree. A row whose value is unknown takes every branch, in part."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

from .bagging import bag_copies
from .fragments import FRAGMENT, Fragments, share_row
from .jit import (
    Array,
    ArrayOf,
    BinOrFloatTable,
    Floats,
    FloatTable,
    Int32s,
    Record,
    UInt32s,
    UInt64s,
    as_int,
    helper,
    kernel,
)
from .settings import Settings, on_grid
from .tree import UNKNOWN, UNLISTED, Tree, branch_of, children

ARRIVAL = np.dtype([("row", "i4"), ("node", "i4"), ("weight", "f8"), ("part", "f8")])
Arrivals = Annotated[Array, ArrayOf(ARRIVAL)]
NO_KEYS, NO_PARTS = np.empty(0, np.uint64), np.empty(0)
_LEAST_BATCH, _RUN = 1 << 17, 512
_RUN_CELLS = 4_000_000


class Rows(NamedTuple):
    """Encoded training rows. The last three may be empty."""

    values: FloatTable  # (features, rows): numbers and category codes or bins, NaN where missing.
    targets: Floats  # Class indexes, or numbers.
    weights: Floats
    keys: UInt64s = NO_KEYS  # Random words, from which the rows' fragments are drawn.
    singles: Floats = NO_PARTS  # Of a number, the weight of one of the rows that each stands for.
    parts: Floats = NO_PARTS  # Each row's part of a whole one. Empty if all are whole.

    def in_runs(self, width: int) -> Iterator["Rows"]:
        """As `row_runs` divides them."""
        count = len(self.weights)
        if count <= run_length(width):
            yield self
            return
        for run in row_runs(count, width):
            yield self.take(np.arange(count)[run])

    def take(self, chosen: Array) -> "Rows":
        return Rows(*(take_rows(array, chosen) for array in self))


class _Routed(NamedTuple):
    """What routing reads of the rows. `route` explains each."""

    values: BinOrFloatTable
    weights: Floats
    keys: UInt64s = NO_KEYS
    missing: Floats = NO_PARTS


def take_rows(array: Array, chosen: Array) -> Array:
    """An optional array that is empty stays so."""
    return array.take(chosen, axis=-1) if array.shape[-1] else array


def row_runs(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows, for each of which a (rows, width) array is of bounded size."""
    size = run_length(width)
    return (slice(start, start + size) for start in range(0, rows, size))


def run_length(width: int) -> int:
    return max(1, _RUN_CELLS // max(width, 1))


def join_rows(parts: list[Rows]) -> Rows:
    return Rows(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def route(
    tree: Tree,
    values: Array,
    weights: Array,
    training: Settings | None = None,
    keys: Array = NO_KEYS,
    root: int = 0,
    missing: Array = NO_PARTS,
) -> Iterator[Array]:
    """Where the rows end up, as batches of ARRIVAL in row order.

    A row of no weight goes nowhere. Any other ends at a leaf, or at a test that has no branch for
    its category. Batches are bounded, however many fragments missing values make of a row.

    In `training`, which needs the tree's working records, fragments stay on the grid of weights
    and are no smaller than the least one. Values that are bins have no NaN, so `missing` then
    gives the bin that stands for it in each feature.
    """
    if training and training.bagged:
        weights = weights * bag_copies(keys, tree.working["path"][root])
    size = int(tree.used[0])
    step, least = (training.weight_step, training.min_fragment) if training else (0.0, 0.0)
    pending, fragments = np.empty(size, ARRIVAL), np.empty(size, FRAGMENT)
    rows = _Routed(values, weights, keys, missing)
    starts = _while_whole(tree, rows, root)
    row = 0
    while row < len(weights):
        arrivals = np.empty(max(_LEAST_BATCH, len(weights)) + size, ARRIVAL)
        row, count = _route(tree, starts, rows, step, least, row, pending, fragments, arrivals)
        yield arrivals[:count]


@helper
def gather_values(column: Array, rows: Array, values: Array) -> None:
    """Fetch the values before any is tested. With no branch in the loop, cache misses overlap."""
    for index in range(len(rows)):
        values[index] = column[rows[index]]


def first_forks(tree: Tree, values: Array) -> Array:
    """For each row, the first test that shares it, or else the node at which it ends."""
    return _while_whole(tree, _Routed(values, np.ones(values.shape[1])), 0)


def _while_whole(tree: Tree, rows: _Routed, root: int) -> Array:
    reached = np.full(len(rows.weights), root, np.int32)
    if tree.nodes["feature"][root] >= 0:
        _descend(tree, rows, reached, np.empty(_RUN, np.uint32))
    return reached


@kernel
def _descend(tree: Tree, rows: _Routed, reached: Int32s, moving: UInt32s) -> None:
    """Move each row down from the test that it has reached, for as long as it stays whole.

    A run of rows takes each step together, so that the processor can overlap their lookups.
    """
    for start in range(0, len(reached), len(moving)):
        count = 0
        for row in range(start, min(start + len(moving), len(reached))):
            moving[count] = row
            count += rows.weights[row] != 0
        while count:
            still = 0
            for position in range(count):
                own = moving[position]
                index = np.uint32(reached[own])
                node = tree.nodes[index]
                branch = _branch(node, tree, rows.values, own, rows.missing)
                index = np.uint32(node.first_child + branch) if branch >= 0 else index
                reached[own], moving[np.uint32(still)] = index, own
                still += (branch >= 0) & (tree.nodes[index].feature >= 0)
            count = still


@helper
def _branch(node: Record, tree: Tree, values: Array, row: int | np.uint32, missing: Array) -> int:
    feature = np.uint32(node.feature)
    value = float(values[feature, row])
    value = np.nan if len(missing) and value == missing[feature] else value
    return branch_of(node, tree.nodes, tree.routes, value)


@kernel
def _route(
    tree: Tree,
    starts: Int32s,
    rows: _Routed,
    step: float,
    least: float,
    row: int,
    pending: Arrivals,
    fragments: Fragments,
    arrivals: Arrivals,
) -> tuple[int, int]:
    """Route rows from `row` on while there is room. Returns the next row, and the arrivals."""
    count, values, weights, keys = 0, rows.values, rows.weights, rows.keys
    while row < len(weights) and count + len(pending) <= len(arrivals):
        index, weight, part, waiting = starts[row], weights[row], 1.0, 0
        while weights[row]:
            node = tree.nodes[index]
            branch = UNLISTED
            if node.feature >= 0:
                branch = _branch(node, tree, values, np.uint32(row), rows.missing)
            if branch >= 0:
                index = node.first_child + branch
                continue
            if branch == UNKNOWN:
                key = keys[row] if least else np.uint64(0)
                shared = share_row(
                    tree.nodes,
                    tree.working,
                    as_int(index),
                    children(node),
                    part,
                    key,
                    least,
                    fragments,
                )
                for number in range(shared):
                    fragment, later = fragments[number], pending[waiting + number]
                    later.node, later.part = fragment.node, fragment.part
                    later.weight = weight * fragment.factor
                    if step:
                        later.weight = on_grid(later.weight, step)
                waiting += shared
            else:
                arrival = arrivals[count]
                arrival.row, arrival.node, arrival.weight, arrival.part = row, index, weight, part
                count += 1
            if waiting == 0:
                break
            waiting -= 1
            resumed = pending[waiting]
            index, weight, part = resumed.node, resumed.weight, resumed.part
        row += 1
    return row, count


def whole_rows_nodes(tree: Tree, values: Array) -> Array:
    """The node at which each row ends, or -1 if the row is shared among several."""
    nodes = np.full(values.shape[1], -1)
    for arrivals in route(tree, values, np.ones(len(nodes))):
        is_whole = np.bincount(arrivals["row"])[arrivals["row"]] == 1
        nodes[arrivals["row"][is_whole]] = arrivals["node"][is_whole]
    return nodes


def blend(
    tree: Tree,
    values: Array,
    outputs: Array,
    weights: Array | None = None,
    missing: Array = NO_PARTS,
) -> tuple[Array, Array]:
    """Each row's weighted mean of the (nodes, k) outputs, and the node that got most of it."""
    count = values.shape[1]
    blended = np.zeros((count, outputs.shape[1]))
    main = np.zeros(count, ARRIVAL)
    if weights is None:
        weights = np.ones(count)
    for arrivals in route(tree, values, weights, missing=missing):
        _blend(arrivals, outputs, blended, main)
    return blended, main["node"]


@kernel
def _blend(arrivals: Arrivals, outputs: FloatTable, blended: FloatTable, main: Arrivals) -> None:
    for index in range(len(arrivals)):
        arrival = arrivals[index]
        for column in range(outputs.shape[1]):
            blended[arrival.row, column] += arrival.weight * outputs[arrival.node, column]
        if arrival.weight >= main[arrival.row].weight:
            main[arrival.row] = arrival
