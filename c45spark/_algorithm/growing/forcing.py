"""A forced test over new leaves, once the rows that it knows are counted.

The test has held its unknown rows, so they are the node's rows less those of its leaves. Wherever
`missing` stands, it is the branch of those rows, or UNKNOWN if they are shared.
"""

from itertools import pairwise

import numpy as np

from ..jit import Array, kernel
from ..node_stats import STATS
from ..settings import FEATURE, Settings, gain_unit_for, learns_gaps
from ..splitting.categorical import score_groups
from ..splitting.continuous import breaks_order
from ..splitting.entries import KNOWN_SUMS, Workspace, new_workspace
from ..tree import MEAN, UNKNOWN, UNLISTED, Tree, children_of


class ForcedTest:
    def __init__(self, tree: Tree, node: int, settings: Settings) -> None:
        self._tree, self._node, self._settings = tree, node, settings
        self._stats, self._leaves = STATS[settings.stats_kind], children_of(tree, np.array([node]))
        self._known = self._sums_of(self._leaves)
        self._unknown = self._sums_of(np.array([node]))[0] - self._known.sum(axis=0)
        if self._stats.weights(self._unknown) <= 0:
            self._unknown[:] = 0

    @property
    def known_weights(self) -> Array:
        return self._stats.weights(self._known)

    def weights(self, missing: int) -> Array:
        """Of the branches."""
        return self._stats.weights(self._sums_with(missing))

    def best_branch_for_gaps(self, direction: int) -> int:
        """The one of the greatest gain that keeps the direction. With few gaps, the heaviest."""
        if not learns_gaps(float(self._stats.weights(self._unknown)), self._settings):
            return int(self.known_weights.argmax())
        gains = np.array([self._scores(branch)[0] for branch in range(len(self._leaves))])
        best_first = np.argsort(-gains.round(12), kind="stable").tolist()
        keeping = (branch for branch in best_first if self.keeps(direction, branch))
        return int(next(keeping, best_first[0]))

    def keeps(self, direction: int, missing: int) -> bool:
        """Whether the branches are in the order of a monotone constraint."""
        sums = self._sums_with(missing)
        sums = sums[self._stats.weights(sums) > 0]
        branches = zip(self._stats.amounts(sums)[:, -1], self._stats.weights(sums), strict=True)
        return not any(breaks_order(direction, *low, *high) for low, high in pairwise(branches))

    def score(self, missing: int) -> None:
        """Write the test's gain. It was not searched for, so it has no cost to pay."""
        node = self._tree.nodes[self._node]
        node["gain"], node["split_info"] = self._scores(missing)

    def place_gaps(self, missing: int) -> None:
        """Give the unknown rows to that branch, or share them."""
        tree, leaves, weights = self._tree, self._leaves, self.weights(missing)
        node = tree.nodes[self._node]
        node["missing"] = missing
        if missing != UNKNOWN and node["route_count"] and node["rest"] == UNLISTED:
            node["rest"] = weights.argmax()
        tree.nodes["weight"][leaves], tree.nodes["share"][leaves] = weights, weights / weights.sum()
        tree.stats[leaves] = self._stats.as_stats(self._sums_with(missing), tree.stats[self._node])

    def _scores(self, missing: int) -> tuple[float, float]:
        """The gain and the split information, as the split rule has them for such groups."""
        sums = self._known if missing == UNKNOWN else self._sums_with(missing)
        sums = sums[self._stats.weights(sums) > 0]
        weights, amounts, count = self._stats.weights(sums), self._stats.amounts(sums), len(sums)
        feature = np.zeros(1, FEATURE)
        feature["categories"] = count
        work = new_workspace(feature, amounts.shape[1], 0, 0, self._settings)
        work.groups["weight"][:count], work.group_sums[:count] = weights, amounts
        work.totals["known"], work.sums[KNOWN_SUMS] = weights.sum(), amounts.sum(axis=0)
        work.totals["weight"] = max(self._tree.nodes["weight"][self._node], weights.sum())
        work.totals["mean"] = mean = self._tree.stats[self._node, MEAN]
        _score_groups(count, work, self._settings)
        gain = work.candidates["gain"][0] * gain_unit_for(mean, 1.0, self._settings)
        return max(gain, 0.0), work.candidates["split_info"][0]

    def _sums_of(self, nodes: Array) -> Array:
        tree = self._tree
        around = tree.stats[self._node]
        return self._stats.as_sums(tree.stats[nodes], tree.nodes["weight"][nodes], around)

    def _sums_with(self, missing: int) -> Array:
        if missing == UNKNOWN:
            parts = self.known_weights / self.known_weights.sum()
        else:
            parts = np.eye(1, len(self._known), missing)[0]
        return np.asarray(self._known + np.outer(parts, self._unknown))


@kernel
def _score_groups(count: int, work: Workspace, settings: Settings) -> None:
    score_groups(count, work, settings, work.candidates[0])
