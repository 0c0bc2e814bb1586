"""Stats that come from a pass of their own, since those that chose the tests cannot give them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from .._algorithm.assembly import parents
from .._algorithm.estimates import levels_below_root
from .._algorithm.jit import Array
from .._algorithm.tree import Tree
from .sums import LabelledBlock, NodeSums


class Tallied(NamedTuple):
    """For each node."""

    stats: Array
    weights: Array  # They add up to the number of rows.

    def among(self, ids: Array) -> "Tallied":
        return Tallied(self.stats[ids], self.weights[ids])


class Tally(ABC):
    """It goes to each task, and comes back filled."""

    def __init__(self) -> None:
        self.rows = 0

    def add(self, nodes: Array, block: LabelledBlock) -> None:
        """`nodes` are those at which the rows end."""
        self.rows += block.row_count

    def merge(self, other: Self) -> Self:
        self.rows += other.rows
        return self

    @abstractmethod
    def tallied(self, tree: Tree) -> Tallied: ...


class SumsTally(Tally):
    """A node's stats are its `NodeSums`, with the effective rows in place of the odd labels.

    The first of the sums must be the weight of the rows.
    """

    def __init__(
        self,
        tree: Tree,
        sums_by_node: Callable[..., list[Array]],
        as_node_sums: Callable[[list[Array]], NodeSums],
    ) -> None:
        super().__init__()
        self._size, self._sums_by_node = len(tree.nodes), sums_by_node
        self._as_node_sums, self._sums = as_node_sums, list[Array]()

    def add(self, nodes: Array, block: LabelledBlock) -> None:
        super().add(nodes, block)
        zeros = np.zeros(self._size)  # All nodes need one centre, to be added up the tree.
        self._add(self._sums_by_node(nodes, block, zeros, zeros, zeros))

    def merge(self, other: Self) -> Self:
        self._add(other._sums)
        return super().merge(other)

    def tallied(self, tree: Tree) -> Tallied:
        above = parents(tree)
        for level in reversed(list(levels_below_root(tree))):
            for sums in self._sums:
                np.add.at(sums, above[level], sums[level])
        stats, effective_rows = self._as_node_sums(self._sums)
        stats[:, -1] = effective_rows
        return Tallied(stats, stats[:, 0] / stats[0, 0] * self.rows)

    def _add(self, sums: list[Array]) -> None:
        both = map(np.add, self._sums, sums)
        self._sums = list(both) or self._sums or sums


def sums_at_leaves(tree: Tree, stats: Array) -> NodeSums:
    """Of the rows that filled a `SumsTally`."""
    return NodeSums(stats, np.where(tree.nodes["feature"] < 0, stats[:, -1], 0))
