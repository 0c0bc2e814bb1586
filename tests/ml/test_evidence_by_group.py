"""evaluate(by=), and the table of cutoffs."""

import json

import numpy as np
import pandas as pd
import pytest
from support import questions
from support.credit import loans

from c45spark import (
    C45Classifier,
    C45ForestClassifier,
    C45Warning,
    CompactTreeClassifier,
    CompactTreeRegressor,
    Dataset,
    InputError,
    UpliftTree,
    load,
)

ROWS = loans(1500).assign(w=np.arange(1500) % 3 + 0.5)
TREE = CompactTreeClassifier(labelCol="bad", weightCol="w")
STEPS = pd.Series(np.arange(1500) % 4).where(np.arange(1500) % 50 > 0)
COLUMNS = {
    "text": STEPS.map({0: "north", 1: "South", 2: "<b>", 3: "10"}),
    "whole": STEPS.astype("Int64") * 5 + 2**60,
    "fraction": STEPS / 10,
    "boolean": (STEPS > 1).astype("boolean").mask(STEPS.isna()),
    "date": pd.to_datetime(STEPS * 31, unit="D").dt.date,
    "band": pd.Categorical(
        STEPS.map({0: "low", 1: "mid", 2: "high"}), ["low", "mid", "high"], True
    ),
    "time": pd.to_datetime(STEPS, unit="h"),
}


@pytest.fixture(scope="module")
def tree():
    return TREE.fit(ROWS)


def check(model, rows, by, found):
    groups = list(rows.groupby(by, dropna=False))
    assert found.index.tolist() == [None if pd.isna(value) else value for value, _ in groups]
    for (_, own), figures in zip(groups, found.to_dict("records"), strict=True):
        expected = pd.Series(model.evaluate(own).toDict())
        shared = [name for name in figures if name in expected]
        assert len(shared) >= 4
        np.testing.assert_allclose(
            [figures[name] for name in shared], expected[shared].astype(float)
        )


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_value_has_the_metrics_of_its_rows(tree, kind):
    rows = ROWS.assign(group=COLUMNS[kind], bad=ROWS.bad.astype(object).mask(ROWS.index % 70 == 1))
    with pytest.warns(C45Warning, match="no label"):
        check(tree, rows, "group", tree.evaluate(rows, by="group"))


@pytest.mark.parametrize(
    ("learner", "rows", "by"),
    [
        (TREE, ROWS, "bad"),
        (C45Classifier(labelCol="purpose", maxDepth=2), ROWS, "grade"),
        (C45ForestClassifier(labelCol="bad", numTrees=2, maxDepth=2), ROWS, "purpose"),
        (CompactTreeRegressor(**questions.RANGES), questions.trips(900), "town"),
        (CompactTreeRegressor(**questions.RATES), questions.policies(900), "town"),
        (UpliftTree(**questions.EFFECTS), questions.campaign(900), "town"),
    ],
)
def test_every_kind_of_model_and_its_own_columns(learner, rows, by):
    model = learner.fit(rows)
    check(model, rows, by, model.evaluate(rows, by=by))
    assert f"<h2>By {by}</h2>" in model.report(rows, by=by)


def test_the_figures_that_compare_groups(tree):
    scored = ROWS.assign(estimate=tree.predictProba(ROWS)[:, 1], rate=ROWS.bad == tree.classes[1])
    scored["flagged"] = scored.estimate > 0.5
    found = tree.evaluate(ROWS, by="grade")
    for grade, own in scored.groupby("grade"):
        expected = np.average(own[["rate", "estimate", "flagged"]].astype(float), 0, own.w)
        alarms = (own.w * (own.flagged & ~own.rate)).sum() / ((own.w * ~own.rate).sum() or np.nan)
        figures = found.loc[grade, ["rate", "estimate", "flagged", "falsePositiveRate"]]
        np.testing.assert_allclose(figures, [*expected, alarms], atol=1e-6)


@pytest.mark.parametrize(
    ("by", "message"),
    [("id", "over 1,000 values"), ("grad", "Did you mean 'grade'"), (["grade"], "one column")],
)
def test_a_column_that_gives_no_groups_is_refused(tree, by, message):
    with pytest.raises(InputError, match=message):
        tree.evaluate(ROWS.assign(id=ROWS.index), by=by)


def test_a_dataset_is_measured_as_its_table(tree):
    with Dataset(ROWS, labelCol="bad", weightCol="w") as data:
        assert tree.calibrate(data).report(data, by="grade") == tree.calibrate(ROWS).report(
            ROWS, by="grade"
        )
        assert tree.evaluate(data).auc == tree.evaluate(ROWS).auc
        assert tree.compare(tree, data).changed == tree.drift(data).psi.max().round(6) == 0


@pytest.mark.integration
def test_spark_gives_the_same_groups(tree, spark, tmp_path):
    rows = ROWS.assign(**COLUMNS)
    rows.to_parquet(tmp_path / "rows.parquet", coerce_timestamps="us")
    table = spark.read.parquet(str(tmp_path / "rows.parquet"))
    for by in {*COLUMNS, "grade", "bad"} - {"band"}:  # Spark has no ordered categories.
        for own in (table, table.repartition(3)):
            pd.testing.assert_frame_equal(tree.evaluate(own, by=by), tree.evaluate(rows, by=by))


@pytest.mark.parametrize("positive", [0, 1])
def test_each_cutoff_is_what_its_threshold_does(tree, positive):
    costs = np.array([[0, 1], [5, 0.5]])
    model = tree.copy().setParams(costMatrix=costs.tolist(), positiveClass=tree.classes[positive])
    scores, actual = model.predictProba(ROWS)[:, positive], ROWS.bad == tree.classes[positive]
    cutoffs = model.evaluate(ROWS).cutoffs
    np.testing.assert_allclose(cutoffs.threshold, np.unique(scores)[::-1], atol=1e-6)
    for threshold, *figures in cutoffs.itertuples(index=False):
        flagged = scores >= threshold
        paid = costs[(actual == positive).astype(int), (flagged == positive).astype(int)]
        pairs = (flagged, 1), (actual, flagged), (flagged, actual), (paid, 1)
        expected = [np.average(values, weights=ROWS.w * among) for values, among in pairs]
        np.testing.assert_allclose(figures, expected)


@pytest.mark.integration
def test_the_commands(tree, run, engine, tmp_path):
    rows = ROWS.assign(month=np.arange(1500) % 12 + 1)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    tree.save(tmp_path / "model")
    for by in ("month", "grade"):
        found = pd.DataFrame(
            json.loads(run(f"evaluate --model @model --input @rows.csv --by {by} --json").out)
        )
        expected = tree.evaluate(rows, by=by)
        assert found.pop("value").astype(str).tolist() == list(map(str, expected.index))
        np.testing.assert_allclose(found.astype(float), expected)
    assert run("evaluate --model @model --input @rows.csv --by month").out.startswith("month")
    run("report --model @model --input @rows.csv --by month --output @report.html")
    assert "<h2>By month</h2>" in (tmp_path / "report.html").read_text()
    rows.rename(columns={"bad": "outcome"}).to_csv(tmp_path / "later.csv", index=False)
    run("calibrate --model @model --input @later.csv --label outcome --output @calibrated")
    calibrated = load(tmp_path / "calibrated")
    assert calibrated.getLabelCol() == "bad"
    np.testing.assert_allclose(
        calibrated.predictProba(rows), tree.calibrate(rows).predictProba(rows)
    )
