"""Histogram passes and the shuffle, against growth in one task."""

import logging

import numpy as np
import pandas as pd
import pytest
from support.tables import mixed, shape_of

from c45spark import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier


@pytest.mark.parametrize("local_rows", [0, 100])
@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(weightCol="weight", subtreeRaising=False),
        ID3Classifier(pruning="reduced_error", weightCol="weight", maxDepth=4),
        CARTClassifier(pruning="cost_complexity", classWeights="balanced", maxDepth=4),
        CARTRegressor(labelCol="x", weightCol="weight", maxLeaves=12, maxDepth=4),
        C45Classifier(pruning="pep", categoricalSplit="subset", minCategoryWeight=30),
    ],
    ids=lambda learner: learner.getPruning(),
)
def test_every_learner_and_pruning_does_under_any_partitioning(learner, local_rows):
    in_one_task = learner.setMaxBins(1000).fit(mixed())
    assert in_one_task.numNodes > 3
    in_passes = learner.copy().setParams(localRows=local_rows, numPartitions=5)
    assert shape_of(in_passes.fit(mixed().sort_values("x"))) == shape_of(in_one_task)


def test_quantile_bins_are_accurate_in_any_order():
    steps = np.arange(50_000)  # More rows than the sample holds.
    rows = pd.DataFrame({"a": np.sin(steps), "b": np.cos(steps * 7)})
    rows["label"] = rows.a + rows.b * np.sin(steps * 3) > 0
    learner = C45Classifier(maxBins=8, localRows=20_000, maxDepth=4)
    one, other = learner.fit(rows), learner.setNumPartitions(7).fit(rows.sort_values("b"))
    assert shape_of(one) == shape_of(other)
    exact = learner.setLocalRows(None).fit(rows)
    assert shape_of(one) != shape_of(exact)
    assert one.evaluate(rows).accuracy > exact.evaluate(rows).accuracy - 0.01
    root = one.nodes().iloc[0]
    eighths_below = 8 * (rows[root.feature] <= root.threshold).mean()
    assert eighths_below == pytest.approx(round(eighths_below), abs=0.1)


def test_a_wide_level_is_split_into_several_passes():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": random.normal(size=12_000), "group": random.choice(list("abcd"), 12_000)}
    )
    data["label"] = (data.x > data.group.map({"a": -1, "b": 0, "c": 1, "d": 2})).astype(
        str
    ) + data.group
    rows, learner = (
        data,
        C45Classifier(maxBins=12_000, maxDepth=2, subtreeRaising=False),
    )
    expected = shape_of(learner.fit(rows))
    assert shape_of(learner.setParams(localRows=0, maxMemoryInMB=1).fit(rows)) == expected


def test_skewed_splits_share_passes(caplog):
    kinds = np.arange(3000) % 100
    rows = pd.DataFrame({f"f{flag}": 1 * (kinds == flag) for flag in range(30)}).assign(
        label=kinds < 30
    )
    with caplog.at_level(logging.INFO, "c45spark"):
        model = C45Classifier(localRows=0).fit(rows)
    assert model.depth == 30
    assert model.evaluate(rows).accuracy == 1
    levels = [
        record.getMessage() for record in caplog.records if "growing level" in record.getMessage()
    ]
    assert len(levels) == 3
    assert "of rows settled" in levels[-1]
