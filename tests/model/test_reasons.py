"""Reasons, against a plain reading of the tree's table of nodes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.credit import CONSTRAINED, GRADES, feature_of, holds, loans

from c45spark import (
    C45Classifier,
    C45ForestClassifier,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
)


def rises_by_feature(nodes, leaf, estimates):
    """The sum of each feature's raising steps on the way to the leaf. `estimates` are by leaf."""
    sums, weights = np.zeros(len(nodes)), np.zeros(len(nodes))
    for node, estimate in estimates.items():
        weight = nodes.weight[node]
        while node >= 0:
            sums[node] += weight * estimate
            weights[node] += weight
            node = nodes.parent[node]
    rises, means = {}, sums / weights
    while leaf > 0:
        parent = nodes.parent[leaf]
        if means[leaf] > means[parent] + 1e-9:
            name = nodes.feature[parent]
            rises[name] = rises.get(name, 0) + means[leaf] - means[parent]
        leaf = parent
    return sorted(rises, key=rises.get, reverse=True)


def is_against_a_constraint(reason, row):
    """Only a worse grade or a lower income raises the risk, so both must meet the reason too."""
    name = feature_of(reason)
    if name not in ("grade", "income") or reason.endswith("known"):
        return False
    return not holds(reason, row | {"grade": GRADES[-1], "income": 0})


@pytest.mark.parametrize("leaves", [20, 60, 200])
@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_a_declined_row_has_reasons_from_its_path_and_within_the_constraints(leaves, seed):
    model = CARTClassifier(maxLeaves=leaves, shrinkage=10, **CONSTRAINED).fit(loans(10_000, seed))
    assert model.numLeaves >= 0.8 * leaves
    model.setParams(reasonsCol="why", pathCol="path", thresholds=[0.7, 0.3])
    scored = model.transform(loans(1500, seed + 1))
    declined = scored[scored.predictedLabel == "yes"].to_dict("records")
    assert len(declined) > 100
    for row in declined:
        assert len(row["why"]), row
        for reason in row["why"]:
            assert feature_of(reason) in row["path"], (reason, row)
            assert holds(reason, row), (reason, row)
            assert not is_against_a_constraint(reason, row), (reason, row)


@pytest.mark.parametrize(
    ("learner", "estimate"),
    [
        (CompactTreeClassifier(labelCol="bad", positiveClass="yes"), "probability_yes"),
        (CARTRegressor(labelCol="income", maxLeaves=30), "prediction"),
    ],
)
def test_reasons_are_in_the_order_of_their_raising_steps(learner, estimate):
    rows = loans().dropna()
    model = learner.fit(rows).setParams(reasonsCol="why", numReasons=3, leafCol="leaf")
    scored = model.transform(rows).drop_duplicates("leaf")
    estimates = scored.set_index("leaf")[estimate]
    for row in scored.to_dict("records"):
        expected = rises_by_feature(model.nodes(), row["leaf"], estimates)[:3]
        assert list(map(feature_of, row["why"])) == expected


def test_a_step_that_lowers_the_estimate_is_no_end_of_a_range():
    x = np.arange(300.0)
    rows = pd.DataFrame({"x": x, "label": np.select([x < 100, x < 200], [0.0, 9.0], 10.0)})
    model = CARTRegressor(reasonsCol="why", pathCol="path").fit(rows)
    low, middle = model.transform(rows.iloc[[0, 150]]).to_dict("records")
    assert (list(low["why"]), list(middle["why"])) == ([], ["x > 99.5"])
    assert middle["path"] == "99.5 < x <= 199.5"


def test_without_a_named_class_reasons_explain_the_predicted_one():
    rows = pd.DataFrame({"debt": np.arange(200.0), "label": [1] * 150 + [0] * 50})
    model = CompactTreeClassifier(reasonsCol="why").fit(rows)
    ends = rows.iloc[[0, -1]]
    assert model.transform(ends).why.map(list).tolist() == [["debt <= 149"], ["debt > 149"]]
    named = model.setPositiveClass(1).transform(ends)
    assert named.why.map(list).tolist() == [["debt <= 149"], []]


@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(labelCol="bad", pruning="none", maxDepth=4),
        C45ForestClassifier(numTrees=5, **CONSTRAINED),
    ],
)
def test_a_row_on_several_paths_meets_its_reasons(learner):
    scored = learner.fit(loans()).setReasonsCol("why").transform(loans(300, 1))
    assert scored.why[scored.years.isna()].map(len).max() > 0
    for row in scored.to_dict("records"):
        for reason in row["why"]:
            assert holds(reason, row), (reason, row)
            assert not (learner.getMonotone() and is_against_a_constraint(reason, row))


def test_reasons_and_paths_use_display_names_and_merge_their_conditions():
    model = CompactTreeClassifier(**CONSTRAINED).fit(loans(10_000))
    model.setParams(reasonsCol="reasons", pathCol="path", displayNames={"income": "Annual income"})
    rows = pd.DataFrame(
        {"grade": ["G", "Z"], "income": [9000, 9000], "purpose": "car", "years": [3, None]}
    )
    worst, odd = model.transform(rows).to_dict("records")
    assert {reason.partition(" >")[0].partition(" <")[0] for reason in worst["reasons"]} == {
        "grade",
        "Annual income",
    }
    assert worst["path"].count("grade") == worst["path"].count("Annual income") == 1
    assert odd["path"].startswith("grade is unseen and ")


def test_the_number_minus_1_is_not_taken_for_an_unseen_category():
    rows = pd.DataFrame({"x": [-1, 5] * 20, "label": ["a", "b"] * 20})
    model = CompactTreeClassifier(pathCol="path", reasonsCol="why").fit(rows)
    [(path, why)] = model.transform(rows.head(1))[["path", "why"]].to_numpy()
    assert [path] == why == ["x <= 0"]
