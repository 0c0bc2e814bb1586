"""Every metric, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from c45spark import CARTClassifier, CARTRegressor, Evaluator
from c45spark._targets.classes import Classes
from c45spark._targets.number import Number

pytestmark = pytest.mark.filterwarnings("ignore::c45spark.C45Warning")


def noisy_rows(seed, classes):
    random = np.random.default_rng(seed)
    x = random.random(300)
    labels = np.array(list(classes))[
        ((x + random.normal(0, 0.2, 300)) % 1 * len(classes)).astype(int)
    ]
    return pd.DataFrame({"x": x, "w": random.lognormal(size=300), "label": labels})


def peer_figures(rows, predicted, scores, positive):
    """`scores` has a column for each class. One that the model never saw has zeros."""
    actual, weighted = rows.label, {"sample_weight": rows.w}
    present = sorted(set(actual))
    counted = [positive] if positive else present

    def mean_of(figure, classes):
        return np.mean([figure(actual == each, scores[each], **weighted) for each in classes])

    def ks(is_own, score, sample_weight):
        false, true, _ = metrics.roc_curve(is_own, score, sample_weight=sample_weight)
        return np.abs(true - false).max()

    macro = {"average": "macro", "zero_division": 0, **weighted}
    accuracy = metrics.accuracy_score(actual, predicted, **weighted)
    return {
        "accuracy": accuracy,
        "cost": 1 - accuracy,
        "macroF1": metrics.f1_score(actual, predicted, labels=present, **macro),
        "recall": metrics.recall_score(actual, predicted, labels=counted, **macro),
        "precision": metrics.precision_score(actual, predicted, labels=counted, **macro),
        "auc": mean_of(metrics.roc_auc_score, present),
        "prAuc": mean_of(metrics.average_precision_score, counted),
        "ks": mean_of(ks, counted),
        "brier": mean_of(metrics.brier_score_loss, [positive])
        if positive
        else mean_of(metrics.brier_score_loss, scores) * scores.shape[1],
        "logLoss": metrics.log_loss(actual, scores.clip(1e-15), labels=scores.columns, **weighted),
    }


@pytest.mark.parametrize(
    ("trained", "measured", "positive"),
    [
        ("ab", "ab", "b"),
        ("abc", "abc", None),
        ("abc", "ac", None),
        ("ab", "abxy", None),
        ("abc", "abcx", "c"),
    ],
)
@settings(max_examples=4)
@given(st.integers(0, 1000))
def test_the_metrics_of_classes(trained, measured, positive, seed):
    learner = CARTClassifier(maxLeaves=8, excludeCols=["w"], positiveClass=positive)
    model, rows = learner.fit(noisy_rows(seed, trained)), noisy_rows(seed + 1, measured)
    scores = pd.DataFrame(model.predictProba(rows), columns=model.classes)
    scores = scores.reindex(columns=sorted({*trained, *measured}), fill_value=0.0)
    expected = peer_figures(rows, model.predict(rows), scores, positive)
    assert set(expected) == set(Classes.metrics)
    summary, scored = model.evaluate(rows, "w").toDict(), model.transform(rows)
    assert {name: summary[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    for name, value in expected.items():
        evaluator = Evaluator(metricName=name, weightCol="w")
        assert evaluator.evaluate(scored) == pytest.approx(value, abs=1e-5), name


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_metrics_of_a_number(seed):
    train, rows = (noisy_rows(each, [-1.0, 2.5, 7.0]) for each in (seed, seed + 1))
    model = CARTRegressor(maxLeaves=6, weightCol="w").fit(train)
    arguments, weighted = (rows.label, model.predict(rows)), {"sample_weight": rows.w}
    expected = {
        "rmse": metrics.mean_squared_error(*arguments, **weighted) ** 0.5,
        "mae": metrics.mean_absolute_error(*arguments, **weighted),
        "r2": metrics.r2_score(*arguments, **weighted),
    }
    summary = model.evaluate(rows).toDict()
    assert {name: summary[name] for name in Number.metrics} == pytest.approx(expected)


def test_a_model_that_misses_a_new_class_loses_to_one_that_finds_it():
    rows = pd.DataFrame({"x": np.arange(400) // 100, "label": np.repeat(list("abcd"), 100)})
    old, new = (CARTClassifier().fit(rows[:count]).evaluate(rows) for count in (300, 400))
    assert (old.recall, new.recall) == (0.75, 1)
    assert old.perClass.support["d"] == 100
