import numpy as np
import pytest
from support import local
from support.conformance import NAMES, data_set, needs_sets, size_of

from c45spark._algorithm.learner import Pruning
from c45spark._algorithm.settings import GAIN, SUBSET

pytestmark = needs_sets

VARIANTS = {
    "default": {},
    "unpruned": {"pruning": Pruning("none")},
    "no_raising": {"pruning": Pruning(raising=False)},
    "m10_cf10": {"pruning": Pruning(confidence_factor=0.1), "min_cases": 10.0},
    "gain": {"criterion": GAIN},
    "subset": {"categorical_split": SUBSET},
}
# An unpruned tree in which Release 8's rounding decided a tie has nothing to be held to.
CASES = [
    (name, variant)
    for name in NAMES
    for variant, expected in data_set(name).read("trees.json").items()
    if variant != "unpruned" or expected["identical"]
]


@pytest.mark.parametrize(("name", "variant"), CASES)
def test_tree_is_release_8s(name, variant):
    data = data_set(name)
    expected = data.read("trees.json")[variant]
    tree = local.fit(data.rows, data.categories, classes=len(data.classes), **VARIANTS[variant])
    if expected["identical"]:
        data.assert_same_tree(tree, expected["tree"])
        return
    assert len(tree.nodes) == pytest.approx(size_of(expected["tree"]), rel=0.15)
    agree = local.predict(tree, data.rows.values) == data.predict_with(expected["tree"])
    assert agree.mean() >= 0.98


def test_mean_cross_validated_error_is_release_8s():
    errors = []
    for data in map(data_set, NAMES):
        wrong = 0
        for fold in range(10):
            train = data.rows.take(np.flatnonzero(data.folds != fold))
            test = data.rows.take(np.flatnonzero(data.folds == fold))
            tree = local.fit(train, data.categories, classes=len(data.classes))
            wrong += (local.predict(tree, test.values) != test.targets).sum()
        errors.append(100 * wrong / len(data.folds))
    print(f"mean 10-fold error over {len(errors)} sets: {np.mean(errors):.2f}%")
    assert np.mean(errors) == pytest.approx(16.57, abs=0.2)
