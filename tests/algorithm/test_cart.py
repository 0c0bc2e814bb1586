from itertools import combinations

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import local

from c45spark._algorithm.learner import Pruning
from c45spark._algorithm.pruning.complexity import pruning_path
from c45spark._algorithm.routing import Rows, blend
from c45spark._algorithm.settings import GAIN, GINI, SQUARED_ERROR

PEERS = {GINI: "gini", GAIN: "entropy", SQUARED_ERROR: "squared_error"}


def numeric(seed, regression):
    """Values that single precision holds, and weights that sum exactly and leave no ties."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(4, 600)).astype(np.float32).astype(float)
    score = values[0] * values[1] + values[2] + random.normal(0, 0.5, 600)
    targets = score if regression else np.digitize(score, [-0.5, 0.5]).astype(float)
    return Rows(values, targets, 1 + random.integers(0, 2**30, 600) / 2**30)


@pytest.mark.parametrize("criterion", PEERS)
@pytest.mark.parametrize("alpha", [0.0, 0.01])
def test_predictions_and_pruning_path_are_scikit_learns(criterion, alpha):
    regression = criterion == SQUARED_ERROR
    rows, fresh = numeric(0, regression), numeric(1, regression).values
    options = local.CART | {"criterion": criterion, "min_branch_weight": 0.02 * rows.weights.sum()}
    kind = DecisionTreeRegressor if regression else DecisionTreeClassifier
    peer = kind(
        criterion=PEERS[criterion], min_weight_fraction_leaf=0.02, ccp_alpha=alpha, random_state=0
    )
    peer.fit(rows.values.T, rows.targets, rows.weights)
    tree = local.fit(rows, [0] * 4, Pruning("cost_complexity", False, alpha=alpha), **options)
    if regression:
        np.testing.assert_allclose(
            blend(tree, fresh, tree.stats)[0][:, 0], peer.predict(fresh.T), atol=1e-9
        )
    else:
        np.testing.assert_allclose(
            local.probabilities(tree, fresh), peer.predict_proba(fresh.T), atol=1e-9
        )
    if alpha == 0:
        ours, theirs = (
            pruning_path(tree, criterion),
            peer.cost_complexity_pruning_path(rows.values.T, rows.targets, rows.weights),
        )
        np.testing.assert_allclose(ours.alphas, theirs.ccp_alphas, atol=1e-9)
        np.testing.assert_allclose(ours.impurities, theirs.impurities, atol=1e-9)


def test_a_target_near_a_billion_loses_no_accuracy():
    rows, options = numeric(0, True), local.CART | {"criterion": SQUARED_ERROR, "max_depth": 4}
    near_zero = local.fit(rows, [0] * 4, local.UNPRUNED, **options)
    shifted = local.fit(
        rows._replace(targets=1e9 + rows.targets / 100), [0] * 4, local.UNPRUNED, **options
    )
    np.testing.assert_array_equal(shifted.nodes["threshold"], near_zero.nodes["threshold"])
    np.testing.assert_allclose(shifted.stats[:, 0] - 1e9, near_zero.stats[:, 0] / 100, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(5))
def test_a_binary_category_split_is_the_best_of_all_divisions(classes, seed):
    random = np.random.default_rng(seed)
    codes, labels = random.integers(0, 7, 200), random.integers(0, classes, 200)

    def gini(chosen):
        return chosen.sum() - (np.bincount(labels[chosen]) ** 2).sum() / chosen.sum()

    sets = [np.isin(codes, some) for size in (1, 2, 3) for some in combinations(range(7), size)]
    best = gini(codes >= 0) - min(gini(inside) + gini(~inside) for inside in sets)
    rows = Rows(codes[None].astype(float), labels.astype(float), np.ones(200))
    assert local.fit(rows, [7], local.UNPRUNED, **local.CART).nodes["gain"][0] == pytest.approx(
        best / 200
    )
