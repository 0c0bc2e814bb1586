"""Row weights count in every figure, and class weights in none that describes data."""

import json
import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.credit import loans

from c45spark import (
    C45Classifier,
    C45RuleClassifier,
    CompactTreeClassifier,
    CompactTreeRegressor,
    Evaluator,
    InputError,
    load,
)

LEARNERS = [
    CompactTreeClassifier(labelCol="bad", maxLeaves=8),
    C45RuleClassifier(labelCol="purpose"),
    CompactTreeRegressor(labelCol="income", maxLeaves=8),
]


def weighted_loans(rows, seed):
    weights = np.random.default_rng(seed).integers(0, 5, rows)
    return loans(rows, seed).dropna(subset="income").join(pd.Series(weights, name="w"))


@pytest.fixture(scope="module", params=LEARNERS, ids=["two", "many", "number"])
def weighted_model(request):
    return request.param.copy().setWeightCol("w").fit(weighted_loans(600, 0))


def numbers_of(summary):
    figures = pd.json_normalize(summary.toDict()).drop(columns=["rows", "weightCol"])
    return figures.select_dtypes("number").iloc[0].to_dict()


@settings(max_examples=5)
@given(st.integers(1, 1000))
def test_a_weighted_figure_is_that_of_the_repeated_rows(weighted_model, seed):
    model, rows = weighted_model, weighted_loans(400, seed)
    repeated = rows.loc[rows.index.repeat(rows.w)].drop(columns="w")
    one, other = model.evaluate(rows), model.evaluate(repeated)
    assert (one.weightCol, other.weightCol) == ("w", None)
    assert numbers_of(one) == pytest.approx(numbers_of(other))
    segments = [model.segments(each).drop(columns=["low", "high"]) for each in (rows, repeated)]
    pd.testing.assert_frame_equal(*segments)
    evaluator = Evaluator(metricName="logLoss" if hasattr(model, "classes") else "rmse")
    measured = [evaluator.evaluate(model.transform(each)) for each in (rows, repeated)]
    assert measured[0] == pytest.approx(measured[1])
    if not hasattr(model, "classes"):
        pd.testing.assert_frame_equal(one.residuals, other.residuals)
        return
    for name in ("confusionMatrix", "perClass", "reliability", "roc", "gains"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_dtype=False)


def test_intervals_do_not_depend_on_the_unit_of_the_weights(weighted_model):
    rows = weighted_loans(400, 1)
    one, other = (weighted_model.segments(rows.assign(w=rows.w * unit)) for unit in (1, 1000))
    pd.testing.assert_frame_equal(one[["low", "high"]], other[["low", "high"]])
    assert (one.high - one.low).max() > 0.05


def sampled():
    """Of the good loans, one in ten was kept. The true rates are 1 in 41 and 1 in 5."""
    kinds = [("a", 1, 1)] * 200 + [("a", 0, 10)] * 800 + [("b", 1, 1)] * 500 + [("b", 0, 10)] * 200
    return pd.DataFrame(kinds, columns=["x", "label", "w"])


def test_calibration_uses_the_models_weights_and_says_so(caplog):
    model, ends = CompactTreeClassifier(weightCol="w").fit(sampled()), sampled().iloc[[0, -1]]
    with caplog.at_level(logging.INFO, "c45spark"):
        rates = model.calibrate(sampled()).predictProba(ends)[:, 1]
    assert rates == pytest.approx([1 / 41, 1 / 5], abs=0.002)
    assert "weighting the rows by 'w'" in caplog.text
    unweighted = model.calibrate(sampled(), weightCol="").predictProba(ends)[:, 1]
    assert unweighted == pytest.approx([1 / 5, 5 / 7], abs=0.002)


def test_calibration_refuses_rows_that_lack_a_class():
    rows = pd.DataFrame({"x": np.arange(300), "label": np.repeat(["ash", "elm", "oak"], 100)})
    with pytest.raises(InputError, match="oak"):
        CompactTreeClassifier().fit(rows).calibrate(rows[:200])


def test_the_commands_measure_with_the_models_weights(run, engine, tmp_path):
    sampled().to_parquet(tmp_path / "rows.parquet")
    flags = "--input @rows.parquet --algorithm compact --weight-col w"
    run(f"train {flags} --model @model")
    printed = run("evaluate --input @rows.parquet --model @model").out
    assert "weighted by w" in printed.lower()
    assert f"{10_000 / 10_700:.4f}" in printed
    pd.concat([pd.read_parquet(tmp_path / "rows.parquet")] * 2).to_parquet(
        tmp_path / "twice.parquet"
    )
    retrain = f"retrain {flags} --store @store --run-id a --validation-input @twice.parquet --json"
    result = json.loads(run(f"{retrain} --gate min_accuracy=0.9").out)
    assert result["promoted"]
    assert result["metrics"]["candidate"]["accuracy"] == pytest.approx(10_000 / 10_700)


def test_class_weights_change_no_observed_figure(tmp_path):
    labels = ["rare"] * 4 + ["usual"] * 396 + ["usual"] * 1600
    rows = pd.DataFrame({"x": ["a"] * 400 + ["b"] * 1600, "label": labels})
    C45Classifier(classWeights="balanced").fit(rows).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.predictProba(rows[:1])[0, 0] > 0.8
    segments = model.segments(rows)
    assert segments.trainingRate.tolist() == pytest.approx([0.01, 0])
    assert segments.rate.tolist() == pytest.approx([0.01, 0])
    assert all(text in model.toSVG() for text in ("1.0%", "20.0%", "80.0%"))
    assert "estimated" in model.toText()


def test_small_rates_keep_their_digits():
    rows = pd.DataFrame(
        {"x": ["a", "a", "b", "b"], "label": [1, 0, 1, 0], "n": [40, 999_960, 440, 999_560]}
    )
    model = CompactTreeClassifier(countCol="n").fit(rows)
    for view in (model.toText(), model.toSVG()):
        assert ("0.004%" in view, "0.044%" in view) == (True, True)


def test_calibration_does_not_depend_on_the_unit_of_light_weights():
    rows = loans(600).assign(weight=1.0)
    model = CompactTreeClassifier(labelCol="bad", weightCol="weight").fit(rows)
    later = loans(600, seed=1)
    whole, light = (model.calibrate(later.assign(weight=weight)) for weight in (1.0, 0.001))
    np.testing.assert_allclose(light.predictProba(rows), whole.predictProba(rows))
