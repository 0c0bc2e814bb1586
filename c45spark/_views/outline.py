"""Which nodes a view shows, in reading order."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._model.conditions import Condition, branch_conditions
from .._model.fitted_tree import FittedTree


class Line(NamedTuple):
    node: int
    depth: int
    condition: Condition | None  # the one that leads here
    opened: bool  # its children follow
    hidden: int  # the nodes below it that are left out


def outline(
    fitted: FittedTree, max_depth: int | None, max_nodes: int | None = None
) -> Iterator[Line]:
    """Parents before children. Under a limit on nodes, the heaviest tests are opened."""
    nodes = fitted.tree.nodes
    opened = nodes["feature"] >= 0
    if max_depth is not None:
        opened &= nodes["depth"] < max_depth
    if max_nodes is not None:
        opened = _heaviest(nodes, opened, max_nodes)
    below = _nodes_below(nodes, fitted.parents)
    pending: list[tuple[int, int, Condition | None]] = [(0, 0, None)]
    while pending:
        index, depth, condition = pending.pop()
        yield Line(
            index, depth, condition, bool(opened[index]), 0 if opened[index] else int(below[index])
        )
        if opened[index]:
            branches = enumerate(
                branch_conditions(fitted.tree, index), int(nodes["first_child"][index])
            )
            pending += reversed([(child, depth + 1, branch) for child, branch in branches])


def _heaviest(nodes: Array, allowed: Array, room: int) -> Array:
    opened, waiting = np.zeros(len(nodes), bool), [(0.0, 0)]
    while waiting:
        index = heapq.heappop(waiting)[1]
        first, count = int(nodes["first_child"][index]), int(nodes["child_count"][index])
        if allowed[index] and (count < room or index == 0):
            opened[index], room = True, room - count
            for child in range(first, first + count):
                heapq.heappush(waiting, (-nodes["weight"][child], child))
    return opened


def _nodes_below(nodes: Array, parents: Array) -> Array:
    below = np.zeros(len(nodes), np.int64)
    level_starts = 1 + np.flatnonzero(np.diff(nodes["depth"]))
    for level in reversed(np.split(np.arange(len(nodes)), level_starts)[1:]):
        np.add.at(below, parents[level], below[level] + 1)
    return below
