import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import local, reference
from support.tables import random_rows

from c45spark._algorithm.learner import Pruning
from c45spark._algorithm.settings import GAIN, GAIN_RATIO, MULTIWAY, SUBSET

VARIANTS = {
    "default": (2, 0.25, GAIN_RATIO, MULTIWAY),
    "m5 cf10": (5, 0.1, GAIN_RATIO, MULTIWAY),
    "gain": (2, 0.25, GAIN, MULTIWAY),
    "grouping": (2, 0.25, GAIN_RATIO, SUBSET),
}


@pytest.mark.parametrize("pruning", ["none", "cut", "raise"])
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(20, 90),
    classes=st.integers(2, 4),
    missing=st.sampled_from([0, 0.1, 0.3]),
    weighted=st.booleans(),
)
def test_kernels_grow_prune_and_predict_as_the_plain_implementation(
    pruning, seed, rows, classes, missing, weighted
):
    data, categories = random_rows(seed, rows, classes, missing, weighted)
    plain = reference.Reference(data, categories, classes)
    expected = plain.grow(plain.cases)
    if pruning != "none":
        expected = plain.prune(expected, plain.cases, pruning == "raise")
    method = Pruning("none") if pruning == "none" else Pruning(raising=pruning == "raise")
    tree = local.fit(data, categories, method, classes)

    nodes = reference.level_by_level(expected)
    assert tree.nodes["feature"].tolist() == [node.get("feature", -1) for node in nodes]
    np.testing.assert_allclose(tree.stats, [node["counts"] for node in nodes], atol=1e-7)
    for ours, theirs in zip(tree.nodes, nodes, strict=True):
        assert theirs.get("threshold") in (None, ours["threshold"])
    fresh = random_rows(seed + 1, 30, missing=0.3)[0].values
    answers = [reference.classify(expected, row) for row in fresh.T]
    np.testing.assert_allclose(local.probabilities(tree, fresh), answers, atol=1e-7)


def generated(kind, seed):
    """Rows that bring one of C4.5's rarer rules into play, and their features' category counts."""
    data, categories = random_rows(seed, 700 if kind == "large sides" else 60, 2, 0.1, False)
    if kind == "large sides":  # Each side of a cut needs a tenth of the rows of a class, up to 25.
        return data._replace(values=data.values[[0, 3, 4]]), [0, 2, 5]
    random = np.random.default_rng(seed)
    codes = np.where(random.random(60) < 0.7, data.targets * 9, random.integers(0, 18, 60))
    if kind == "many-valued":  # Its gain does not count towards the mean.
        return data._replace(values=np.vstack([data.values, codes])), [*categories, 18]
    return data._replace(values=codes[None]), [18]


@pytest.mark.parametrize("kind", ["many-valued", "only many-valued", "large sides"])
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seed", range(3))
def test_rarer_rules_and_other_settings_agree_with_the_plain_implementation(kind, variant, seed):
    data, categories = generated(kind, seed)
    least, confidence, criterion, style = VARIANTS[variant]
    plain = reference.Reference(
        data, categories, 2, least, confidence, criterion == GAIN, style == SUBSET
    )
    expected = plain.grow(plain.cases)
    pruning = Pruning("none") if style == SUBSET else Pruning(confidence_factor=confidence)
    if style != SUBSET:
        expected = plain.prune(expected, plain.cases, True)
    tree = local.fit(
        data,
        categories,
        pruning,
        2,
        min_cases=float(least),
        criterion=criterion,
        categorical_split=style,
    )
    nodes = reference.level_by_level(expected)
    assert tree.nodes["feature"].tolist() == [node.get("feature", -1) for node in nodes]
    np.testing.assert_allclose(tree.stats, [node["counts"] for node in nodes], atol=1e-7)
