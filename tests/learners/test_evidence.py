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

from c45spark import C45RuleClassifier, CARTClassifier, CompactTreeClassifier, InputError, load


@pytest.fixture(scope="module")
def compact():
    return CompactTreeClassifier(**CONSTRAINED).fit(loans(6000))


def test_segments_count_the_new_rows_of_each_leaf(compact):
    rows = loans(2000, 1)
    segments, scored = compact.segments(rows), compact.copy().setLeafCol("leaf").transform(rows)
    assert list(segments) == [
        "id",
        "conditions",
        "rows",
        "share",
        "rate",
        "low",
        "high",
        "trainingRate",
        "lift",
        "capture",
    ]
    assert segments.rate.is_monotonic_decreasing
    assert (segments.rows.sum(), segments.capture.iloc[-1]) == (2000, pytest.approx(1))
    for segment in segments.itertuples():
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
