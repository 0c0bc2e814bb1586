"""Rates, ranges and effects do all that a number does."""

import json
import pickle
from typing import Any, NamedTuple

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from support import questions
from support.exports import onnx_inputs

from c45spark import (
    C45Classifier,
    CompactTreeRegressor,
    Dataset,
    Evaluator,
    InputError,
    Store,
    UpliftTree,
    load,
    tune,
)

pytestmark = pytest.mark.integration


class Question(NamedTuple):
    learner: Any
    table: Any  # From a number of rows and a seed.
    metric: str
    flags: str


QUESTIONS = {
    "rates": Question(
        CompactTreeRegressor(**questions.RATES),
        questions.policies,
        "deviance",
        "--algorithm compact-regression --label claims --exposure-col years",
    ),
    "ranges": Question(
        CompactTreeRegressor(**questions.RANGES),
        questions.trips,
        "pinball",
        "--algorithm compact-regression --label minutes --quantiles 0.05,0.95",
    ),
    "effects": Question(
        UpliftTree(**questions.EFFECTS),
        questions.campaign,
        "qini",
        "--algorithm uplift --label bought --treatment-col arm --control none",
    ),
}


@pytest.fixture(scope="module", params=QUESTIONS)
def question(request):
    return QUESTIONS[request.param]


@pytest.fixture(scope="module")
def rows(question):
    return question.table(6000, 0)


@pytest.fixture(scope="module")
def tree(question, rows):
    return question.learner.fit(rows)


def outputs(model, rows):
    scored = model.transform(rows)
    return scored.drop(columns=[*rows, "expected"], errors="ignore")


def test_a_saved_model_is_whole(tree, rows, tmp_path):
    tree.save(tmp_path)
    tree.write().overwrite().save(str(tmp_path))
    for copy in (load(tmp_path), pickle.loads(pickle.dumps(tree))):
        assert (type(copy), copy.report(rows)) == (type(tree), tree.report(rows))
        assert copy.refit(rows).toText() == tree.toText()


def test_each_export_gives_every_estimate(tree, rows):
    rows = rows.head(200)
    expected, module = outputs(tree, rows), {}
    by_sql = duckdb.sql(tree.toSQL("rows", "duckdb")).df()
    np.testing.assert_allclose(by_sql[list(expected)], expected)
    session = onnxruntime.InferenceSession(tree.toONNX())
    by_onnx = session.run(list(expected), onnx_inputs(session, rows))
    np.testing.assert_allclose(np.transpose(by_onnx), expected)
    exec(tree.toPython(), module)
    by_python = [
        {"prediction": module["predict"](row)} | module.get("quantiles", lambda _: {})(row)
        for row in rows.to_dict("records")
    ]
    pd.testing.assert_frame_equal(pd.DataFrame(by_python), expected)
    leaves = pd.DataFrame(json.loads(tree.toJSON())["nodes"]).set_index("id")
    reached = tree.transform(rows, {tree.leafCol: "leaf"}).leaf
    np.testing.assert_allclose(leaves.loc[reached, list(expected)], expected)


def test_explanations_add_up_and_every_view_is_made(tree, rows):
    np.testing.assert_allclose(tree.contributions(rows[:50]).sum(axis=1), tree.predict(rows[:50]))
    assert tree.importances().index[0] == "age"
    assert tree.candidates(0, rows).feature[0] == "age"
    assert tree.pruningPath().impurity.is_monotonic_increasing
    assert all("age" in view for view in (tree.toHTML(), tree.toDot(), tree._repr_html_()))
    smaller = tree.prune(maxLeaves=2)
    assert tree.compare(smaller, rows).metrics.notna().all(axis=None)
    assert smaller.toText() == tree.prune(maxLeaves=2).refit(rows).toText()


def test_it_is_tuned_and_evaluated_by_its_own_metric(question, tree, rows):
    found = tune(question.learner, rows, {"maxLeaves": [1, 4]}, folds=3)
    assert (found.metric, found.bestParams) == (question.metric, {"maxLeaves": 4})
    by_evaluator = Evaluator(metricName=question.metric).evaluate(tree.transform(rows))
    assert by_evaluator == pytest.approx(getattr(tree.evaluate(rows), question.metric))


def test_monotone_holds_the_prediction(question, rows):
    free = question.learner.fit(rows)
    by_age = pd.DataFrame({"age": np.arange(18.0, 80), "town": "north", "idle": 0.0})
    against = 1 if np.diff(free.predict(by_age)[[0, -1]]) < 0 else -1
    held = question.learner.copy().setMonotone({"age": against}).fit(rows)
    assert (against * np.diff(held.predict(by_age)) >= 0).all()


def test_a_dataset_gives_the_same_tree(question, tree, rows):
    given = {param.name: value for param, value in question.learner._paramMap.items()}
    quantiles = given.pop("quantiles", None)
    with Dataset(rows, **given) as data:
        learner = type(question.learner)(**{"quantiles": quantiles} if quantiles else {})
        assert learner.fit(data).toText() == tree.toText() == tree.refit(data).toText()
        if not quantiles:
            with pytest.raises(InputError, match="no meaning for C45Classifier"):
                C45Classifier().fit(data)


def test_spark_gives_what_one_process_does(question, tree, rows, spark, tmp_path):
    rows.to_parquet(tmp_path / "rows.parquet", row_group_size=1000)
    table = spark.read.parquet(str(tmp_path / "rows.parquet"))
    as_text = table.selectExpr(
        "age", "town", "idle", *(f"string({name})" for name in table.columns[3:])
    )
    for own in (table, table.repartition(3), as_text):
        model = question.learner.fit(own)
        assert model.toText() == tree.toText()
        assert model.evaluate(own).toDict() == pytest.approx(tree.evaluate(rows).toDict())
    scored = tree.transform(table)
    pd.testing.assert_frame_equal(scored.toPandas(), tree.transform(rows), check_dtype=False)
    by_evaluator = Evaluator(metricName=question.metric).evaluate(scored)
    assert by_evaluator == pytest.approx(getattr(tree.evaluate(rows), question.metric))


def test_the_commands(question, tree, rows, run, engine, tmp_path):
    rows.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    run(f"train --input @rows.csv --model @model {question.flags}")
    assert load(tmp_path / "model").toText() == tree.toText()
    figures = json.loads(run("evaluate --input @rows.csv --model @model --json").out)
    assert figures == pytest.approx(tree.evaluate(rows).toDict())
    run("predict --input @rows.csv --model @model --output @scored --keep-cols age")
    expected = tree.transform(rows).drop(columns=list(rows))
    found = pd.read_parquet(tmp_path / "scored")[list(expected)]
    np.testing.assert_allclose(found.sum(), expected.sum())
    run("report --input @rows.csv --model @model --output @report.html")


def test_retraining_promotes_a_healthy_feed_and_stops_a_damaged_one(question, tmp_path):
    store, label = Store(tmp_path), question.learner.getLabelCol()
    assert store.retrain(question.learner, question.table(30_000, 0), "first").promoted
    assert store.retrain(None, question.table(30_000, 1), "second").promoted
    assert store.retrain(None, question.table(30_000, 2), "refit", refit=True).promoted
    rows = question.table(30_000, 3)
    damaged = [rows.assign(**{label: np.random.default_rng(0).permutation(rows[label])})]
    if "arm" in rows:
        damaged.append(rows.assign(arm=rows.arm.map({"mail": "none", "none": "mail"})))
    if "years" in rows:
        damaged.append(rows.assign(years=12 * rows.years))
    for number, feed in enumerate(damaged):
        assert not store.retrain(None, feed, f"damaged{number}").promoted


def test_a_store_keeps_to_one_question(tmp_path):
    store, rows = Store(tmp_path), questions.policies(2000)
    store.retrain(QUESTIONS["rates"].learner, rows, "first")
    with pytest.raises(InputError, match=r"predicts a rate.*use a new --store"):
        store.retrain(CompactTreeRegressor(labelCol="claims"), rows, "second")
