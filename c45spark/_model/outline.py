"""Which nodes of a tree are shown, in reading order."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._algorithm.estimates import levels_below_root
from .._algorithm.jit import Array
from .._model.conditions import Condition
from .branches import Branches

_MOST_SHOWN_WHOLE = 8  # The branches of a wider test compete for room one by one.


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

    A test of many branches may show only its heaviest, and then leaves room to sum up the rest.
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
    opened, left_out = np.zeros(len(weights), bool), dict[int, set[int]]()
    waiting, leaves = [(0.0, 0)], 1
    while waiting:
        node = heapq.heappop(waiting)[1]
        parent = int(branches.parents[node])
        if node and parent in left_out:
            added = 1 if len(left_out[parent]) > 1 else 0  # The last one replaces their sum.
            if leaves + added > max_leaves:
                continue
            left_out[parent].remove(node)
            opened[parent], leaves = True, leaves + added
        children = branches.children(node)
        if allowed[node] and len(children) > _MOST_SHOWN_WHOLE:
            left_out[node] = set(children)
        elif allowed[node] and leaves + len(children) - 1 <= max_leaves:
            opened[node], leaves = True, leaves + len(children) - 1
        else:
            continue
        for child in children:
            heapq.heappush(waiting, (-weights[child], child))
    return opened, {node: tuple(sorted(own)) for node, own in left_out.items() if opened[node]}


def _nodes_below(branches: Branches) -> Array:
    below = np.zeros(len(branches.depths), np.int64)
    for level in reversed(list(levels_below_root(branches.tree))):
        np.add.at(below, branches.parents[level], below[level] + 1)
    return below
