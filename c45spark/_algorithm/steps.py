"""The steps of a row's own path that raise its estimate.

A test's estimate is the mean of its leaves', by training weight. So the steps of a path add up
to the leaf's estimate less the root's.
"""

from typing import Annotated, NamedTuple

import numpy as np

from .assembly import parents
from .estimates import levels_below_root
from .jit import Array, ArrayOf, Flags, FloatTable, Int32Table, Int64s, Record, helper, kernel
from .tree import UNKNOWN, UNSEEN, Tree, branch_of, children

_ROUNDING = 1e-9  # As a share of the estimates' range, a smaller step is none.
_EMPTY_LEAF = 1e-100  # The weight of a leaf that has no rows, so that it still has a mean.
# What one feature's steps did for one row. `tree` and `node` say where the greatest one leads.
RISE = np.dtype(
    [("total", "f8"), ("greatest", "f8"), ("tree", "i4"), ("node", "i4"), ("deepest", "i4")],
    align=True,
)
_PENDING = np.dtype([("node", "i8"), ("part", "f8")])


class Steps(NamedTuple):
    """Of one tree."""

    means: FloatTable  # (nodes, columns)
    sides: Annotated[
        Array, ArrayOf(np.int8)
    ]  # 1 or -1 where a constraint lets the step into a node move only that way.
    least: float


class Rises(NamedTuple):
    by_input: Annotated[Array, ArrayOf(RISE, 2)]  # (rows, inputs) of RISE
    is_shared: Flags  # Of each row: whether some tree sent it down several branches.
    inputs: Int64s  # Of each feature: its index among the inputs.


def means_of_leaves(tree: Tree, estimates: Array) -> Array:
    """For each node, of the leaves at or below it."""
    nodes, above = tree.nodes, parents(tree)
    weights = np.where(nodes["feature"] < 0, nodes["weight"].clip(_EMPTY_LEAF), 0)
    sums = estimates * weights[:, None]
    for level in reversed(list(levels_below_root(tree))):
        np.add.at(sums, above[level], sums[level])
        np.add.at(weights, above[level], weights[level])
    return np.asarray(sums / weights[:, None])


def steps_of(tree: Tree, estimates: Array, directions: Array) -> Steps:
    """`directions` say how the last column must move with each feature."""
    nodes, means = tree.nodes, means_of_leaves(tree, estimates)
    tests = nodes[parents(tree)[1:]]
    branches = np.arange(1, len(nodes)) - tests["first_child"]
    is_first, is_last = branches == 0, branches == tests["child_count"] - 1
    sides = np.select([is_first, is_last], [-1, 1]) * directions[tests["feature"]]
    sides[tests["threshold"] == np.inf] = 0  # Such a test only tells known from unknown.
    return Steps(
        means, np.append(0, sides).astype(np.int8), float(_ROUNDING * (np.ptp(means) or 1))
    )


def new_rises(rows: int, inputs: list[int], features: int) -> Rises:
    indexes = np.zeros(features, np.int64)
    indexes[inputs] = np.arange(len(inputs))
    return Rises(np.zeros((rows, len(inputs)), RISE), np.zeros(rows, bool), indexes)


def add_rises(
    tree: Tree, steps: Steps, number: int, share: float, values: Array, columns: Array, rises: Rises
) -> None:
    """Add the steps in the tree of that number, times its share. Each row has one of `columns`."""
    _add_rises(
        tree, steps, number, share, values, columns, rises, np.empty(len(tree.nodes), _PENDING)
    )


def strongest(rises: Rises, most: int) -> Array:
    """For each row, up to `most` inputs, the greatest total first, and then -1."""
    totals = np.ascontiguousarray(rises.by_input["total"])
    chosen = np.full((len(totals), min(most, totals.shape[1])), -1, np.int32)
    _strongest(totals, chosen)
    return chosen


@helper
def rise_into(steps: Steps, parent: int, child: int, column: int, is_known: bool) -> float:
    """By how much the step raises the estimate, or 0. A constraint binds only known values."""
    side = steps.sides[child] if column == steps.means.shape[1] - 1 else -steps.sides[child]
    rise = steps.means[child, column] - steps.means[parent, column]
    return 0.0 if rise <= steps.least or (is_known and side < 0) else float(rise)


@kernel
def _add_rises(
    tree: Tree,
    steps: Steps,
    number: int,
    share: float,
    values: FloatTable,
    columns: Int64s,
    rises: Rises,
    pending: Annotated[Array, ArrayOf(_PENDING)],
) -> None:
    for row in range(len(columns)):
        pending[0].node, pending[0].part, waiting = 0, share, 1
        while waiting:
            waiting -= 1
            index, part = pending[waiting].node, pending[waiting].part
            while tree.nodes[index].feature >= 0:
                node = tree.nodes[index]
                value = values[node.feature, row]
                branch = branch_of(node, tree.nodes, tree.routes, value)
                if branch == UNKNOWN:  # The row meets no condition here, so this is no reason.
                    rises.is_shared[row] = True
                    waiting = _push_children(tree.nodes, node, part, pending, waiting)
                if branch < 0:
                    break
                child = node.first_child + branch
                is_known = value == value and not (node.route_count > 0 and value == UNSEEN)
                rise = part * rise_into(steps, index, child, columns[row], is_known)
                if rise > 0:
                    _note(rises.by_input[row, rises.inputs[node.feature]], rise, number, child)
                index = child


@helper
def _push_children(nodes: Array, node: Record, part: float, pending: Array, waiting: int) -> int:
    for child in children(node):
        pending[waiting].node, pending[waiting].part = child, part * nodes[child].share
        waiting += 1
    return waiting


@helper
def _note(found: Record, rise: float, number: int, node: int) -> None:
    found.total += rise
    found.deepest = node
    if rise > found.greatest:
        found.greatest, found.tree, found.node = rise, number, node


@kernel
def _strongest(totals: FloatTable, chosen: Int32Table) -> None:
    for row in range(len(totals)):
        for place in range(chosen.shape[1]):
            best = 0
            for index in range(1, totals.shape[1]):
                if totals[row, index] > totals[row, best]:
                    best = index
            if totals[row, best] <= 0:
                break
            chosen[row, place], totals[row, best] = best, 0.0
