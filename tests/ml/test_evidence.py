"""Segments, figures, calibration, thresholds and drift."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from support.credit import CONSTRAINED, loans
from support.tables import mixed

from c45spark import (
    C45RuleClassifier,
    CARTClassifier,
    CompactTreeClassifier,
    CompactTreeRegressor,
    InputError,
    load,
)
from c45spark._ml.learners import C45Classifier


@pytest.fixture(scope="module")
def compact():
    return CompactTreeClassifier(**CONSTRAINED).fit(loans(6000))


def test_segments_count_the_new_rows_of_each_leaf(compact):
    rows = loans(2000, 1)
    segments, scored = compact.segments(rows), compact.copy().setLeafCol("leaf").transform(rows)
    assert list(segments) == [
        "id",
        "conditions",
        "prediction",
        "rows",
        "share",
        "rate",
        "low",
        "high",
        "trainingRate",
        "estimate",
        "lift",
        "capture",
        "constraint",
    ]
    estimates = scored.groupby("leaf").probability_yes.first()
    assert segments.set_index("id").estimate[estimates.index].tolist() == estimates.tolist()
    assert segments.estimate.is_monotonic_decreasing
    assert not segments.rate.is_monotonic_decreasing
    assert (segments.rows.sum(), segments.capture.iloc[-1]) == (2000, pytest.approx(1))
    for segment in segments.query("rows > 0").itertuples():
        own = scored.bad[scored.leaf == segment.id] == "yes"
        interval = stats.binomtest(int(own.sum()), len(own)).proportion_ci(method="wilson")
        expected = len(own), own.mean(), *interval, own.mean() / (rows.bad == "yes").mean()
        assert (
            segment.rows,
            segment.rate,
            segment.low,
            segment.high,
            segment.lift,
        ) == pytest.approx(expected, abs=1e-6)
    trained = compact.segments(loans(6000))
    np.testing.assert_allclose(trained.rate, trained.trainingRate)


def test_segments_of_rules_many_classes_and_means(rule_model, regression_model):
    assert rule_model.segments(mixed()).rows.sum() == 400
    means = regression_model.segments(mixed())
    assert means.rate @ means.share == pytest.approx(mixed().weight.mean())
    assert (means.low <= means.rate)[means.rows > 1].all()


def test_the_summary_agrees_with_scikit_learn(compact):
    rows = loans(2000, 1)
    summary, scores, bad = (
        compact.evaluate(rows),
        compact.predictProba(rows)[:, 1],
        rows.bad == "yes",
    )
    assert [summary.brier, summary.prAuc, summary.ks, summary.recall] == pytest.approx(
        [
            metrics.brier_score_loss(bad, scores),
            metrics.average_precision_score(bad, scores.round(6)),
            stats.ks_2samp(scores[bad], scores[~bad]).statistic,
            metrics.recall_score(bad, scores > 0.5),
        ],
        abs=1e-4,
    )
    table = summary.reliability
    assert table.rows @ table[["predicted", "observed"]].to_numpy() == pytest.approx(
        [scores.sum(), bad.sum()], abs=0.01
    )
    assert compact.importances().index[0] == "grade"


@pytest.mark.parametrize(
    "learner",
    [CARTClassifier(), CARTClassifier(maxLeaves=10, classWeights="balanced"), C45RuleClassifier()],
)
def test_calibration_lowers_log_loss_and_is_never_certain(learner):
    model, test = learner.setLabelCol("bad").fit(loans(2000)), loans(8000, 2)
    calibrated = model.calibrate(loans(1500, 1))
    scores = calibrated.predictProba(test)[:, 1]
    assert 0 < scores.min() <= scores.max() < 1
    assert scores.mean() == pytest.approx((test.bad == "yes").mean(), abs=0.02)
    assert calibrated.evaluate(test).logLoss < min(model.evaluate(test).logLoss + 0.002, 0.5)


def test_many_classes_are_calibrated(model):
    test = mixed(2000, 2)
    calibrated = model.calibrate(mixed(1000, 1))
    np.testing.assert_allclose(calibrated.predictProba(test).sum(axis=1), 1)
    assert calibrated.evaluate(test).logLoss < model.evaluate(test).logLoss


def test_calibration_and_thresholds_reach_every_output(compact, tmp_path):
    rows = loans(500, 1)
    compact.calibrate(loans(800, 3)).setThresholds([0.8, 0.2]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    scores = model.predictProba(rows)[:, 1]
    assert np.abs(scores - compact.predictProba(rows)[:, 1]).max() > 0.01
    for scored in (model.transform(rows), duckdb.sql(model.toSQL("rows", "duckdb")).df()):
        np.testing.assert_allclose(scored.probability_yes, scores)
        assert (scored.predictedLabel == "yes").tolist() == (scores > 0.2).tolist()
    assert all(f"{score:.1%}" in model.toSVG() for score in set(scores))
    np.testing.assert_allclose(model.contributions(rows).sum(axis=1), scores)
    with pytest.raises(InputError, match="Set only one"):
        model.setCostMatrix([[0, 1], [5, 0]])


def test_sql_gives_each_rows_leaf_and_conditions_in_the_tables_own_names(compact):
    rows, query = loans(300, 1), compact.toSQL("rows", "duckdb")
    scored = duckdb.sql(query).df()
    assert scored.leaf.tolist() == compact.copy().setLeafCol("leaf").transform(rows).leaf.tolist()
    assert scored.conditions.tolist() == compact.rules().conditions[scored.leaf].tolist()
    assert ("'G')" in query, " f0 " in query) == (True, False)


def test_drift_finds_what_moved_and_nothing_else(compact):
    rows = loans(3000, 1)
    assert compact.drift(rows).psi.max() < 0.02
    moved = rows.assign(
        income=rows.income * 100, purpose=rows.purpose.replace("car", "boat"), years=np.nan
    )
    drift = compact.drift(moved).set_index("feature")
    assert (drift.psi > 0.25).to_dict() == {
        "income": True,
        "purpose": True,
        "years": True,
        "grade": False,
    }
    assert drift.unseen["purpose"] == (rows.purpose == "car").mean()
    assert (drift.missing["years"], drift.trainingMissing["years"]) == (
        1,
        loans(6000).years.isna().mean(),
    )


def test_the_stability_index_counts_rows_and_not_weights():
    rows = pd.DataFrame({"c": [*"a" * 500, *"b" * 500], "label": [0] * 500 + [1] * 500})
    model = CompactTreeClassifier(weightCol="w").fit(rows.assign(w=1 + 9 * rows.label))
    expected = 0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5)
    assert model.drift(pd.DataFrame({"c": [*"a" * 800, *"b" * 200]})).psi[0] == pytest.approx(
        expected
    )


def test_a_model_of_format_1_says_that_it_has_no_profile():
    model = load(Path(__file__).parents[1] / "fixtures" / "format-1" / "tree")
    with pytest.raises(InputError, match="format 1, and has no profile"):
        model.drift(mixed())
    assert "has no profile" in model.report(mixed())


def test_drift_finds_a_column_that_came_to_be_capped_or_left_its_cap():
    random = np.random.default_rng(0)
    limits = random.uniform(0, 100, 3000)
    rows = pd.DataFrame({"limit": limits.clip(max=5), "label": random.integers(0, 2, 3000)})
    model = CompactTreeClassifier().fit(rows)
    assert model.drift(rows).psi[0] == pytest.approx(0, abs=1e-9)
    assert model.drift(rows.assign(limit=limits.clip(max=8))).psi[0] > 3


def test_a_table_with_unlabelled_rows_has_not_drifted_from_itself():
    rows = loans()
    rows["bad"] = rows.bad.where(rows.grade > "B")
    model = CompactTreeClassifier(labelCol="bad").fit(rows)
    assert model.drift(rows).psi.max() == pytest.approx(0, abs=1e-9)
    assert model.drift(rows.assign(bad=None)).psi.max() > 0.25


def test_capture_follows_the_models_ranking():
    rows = pd.DataFrame({"x": [0] * 100 + [1] * 100, "label": [0] * 120 + [1] * 80})
    reversed_rows = rows.assign(x=1 - rows.x)
    assert CompactTreeClassifier().fit(rows).segments(reversed_rows).capture.tolist() == [0, 1]


def test_a_label_that_can_be_negative_has_no_lift_or_capture():
    rows = pd.DataFrame({"x": np.arange(200), "label": np.arange(200.0)})
    model = CompactTreeRegressor(maxLeaves=4).fit(rows)
    assert {"lift", "capture"} <= set(model.segments(rows))
    assert not {"lift", "capture"} & set(model.segments(rows.assign(label=rows.label - 1)))


@pytest.mark.parametrize("seed", range(4))
def test_every_rule_fires_and_has_the_rate_of_the_rows_it_decides(seed):
    rows = mixed(600, seed).drop(columns="weight")
    model = C45RuleClassifier(leafCol="rule").fit(rows)
    scored, rules = model.transform(rows), model.rules()
    decided = scored.assign(right=scored.label == scored.predictedLabel).groupby("rule").right
    assert set(rules.index[:-1]) <= set(scored.rule)
    assert rules.coverage[decided.size().index].tolist() == decided.size().tolist()
    claimed = pd.Series(model.predictProba(rows).max(axis=1)).groupby(scored.rule).mean()
    assert (np.abs(claimed - decided.mean()) <= 2 / decided.size()).all()


def test_drift_takes_an_absent_column_for_missing():
    rows = pd.DataFrame({"x": range(40), "unused": 1.0, "label": [0] * 20 + [1] * 20})
    drift = C45Classifier().fit(rows).drift(rows.drop(columns="unused"))
    assert drift.set_index("feature").missing.to_dict() == {"unused": 1, "x": 0}
