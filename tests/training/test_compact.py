import itertools
import logging

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from support.credit import CONSTRAINED, GRADES, loans
from support.tables import mixed, shape_of

from c45spark import (
    C45Classifier,
    C45Warning,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
    InputError,
    tune,
)


@pytest.mark.parametrize("leaves", [2, 7, 20])
def test_best_first_growth_is_scikit_learns(leaves):
    random = np.random.default_rng(leaves)
    rows = pd.DataFrame(random.integers(0, 50, (2000, 4)), columns=list("abcd"))
    labels, weights = (
        rows.a * rows.b + 20 * rows.c + random.normal(0, 300, 2000) > 1100,
        1 + random.random(2000),
    )
    peer = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=leaves, random_state=0).fit(
        rows, labels, weights
    )
    model = CARTClassifier(
        criterion="gain", growth="best_first", maxLeaves=leaves, weightCol="w"
    ).fit(rows.assign(label=labels, w=weights))
    np.testing.assert_allclose(model.predictProba(rows), peer.predict_proba(rows))


def test_the_tree_does_not_depend_on_batches_order_or_other_sizes(caplog):
    rows, learner = loans(), CompactTreeClassifier(labelCol="bad", maxLeaves=8, maxBins=3000)
    with caplog.at_level(logging.INFO, "c45spark"):
        model = learner.fit(rows)
    assert model.numLeaves == 8
    assert caplog.text.count("growing level") <= model.depth + 1
    assert shape_of(
        learner.copy().setParams(maxMemoryInMB=1, numPartitions=3).fit(rows[::-1])
    ) == shape_of(model)
    small, _ = learner.fit(rows, [{}, {learner.maxLeaves: 30}])
    assert small.toJSON() == model.toJSON()
    assert tune(learner, rows, {"maxLeaves": [1, 8]}, 2, "auc").bestParams == {"maxLeaves": 8}


def test_shrinkage_follows_its_formula_and_claims_no_certainty():
    rows = pd.DataFrame({"x": range(40), "label": [0] * 30 + [1] * 10})
    model = CompactTreeClassifier().fit(rows)
    assert model.predictProba(rows[::39])[:, 1].tolist() == pytest.approx([2.5 / 40, 12.5 / 20])
    assert model.setShrinkage(0).predictProba(rows[::39])[:, 1].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (1017.1, 1017.2, 1017.1),
        (35_211.5, 41_003.2, 40_000),
        (-0.3, 5, 0),
        (-19.5, -12.25, -16),
        (0.0123, 0.0171, 0.015),
        (1e300, np.inf, 1e300),
    ],
)
def test_a_round_threshold_has_the_fewest_digits(low, high, threshold):
    rows = pd.DataFrame({"x": [low, high] * 10, "label": [0, 1] * 10})
    assert CompactTreeClassifier().fit(rows).nodes().threshold[0] == threshold


@pytest.mark.parametrize("learner", [C45Classifier, CARTClassifier, CompactTreeClassifier])
@pytest.mark.parametrize("values", [(1017.1, 1017.2), (0.1 + 0.2, 0.7), (1 / 3, 0.33333334)])
def test_printed_thresholds_are_short_and_divide_the_rows_as_the_model_does(learner, values):
    rows = pd.DataFrame({"x": values * 10, "label": [0, 1] * 10})
    condition = learner().fit(rows).rules().conditions.iloc[0]
    assert len(condition) < len("x <= 0.3333333333")
    assert rows.query(condition).label.tolist() == [0] * 10


def test_ordered_categories_are_cut_by_rank_and_shown_by_name():
    sizes = ["small", "medium", "large", "huge", "vast"]
    rows = pd.DataFrame({"size": sizes[:4] * 10, "label": [0, 0, 1, 1] * 10})
    declared = rows.astype({"size": pd.CategoricalDtype(sizes, ordered=True)})
    for model in (
        CompactTreeClassifier(orderedCols={"size": sizes}).fit(rows),
        C45Classifier().fit(declared),
    ):
        assert model.rules().conditions.tolist() == ["size <= medium", "size >= large"]
        asked = pd.DataFrame({"size": sizes})
        assert model.predict(asked).tolist() == [0, 0, 1, 1, 1]
        assert duckdb.sql(model.toSQL("asked", "duckdb")).df().predictedLabel.tolist() == [
            0,
            0,
            1,
            1,
            1,
        ]


@pytest.mark.parametrize("seed", range(8))
def test_raising_a_monotone_value_never_moves_the_prediction_the_wrong_way(seed):
    random = np.random.default_rng(seed)
    rows = loans(2500, seed).assign(owner=random.random(2500) < 0.5)
    rows["bad"] = rows.bad.mask(np.sin(rows.income / 9000) > 0.5, "yes")
    monotone = dict(zip(["grade", "income", "owner"], random.choice([1, -1], 3), strict=True))
    params = CONSTRAINED | {"monotone": monotone}
    if seed % 4 == 3:
        del params["positiveClass"]
        rows["bad"] = (rows.bad == "yes") + random.normal(size=2500)
    params |= [{"maxLeaves": 30}, {"positiveClass": "no"}, {"shrinkage": 3}, {"maxLeaves": 600}][
        seed % 4
    ]
    learner = [CompactTreeClassifier, C45Classifier, CARTClassifier, CARTRegressor][seed % 4](
        **params
    )
    models = [model := learner.fit(rows), model.prune(maxLeaves=6)]
    models += [model.calibrate(loans(300, 99).assign(owner=True))] if seed % 4 < 3 else []
    sweeps = {
        "grade": GRADES,
        "income": np.nanquantile(rows.income, np.linspace(0, 1, 30)),
        "owner": [False, True],
    }
    for each, (name, values) in itertools.product(models, sweeps.items()):
        table = pd.concat(rows[:300].assign(**{name: value}) for value in values)
        if seed % 4 == 3:
            scores = each.predict(table)
        else:
            scores = each.predictProba(table)[:, each.classes.index(params["positiveClass"])]
        assert (np.diff(scores.reshape(len(values), -1), axis=0) * monotone[name]).min() >= 0
    assert model.numLeaves > 1


def test_monotone_order_moves_only_the_leaves_that_break_it():
    model = CompactTreeClassifier(**CONSTRAINED, shrinkage=0).fit(rows := loans(30_000))
    segments = model.segments(rows).set_index("id")
    predicted = model.setLeafCol("leaf").transform(rows).groupby("leaf").probability_yes.first()
    assert (predicted - segments.rate).abs() @ segments.share < 0.005


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"positiveClass": None}, "Set positiveClass to 'no' or 'yes'"),
        ({"monotone": {"purpose": 1}}, "'purpose', whose values have no order"),
        ({"monotone": {"incme": 1}}, "not a feature. Did you mean 'income'"),
        ({"monotone": {"income": 2}}, "monotone must be"),
        ({"missing": "fractional"}, "monotone needs missing='learned'"),
        ({"labelCol": "purpose", "positiveClass": None}, "needs two classes"),
        ({"orderedCols": {"grade": list("ABC")}}, "which orderedCols does not list"),
        ({"orderedCols": {"grade": list("AAB")}}, "distinct values"),
        ({"thresholds": [0.5]}, "one number for each"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(params, message):
    with pytest.raises(InputError, match=message):
        CompactTreeClassifier(**CONSTRAINED | params).fit(loans(300))


def test_advice_on_dates_and_on_a_single_leaf():
    days = pd.date_range("2024-01-01", periods=400)
    with pytest.warns(C45Warning, match="tests the date 'day', on which all later rows"):
        C45Classifier().fit(mixed().assign(day=days.date, label=days.month > 6))
    with pytest.warns(C45Warning, match="single leaf.*CompactTreeClassifier"):
        C45Classifier().fit(loans(300)[["purpose", "bad"]].rename(columns={"bad": "label"}))
