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


def levels_below_root(tree: Tree) -> Iterator[Array]:
    starts = 1 + np.flatnonzero(np.diff(tree.nodes["depth"]))
    return iter(np.split(np.arange(len(tree.nodes)), starts)[1:])
