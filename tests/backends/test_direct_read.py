"""Tasks that read Parquet themselves must get the very cells that the JVM would hand them."""

import os
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.column_types import COLUMN_TYPES, database_table
from support.tables import mixed

from c45spark import C45Classifier, Dataset, InputError
from c45spark._backends.spark.parquet_files import Piece, share_out_rows

LEARNER = C45Classifier(localRows=100, pruning="none")


def through_jvm(table):
    return table.where("spark_partition_id() >= 0")


@contextmanager
def read(table, **params):
    with Dataset(table, **params) as dataset:
        data = dataset._data
        yield dataset, data.backend.route(data.layout).in_words


def assert_as_through_jvm(table, route="themselves", **params):
    """The checksum is of every bit of every cell, so it sees more than a tree does."""
    with read(table, **params) as (own, said), read(through_jvm(table), **params) as (other, _):
        assert route in said
        assert own._data.checksums == other._data.checksums
        assert LEARNER.fit(own).toJSON() == LEARNER.fit(other).toJSON()


@contextmanager
def setting(spark, key, value):
    spark.conf.set(key, value)
    yield
    spark.conf.unset(key)


def of_every_type(seed):
    """Without those that Spark reads as another type, or not at all."""
    random, columns = np.random.default_rng(seed), {}
    for name in COLUMN_TYPES:
        cells = database_table(name)["x"]
        is_time = pa.types.is_time(cells.type) or pa.types.is_duration(cells.type)
        is_foreign = is_time or getattr(cells.type, "unit", "") == "ns" or name == "bytes"
        if not (is_foreign or name.startswith("written")):
            columns[name] = cells.take(random.integers(0, len(cells), 300))
    columns["written"] = random.choice(["1,200.5", "3", "?", "7.25", None], 300)
    columns["odd doubles"] = random.choice([np.nan, -0.0, 0.0, np.inf, 5e-324, 1], 300)
    columns["a.b `c`"] = pa.array(random.integers(-9, 9, 300), pa.int8())
    return pa.table(columns | {"label": random.integers(0, 3, 300)})


@pytest.mark.integration
@pytest.mark.parametrize("writer", ["arrow", "INT96", "TIMESTAMP_MILLIS"])
def test_every_type_from_each_writer(spark, tmp_path, writer):
    rows, path = of_every_type(len(writer)), str(tmp_path / "rows.parquet")
    pq.write_table(rows, path, row_group_size=70)
    if writer != "arrow":
        with setting(spark, "spark.sql.parquet.outputTimestampType", writer):
            spark.read.parquet(path).write.parquet(path := str(tmp_path / "rewritten"))
    codes = [name for name in rows.column_names if name.endswith("codes")]
    params = {"featureCols": rows.column_names[:-1], "categoricalCols": codes}
    assert_as_through_jvm(spark.read.parquet(path), **params)


def test_folders_filters_on_them_renamed_columns_and_merged_schemas(spark, tmp_path):
    rows = mixed(600).drop(columns="weight")
    folders = ["day=2026-01-01/site=a%2Fb %25", "day=2026-01-02/site=__HIVE_DEFAULT_PARTITION__"]
    for number, folder in enumerate([*folders, "day=2026-01-03/site=left out"]):
        (tmp_path / folder).mkdir(parents=True)
        own = rows[number::3].drop(columns=["size"] if number else [])
        own.to_parquet(tmp_path / folder / "rows.parquet", index=False)
    table = spark.read.option("mergeSchema", True).parquet(str(tmp_path))
    table = table.where("day < '2026-01-03'").withColumnRenamed("colour", "Paint")
    assert_as_through_jvm(
        table, "read 2 Parquet files", featureCols=["day", "site", "size", "paint"]
    )


@pytest.mark.integration
def test_texts_that_travel_joined_stay_apart(spark, tmp_path):
    random, path = np.random.default_rng(0), str(tmp_path / "rows.parquet")
    texts = ["", " ", "ÿ", "þý", "\0", "a\0b", "𝄞" * 300, "null", None]
    rows = pd.DataFrame(random.choice(texts, (500, 3)), columns=["one", "other", "third"])
    rows.assign(label=rows.one == "ÿ").to_parquet(path)
    table = spark.read.parquet(path)
    assert_as_through_jvm(table)
    with pytest.raises(InputError, match="not UTF-8"):
        LEARNER.fit(table.selectExpr("concat(one, cast(X'FF' as string)) as one", "label"))


@pytest.mark.integration
def test_passes_over_some_columns_give_the_same_tree(spark, tmp_path):
    """Pooling reads one text column, and observed thresholds only the tested numbers."""
    random, path = np.random.default_rng(0), str(tmp_path / "rows.parquet")
    rows = pd.DataFrame(random.normal(size=(3000, 3)), columns=["idle", "x", "y"])
    rows["few"], rows["many"] = random.choice(list("ab"), 3000), random.zipf(1.5, 3000).astype(str)
    rows["many"], rows["weight"] = "v" + rows.many, random.choice([0, 0.5, 2], 3000)
    label = ((rows.y > 0.3) ^ (rows.many == "v1") ^ (rows.x > 1)).astype(float)
    rows = rows.assign(label=label.mask(random.random(3000) < 0.1))
    rows.to_parquet(path, row_group_size=500)
    learner = C45Classifier(localRows=200, maxCategories=5, maxBins=8, weightCol="weight")
    model = learner.fit(spark.read.parquet(path))
    assert {"x", "y", "many"} <= set(model.nodes().feature)
    assert model.toJSON() == learner.fit(rows).toJSON()


@pytest.mark.integration
def test_damage_is_named_unless_spark_is_to_skip_it(spark, tmp_path):
    rows, path = pd.DataFrame({"x": np.arange(500.0), "label": 1}), tmp_path / "rows.parquet"
    rows.to_parquet(path, compression=None, write_page_checksum=True)
    whole = path.read_bytes()
    path.write_bytes(whole[:200] + bytes([whole[200] ^ 1]) + whole[201:])
    with pytest.raises(InputError, match=r"Cannot read .*rows\.parquet"):
        LEARNER.fit(spark.read.parquet(str(path)))
    with read(spark.read.option("ignoreCorruptFiles", True).parquet(str(path))) as (_, said):
        assert "set to skip files" in said
    pq.write_table(pa.table({"x": pa.array([b"\xe9"]).view(pa.string()), "label": [1]}), path)
    with pytest.raises(InputError, match=r"rows\.parquet.*UTF8"):
        LEARNER.fit(spark.read.parquet(str(path)))


@pytest.mark.integration
def test_any_doubt_takes_the_jvm(spark, tmp_path):
    path = str(tmp_path / "rows.parquet")
    mixed()[["size", "colour", "label"]].to_parquet(path)
    table = spark.read.parquet(path)
    for doubtful in [
        table.where("size != 'small'"),
        table.limit(100),
        table.sample(0.5, 1),
        table.distinct(),
        table.union(table),
        table.join(spark.createDataFrame([("red",)], "colour string"), "colour"),
        table.withColumn("size", table["size"].substr(1, 1)),
        table.selectExpr("size", "label", "_metadata.file_size"),
    ]:
        with read(doubtful) as (_, said):
            assert "through the JVM" in said
    with setting(spark, "spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY"):
        days = "date_add(date '1500-02-20', int(id % 30)) as day", "id % 30 > 9 as label"
        spark.range(300).selectExpr(*days).write.parquet(str(tmp_path / "old"))
    assert_as_through_jvm(spark.read.parquet(str(tmp_path / "old")), "Julian")
    pd.DataFrame({"x": np.arange(300, dtype="u4") * 2**23 % 7, "label": 1}).to_parquet(path)
    assert_as_through_jvm(spark.read.parquet(path), "converts the type of 'x'")


@pytest.mark.integration
def test_one_row_group_uses_every_core_and_only_bins_are_cached(spark, tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "rows.parquet"
    rows = pd.DataFrame(random.normal(size=(60_000, 60))).add_prefix("x")
    rows.assign(label=rows.x0 > 0).to_parquet(path, row_group_size=len(rows))
    before = cached_bytes(spark)
    with read(spark.read.parquet(str(path))) as (dataset, _):
        assert (dataset._data.tasks, dataset.numRows) == (2, len(rows))
        learner = C45Classifier(localRows=10_000, maxDepth=2)
        assert learner.fit(dataset).toJSON() == learner.fit(rows.assign(label=rows.x0 > 0)).toJSON()
        assert cached_bytes(spark) - before < 0.25 * rows.memory_usage().sum()
        os.utime(path, (0, 0))
        with pytest.raises(InputError, match="has changed or gone"):
            learner.fit(dataset)


def cached_bytes(spark):
    kept = spark.sparkContext._jsc.sc().getRDDStorageInfo()
    return sum(each.memSize() + each.diskSize() for each in kept)


@given(st.lists(st.integers(0, 50), min_size=1).filter(any), st.integers(1, 20), st.integers(1, 9))
def test_every_row_goes_to_one_task(sizes, tasks, slots):
    groups = [Piece(None, number, range(size)) for number, size in enumerate(sizes)]
    shares = share_out_rows(groups, tasks, slots)
    found = Counter((each.group, row) for share in shares for each in share for row in each.rows)
    assert found == Counter((each.group, row) for each in groups for row in each.rows)
    assert len(shares) <= tasks
