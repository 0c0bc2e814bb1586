"""Which nodes of a tree are shown, in reading order."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._algorithm.estimates import levels_below_root
from .._algorithm.jit import Array
from .._model.conditions import Condition
from .branches import Branches


class Line(NamedTuple):
    node: int
    depth: int
    condition: Condition | None  # the one that leads here
    opened: bool  # its children follow
    hidden: int  # the nodes below it that are left out


def outline(
    branches: Branches, max_depth: int | None, max_nodes: int | None = None
) -> Iterator[Line]:
    """Parents before children. Under a limit on nodes, the heaviest tests are opened."""
    nodes = branches.tree.nodes
    opened = nodes["feature"] >= 0
    if max_depth is not None:
        opened &= nodes["depth"] < max_depth
    if max_nodes is not None:
        opened = _heaviest(nodes, opened, max_nodes)
    below = _nodes_below(branches)
    pending: list[tuple[int, int, Condition | None]] = [(0, 0, None)]
    while pending:
        index, depth, condition = pending.pop()
        is_opened = bool(opened[index])
        yield Line(index, depth, condition, is_opened, 0 if is_opened else int(below[index]))
        if is_opened:
            for branch in reversed(branches.out_of(index)):
                pending.append((branch.child, depth + 1, branch.condition))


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


def _nodes_below(branches: Branches) -> Array:
    below = np.zeros(len(branches.depths), np.int64)
    for level in reversed(list(levels_below_root(branches.tree))):
        np.add.at(below, branches.parents[level], below[level] + 1)
    return below
