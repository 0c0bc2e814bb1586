"""Each node's probabilities or mean, shrunk toward its parent's."""

from collections.abc import Iterator

import numpy as np

from .assembly import parents
from .jit import Array
from .tree import Tree


def shrunk(tree: Tree, own: Array, weights: Array, shrinkage: float) -> Array:
    """`own` is (nodes, classes) or (nodes, 1): the estimates from each node's own rows alone."""
    above, estimates = parents(tree), own.copy()
    for level in levels_below_root(tree):
        prior = (shrinkage / (weights[level] + shrinkage))[:, None]
        estimates[level] += prior * (estimates[above[level]] - estimates[level])
    return estimates


def from_parents_where_empty(tree: Tree, values: Array) -> Array:
    """A copy of each node's values, in which a node that has no rows takes its parent's."""
    above, values = parents(tree), values.copy()
    for level in levels_below_root(tree):
        empty = level[tree.nodes["weight"][level] == 0]
        values[empty] = values[above[empty]]
    return values


def levels_below_root(tree: Tree) -> Iterator[Array]:
    depths = tree.nodes["depth"]
    ends = np.cumsum(np.bincount(depths))[:-1]
    return iter(np.split(np.argsort(depths, kind="stable"), ends)[1:])
