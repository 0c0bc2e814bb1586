"""A default tree finds a few rows that stand out, and nothing in noise."""

import logging

import numpy as np
import pandas as pd
import pytest
from support.credit import loans

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    CompactTreeClassifier,
    CompactTreeRegressor,
)
from c45spark._training import encoded_table

SIZE = 20_000
SPANS = {"tail": (SIZE - 12, SIZE), "band": (9000, 9012), "over an edge": (7000, 7110)}
LEARNERS = {
    "compact": CompactTreeClassifier(),
    "by gini": CompactTreeClassifier(criterion="gini"),
    "monotone": CompactTreeClassifier(monotone={"y": 1}),
    "large nodes": C45Classifier(localRows=0),
    "boosted": BoostedC45Classifier(localRows=0, trials=3),
    "forest": C45ForestClassifier(localRows=2000, numTrees=5, featureSubsetStrategy="all"),
}


def with_needle(start, end):
    random = np.random.default_rng(0)
    ranks = random.permutation(SIZE)
    x = np.sort(random.lognormal(size=SIZE))[ranks]
    label = (ranks >= start) & (ranks < end)
    return pd.DataFrame({"x": x, "y": random.normal(size=SIZE), "label": label.astype(int)})


def wrong(model, rows):
    return (model.predict(rows) != rows.label).sum()


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
@pytest.mark.parametrize("span", SPANS)
def test_a_rare_class_is_cut_exactly(learner, span):
    start, end = SPANS[span]
    rows = with_needle(min(start, end - 30), end)  # C4.5 wants 25 rows on each side of a cut.
    assert wrong(learner.fit(rows), rows) <= (2 if isinstance(learner, C45ForestClassifier) else 0)


def test_a_bin_too_large_for_a_task_is_narrowed_first(monkeypatch):
    monkeypatch.setattr(encoded_table, "_TASK_ROWS", 400)
    rows = with_needle(9000, 9020)
    model = CompactTreeClassifier(maxBins=8).fit(rows.assign(y=0))
    assert wrong(model, rows) == 0


@pytest.mark.integration
def test_a_search_is_the_same_on_spark(spark):
    rows = with_needle(9000, 9012)
    model = CompactTreeClassifier().fit(spark.createDataFrame(rows).repartition(3))
    assert model.toText() == CompactTreeClassifier().fit(rows).toText()
    assert model.numLeaves == 3


def test_an_edit_sees_the_hidden_cut():
    rows = with_needle(*SPANS["tail"])
    root = CompactTreeClassifier(maxLeaves=1).fit(rows)
    assert root.candidates(0, rows).rows[0] == [SIZE - 12, 12]
    assert wrong(root.split(0, rows, "y", at=-3).grow(rows, maxLeaves=4), rows) == 0


def test_an_ordinary_table_needs_no_search(caplog):
    with caplog.at_level(logging.INFO, "c45spark"):
        CompactTreeClassifier(labelCol="bad").fit(loans(SIZE))
        assert "inside bins" not in caplog.text
        CompactTreeClassifier().fit(with_needle(*SPANS["tail"]))
        assert "inside bins" in caplog.text


@pytest.mark.parametrize("size", [10**6, 10**9])
def test_the_floor_on_split_information_shrinks_with_the_node(size):
    rows = pd.DataFrame({"flag": [True, False], "label": [1, 0], "n": [60, size]})
    learner = C45Classifier(countCol="n", minWeightFractionPerNode=0)
    assert learner.fit(rows).numLeaves == 2


def test_the_default_tree_is_bounded():
    rows = pd.DataFrame({"kind": list("abc"), "label": [0, 1, 1], "n": [10**9, 99, 99]})
    assert C45Classifier(countCol="n").fit(rows).numLeaves == 1
    assert C45Classifier(countCol="n").fit(rows.assign(n=[10**9, 101, 99])).numLeaves == 3


@pytest.mark.parametrize("column", ["x", "kind", "flag", "gap"])
def test_ten_huge_claims_keep_their_mean(column):
    rows = with_needle(*SPANS["tail"])
    is_huge = rows.pop("label") == 1
    marks = {
        "x": rows.x,
        "kind": np.where(is_huge, "fire", np.resize(list("abc"), SIZE)),
        "flag": is_huge,
        "gap": pd.Series(np.resize(list("abc"), SIZE)).mask(is_huge),
    }
    rows = rows.assign(x=marks[column], label=(1000 + 100 * rows.y) * np.where(is_huge, 1000, 1))
    predicted = CompactTreeRegressor().fit(rows)
    assert predicted.predict(rows)[is_huge].mean() == pytest.approx(
        rows.label[is_huge].mean(), rel=0.01
    )


@pytest.mark.parametrize(
    "params", [{}, {"growth": "full"}, {"categoricalSplit": "multiway", "missing": "fractional"}]
)
def test_heavy_tailed_noise_grows_nothing(params):
    leaves = []
    for random in map(np.random.default_rng, range(5)):
        rows = pd.DataFrame(random.normal(size=(3000, 4)), columns=list("abcd"))
        rows = rows.assign(kind=np.char.add("k", random.integers(30, size=3000).astype(str)))
        rows = rows.mask(random.random(rows.shape) < 0.05).assign(
            label=random.lognormal(0, 2, 3000)
        )
        leaves.append(CompactTreeRegressor(**params).fit(rows).numLeaves)
    assert np.mean(leaves) <= 1.4


@pytest.mark.parametrize("params", [{}, {"growth": "full"}])
@pytest.mark.parametrize("are_categories", [False, True])
def test_a_test_pays_for_noise_and_a_leaf_shrinks_by_it(params, are_categories):
    random = np.random.default_rng(0)
    low, high = random.normal(0, 1, 300), random.normal(2, 3, 100)
    rows = pd.DataFrame({"x": [0] * 300 + [1] * 100, "y": 1, "label": [*low, *high]})
    rows = rows.astype({"x": "category"}) if are_categories else rows
    model = CompactTreeRegressor(**params).fit(rows)
    squared_z = (low.mean() - high.mean()) ** 2 / (low.var() / 300 + high.var() / 100)
    price = 2 * np.log(2) * (2 if are_categories else 1)
    saved = (low.mean() - high.mean()) ** 2 * 300 * 100 / 400
    assert model.nodes().gain[0] * 400 == pytest.approx(saved * (1 - price / squared_z), rel=1e-6)
    step = (high.mean() - rows.label.mean()) * squared_z / (squared_z + 2)
    assert model.predict(rows)[-1] == pytest.approx(rows.label.mean() + step)
    assert model.setShrinkage(0).predict(rows)[-1] == pytest.approx(high.mean())


@pytest.mark.parametrize("params", [{}, {"growth": "full"}])
@pytest.mark.parametrize("values", [[1.0, 9.0], ["rich", "poor"]])
@pytest.mark.parametrize(("gaps", "expected"), [(4, 0), (5, 1)])
def test_gaps_choose_a_branch_only_from_enough_rows(params, values, gaps, expected):
    rows = pd.DataFrame(
        {
            "x": [values[0]] * 300 + [values[1]] * 100 + [None] * gaps,
            "label": [0] * 300 + [1] * (100 + gaps),
        }
    )
    model = CompactTreeClassifier(maxLeaves=2, **params).fit(rows)
    assert model.predict({"x": None}) == expected
    assert model.nodes().weight[1:].sum() == len(rows)
    forced = model.split(0, rows, "x", **({"at": 5} if values[0] == 1 else {"groups": [["poor"]]}))
    assert forced.predict({"x": None}) == expected


@pytest.mark.parametrize("params", [{}, {"growth": "full"}, {"growth": "full", "localRows": 500}])
def test_uneven_weights_are_no_evidence(params):
    leaves = []
    for random in map(np.random.default_rng, range(5)):
        rows = pd.DataFrame(random.normal(size=(3000, 3)), columns=["a", "b", "label"])
        rows = rows.assign(
            kind=random.integers(9, size=3000).astype(str), w=random.lognormal(0, 1.5, 3000)
        )
        leaves.append(CompactTreeRegressor(weightCol="w", **params).fit(rows).numLeaves)
    assert np.mean(leaves) <= 1.4
