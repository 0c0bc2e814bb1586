import contextlib
import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F
from support.tables import mixed, shape_of, to_spark

from c45spark import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, InputError
from c45spark._engine.cluster import Cluster, keys_for_partitions
from c45spark._engine.parcels import Parcel

EXACT = {"weightCol": "weight", "subtreeRaising": False, "maxBins": 1000}


def cached_tables(spark):
    return not spark._jsparkSession.sharedState().cacheManager().isEmpty()


@pytest.mark.parametrize("local_rows", [0, 120])
def test_histogram_passes_give_the_locally_grown_tree(table, local_rows):
    local = C45Classifier(**EXACT).fit(table)
    assert local.depth > 4
    assert shape_of(C45Classifier(localRows=local_rows, **EXACT).fit(table)) == shape_of(local)


@pytest.mark.parametrize(
    "learner",
    [
        ID3Classifier(pruning="reduced_error", weightCol="weight"),
        CARTClassifier(pruning="cost_complexity", classWeights="balanced"),
        CARTRegressor(labelCol="x", weightCol="weight", maxLeaves=12),
        C45Classifier(pruning="pep", categoricalSplit="subset", minCategoryWeight=30),
    ],
    ids=lambda learner: learner.getPruning(),
)
def test_every_learner_and_pruning_does_under_any_partitioning(table, learner):
    local = learner.setParams(maxBins=1000, maxDepth=4).fit(table)
    assert local.numNodes > 3
    assert shape_of(
        learner.setLocalRows(100).fit(table.repartition(5).sortWithinPartitions("x"))
    ) == shape_of(local)


def test_quantile_bins_do_not_depend_on_order_or_partitions(spark):
    # More rows than the sample holds.
    rows = spark.range(50_000).selectExpr(
        "sin(id) as a", "cos(id * 7) as b", "sin(id) + cos(id * 7) * sin(id * 3) > 0 as label"
    )
    learner = C45Classifier(maxBins=8, localRows=20_000, maxDepth=4)
    one, other = learner.fit(rows.coalesce(1)), learner.fit(rows.orderBy("b").repartition(7))
    assert shape_of(one) == shape_of(other)
    exact = learner.setLocalRows(None).fit(rows)
    assert shape_of(one) != shape_of(exact)
    assert one.evaluate(rows).accuracy > exact.evaluate(rows).accuracy - 0.01
    root = one.nodes().iloc[0]
    eighths_below = 8 * rows.where(F.col(root.feature) <= root.threshold).count() / 50_000
    assert eighths_below == pytest.approx(round(eighths_below), abs=0.1)


def test_a_wide_level_is_split_into_several_passes(spark):
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": random.normal(size=12_000), "group": random.choice(list("abcd"), 12_000)}
    )
    data["label"] = (data.x > data.group.map({"a": -1, "b": 0, "c": 1, "d": 2})).astype(
        str
    ) + data.group
    rows, learner = (
        to_spark(spark, data),
        C45Classifier(maxBins=12_000, maxDepth=2, subtreeRaising=False),
    )
    expected = shape_of(learner.fit(rows))
    assert shape_of(learner.setParams(localRows=0, maxMemoryInMB=1).fit(rows)) == expected


def test_peeling_tests_share_passes(spark, caplog):
    flags = [f"int(id % 100 = {flag}) as f{flag}" for flag in range(30)]
    rows = spark.range(3000).selectExpr(*flags, "id % 100 < 30 as label")
    with caplog.at_level(logging.INFO, "c45spark"):
        model = C45Classifier(localRows=0).fit(rows)
    assert model.depth == 30
    assert model.evaluate(rows).accuracy == 1
    levels = [
        record.getMessage() for record in caplog.records if "growing level" in record.getMessage()
    ]
    assert len(levels) == 3
    assert "of rows settled" in levels[-1]


def test_a_tree_larger_than_the_result_limit_comes_back(spark):
    rows = spark.range(200_000).selectExpr(
        "sin(id) as a", "cos(id * 7) as b", "xxhash64(id) > 0 as label"
    )
    model = ID3Classifier(localRows=190_000, maxBins=2).fit(rows)
    assert model._fitted.tree.nodes.nbytes > 8 << 20
    assert model.nodes().query("feature.isna()").weight.sum() == 200_000


def test_results_of_many_tasks_are_merged_on_executors(spark):
    with Cluster(spark) as cluster:
        cluster.slots = 18
        parcels = cluster.read(
            spark.range(1000, numPartitions=18),
            lambda batches: [Parcel(0, np.full(2000, sum(map(len, batches))))],
        )
        partial = list(cluster.collect(cluster.merged(parcels, np.add, 4)))
    assert len(partial) <= 2
    assert sum(parcel.content for parcel in partial).tolist() == [1000] * 2000


def test_each_key_gets_its_own_partition(spark):
    keys = keys_for_partitions(7)
    rows = spark.createDataFrame([(key,) for key in keys], "key int").repartition(7, "key")
    assert dict(rows.select("key", F.spark_partition_id()).collect()) == dict(
        zip(keys, range(7), strict=True)
    )


def test_a_scratch_folder_stands_in_for_the_cache(table, fitted, tmp_path):
    model = C45Classifier(weightCol="weight", scratchDir=str(tmp_path)).fit(table)
    assert shape_of(model) == shape_of(fitted)
    assert list(tmp_path.iterdir()) == []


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


def test_a_weight_of_two_is_a_row_twice(spark):
    data = mixed(150).assign(weight=[1.0, 2.0, 0.0] * 50)
    weighted = C45Classifier(weightCol="weight").fit(to_spark(spark, data))
    repeated = data.loc[data.index.repeat(data.weight)].drop(columns="weight")
    assert shape_of(weighted) == shape_of(C45Classifier().fit(to_spark(spark, repeated)))
