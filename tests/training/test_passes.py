"""Histogram passes and the shuffle, against growth in one task."""

import logging
import re

import numpy as np
import pandas as pd
import pytest
from support.tables import mixed, shape_of

from c45spark import (
    C45Classifier,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
    ID3Classifier,
    InputError,
)
from c45spark._algorithm.growing import counting
from c45spark._data import memory
from c45spark._training import finishing
from c45spark._training.encoded_table import EncodedTable
from c45spark._training.level_passes import LevelPasses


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


def noisy(rows=6000, gaps=0.0):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 4)).round(2), columns=list("abcd"))
    table["group"] = random.choice(list("pqr"), rows)
    signal = table.a * table.b + (table.group == "p") + random.normal(size=rows) / 2
    table = table.where(random.random(table.shape) >= gaps)
    return table.assign(label=signal > 0.3, weight=random.integers(1, 4, rows))


def phases_of(caplog, learner, rows):
    caplog.clear()
    with caplog.at_level(logging.INFO, "c45spark"):
        model = learner.fit(rows)
    return model, [record.phase for record in caplog.records if hasattr(record, "phase")]


def watch(monkeypatch, owner, name):
    """The arguments of each call."""
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


@pytest.mark.parametrize("params", [{}, {"weightCol": "weight"}, {"classWeights": "balanced"}])
@pytest.mark.parametrize(("gaps", "partitions"), [(0, 1), (0, 8), (0.1, 8)])
def test_a_wide_level_takes_one_pass_in_little_memory(
    caplog, monkeypatch, params, gaps, partitions
):
    learner = C45Classifier(maxBins=1000, maxDepth=7, subtreeRaising=False, **params)
    rows = noisy(gaps=gaps)
    expected = shape_of(learner.fit(rows))
    passes = watch(monkeypatch, LevelPasses, "_count")
    learner.setParams(localRows=0, maxMemoryInMB=1, numPartitions=partitions)
    model, phases = phases_of(caplog, learner, rows)
    assert shape_of(model) == expected
    assert len(passes) == sum(phase.startswith("growing level") for phase in phases) <= 7
    assert max(len(nodes) for _, _, nodes, *_ in passes) > 8


@pytest.mark.parametrize("on_driver", [0, 2**30])
def test_a_largest_child_is_subtracted_and_not_counted(monkeypatch, on_driver):
    monkeypatch.setattr("c45spark._training.level_passes._MOST_MERGED_ON_DRIVER", on_driver)
    counted = watch(monkeypatch, counting, "_add")
    learner = CARTClassifier(maxDepth=4, localRows=0, numPartitions=8)
    assert learner.fit(noisy()).depth == 4
    assert sum(len(arrivals) for _, _, _, arrivals, *_ in counted) <= 6000 * (1 + 3 / 2)


@pytest.mark.parametrize(
    ("learner", "shuffles"),
    [
        (C45Classifier(maxDepth=4, subtreeRaising=False), False),
        (CARTClassifier(maxDepth=4), False),
        (CompactTreeClassifier(maxLeaves=8), False),
        (C45Classifier(maxDepth=4), True),  # Raising needs the rows.
        (CARTClassifier(maxDepth=4, maxBins=50), True),  # So does a cut inside a bin.
    ],
)
def test_a_shallow_tree_shuffles_no_rows_where_bins_give_the_same(
    caplog, monkeypatch, learner, shuffles
):
    learner = learner.copy().setParams(localRows=5000)
    rows = noisy().round(1)
    shuffled = watch(monkeypatch, EncodedTable, "shuffle_and_apply")
    model, phases = phases_of(caplog, learner, rows)
    assert bool(shuffled) == shuffles
    if not shuffles:
        assert "moving thresholds to observed values" not in phases
        assert shape_of(model) == shape_of(learner.setLocalRows(6000).fit(rows))


def test_thresholds_at_the_ends_of_bins_are_observed_values_with_no_pass(caplog):
    rows = noisy(40_000).assign(a=lambda own: own.a + np.arange(40_000) / 1e7)
    learner = C45Classifier(localRows=0, maxBins=16, maxDepth=4, featureCols=["a", "b"])
    model, phases = phases_of(caplog, learner, rows)
    assert "moving thresholds to observed values" not in phases
    nodes = model._fitted.tree.nodes
    tests = nodes[nodes["feature"] == 0]
    assert len(tests)
    for test in tests:
        assert test["threshold"] in set(rows.a)
        assert test["above"] == rows.a[rows.a > test["threshold"]].min()


def test_a_tree_that_the_driver_cannot_hold_is_refused_after_a_sample(monkeypatch):
    learner, rows = ID3Classifier(localRows=300), noisy(20_000)
    expected = learner.fit(rows)
    needed = 5 * expected.numNodes * 152
    finished = watch(monkeypatch, finishing, "_finish")
    monkeypatch.setattr(memory, "free_bytes", lambda: 1.5 * needed)
    assert learner.fit(rows).toJSON() == expected.toJSON()
    sample, others = (len(nodes) for _, _, nodes, _ in finished)
    assert others > 6 * sample

    finished.clear()
    monkeypatch.setattr(memory, "free_bytes", lambda: needed / 2)
    with pytest.raises(InputError, match=r"Raise minInstancesPerNode to \d+ ") as refusal:
        learner.fit(rows)
    assert len(finished) == 1
    least = int(re.search(r"minInstancesPerNode to (\d+)", str(refusal.value))[1])
    assert learner.setMinInstancesPerNode(least).fit(rows).numNodes < expected.numNodes / 2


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
