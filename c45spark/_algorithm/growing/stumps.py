"""Each feature's best test at one node. A *stump* is a tree of just one test."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..assembly import finished
from ..jit import Array
from ..learner import Learner
from ..routing import Rows
from ..settings import GAIN, GAIN_RATIO, Settings
from ..splitting.rule import in_order_of_preference
from ..tree import LEAF, Tree, with_room
from .bins import Bins
from .candidates import NodeScorer
from .exact import grow_with_candidates
from .histograms import Histogram
from .levels import split_nodes

# From a feature and settings to the stump on that feature alone, and its one CANDIDATE.
_Grower = Callable[[int, Settings], tuple[Tree, Array]]


class BestTest(NamedTuple):
    feature: int
    stump: Tree | None  # None if the feature cannot divide the node's rows.
    gain: float  # As the learner sees it: 0 if the test does not pay for itself.
    gain_ratio: float
    is_valid: bool  # It meets the learner's conditions on a test.


def best_tests_of_rows(rows: Rows, root: Tree, learner: Learner) -> list[BestTest]:
    """In the learner's order of preference. `root` is a copy of the node."""
    sizes = np.array([len(rows.weights)])

    def grow(feature: int, settings: Settings) -> tuple[Tree, Array]:
        own, alone = rows._replace(values=rows.values[[feature]]), _alone(learner, feature)
        return grow_with_candidates(own, sizes, root, alone, learner.width, settings)

    return _best_tests(grow, root, learner)


def best_tests_of_histogram(
    histogram: Histogram, bins: Bins, root: Tree, learner: Learner
) -> list[BestTest]:
    """As `best_tests_of_rows`."""

    def grow(feature: int, settings: Settings) -> tuple[Tree, Array]:
        own = bins.alone(feature)
        cells = histogram.cells(*bins.offsets[feature : feature + 2])
        scores = NodeScorer(own, learner.width, settings).score(root, 0, cells)
        return split_nodes(with_room(root, 0), {0: scores}, own, settings), scores.candidates

    return _best_tests(grow, root, learner)


def _alone(learner: Learner, feature: int) -> Array:
    features = learner.features[[feature]]
    features["averaged"] = True
    return features


def _best_tests(grow: _Grower, root: Tree, learner: Learner) -> list[BestTest]:
    depth, tests, candidates = int(root.nodes["depth"][0]), [], []
    strict = learner.settings._replace(max_depth=depth + 1, min_gain=0.0, min_gain_ratio=0.0)
    for feature in range(len(learner.features)):
        stump, candidate = grow(feature, strict)
        candidates.append(candidate)
        if stump.nodes["feature"][0] == LEAF:
            tests.append(BestTest(feature, _excluded_test(grow, feature, strict), 0.0, 0.0, False))
        else:
            gain, info = stump.nodes["gain"][0], stump.nodes["split_info"][0]
            tests.append(BestTest(feature, _as_stump(stump, feature), gain, gain / info, True))
    weight = stump.nodes["weight"][0]
    order = in_order_of_preference(np.concatenate(candidates), learner.features, weight, strict)
    return [tests[feature] for feature in order]


def _excluded_test(grow: _Grower, feature: int, strict: Settings) -> Tree | None:
    """The best test if it need not pay for itself, and failing that, if any branch may be small."""
    free = strict._replace(
        criterion=GAIN if strict.criterion == GAIN_RATIO else strict.criterion,
        threshold_cost=False,
        cuts_must_gain=False,
        category_cost=0.0,
    )
    small = free._replace(
        min_cases=strict.weight_step, min_branch_weight=0.0, scale_min_cases=False
    )
    for settings in (free, small):
        stump = grow(feature, settings)[0]
        if stump.nodes["feature"][0] != LEAF:
            return _as_stump(stump, feature)
    return None


def _as_stump(grown: Tree, feature: int) -> Tree:
    stump = finished(grown)
    stump.nodes["feature"][0], stump.nodes["feature"][1:] = feature, LEAF
    stump.nodes["depth"][0], stump.nodes["depth"][1:] = 0, 1
    stump.nodes["forced"] = False
    return stump
