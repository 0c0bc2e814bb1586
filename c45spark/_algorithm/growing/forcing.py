"""A forced test over new leaves, once the rows that it knows are counted.

The test has held its unknown rows, so they are the node's rows less those of its leaves.
"""

import numpy as np

from ..jit import Array
from ..settings import SQUARED_ERROR, TIE, Settings, uses_entropy
from ..splitting.impurity import weighted_impurity, xlogx
from ..tree import MEAN, SQUARES, UNKNOWN, UNLISTED, Tree, children_of

_NO_LOGS = np.empty(0)


class ForcedTest:
    """Its *sums* are, for each branch, the weight and then the classes, or d and d² as sums."""

    def __init__(self, tree: Tree, node: int, settings: Settings) -> None:
        self._tree, self._node, self._settings = tree, node, settings
        self._regression = settings.criterion == SQUARED_ERROR
        self._leaves = children_of(tree, np.array([node]))
        self._known = self._sums_of(self._leaves)
        self._unknown = self._sums_of(np.array([node]))[0] - self._known.sum(axis=0)
        if self._unknown[0] <= 0:
            self._unknown[:] = 0

    @property
    def known_weights(self) -> Array:
        return self._known[:, 0]

    def weights(self, missing: int) -> Array:
        """Of the branches, if the unknown rows take that one, or are shared."""
        return self._sums_with(missing)[:, 0]

    def best_branch_for_gaps(self, direction: int) -> int:
        """The one of the greatest gain that keeps the direction. With no gaps, the heaviest."""
        if not self._unknown[0]:
            return int(self.known_weights.argmax())
        added = [self._impurity(own + self._unknown) - self._impurity(own) for own in self._known]
        best_first = np.argsort(np.round(added, 9), kind="stable").tolist()
        keeping = (branch for branch in best_first if self.keeps(direction, branch))
        return int(next(keeping, best_first[0]))

    def keeps(self, direction: int, missing: int) -> bool:
        """Whether the last class, or the mean, moves from branch to branch in that direction."""
        sums = self._sums_with(missing)
        sums = sums[sums[:, 0] > 0]
        rates = sums[:, 1 + MEAN if self._regression else -1] / sums[:, 0]
        return bool((direction * np.diff(rates) >= -TIE * abs(rates).max()).all())

    def score(self, missing: int) -> None:
        """Write the test's gain. It was not searched for, so it has no cost to pay."""
        node, weight = self._tree.nodes[self._node], self._tree.nodes["weight"][self._node]
        sums = self._known if missing == UNKNOWN else self._sums_with(missing)
        gain = self._impurity(sums.sum(axis=0)) - sum(map(self._impurity, sums))
        terms = sum(xlogx(own, _NO_LOGS) for own in sums[:, 0] if own)
        unknown_term = (
            xlogx(self._unknown[0], _NO_LOGS) if missing == UNKNOWN and self._unknown[0] else 0
        )
        node["gain"] = max(gain, 0) / weight
        node["split_info"] = (xlogx(weight, _NO_LOGS) - terms - unknown_term) / weight

    def place_gaps(self, missing: int) -> None:
        """Give the unknown rows to that branch, or share them."""
        tree, leaves, sums = self._tree, self._leaves, self._sums_with(missing)
        node, weights = tree.nodes[self._node], sums[:, 0]
        node["missing"] = missing
        if missing != UNKNOWN and node["route_count"] and node["rest"] == UNLISTED:
            node["rest"] = weights.argmax()
        tree.nodes["weight"][leaves], tree.nodes["share"][leaves] = weights, weights / weights.sum()
        for leaf, (weight, *own) in zip(leaves[weights > 0], sums[weights > 0], strict=True):
            if self._regression:
                offset = own[MEAN] / weight
                squares = max(own[SQUARES] - weight * offset**2, 0)
                tree.stats[leaf] = tree.stats[self._node, MEAN] + offset, squares
            else:
                tree.stats[leaf] = own

    def _sums_of(self, nodes: Array) -> Array:
        weights, stats = self._tree.nodes["weight"][nodes], self._tree.stats[nodes]
        if not self._regression:
            return np.column_stack([weights, stats])
        offsets = stats[:, MEAN] - self._tree.stats[self._node, MEAN]
        return np.column_stack(
            [weights, weights * offsets, stats[:, SQUARES] + weights * offsets**2]
        )

    def _sums_with(self, missing: int) -> Array:
        if missing == UNKNOWN:
            parts = self.known_weights / self.known_weights.sum()
        else:
            parts = np.eye(1, len(self._known), missing)[0]
        return np.asarray(self._known + np.outer(parts, self._unknown))

    def _impurity(self, sums: Array) -> float:
        amounts = sums[1:2] if self._regression else sums[1:][sums[1:] > 0]
        entropy = uses_entropy(self._settings)
        return weighted_impurity(sums[0], amounts, entropy, _NO_LOGS) if sums[0] else 0.0
