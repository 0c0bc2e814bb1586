import contextlib
import logging
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from pyspark import TaskContext
from pyspark.ml.linalg import SparseVector
from support.tables import mixed, shape_of, to_spark

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    C45RuleClassifier,
    CARTClassifier,
    CARTRegressor,
    Dataset,
    ID3Classifier,
    InputError,
    rankFeatures,
    tune,
)
from c45spark._backends.interface import Message
from c45spark._backends.spark.cluster import Cluster
from c45spark._backends.spark.stages import Stage

LEARNERS = [
    C45Classifier(weightCol="weight", minFragment=0.25),
    ID3Classifier(pruning="reduced_error", weightCol="weight"),
    CARTClassifier(pruning="cost_complexity", classWeights="balanced", missing="learned"),
    CARTRegressor(labelCol="x", weightCol="weight", maxLeaves=12),
    C45Classifier(pruning="pep", categoricalSplit="subset", minCategoryWeight=30),
    C45Classifier(labelCol="count", categoricalCols=["weight"], pruning="reduced_error"),
]


def cached_tables(spark):
    return not spark._jsparkSession.sharedState().cacheManager().isEmpty()


@pytest.mark.parametrize("seed", range(len(LEARNERS)))
def test_both_engines_grow_the_same_tree(spark, seed):
    random = np.random.default_rng(seed)
    rows = mixed(300, seed, random.choice([0.05, 0.2]))
    rows = rows.sample(500, replace=True, random_state=seed)
    learner = (
        LEARNERS[seed]
        .copy()
        .setParams(
            maxDepth=4,
            maxBins=int(random.choice([8, 255])),
            localRows=int(random.choice([250, 1000])),
        )
    )
    in_process = learner.fit(rows)
    assert in_process.numNodes > 3
    on_spark = learner.fit(to_spark(spark, rows[::-1]).repartition(int(random.integers(1, 5))))
    assert shape_of(on_spark) == shape_of(in_process)


@pytest.mark.parametrize(
    "learner", [BoostedC45Classifier(trials=2), C45ForestClassifier(numTrees=3, maxDepth=4)]
)
@pytest.mark.integration
def test_both_engines_grow_the_same_ensemble(table, learner):
    learner = learner.copy().setParams(localRows=300, maxBins=16, reasonsCol="why")
    on_spark, in_process = learner.fit(table), learner.fit(mixed())
    assert (on_spark.toJSON(), repr(on_spark)) == (in_process.toJSON(), repr(in_process))
    scored, expected = on_spark.transform(table), in_process.transform(mixed())
    assert [row.why for row in scored.collect()] == expected.why.tolist()


@pytest.mark.integration
def test_boosting_keeps_the_misses_of_one_trial_at_a_time(spark, table, caplog):
    def cached():
        return spark.sparkContext._jsc.getPersistentRDDs().size()

    def note(record):
        if "weighing the rows" in record.getMessage():
            counts.append(cached())
        return True

    before, counts = cached(), []
    caplog.handler.addFilter(note)
    with caplog.at_level(logging.DEBUG, "c45spark"):
        BoostedC45Classifier(trials=3, localRows=300, maxDepth=1).fit(table)
    caplog.handler.removeFilter(note)
    assert [count - counts[0] for count in counts] == [0, 1, 1]
    assert cached() == before


def test_both_engines_rank_tune_and_make_rules_alike(table):
    with Dataset(table) as on_spark, Dataset(mixed()) as in_process:
        pd.testing.assert_frame_equal(rankFeatures(on_spark), rankFeatures(in_process))
        rules = C45RuleClassifier(sampleRows=200)
        assert rules.fit(on_spark).toJSON() == rules.fit(in_process).toJSON()
        one, other = (
            tune(C45Classifier(), data, {"maxLeaves": [2, 9]}, 2) for data in (on_spark, in_process)
        )
        pd.testing.assert_frame_equal(one.results, other.results)


def stages_of(spark, work):
    """Each stage's number of tasks, and the bytes that it shuffled."""
    status, group = spark.sparkContext.statusTracker(), uuid.uuid4().hex
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", group)
    work()
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    ids = {
        stage
        for job in status.getJobIdsForGroup(group)
        for stage in status.getJobInfo(job).stageIds
    }
    stages = [context.statusStore().lastStageAttempt(stage) for stage in sorted(ids)]
    return [(stage.numCompleteTasks(), stage.shuffleWriteBytes()) for stage in stages]


@pytest.mark.parametrize("has_scratch", [False, pytest.param(True, marks=pytest.mark.integration)])
def test_rows_are_shuffled_once_and_the_input_keeps_its_tasks(spark, tmp_path, has_scratch):
    noise = [f"sin(id * {factor}) as x{factor}" for factor in range(1, 9)]
    rows = spark.range(0, 60_000, 1, 5).selectExpr(*noise, "sin(id) > 0 as label")
    learner = CARTClassifier(
        pruning="reduced_error",
        localRows=50_000,
        maxBins=4,
        scratchDir=str(tmp_path) if has_scratch else None,
    )
    learner.setParams(featureCols=[f"x{factor}" for factor in range(2, 9)], maxDepth=3)
    stages = stages_of(spark, lambda: learner.fit(rows))
    assert stages[0][0] == 5
    # The profiles' samples take up to 0.6 of the bytes of a table this small.
    assert sum(size > 0.8 * 7 * 8 * 54_000 for _, size in stages[2:]) == 1
    assert list(tmp_path.iterdir()) == []


def test_a_wide_level_is_merged_and_subtracted_on_executors(spark, monkeypatch):
    monkeypatch.setattr("c45spark._training.level_passes._TASKS_WORTH_KEEPING", 2)
    monkeypatch.setattr("c45spark._training.level_passes._MOST_MERGED_ON_DRIVER", 0)
    rows = mixed(2000, missing=0)
    learner = C45Classifier(localRows=0, maxDepth=3, weightCol="weight")
    table, expected = to_spark(spark, rows).repartition(2), learner.fit(rows).toJSON()
    # Tasks import this module afresh, so only the driver loses the function.
    monkeypatch.setattr("c45spark._training.level_passes.HistogramSums", None)
    assert learner.fit(table).toJSON() == expected
    assert not cached_tables(spark)


def test_one_huge_partition_is_split_by_its_rows(spark, monkeypatch):
    monkeypatch.setattr("c45spark._training.encoded_table._TASK_ROWS", 1000)
    rows = spark.range(0, 6000, 1, 1).selectExpr("id as x", "id > 99 as label")
    for partitions, expected in ((None, 6), (3, 3)):
        stages = stages_of(spark, lambda count=partitions: rankFeatures(rows, numPartitions=count))
        assert max(tasks for tasks, _ in stages) == expected


@pytest.mark.integration
def test_a_wide_sparse_vector_fits_and_a_wider_one_is_refused(spark):
    def table(width):
        rows = [(SparseVector(width, {row: 1, width - 1: row % 2}), row % 2) for row in range(300)]
        return spark.createDataFrame(rows, ["v", "label"]).localCheckpoint()

    model = C45Classifier(featuresCol="v").fit(table(5000))
    assert model.toText().startswith("v[4999] <= 0: 0 (150.0)")
    assert model.transform(table(5000)).where("prediction = label").count() == 300
    with pytest.raises(InputError, match="must hold vectors of size 5000"):
        model.evaluate(table(400))
    with pytest.raises(InputError, match="1,000,000,000 features, and the limit is 50,000"):
        C45Classifier(featuresCol="v").fit(table(10**9))


@pytest.mark.integration
def test_a_tree_larger_than_the_result_limit_comes_back(spark):
    rows = spark.range(200_000).selectExpr(
        "sin(id) as a", "cos(id * 7) as b", "xxhash64(id) > 0 as label"
    )
    model = ID3Classifier(localRows=190_000, maxBins=2).fit(rows)
    assert model._fitted.tree.nodes.nbytes > 8 << 20
    assert model.nodes().query("feature.isna()").weight.sum() == 200_000


def test_results_of_many_tasks_are_merged_on_executors(spark):
    rows, driver = spark.range(1000, numPartitions=6), os.getpid()

    def merge(one, other):
        assert os.getpid() != driver
        return one + other

    counts = Stage(
        Cluster(spark, ExitStack(), None),
        rows,
        lambda batches: [Message(0, sum(map(len, batches)))],
        6,
    )
    assert counts.reduce(merge, 6 << 20) == 1000


def test_each_key_gets_its_own_partition(spark):
    rows = spark.range(1, numPartitions=1)
    keyed = Stage(
        Cluster(spark, ExitStack(), None), rows, lambda _: [Message(key, 0) for key in range(5)]
    )
    placed = keyed.shuffle(5).map(
        lambda messages: [Message(key, TaskContext.get().partitionId()) for key, _ in messages]
    )
    assert sorted(placed.collect()) == [(key, key) for key in range(5)]


@pytest.mark.integration
def test_a_private_scratch_folder_stands_in_for_the_cache(table, fitted, tmp_path):
    with Dataset(table, weightCol="weight", scratchDir=str(tmp_path)) as data:
        assert {folder.stat().st_mode & 0o777 for folder in tmp_path.iterdir()} == {0o700}
        model = C45Classifier().fit(data)
    assert shape_of(model) == shape_of(fitted)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.integration
def test_an_unrepeatable_input_is_read_once_and_never_miscounted(spark, caplog):
    rows = spark.range(500).selectExpr(
        "id % 2 as label", "double(reflect('java.lang.Math', 'random')) + id % 2 as x"
    )
    assert C45Classifier(localRows=300).fit(rows).nodes().weight[0] == 500

    class LoseCache(logging.Handler):
        def emit(self, record):
            if "level 0" in record.getMessage():
                spark.catalog.clearCache()

    logger, handler = logging.getLogger("c45spark"), LoseCache()
    logger.addHandler(handler)
    try:
        with (
            caplog.at_level(logging.INFO, "c45spark"),
            pytest.raises(InputError, match="gave other rows"),
        ):
            C45Classifier(localRows=300).fit(rows)
    finally:
        logger.removeHandler(handler)


@pytest.mark.parametrize("ending", [None, InputError, KeyboardInterrupt])
def test_a_fit_leaves_the_session_as_it_was(spark, table, caplog, ending):
    descriptions = []

    class Watch(logging.Handler):
        def emit(self, record):
            descriptions.append(spark.sparkContext.getLocalProperty("spark.job.description"))
            if ending and "finishing" in record.getMessage():
                assert cached_tables(spark)
                raise ending

    logger, handler, settings = logging.getLogger("c45spark"), Watch(), spark.sql("set").collect()
    logger.addHandler(handler)
    spark.sparkContext.setJobDescription("mine")
    with caplog.at_level(logging.INFO, "c45spark"), contextlib.suppress(ending or ()):
        C45Classifier(localRows=399).fit(table)
    logger.removeHandler(handler)
    assert "c45spark: growing level 0" in descriptions
    assert spark.sparkContext.getLocalProperty("spark.job.description") == "mine"
    assert not cached_tables(spark)
    assert spark.sql("set").collect() == settings


def test_parallel_fits_do_not_disturb_each_other(table, fitted):
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(C45Classifier(weightCol="weight").fit, [table] * 3))
    assert [shape_of(model) for model in models] == [shape_of(fitted)] * 3
