"""Best-first growth under monotone constraints.

A test that suits its own leaf may put leaves out of order, and pooling then undoes it. So a test
is worth its gain, less what it adds to the whole tree's loss from pooling. Besides each feature's
best test, a leaf may repeat a threshold of the tree, which often keeps it in step with a neighbour.

Leaves are also bound together by values that no row had, such as a gap that joins the heaviest
branch here and the other one there. So a test may send those values the other way.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from ..assembly import graft
from ..estimates import deviances
from ..jit import Array
from ..learner import Learner
from ..monotone import Separation, ordered_pairs, pooled, reaching_cells
from ..node_stats import STATS
from ..packed import tested_features
from ..pruning.complexity import weighted_impurities
from ..settings import CHI_SQUARED_PER_BIT, GINI, POISSON, Settings, gain_unit_for, uses_entropy
from ..tree import MEAN, OPEN, UNLISTED, Tree, as_roots, continuous_tests, with_room
from .bins import Bins
from .candidates import NodeScorer, NodeScores
from .histograms import Histogram
from .levels import split_nodes

MOST_LEAVES = 64  # The work grows with their cube. Past them, a test is judged by itself.
_MOST_TRIED = 80  # In each round.
_BITS_FOR_ORDER = 2.0  # What a test pays for a threshold or a branch that only keeps the order.
_LEAST_RATE, _ROUNDING = 1e-12, 1e-6


class _Offer(NamedTuple):
    """A test that a leaf might get."""

    gain: float  # That of the feature's best test, times the weight. No other counts for more.
    node: int
    feature: int
    threshold: float | None  # None stands for the feature's best test.


@dataclass
class _Leaf:
    """An open node."""

    counted: tuple[Histogram, NodeScores] | None = None
    tests: dict[tuple[int, float | None], list["_Test"]] = field(default_factory=dict)
    favourite: "_Test | None" = None  # Its children are counted ahead.


class _Test(NamedTuple):
    stump: Tree
    gain: float  # Times the node's weight.
    reaching: Array  # The children's `reaching_cells` of its feature.
    children: tuple[_Leaf, _Leaf]


class ConstrainedGrowth:
    """The tree does not depend on which nodes were counted ahead."""

    def __init__(self, top: Tree, bins: Bins, learner: Learner, ranked: Container[int]) -> None:
        """The `ranked` features are categories that are cut like numbers."""
        self.tree, self._learner, self._ranked = with_room(top, 0), learner, ranked
        self._waiting: dict[int, _Leaf] = {}
        self.use_bins(bins)

    def use_bins(self, bins: Bins) -> None:
        """Every open node must then be counted again."""
        self.bins, self._alone = bins, cache(bins.alone)
        nodes = np.flatnonzero(self.tree.nodes["feature"] == OPEN)
        self._open = {int(node): _Leaf() for node in nodes}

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
            offers = self._offers(node, []) if leaf.counted else []
            tests = self._tests(max(offers)) if offers and not leaf.favourite else []
            if test := leaf.favourite or next(iter(tests), None):
                ahead, children = _with_test(ahead, node, test)
                leaves |= children
        self._waiting = {node: leaf for node, leaf in leaves.items() if leaf.counted is None}
        return ahead, np.array(sorted(self._waiting))

    def take(self, histograms: Mapping[int, Histogram], scores: Mapping[int, NodeScores]) -> None:
        for node, leaf in self._waiting.items():
            leaf.counted = histograms[node], scores[node]

    def _best_test(self) -> tuple[int, _Test] | None:
        pooling, thresholds = _Pooling(self.tree, self.bins, self._learner), self._thresholds()
        offers = [offer for node in self._open for offer in self._offers(node, thresholds)]
        offers.sort(key=lambda offer: -offer.gain)
        best, worths, tried = None, dict[int, float](), 0
        most = _ROUNDING * pooling.loss
        for offer in offers:
            node = offer.node
            relief = pooling.loss_of_pool[node]  # A test can end no more loss than its pool's.
            if offer.gain + relief <= most:
                continue
            for test in self._tests(offer):
                if test.gain + relief <= most:
                    continue
                worth = _rounded(test.gain + pooling.loss - pooling.loss_with(node, test))
                if worth > worths.get(node, -np.inf):
                    worths[node], self._open[node].favourite = worth, test
                if worth > max(most, _ROUNDING * abs(test.gain)):
                    best, most = (node, test), worth
                tried += 1
            if tried >= _MOST_TRIED:
                break
        return best

    def _thresholds(self) -> list[tuple[int, float]]:
        """Those of the tree, each with its feature."""
        return [
            (feature, threshold)
            for feature, tests in continuous_tests(self.tree).items()
            for threshold in np.unique(self.tree.nodes["threshold"][tests]).tolist()
            if self.bins.divide_at({feature: np.array([threshold])})
        ]

    def _offers(self, node: int, thresholds: list[tuple[int, float]]) -> list[_Offer]:
        counted = self._open[node].counted
        assert counted
        scores, stats = counted[1], self._learner.stats
        candidates = scores.candidates
        mean, variance = self.tree.stats[node, MEAN], stats.variance(scores.total.sums[0])
        unit = stats.weights(scores.total.sums)[0] * gain_unit_for(
            mean, variance, self._learner.settings
        )
        gains = list(map(_rounded, np.where(candidates["valid"], candidates["gain"] * unit, 0)))
        own = [(feature, None) for feature in np.flatnonzero(candidates["valid"]).tolist()]
        return [_Offer(gains[feature], node, feature, cut) for feature, cut in [*own, *thresholds]]

    def _tests(self, offer: _Offer) -> list[_Test]:
        """Any that the split rule allows, and that one with its unmet values on the other side."""
        tests, key = self._open[offer.node].tests, (offer.feature, offer.threshold)
        if key in tests:
            return tests[key]
        tests[key], stump = [], self._stump(offer)
        if stump:
            gain = min(offer.gain, stump.nodes["gain"][0] * stump.nodes["weight"][0])
            price = _BITS_FOR_ORDER * _worth_of_a_bit(stump, self._learner.settings)
            gain -= 0.0 if offer.threshold is None else price
            children = _Leaf(), _Leaf()  # Both tests send the rows alike.
            for own, paid in ((stump, 0.0), (self._turned(stump, offer), price)):
                if own:
                    reaching = _reaching_bins(own, offer.feature, self.bins)[1:]
                    tests[key].append(_Test(own, gain - paid, reaching, children))
        return tests[key]

    def _turned(self, stump: Tree, offer: _Offer) -> Tree | None:
        """With what no row at the node has on the lighter side: unseen values, and perhaps gaps."""
        counted, turned = self._open[offer.node].counted, with_room(stump, 0)
        assert counted
        test = turned.nodes[0]
        has_gaps = counted[0].row_counts[self.bins.offsets[offer.feature + 1] - 1] > 0
        if has_gaps and test["rest"] == UNLISTED:
            return None
        if not has_gaps:
            test["missing"] = 1 - test["missing"]
        if test["rest"] != UNLISTED:
            test["rest"] = 1 - test["rest"]
        return turned

    def _stump(self, offer: _Offer) -> Tree | None:
        _, node, feature, threshold = offer
        counted, bins, settings = (
            self._open[node].counted,
            self._alone(feature),
            self._learner.settings,
        )
        assert counted
        histogram, scores = counted
        cells, root = (
            histogram.cells(*self.bins.offsets[feature : feature + 2]),
            as_roots(self.tree, np.array([node])),
        )
        if threshold is not None:
            cells = _divided_at(cells, int(np.searchsorted(bins.edges[0], threshold, side="right")))
        own = NodeScorer(bins, self._learner.width, settings).score(root, 0, cells, scores.centre)
        stump = with_room(split_nodes(root, {0: own}, bins, settings), 0)
        test = stump.nodes[0]
        if test["feature"] < 0 or (threshold is not None and test["threshold"] == np.inf):
            return None
        if threshold is not None:
            test["threshold"], test["below"], test["above"] = threshold, np.nan, np.nan
        test["feature"] = feature
        if feature in self._ranked:
            test["rest"] = stump.nodes["weight"][1:].argmax()
        others = [each for each in self._offers(node, []) if each.feature != feature]
        if others:
            second = max(others)
            info = scores.candidates["split_info"][second.feature]
            test["runner_up"], test["runner_up_ratio"] = (
                second.feature,
                second.gain / test["weight"] / info,
            )
        return stump


def _with_test(tree: Tree, node: int, test: _Test) -> tuple[Tree, dict[int, _Leaf]]:
    """Also its open children."""
    grown = graft(tree, [(np.array([node]), test.stump)])
    children = enumerate(test.children, len(tree.nodes))
    return grown, {child: leaf for child, leaf in children if grown.nodes["feature"][child] == OPEN}


def _worth_of_a_bit(stump: Tree, settings: Settings) -> float:
    """In the unit of its gain."""
    if uses_entropy(settings):
        return 1.0
    criterion = STATS[settings.stats_kind].plain_criterion
    variance = weighted_impurities(stump.stats[:1], criterion)[0] / stump.nodes["weight"][0]
    return float(CHI_SQUARED_PER_BIT * gain_unit_for(stump.stats[0, MEAN], variance, settings))


def _rounded(gain: float) -> float:
    """So that the last bits of a sum break no tie."""
    return float(f"{gain:.9g}")


def _divided_at(cells: Histogram, middle: int) -> Histogram:
    """A copy of one feature's cells, whose known rows all lie just before the middle or in it."""
    divided = Histogram(cells.sums.copy(), cells.rows.copy())
    for array in filter(len, divided):
        low, high = array[:middle].sum(axis=0), array[middle:-1].sum(axis=0)
        array[:-1] = 0
        array[middle - 1 : middle + 1] += low, high
    return divided


def _reaching_bins(tree: Tree, feature: int, bins: Bins) -> Array:
    return reaching_cells(tree, feature, bins.representatives(feature)[:-1])


class _Pooling:
    """What pooling costs a tree, in the unit of its gains."""

    def __init__(self, tree: Tree, bins: Bins, learner: Learner) -> None:
        self._learner, self._leaves = learner, np.flatnonzero(tree.nodes["feature"] < 0)
        self._rates = learner.stats.last_means(tree.stats[self._leaves])
        self._weights = tree.nodes["weight"][self._leaves]
        self._reaching = {
            feature: _reaching_bins(tree, feature, bins)[self._leaves]
            for feature in tested_features([tree])
        }
        self._by_feature = {feature: Separation.of(own) for feature, own in self._reaching.items()}
        fitted, losses = self._pool(self._rates, self._weights, self._by_feature)
        pools = np.unique(fitted, return_inverse=True)[1]
        self.loss = float(losses.sum())
        self.loss_of_pool = dict(
            zip(self._leaves.tolist(), np.bincount(pools, losses)[pools], strict=True)
        )

    def loss_with(self, node: int, test: _Test) -> float:
        others, stump = np.flatnonzero(self._leaves != node), test.stump
        places = np.append(others, np.flatnonzero(self._leaves == node).repeat(2))
        feature = int(stump.nodes["feature"][0])
        reaching = np.ones((len(places), test.reaching.shape[1]), test.reaching.dtype)
        if feature in self._reaching:
            reaching = self._reaching[feature][places]
        reaching[-2:] *= test.reaching
        by_feature = {each: own.take(places) for each, own in self._by_feature.items()}
        by_feature[feature] = Separation.of(reaching)
        rates = np.append(self._rates[others], self._learner.stats.last_means(stump.stats[1:]))
        weights = np.append(self._weights[others], stump.nodes["weight"][1:])
        return float(self._pool(rates, weights, by_feature)[1].sum())

    def _pool(
        self, rates: Array, weights: Array, by_feature: Mapping[int, Separation]
    ) -> tuple[Array, Array]:
        """The leaves' pooled rates, and what each leaf loses by its own."""
        settings, directions = self._learner.settings, self._learner.features["direction"]
        fitted = pooled(rates, weights, ordered_pairs(by_feature, len(rates), directions))
        if uses_entropy(settings):
            own, other = np.clip([[rates, 1 - rates], [fitted, 1 - fitted]], _LEAST_RATE, 1)
            return fitted, weights * (own * np.log2(own / other)).sum(axis=0)
        if settings.criterion == POISSON:
            return fitted, weights * deviances(rates, fitted)
        classes = 2 if settings.criterion == GINI else 1
        return fitted, classes * weights * (rates - fitted) ** 2
