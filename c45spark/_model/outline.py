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
    left_out: tuple[int, ...] = ()  # those of its children that do not follow, though others do


def outline(
    branches: Branches, max_depth: int | None, max_leaves: int | None = None
) -> Iterator[Line]:
    """Parents before children. Under a limit on leaves, the heaviest tests are opened.

    A root that has more branches than that shows its heaviest, and leaves room to sum up the rest.
    """
    nodes = branches.tree.nodes
    opened, left_out = nodes["feature"] >= 0, set[int]()
    if max_depth is not None:
        opened &= nodes["depth"] < max_depth
    if max_leaves is not None and opened[0] and nodes["child_count"][0] > max_leaves:
        heaviest_first = sorted(branches.children(0), key=lambda child: -nodes["weight"][child])
        opened[1:], left_out = False, set(heaviest_first[max_leaves - 1 :])
    elif max_leaves is not None:
        opened = _heaviest(nodes, opened, max_leaves)
    below = _nodes_below(branches)
    hidden = np.where(opened, 0, below)
    hidden[0] += sum(1 + below[child] for child in left_out)
    pending = [Line(0, 0, None, bool(opened[0]), int(hidden[0]), tuple(sorted(left_out)))]
    while pending:
        line = pending.pop()
        yield line
        if line.opened:
            pending += (
                Line(child, line.depth + 1, condition, bool(opened[child]), int(hidden[child]))
                for _, child, condition, _ in reversed(branches.out_of(line.node))
                if child not in left_out
            )


def _heaviest(nodes: Array, allowed: Array, max_leaves: int) -> Array:
    opened, waiting, leaves = np.zeros(len(nodes), bool), [(0.0, 0)], 1
    while waiting:
        index = heapq.heappop(waiting)[1]
        first, count = int(nodes["first_child"][index]), int(nodes["child_count"][index])
        if allowed[index] and leaves + count - 1 <= max_leaves:
            opened[index], leaves = True, leaves + count - 1
            for child in range(first, first + count):
                heapq.heappush(waiting, (-nodes["weight"][child], child))
    return opened


def _nodes_below(branches: Branches) -> Array:
    below = np.zeros(len(branches.depths), np.int64)
    for level in reversed(list(levels_below_root(branches.tree))):
        np.add.at(below, branches.parents[level], below[level] + 1)
    return below
