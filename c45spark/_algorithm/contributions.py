"""Shapley values of a tree's features, where an absent feature follows every branch by weight.

For one leaf and one feature on its path, let z be the share of the training weight that passes
the feature's tests, and o the share of the row that does. The leaf then gives the feature

    value · (o − z) · ∫ Π (z' + t·(o' − z')) dt,   over the other features and t from 0 to 1.

The product is a polynomial, so a few Gauss-Legendre points give the integral exactly. Products
go down the tree and sums come up, so a row costs nodes × points.
"""

from typing import Annotated, NamedTuple

import numpy as np

from .assembly import parents
from .jit import Array, ArrayOf, Floats, FloatTable, Int64s, inlined, kernel
from .tree import UNKNOWN, UNLISTED, Nodes, Tree, branch_of, children

# Of the edge into a node. `earlier` is the nearest edge above that tests the same feature, or
# the root. `by_weight` and `by_row` are z and o so far.
_EDGE = np.dtype([("earlier", "i8"), ("by_weight", "f8"), ("by_row", "f8"), ("branch", "i8")])

_LEAST_SHARE = 1e-100  # A branch with no rows would give a factor of 0, which has no inverse.


class _Work(NamedTuple):
    edges: Annotated[Array, ArrayOf(_EDGE)]
    points: Floats
    point_weights: Floats
    inverses: FloatTable  # (nodes, points): 1 / (z + t·(o − z)).
    products: FloatTable  # (nodes, points)
    sums: FloatTable  # (nodes, points): value times product, over the leaves below.


class Explanation(NamedTuple):
    baselines: Floats  # (rows)
    contributions: FloatTable  # (rows, tested features)


def new_explanation(baselines: Array, tested: int) -> Explanation:
    return Explanation(baselines, np.zeros((len(baselines), tested)))


class Explainer:
    def __init__(self, tree: Tree, estimates: Array, tested: list[int]) -> None:
        nodes, above = tree.nodes, parents(tree)
        self._tree, self._estimates = tree, np.ascontiguousarray(estimates)
        self._indexes = np.zeros(max(tested, default=0) + 1, np.int64)
        self._indexes[tested] = np.arange(len(tested))
        self._edges, shares = np.zeros(len(nodes), _EDGE), np.ones(len(nodes))
        _link_edges(nodes, above, self._edges, shares)
        leaves = nodes["feature"] < 0
        self.baselines, self._width = shares[leaves] @ estimates[leaves], len(tested)
        points, weights = np.polynomial.legendre.leggauss(
            min(nodes["depth"].max(), len(tested)) // 2 + 1
        )
        self._points = (points + 1) / 2, weights / 2

    def explain(self, values: Array, columns: Array) -> Explanation:
        """`columns` names, for each row, the column of the estimates to explain."""
        found = new_explanation(self.baselines[columns], self._width)
        points, point_weights = self._points
        shape = len(self._edges), len(points)
        work = _Work(
            edges=self._edges.copy(),
            points=points,
            point_weights=point_weights,
            inverses=np.ones(shape),
            products=np.ones(shape),
            sums=np.ones(shape),
        )
        _explain(self._tree, values, self._estimates, columns, self._indexes, work, found)
        return found


@kernel
def _link_edges(
    nodes: Nodes, above: Int64s, edges: Annotated[Array, ArrayOf(_EDGE)], shares: Floats
) -> None:
    edges[0].by_weight = edges[0].by_row = 1.0
    for child in range(1, len(nodes)):
        earlier = above[child]
        while earlier and nodes[above[earlier]].feature != nodes[above[child]].feature:
            earlier = above[earlier]
        edges[child].earlier = earlier
        edges[child].by_weight = max(edges[earlier].by_weight * nodes[child].share, _LEAST_SHARE)
        shares[child] = shares[above[child]] * nodes[child].share


@kernel
def _explain(
    tree: Tree,
    values: FloatTable,
    estimates: FloatTable,
    columns: Int64s,
    indexes: Int64s,
    work: _Work,
    found: Explanation,
) -> None:
    for row in range(len(columns)):
        for index in range(len(tree.nodes)):
            node = tree.nodes[index]
            if node.feature >= 0:
                work.edges[index].branch = branch_of(
                    node, tree.nodes, tree.routes, values[node.feature, row]
                )
                _multiply_down(tree.nodes, index, work)
        for index in range(len(tree.nodes) - 1, -1, -1):
            value, feature = estimates[index, columns[row]], tree.nodes[index].feature
            for point in range(len(work.points)):
                work.sums[index, point] = (
                    value * work.products[index, point] if feature < 0 else 0.0
                )
            if feature >= 0:
                found.contributions[row, indexes[feature]] += _sum_up(
                    tree.nodes, index, value, work
                )


@inlined
def _multiply_down(nodes: Array, index: int, work: _Work) -> None:
    branch = work.edges[index].branch
    for child in children(nodes[index]):
        edge = work.edges[child]
        if branch == UNKNOWN:
            passes = nodes[child].share
        else:
            passes = 1.0 if child == nodes[index].first_child + branch else 0.0
        edge.by_row = work.edges[edge.earlier].by_row * passes

        for point in range(len(work.points)):
            factor = edge.by_weight + work.points[point] * (edge.by_row - edge.by_weight)
            work.inverses[child, point] = 1 / factor
            work.products[child, point] = (
                work.products[index, point] * factor * work.inverses[edge.earlier, point]
            )


@inlined
def _sum_up(nodes: Array, index: int, value: float, work: _Work) -> float:
    """What the node's test adds to its feature, beyond the earlier tests of that feature."""
    before = work.edges[nodes[index].first_child].earlier
    excess, total = work.edges[before].by_row - work.edges[before].by_weight, 0.0
    for child in children(nodes[index]):
        own = work.edges[child].by_row - work.edges[child].by_weight
        for point in range(len(work.points)):
            below = work.sums[child, point]
            work.sums[index, point] += below
            total += work.point_weights[point] * below * own * work.inverses[child, point]
    for point in range(len(work.points)):
        if work.edges[index].branch == UNLISTED:  # The row ends here, as at a leaf of no weight.
            stranded = (
                value
                * work.products[index, point]
                * work.inverses[before, point]
                * work.edges[before].by_row
            )
            work.sums[index, point] += stranded * work.points[point]
            total += work.point_weights[point] * stranded
        total -= (
            work.point_weights[point]
            * work.sums[index, point]
            * excess
            * work.inverses[before, point]
        )
    return total
