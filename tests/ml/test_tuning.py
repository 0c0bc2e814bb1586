import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.credit import loans
from support.tables import blocks_of, mixed

from c45spark import (
    C45Classifier,
    C45RuleClassifier,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
    Dataset,
    InputError,
    rankFeatures,
    tune,
)
from c45spark._data.row_keys import CommonRows, least_copies


def phases(caplog, word):
    return sum(word in record.getMessage() for record in caplog.records)


def test_one_dataset_serves_every_learner_as_its_table_would(caplog):
    rows, columns = mixed().dropna(subset="count"), {"labelCol": "count", "weightCol": "weight"}
    learners = [
        C45Classifier(localRows=100),
        C45RuleClassifier(),
        CARTRegressor(pruning="cost_complexity"),
    ]
    with caplog.at_level(logging.INFO, "c45spark"), Dataset(rows, **columns) as data:
        models, ranking = [learner.fit(data) for learner in learners], rankFeatures(data)
        with pytest.raises(
            InputError, match=r"labelCol is 'x', but the Dataset was read with 'count'"
        ):
            C45Classifier(labelCol="x").fit(data)
    assert phases(caplog, "reading") == 1
    pd.testing.assert_frame_equal(ranking, rankFeatures(rows, **columns))
    for learner, model in zip(learners, models, strict=True):
        assert model.toJSON() == learner.copy().setParams(**columns).fit(rows).toJSON()
        assert model.getLabelCol() == "count"
    with pytest.raises(InputError, match="closed"):
        C45Classifier().fit(data)


@pytest.mark.parametrize("local_rows", [None, 150])
def test_fit_multiple_grows_once_and_gives_the_single_fits(caplog, local_rows):
    learner = C45Classifier(localRows=local_rows)
    changes = [{"confidenceFactor": 0.01}, {"maxLeaves": 4}, {"pruning": "pep"}, {"smoothing": 1}]
    maps = [{learner.getParam(name): value for name, value in each.items()} for each in changes]
    with caplog.at_level(logging.INFO, "c45spark"):
        models = learner.fit(mixed(), maps)
    assert (
        phases(caplog, "reading"),
        phases(caplog, "in one task") + phases(caplog, "level 0"),
    ) == (1, 1)
    assert [model.toJSON() for model in models] == [
        learner.fit(mixed(), each).toJSON() for each in maps
    ]
    assert len({model.toJSON() for model in models}) >= 3


def test_tune_measures_on_rows_that_were_not_trained_on(caplog):
    noise = mixed(600).assign(label=np.random.default_rng(0).integers(0, 2, 600))
    with caplog.at_level(logging.INFO, "c45spark"):
        best = tune(
            CARTClassifier(), noise, {"maxLeaves": [1, 10, 1000]}, folds=3, metric="logLoss"
        )
    assert (phases(caplog, "reading"), phases(caplog, "growing")) == (1, 4)
    assert list(best.results) == ["maxLeaves", "mean", "std", "leaves"]
    assert best.results["mean"][0] == pytest.approx(np.log(2), abs=0.02)
    assert best.results["mean"].is_monotonic_increasing
    assert (best.bestParams, best.bestModel.nodes().weight.tolist()) == ({"maxLeaves": 1}, [600])


def test_tune_takes_params_of_growth_and_of_reading():
    grid = {"excludeCols": [["x"], ["size"]], "maxDepth": [0, 3]}
    best = tune(C45Classifier(), mixed(), grid, folds=2)
    assert best.bestParams == {"excludeCols": ["size"], "maxDepth": 3}
    assert best.bestModel.toJSON() == C45Classifier(**best.bestParams).fit(mixed()).toJSON()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"maxLeaves": 3}}, "list of values"),
        ({"grid": {"maxLeave": [3]}}, "Did you mean maxLeaves"),
        ({"grid": {}, "folds": 1}, "folds must be"),
        ({"grid": {}, "metric": "rmse"}, "not a metric for classification"),
    ],
)
def test_a_wrong_search_is_refused_before_reading(options, message):
    with pytest.raises(InputError, match=message):
        tune(C45Classifier(), None, **options)


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(1, 7))
def test_identical_rows_get_the_same_distinct_keys_in_any_order(seed, partitions):
    def keys(rows, count):
        with Dataset(rows, numPartitions=count) as dataset:
            data = dataset._data.for_draws
            return sorted(key for block in blocks_of(data) for key in block.keys)

    rows = mixed(300, seed)[["size", "colour", "label"]]
    assert keys(rows.sample(frac=1, random_state=seed), partitions) == keys(rows, 1)
    assert len(set(keys(rows, 1))) == 300


def test_the_summary_of_many_rows_misses_no_common_one():
    random, rows = np.random.default_rng(0), 400_000
    hashes = random.integers(100, 2**63, rows).astype(np.uint64)
    hashes[: 100 * least_copies(rows)] = np.arange(100).repeat(least_copies(rows))
    summary = CommonRows()
    for part in np.array_split(random.permutation(hashes), 9):
        summary = summary.with_rows(part)
    assert summary.slack > 0
    assert summary.candidates(rows).tolist() == list(range(100))


def test_the_smallest_tree_within_a_standard_error_wins():
    learner, grid = (
        CompactTreeClassifier(labelCol="bad"),
        {"maxBins": [255, 64], "maxLeaves": [2, 5, 7, 9]},
    )
    tuned = tune(learner, loans(), grid)
    results = tuned.results
    best = results.loc[results["mean"].idxmin()]
    near = results[results["mean"] <= best["mean"] + best["std"] / 2]
    assert tuned.metric == "logLoss"
    assert 2 < tuned.bestModel.numLeaves == near.maxLeaves.min() < best.maxLeaves
