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

    A test that has more branches than that shows its heaviest, and leaves room to sum up the rest.
    """
    nodes = branches.tree.nodes
    opened, left_out = nodes["feature"] >= 0, dict[int, tuple[int, ...]]()
    if max_depth is not None:
        opened &= nodes["depth"] < max_depth
    if max_leaves is not None:
        opened, left_out = _heaviest(branches, opened, max_leaves)
    below = _nodes_below(branches)
    hidden = np.where(opened, 0, below)
    for node, children in left_out.items():
        hidden[node] = sum(1 + below[child] for child in children)

    def line_of(node: int, depth: int, condition: Condition | None) -> Line:
        is_open = bool(opened[node])
        return Line(node, depth, condition, is_open, int(hidden[node]), left_out.get(node, ()))

    pending = [line_of(0, 0, None)]
    while pending:
        line = pending.pop()
        yield line
        if line.opened:
            not_shown = set(line.left_out)
            pending += (
                line_of(child, line.depth + 1, condition)
                for _, child, condition, _ in reversed(branches.out_of(line.node))
                if child not in not_shown
            )


def _heaviest(
    branches: Branches, allowed: Array, max_leaves: int
) -> tuple[Array, dict[int, tuple[int, ...]]]:
    """Which nodes are opened, and the children that some of them leave out."""
    weights = branches.tree.nodes["weight"]
    opened, left_out = np.zeros(len(weights), bool), {}
    waiting, leaves = [(0.0, 0)], 1
    while waiting:
        node = heapq.heappop(waiting)[1]
        if not allowed[node]:
            continue
        children = sorted(branches.children(node), key=lambda child: -weights[child])
        room = max_leaves - leaves + 1
        if len(children) <= room:
            opened[node], leaves = True, leaves + len(children) - 1
            for child in children:
                heapq.heappush(waiting, (-weights[child], child))
        elif len(children) > max_leaves and room > 1:
            opened[node], left_out[node] = True, tuple(sorted(children[room - 1 :]))
            break
    return opened, left_out


def _nodes_below(branches: Branches) -> Array:
    below = np.zeros(len(branches.depths), np.int64)
    for level in reversed(list(levels_below_root(branches.tree))):
        np.add.at(below, branches.parents[level], below[level] + 1)
    return below
