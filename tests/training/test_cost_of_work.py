"""Memory and steps follow the job. Time itself is left to the benchmarks."""

import threading
import tracemalloc
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from support import local

from c45spark import C45ForestClassifier, CompactTreeClassifier, load
from c45spark._backends.local import LocalPartitions
from c45spark._model import branches
from c45spark._training import forest


def many_classes(rows, classes=1000):
    label = np.arange(rows) % classes
    noise = np.random.default_rng(0).normal(size=rows)
    return pd.DataFrame({"x": label + noise, "label": np.char.add("c", label.astype(str))})


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_scoring_never_holds_a_figure_for_each_row_and_class():
    model = CompactTreeClassifier(maxLeaves=2).fit(many_classes(3000))
    table = many_classes(50_000)  # Those figures would take 400 MB.
    assert peak_megabytes(lambda: (model.predict(table), model.evaluate(table))) < 150


def test_a_forest_of_many_classes_keeps_only_the_counts_above_0(monkeypatch, tmp_path):
    table, learner = many_classes(600, 200), C45ForestClassifier(numTrees=4)
    at_once = learner.fit(table)
    monkeypatch.setattr(forest, "_COUNTS_AT_ONCE", 1)
    learner.fit(table).save(tmp_path)
    np.testing.assert_array_equal(load(tmp_path).predictProba(table), at_once.predictProba(table))
    counts = sum(len(tree.weights) for tree in at_once._fitted.trees)
    assert counts < 0.1 * 200 * at_once.numNodes


def test_paths_take_one_step_for_each_node(monkeypatch):
    merged, merge = [], branches.merge_conditions
    monkeypatch.setattr(
        branches, "merge_conditions", lambda some: merged.append(len(some)) or merge(some)
    )
    model = local.chain_model(300).setPathCol("why")
    assert model.transform(pd.DataFrame({"f0": np.arange(301.0)})).why.nunique() == 301
    assert 0 < sum(merged) < 3 * model.numNodes


def test_an_interrupt_does_not_wait_for_a_running_task():
    is_released, has_ended = threading.Event(), threading.Event()

    def interrupted():
        raise KeyboardInterrupt

    def slow():
        is_released.wait(30)
        has_ended.set()
        return []

    with pytest.raises(KeyboardInterrupt):
        list(LocalPartitions(ExitStack(), [interrupted, slow]).collect())
    assert not has_ended.is_set()
    is_released.set()
