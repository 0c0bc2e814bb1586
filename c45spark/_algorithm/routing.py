"""Sending rows down a tree. A row whose value is unknown takes every branch, in part."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .jit import Array, kernel
from .settings import on_grid
from .tree import UNKNOWN, UNLISTED, Tree, branch_of, children

ARRIVAL = np.dtype([("row", "i4"), ("node", "i4"), ("weight", "f8")])
_LEAST_BATCH = 1 << 17


class Rows(NamedTuple):
    """Encoded training rows."""

    values: Array  # (features, rows): numbers and category codes or bins, NaN where missing
    targets: Array  # class indexes, or the numbers that a regression predicts
    weights: Array

    def take(self, chosen: Array) -> "Rows":
        return Rows(self.values.take(chosen, axis=1), self.targets[chosen], self.weights[chosen])


def join_rows(parts: list[Rows]) -> Rows:
    return Rows(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def route(tree: Tree, values: Array, weights: Array, weight_step: float = 0.0) -> Iterator[Array]:
    """Where the rows end up, as batches of ARRIVAL in row order.

    A row ends at a leaf, or at a test that has no branch for its category. Batches are
    bounded, however many parts missing values make of a row. With a weight_step, parts stay
    on the grid of training weights.
    """
    size = int(tree.used[0])
    pending = np.empty(size, ARRIVAL)
    row = 0
    while row < len(weights):
        arrivals = np.empty(max(_LEAST_BATCH, len(weights)) + size, ARRIVAL)
        row, count = _route(tree, values, weights, weight_step, row, pending, arrivals)
        yield arrivals[:count]


@kernel
def _route(
    tree: Tree,
    values: Array,
    weights: Array,
    weight_step: float,
    row: int,
    pending: Array,
    arrivals: Array,
) -> tuple[int, int]:
    count = 0
    while row < len(weights) and count + len(pending) <= len(arrivals):
        index, weight, waiting = 0, weights[row], 0
        while True:
            node = tree.nodes[index]
            branch = UNLISTED
            if node.feature >= 0:
                branch = branch_of(node, tree.routes, float(values[node.feature, row]))
            if branch >= 0:
                index = node.first_child + branch
                continue
            if branch == UNKNOWN:
                for child in children(node):
                    part = weight * tree.nodes[child].share
                    pending[waiting].node = child
                    pending[waiting].weight = on_grid(part, weight_step) if weight_step else part
                    waiting += 1
            else:
                arrival = arrivals[count]
                arrival.row, arrival.node, arrival.weight = row, index, weight
                count += 1
            if waiting == 0:
                break
            waiting -= 1
            index, weight = pending[waiting].node, pending[waiting].weight
        row += 1
    return row, count


def blend(tree: Tree, values: Array, outputs: Array) -> tuple[Array, Array]:
    """Each row's weighted mean of the (nodes, k) outputs, and the node that got most of it."""
    count = values.shape[1]
    blended = np.zeros((count, outputs.shape[1]))
    main = np.zeros(count, ARRIVAL)
    for arrivals in route(tree, values, np.ones(count)):
        _blend(arrivals, outputs, blended, main)
    return blended, main["node"]


@kernel
def _blend(arrivals: Array, outputs: Array, blended: Array, main: Array) -> None:
    for index in range(len(arrivals)):
        arrival = arrivals[index]
        for column in range(outputs.shape[1]):
            blended[arrival.row, column] += arrival.weight * outputs[arrival.node, column]
        if arrival.weight >= main[arrival.row].weight:
            main[arrival.row] = arrival
