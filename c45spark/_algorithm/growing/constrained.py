"""Best-first growth under monotone constraints.

A test that suits its own leaf may put leaves out of order, and pooling then undoes it. So a test
is worth its gain, less what it adds to the whole tree's loss from pooling. Besides each feature's
best test, a leaf may repeat a threshold of the tree, which often keeps it in step with a neighbour.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..assembly import graft
from ..jit import Array
from ..learner import Learner
from ..monotone import pooled, reaching_cells
from ..packed import tested_features
from ..settings import GINI, TIE, uses_entropy
from ..splitting.rule import best_feature
from ..tree import LEAF, OPEN, Tree, as_roots, continuous_tests, with_leaves, with_room
from .bins import Bins
from .candidates import NodeScorer, NodeScores
from .histograms import Histogram
from .levels import split_nodes

MOST_LEAVES = 64  # The work grows with their cube. Past them, a test is judged by itself.
_MOST_TRIED = 80  # In each round.
_LEAST_RATE = 1e-12


@dataclass
class _Leaf:
    """An open node."""

    counted: tuple[Histogram, NodeScores] | None = None
    tests: dict[tuple[int, float | None], "_Test | None"] = field(default_factory=dict)
    favourite: "_Test | None" = None  # Its children are counted ahead.


class _Test(NamedTuple):
    stump: Tree
    gain: float  # Times the node's weight.
    children: tuple[_Leaf, _Leaf]


class ConstrainedGrowth:
    """The tree does not depend on which nodes were counted ahead."""

    def __init__(self, top: Tree, bins: Bins, learner: Learner) -> None:
        self.tree, self.bins, self._learner = with_room(top, 0), bins, learner
        self._scorer = NodeScorer(bins, learner.width, learner.settings)
        self._open = {int(node): _Leaf() for node in np.flatnonzero(top.nodes["feature"] == OPEN)}
        self._waiting: dict[int, _Leaf] = {}

    @property
    def leaf_count(self) -> int:
        return int(np.count_nonzero(self.tree.nodes["feature"] < 0))

    def grow(self, max_leaves: int) -> bool:
        """Returns False if it cannot go on until the nodes `to_count` are counted."""
        while self.leaf_count < max_leaves:
            if any(leaf.counted is None for leaf in self._open.values()):
                return False
            best = self._best_test()
            if best is None:
                break
            self.tree, children = _with_test(self.tree, *best)
            del self._open[best[0]]
            self._open |= children
        return True

    def to_count(self) -> tuple[Tree, Array]:
        """A tree that runs ahead of this one, and some of its open nodes."""
        ahead, leaves = self.tree, dict(self._open)
        for node, leaf in self._open.items():
            if leaf.favourite:
                ahead, children = _with_test(ahead, node, leaf.favourite)
                leaves |= children
        self._waiting = {node: leaf for node, leaf in leaves.items() if leaf.counted is None}
        return ahead, np.array(sorted(self._waiting))

    def take(self, histograms: Mapping[int, Histogram], scores: Mapping[int, NodeScores]) -> None:
        for node, leaf in self._waiting.items():
            leaf.counted = histograms[node], scores[node]

    def _best_test(self) -> tuple[int, _Test] | None:
        pooling, thresholds = _Pooling(self.tree, self.bins, self._learner), self._thresholds()
        offered = [
            (node, test)
            for node, leaf in self._open.items()
            for test in self._tests_of(node, leaf, thresholds)
        ]
        offered.sort(key=lambda pair: -_rounded(pair[1].gain))
        for node, test in reversed(offered):
            self._open[node].favourite = test
        best, worths = None, dict[int, float]()
        most = TIE * pooling.loss  # Rounding errors are worth nothing.
        for node, test in offered[:_MOST_TRIED]:
            if test.gain + pooling.loss <= most:  # At best, a test ends all pooling.
                break
            worth = _rounded(test.gain + pooling.loss - pooling.loss_with(node, test.stump))
            if worth > worths.get(node, -np.inf):
                worths[node], self._open[node].favourite = worth, test
            if worth > max(most, TIE * test.gain):
                best, most = (node, test), worth
        return best

    def _thresholds(self) -> list[tuple[int, float]]:
        """Those of the tree, each with its feature."""
        return [
            (feature, threshold)
            for feature, tests in continuous_tests(self.tree).items()
            for threshold in np.unique(self.tree.nodes["threshold"][tests]).tolist()
            if self.bins.divide_at({feature: np.array([threshold])})
        ]

    def _tests_of(self, node: int, leaf: _Leaf, thresholds: list[tuple[int, float]]) -> list[_Test]:
        assert leaf.counted
        valid = np.flatnonzero(leaf.counted[1].candidates["valid"]).tolist()
        for feature, threshold in [*((feature, None) for feature in valid), *thresholds]:
            if (feature, threshold) not in leaf.tests:
                leaf.tests[feature, threshold] = self._test(node, *leaf.counted, feature, threshold)
        return [test for test in leaf.tests.values() if test]

    def _test(
        self,
        node: int,
        histogram: Histogram,
        scores: NodeScores,
        feature: int,
        threshold: float | None,
    ) -> _Test | None:
        """At that threshold, or else the feature's best. A threshold pays as the best test did."""
        bins, root = self.bins, as_roots(self.tree, np.array([node]))
        best = scores.candidates[feature]
        share_of_gain = 1.0
        if threshold is not None:
            histogram = _divided_at(histogram, bins, feature, threshold)
            scores = self._scorer.score(root, 0, histogram, scores.centre)
        candidates = scores.candidates.copy()
        if not candidates["valid"][feature]:
            return None
        if threshold is not None:
            paid = best["gain"] if best["valid"] else 0.0
            share_of_gain = min(paid / max(candidates["gain"][feature], TIE), 1.0)
        is_worse = candidates["gain"] < candidates["gain"][feature] - TIE
        candidates["valid"] &= is_worse | (np.arange(len(candidates)) == feature)
        stump = self._stump(root, scores._replace(candidates=candidates), histogram)
        test = stump.nodes[0]
        if test["feature"] < 0:
            return None
        if threshold is not None:
            if test["feature"] != feature or test["threshold"] == np.inf:
                return None
            test["threshold"], test["below"], test["above"] = threshold, np.nan, np.nan
        return _Test(stump, share_of_gain * test["gain"] * test["weight"], (_Leaf(), _Leaf()))

    def _stump(self, root: Tree, scores: NodeScores, histogram: Histogram) -> Tree:
        """With the test that the split rule prefers among the valid candidates."""
        bins, settings = self.bins, self._learner.settings
        candidates, features = scores.candidates.view(np.recarray), bins.features.view(np.recarray)
        weight = float(self._learner.stats.weights(scores.total.sums)[0])
        feature = best_feature(candidates, features, weight, settings)
        if feature == LEAF:
            return with_leaves(root, np.array([0]))
        cells = histogram.cells(*bins.offsets[feature : feature + 2]).packed()
        return with_room(
            split_nodes(root, {0: scores._replace(cells=cells, feature=feature)}, bins, settings), 0
        )


def _with_test(tree: Tree, node: int, test: _Test) -> tuple[Tree, dict[int, _Leaf]]:
    """Also its open children."""
    grown = graft(tree, [(np.array([node]), test.stump)])
    children = enumerate(test.children, len(tree.nodes))
    return grown, {child: leaf for child, leaf in children if grown.nodes["feature"][child] == OPEN}


def _rounded(gain: float) -> float:
    """So that the last bits of a sum break no tie."""
    return float(f"{gain:.9g}")


def _divided_at(histogram: Histogram, bins: Bins, feature: int, threshold: float) -> Histogram:
    """A copy in which the feature's known rows all lie in the two bins beside the threshold."""
    first, end = bins.offsets[feature], bins.offsets[feature + 1] - 1
    middle = first + np.searchsorted(bins.edges[feature], threshold, side="right")
    divided = Histogram(histogram.sums.copy(), histogram.rows.copy())
    for array in filter(len, divided):
        low, high = array[first:middle].sum(axis=0), array[middle:end].sum(axis=0)
        array[first:end] = 0
        array[middle - 1 : middle + 1] += low, high
    return divided


class _Pooling:
    """What pooling costs a tree, in the unit of its gains."""

    def __init__(self, tree: Tree, bins: Bins, learner: Learner) -> None:
        self._tree, self._bins, self._learner = tree, bins, learner
        self._leaves = np.flatnonzero(tree.nodes["feature"] < 0)
        self._rates, self._weights = (
            self._rates_of(tree, self._leaves),
            tree.nodes["weight"][self._leaves],
        )
        self._reaching = {
            feature: self._reaching_of(tree, feature)[self._leaves]
            for feature in tested_features([tree])
        }
        self.loss = (
            self._loss(self._rates, self._weights, self._reaching) if self._reaching else 0.0
        )

    def loss_with(self, node: int, stump: Tree) -> float:
        others, children = np.flatnonzero(self._leaves != node), np.array([1, 2])
        places = np.append(others, np.flatnonzero(self._leaves == node).repeat(2))
        reaching = {feature: cells[places] for feature, cells in self._reaching.items()}
        feature = int(stump.nodes["feature"][0])
        of_children = self._reaching_of(stump, feature)[children]
        if feature not in reaching:
            reaching[feature] = np.ones((len(places), of_children.shape[1]), of_children.dtype)
        reaching[feature][-2:] *= of_children
        rates = np.append(self._rates[others], self._rates_of(stump, children))
        weights = np.append(self._weights[others], stump.nodes["weight"][children])
        return self._loss(rates, weights, reaching)

    def _reaching_of(self, tree: Tree, feature: int) -> Array:
        return reaching_cells(tree, feature, self._bins.representatives(feature)[:-1])

    def _rates_of(self, tree: Tree, nodes: Array) -> Array:
        """The last class's share, or the mean."""
        return self._learner.stats.last_means(tree.stats[nodes])

    def _loss(self, rates: Array, weights: Array, reaching: Mapping[int, Array]) -> float:
        settings = self._learner.settings
        fitted = pooled(rates, weights, reaching, self._learner.features["direction"])
        if uses_entropy(settings):
            own, other = np.clip([[rates, 1 - rates], [fitted, 1 - fitted]], _LEAST_RATE, 1)
            return float(weights @ (own * np.log2(own / other)).sum(axis=0))
        classes = 2 if settings.criterion == GINI else 1
        return float(classes * weights @ (rates - fitted) ** 2)
