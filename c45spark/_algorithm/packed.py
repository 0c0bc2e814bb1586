"""A tree that keeps only the classes that each node has.

With many classes, nearly all of a full tree's counts are 0.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .jit import Array, Floats, FloatTable, Int32s, Int64s, kernel
from .routing import Arrivals, route
from .tree import Tree


class PackedTree(NamedTuple):
    nodes: Array
    routes: Array
    starts: Array  # Node i has the entries from starts[i] up to starts[i + 1].
    classes: Array  # Of each entry.
    weights: Array

    @staticmethod
    def of(tree: Tree) -> "PackedTree":
        owners, classes = np.nonzero(tree.stats)
        starts = np.searchsorted(owners, np.arange(len(tree.nodes) + 1))
        weights = tree.stats[owners, classes]
        return PackedTree(tree.nodes, tree.routes, starts, classes.astype(np.int32), weights)

    @property
    def leaf_count(self) -> int:
        return int(np.count_nonzero(self.nodes["feature"] < 0))

    @property
    def has_empty_nodes(self) -> bool:
        return not self.nodes["weight"].all()

    def unpacked(self, width: int) -> Tree:
        tree = self._with_stats(width)
        owners = np.repeat(np.arange(len(self.nodes)), np.diff(self.starts))
        tree.stats[owners, self.classes] = self.weights
        return tree

    def add_votes(self, values: Array, weights: Array, votes: Array) -> None:
        """Add each row's shares of the classes, times its weight, to the (rows, classes) votes."""
        for arrivals in route(self._with_stats(0), values, weights):
            _add_votes(arrivals, self.starts, self.classes, self.weights, votes)

    def _with_stats(self, width: int) -> Tree:
        used = np.array([len(self.nodes), len(self.routes)])
        return Tree(self.nodes, np.zeros((len(self.nodes), width)), self.routes, used)


def tested_features(trees: Iterable[Tree | PackedTree]) -> list[int]:
    tested = np.unique(np.concatenate([tree.nodes["feature"] for tree in trees]))
    return [int(feature) for feature in tested[tested >= 0]]


@kernel
def _add_votes(
    arrivals: Arrivals, starts: Int64s, classes: Int32s, weights: Floats, votes: FloatTable
) -> None:
    for index in range(len(arrivals)):
        arrival, total = arrivals[index], 0.0
        entries = range(starts[arrival.node], starts[arrival.node + 1])
        for entry in entries:
            total += weights[entry]
        for entry in entries:
            votes[arrival.row, classes[entry]] += arrival.weight * weights[entry] / total
