"""Which nodes of a tree are shown, in reading order."""

import heapq
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from .._algorithm.estimates import levels_below_root
from .._algorithm.jit import Array
from .._model.conditions import Condition
from .branches import Branches

_MOST_SHOWN_WHOLE = 8  # The branches of a wider test compete for room one by one.
# A branch gets no room if it is lighter than the first share of a full view's mean leaf. The others
# apply in turn while that leaves the view nearly empty.
_LEAST_SHARES_OF_A_LEAF, _LEAST_USED = (0.2, 0.02, 0.0), 1 / 8


class Line(NamedTuple):
    node: int
    depth: int
    condition: Condition | None  # the one that leads here
    opened: bool  # its children follow
    hidden: int  # the nodes below it that are left out
    left_out: tuple[int, ...] = ()  # those of its children that do not follow, though others do
    sums_up: bool = False  # they weigh enough to take the place of one leaf


def outline(
    branches: Branches, max_depth: int | None, max_leaves: int | None = None
) -> Iterator[Line]:
    """Parents before children. Under a limit on leaves, the heaviest tests are opened.

    A test may show only its heavier branches, and then leaves room to sum up the rest, unless
    that is slight too.
    """
    nodes = branches.tree.nodes
    opened, left_out = nodes["feature"] >= 0, dict[int, tuple[int, ...]]()
    if max_depth is not None:
        opened &= nodes["depth"] < max_depth
    least = 0.0
    if max_leaves is not None:
        allowed, fits = opened, 1 + (nodes["child_count"][opened] - 1).sum() <= max_leaves
        for share in (0.0,) if fits else _LEAST_SHARES_OF_A_LEAF:
            least = share * nodes["weight"][0] / max_leaves
            opened, left_out, leaves = _heaviest(branches, allowed, max_leaves, least)
            if leaves >= _LEAST_USED * max_leaves:
                break
    below = _nodes_below(branches)
    hidden = np.where(opened, 0, below)
    for node, children in left_out.items():
        hidden[node] = sum(1 + below[child] for child in children)

    def line_of(node: int, depth: int, condition: Condition | None) -> Line:
        is_open, others = bool(opened[node]), left_out.get(node, ())
        sums_up = _takes_room(nodes["weight"], others, least)
        return Line(node, depth, condition, is_open, int(hidden[node]), others, sums_up)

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
    branches: Branches, allowed: Array, max_leaves: int, least: float
) -> tuple[Array, dict[int, tuple[int, ...]], int]:
    """Which nodes are opened, the children that some of them leave out, and the leaves shown."""
    weights = branches.tree.nodes["weight"]
    opened, left_out = np.zeros(len(weights), bool), dict[int, set[int]]()
    waiting, leaves = [(0.0, 0)], 1
    while waiting:
        node = heapq.heappop(waiting)[1]
        parent = int(branches.parents[node])
        if node in left_out.get(parent, ()):
            # The last that takes room replaces their sum.
            added = int(_takes_room(weights, left_out[parent] - {node}, least))
            if leaves + added > max_leaves:
                continue
            left_out[parent].remove(node)
            opened[parent], leaves = True, leaves + added
        children = set(branches.children(node))
        heavy = {child for child in children if weights[child] >= least and allowed[node]}
        added = len(heavy) - 1 + _takes_room(weights, children - heavy, least)
        if len(left_out) >= max_leaves:  # A test with one heavy branch adds no leaf, but a line.
            continue
        if len(heavy) > _MOST_SHOWN_WHOLE:
            left_out[node] = children
        elif heavy and leaves + added <= max_leaves:
            opened[node], left_out[node], leaves = True, children - heavy, leaves + added
        else:
            continue
        for child in heavy:
            heapq.heappush(waiting, (-weights[child], child))
    for node in sorted(left_out, reverse=True):  # A test that only leads on to one end says little.
        shown = set(branches.children(node)) - left_out[node]
        if len(shown) == 1 and not _takes_room(weights, left_out[node], least):
            opened[node] = opened[shown.pop()]
    of_opened = {node: tuple(sorted(own)) for node, own in left_out.items() if opened[node]}
    return opened, of_opened, leaves


def _takes_room(weights: Array, nodes: Collection[int], least: float) -> bool:
    return bool(nodes) and bool(weights[list(nodes)].sum() >= least)


def _nodes_below(branches: Branches) -> Array:
    below = np.zeros(len(branches.depths), np.int64)
    for level in reversed(list(levels_below_root(branches.tree))):
        np.add.at(below, branches.parents[level], below[level] + 1)
    return below
