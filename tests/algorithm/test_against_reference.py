import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import local, reference
from support.tables import random_rows

from c45spark._algorithm.learner import Pruning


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
