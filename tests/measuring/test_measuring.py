"""Splitting rows, and the one pass that measures models on them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import blocks_of, mixed

from c45spark import BoostedC45Classifier, C45Classifier, CARTRegressor, Dataset, Evaluator, tune
from c45spark._algorithm.boosting import Trial
from c45spark._data.row_splits import ALL_ROWS, Purpose
from c45spark._measuring.metrics import MetricSums
from c45spark._training.held_out_rows import HeldOutRows


def rows_of(table, row_set):
    """The hashes of the rows in the set."""
    reader = table.reader(table.layout.schema.label, row_set)
    return [key for block in blocks_of(table) for key in reader.block(block).hashes]


@settings(max_examples=10)
@given(st.integers(-(2**63) + 1, 2**63 - 1), st.integers(2, 6))
def test_every_row_is_held_out_once_by_a_test_share_or_by_a_fold(seed, count):
    with Dataset(mixed()) as dataset:
        table, first = dataset._data, ALL_ROWS.hold_out(Purpose.TEST, seed, 0.3)
        training, folds = rows_of(table, first.training), first.training.folds(seed, count)
        assert sorted(training + rows_of(table, first.held_out)) == sorted(rows_of(table, ALL_ROWS))
        assert sorted(key for fold in folds for key in rows_of(table, fold.held_out)) == sorted(
            training
        )
        for fold in folds:
            assert sorted(rows_of(table, fold.training) + rows_of(table, fold.held_out)) == sorted(
                training
            )


@pytest.mark.parametrize(
    ("kind", "label", "metric"), [(C45Classifier, "label", "logLoss"), (CARTRegressor, "x", "rmse")]
)
def test_a_table_its_encoded_rows_and_its_scores_measure_alike(kind, label, metric):
    rows = mixed().dropna(subset=label)
    columns = {"labelCol": label, "weightCol": "weight"}
    models = [kind(maxDepth=depth, **columns).fit(rows) for depth in (1, 3)]
    with Dataset(rows, **columns) as dataset:
        fitted = [kind(maxDepth=depth).fit(dataset)._fitted for depth in (1, 3)]
        encoded = HeldOutRows(dataset._data, fitted[0].schema.label, ALL_ROWS)
        together = [MetricSums(encoded, each) for each in fitted]
        encoded.measure(*together)
    repeated = rows.loc[rows.index.repeat((10 * rows.weight).round().astype(int))]
    for model, metrics in zip(models, together, strict=True):
        figures = [
            getattr(metrics.sums.summary(), metric),
            getattr(model.evaluate(rows, "weight"), metric),
            Evaluator(metricName=metric, weightCol="weight").evaluate(model.transform(rows)),
        ]
        assert figures == pytest.approx([getattr(model.evaluate(repeated, ""), metric)] * 3)


def one_good_loan_in_ten():
    """Bad loans are half of the rows, and one part in eleven of the weight."""
    is_bad = np.arange(2000) % 2 == 0
    return pd.DataFrame(
        {"x": np.arange(2000.0), "label": is_bad, "weight": np.where(is_bad, 1, 10)}
    )


def test_tune_counts_the_rows_weights_and_not_those_of_the_classes():
    learner = C45Classifier(weightCol="weight", maxDepth=0)
    found = tune(learner, one_good_loan_in_ten(), {"classWeights": [None, {True: 100}]})
    assert found.results["mean"].tolist() == pytest.approx([10 / 11, 1 / 11], abs=0.01)


def test_train_reports_with_the_rows_weights(run, engine, tmp_path):
    one_good_loan_in_ten().to_parquet(tmp_path / "rows.parquet")
    flags = "--weight-col weight --max-depth 0 --test-fraction 0.3 --folds 2 --json"
    report = json.loads(run(f"train --input @rows.parquet --model @model {flags}").out)
    accuracies = [report[name]["accuracy"] for name in ("test", "crossValidation")]
    assert accuracies == pytest.approx([10 / 11] * 2, abs=0.02)


def test_a_trial_of_boosting_sends_the_rows_down_each_tree_once(monkeypatch):
    routed, misses = [], Trial.misses

    def note(trial, values, targets, missing):
        routed.append(len(targets))
        return misses(trial, values, targets, missing)

    monkeypatch.setattr(Trial, "misses", note)
    model = BoostedC45Classifier(trials=4, localRows=150, maxDepth=2).fit(mixed())
    assert len(model.trees) == 4
    assert sum(routed) == (1 + 2 + 3 + 1) * len(mixed())
