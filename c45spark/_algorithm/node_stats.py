"""What a node sums of its rows, for each kind of stats.

*Sums* add up across rows and tasks. A node's *stats* follow from them. These classes do in NumPy,
for whole trees, what the kernels that take a `stats_kind` do for one node.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from .estimates import from_parents_where_empty, heaviest_classes
from .jit import Array, FloatTable, kernel
from .settings import COUNTS, GINI, MOMENTS, SQUARED_ERROR
from .tree import MEAN, SQUARES, WEIGHT, Tree, children

_ROUNDING = 1e-13  # What is left, relative to its terms, of a sum that cancels.


class NodeStats(ABC):
    """Sums may be counted `around` some stats, which keeps the digits of a large label."""

    kind: ClassVar[int]
    plain_criterion: ClassVar[int]  # The one by which shares of the impurity are told.

    @abstractmethod
    def channels(self, width: int) -> int:
        """How many sums there are, for stats of that width."""

    @abstractmethod
    def add(self, sums: Array, nodes: Array, targets: Array, weights: Array, around: Array) -> None:
        """Count each row at its node. Any further columns of the sums stay as they are."""

    @abstractmethod
    def weights(self, sums: Array) -> Array: ...

    @abstractmethod
    def amounts(self, sums: Array) -> Array:
        """The sums that the split rule reads, beside the weights."""

    def variance(self, sums: Array) -> float:
        """By which the split rule standardises the node of those sums."""
        return 1.0

    @abstractmethod
    def last_means(self, stats: Array) -> Array:
        """What monotone constraints order: the last class's share, or the number's mean."""

    @abstractmethod
    def as_stats(self, sums: Array, around: Array) -> Array: ...

    @abstractmethod
    def as_sums(self, stats: Array, weights: Array, around: Array) -> Array:
        """The reverse of `as_stats`."""

    @abstractmethod
    def errors(self, sums: Array, tree: Tree, costs: Array | None) -> Array:
        """What each of the tree's nodes gets wrong of the rows in its sums."""

    def sum_upwards(self, tree: Tree, sums: Array) -> None:
        """Add to each node's sums those of all below it. Each is around its own node's stats."""
        _sum_upwards(tree, sums, self.kind)


class ClassCounts(NodeStats):
    """The weight of each class."""

    kind, plain_criterion = COUNTS, GINI

    def channels(self, width: int) -> int:
        return width

    def add(self, sums: Array, nodes: Array, targets: Array, weights: Array, around: Array) -> None:
        cells = nodes.astype(np.intp) * sums.shape[1] + targets.astype(np.intp)
        np.add.at(sums.reshape(-1), cells, np.ascontiguousarray(weights, float))

    def weights(self, sums: Array) -> Array:
        return np.asarray(sums.sum(axis=-1))

    def amounts(self, sums: Array) -> Array:
        return sums

    def last_means(self, stats: Array) -> Array:
        weights = stats.sum(axis=1)
        return np.asarray(stats[:, -1] / np.where(weights > 0, weights, 1))

    def as_stats(self, sums: Array, around: Array) -> Array:
        return sums

    def as_sums(self, stats: Array, weights: Array, around: Array) -> Array:
        return stats

    def errors(self, sums: Array, tree: Tree, costs: Array | None) -> Array:
        if costs is None:
            right = sums[np.arange(len(sums)), heaviest_classes(tree)]
            return np.asarray(sums.sum(axis=1) - right)
        cheapest = (from_parents_where_empty(tree, tree.stats) @ costs).argmin(axis=1)
        return np.asarray((sums * costs.T[cheapest]).sum(axis=1))


class Moments(NodeStats):
    """A number's mean, and the squared error around it."""

    kind, plain_criterion = MOMENTS, SQUARED_ERROR

    def channels(self, width: int) -> int:
        return WEIGHT + 1

    def add(self, sums: Array, nodes: Array, targets: Array, weights: Array, around: Array) -> None:
        offsets = targets - around[nodes, MEAN]
        sums[:, MEAN] += np.bincount(nodes, weights * offsets, len(sums))
        sums[:, SQUARES] += np.bincount(nodes, weights * offsets**2, len(sums))
        sums[:, WEIGHT] += np.bincount(nodes, weights, len(sums))

    def weights(self, sums: Array) -> Array:
        return sums[..., WEIGHT]

    def amounts(self, sums: Array) -> Array:
        return sums[:, [MEAN]]

    def variance(self, sums: Array) -> float:
        return float(sums[SQUARES] / sums[WEIGHT] - (sums[MEAN] / sums[WEIGHT]) ** 2)

    def last_means(self, stats: Array) -> Array:
        return stats[:, MEAN]

    def as_stats(self, sums: Array, around: Array) -> Array:
        weights = sums[:, WEIGHT]
        offsets = sums[:, MEAN] / np.where(weights > 0, weights, 1)
        squares = (sums[:, SQUARES] - weights * offsets**2).clip(0)
        means = around[..., MEAN] + offsets
        means[np.abs(means) < _ROUNDING * np.abs(offsets)] = 0  # Else views would show 1e-17.
        return np.column_stack([means, squares])

    def as_sums(self, stats: Array, weights: Array, around: Array) -> Array:
        offsets = stats[:, MEAN] - around[..., MEAN]
        squares = stats[:, SQUARES] + weights * offsets**2
        return np.column_stack([weights * offsets, squares, weights])

    def errors(self, sums: Array, tree: Tree, costs: Array | None) -> Array:
        return sums[:, SQUARES].copy()


STATS: dict[int, NodeStats] = {each.kind: each for each in (ClassCounts(), Moments())}


@kernel
def _sum_upwards(tree: Tree, sums: FloatTable, kind: int) -> None:
    for index in range(len(tree.nodes) - 1, -1, -1):
        for child in children(tree.nodes[index]):
            for column in range(sums.shape[1]):
                sums[index, column] += sums[child, column]
            if kind == MOMENTS:
                shift = tree.stats[child, MEAN] - tree.stats[index, MEAN]
                weight, total = sums[child, WEIGHT], sums[child, MEAN]
                sums[index, MEAN] += weight * shift
                sums[index, SQUARES] += shift * (2 * total + weight * shift)
