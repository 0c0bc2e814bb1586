from contextlib import contextmanager
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F
from support.tables import mixed, probabilities, to_spark

from c45spark import C45Classifier, C45Warning, InputError
from c45spark._schema.times import zone_named

START = datetime(2024, 3, 31, 0, 30)


@pytest.mark.parametrize(
    ("kind", "value", "condition"),
    [
        ("double", lambda n: n / 1e9, "<= 4e-09"),
        ("bigint", lambda n: 1_700_000_000_000 + n, "<= 1700000000004"),
        ("double", lambda n: -np.inf if n < 5 else np.inf, "<= -inf"),
        ("float", lambda n: n / 10, "<= 0.4"),
        ("interval day to second", lambda n: timedelta(hours=n, seconds=0.5), "<= 14400.5 s"),
        ("decimal(9,2)", lambda n: Decimal(n) / 10, "<= 0.4"),
        ("date", lambda n: date(2024, 2, 25) + timedelta(n), "<= 2024-02-29"),
        (
            "timestamp_ntz",
            lambda n: START + timedelta(minutes=30 * n, microseconds=1),
            "<= 2024-03-31 02:30:00.000001",
        ),
        ("timestamp_ntz", lambda n: datetime.min if n < 5 else START, "<= 0001-01-01 00:00:00"),
        (
            "timestamp_ntz",
            lambda n: datetime(2300, 1, 1, microsecond=1 if n < 5 else 9),
            "<= 2300-01-01 00:00:00",
        ),
        ("boolean", lambda n: n > 4, "= false"),
    ],
)
@pytest.mark.integration
def test_every_kind_of_value_is_split_printed_and_scored(spark, kind, value, condition):
    data = pd.DataFrame(
        {"a": pd.Series([value(n) for n in range(10)], dtype=object), "label": [0] * 5 + [1] * 5}
    )
    rows = to_spark(spark, data, f"a {kind}, label int")
    model = C45Classifier().fit(rows)
    assert model.toText().splitlines()[0] == f"a {condition}: 0 (5.0)"
    assert model.transform(rows).where("predictedLabel = label").count() == 10
    assert model.predict(data).tolist() == data.label.tolist()
    assert C45Classifier().fit(data).toText() == model.toText()
    rows.createOrReplaceTempView("kinds")
    assert spark.sql(model.toSQL("kinds")).where("predictedLabel = label").count() == 10


def test_timestamps_are_printed_in_the_sessions_zone(spark):
    rows = spark.range(10).selectExpr("timestamp_seconds(id * 3600) as at", "id > 4 as label")
    model = C45Classifier().fit(rows)
    assert model.toText().startswith("at <= 1970-01-01 05:00:00+01:00: false")
    assert model.predict(rows.toPandas()).tolist() == [False] * 5 + [True] * 5
    rows.createOrReplaceTempView("moments")
    assert spark.sql(model.toSQL("moments")).where("predictedLabel = label").count() == 10


@pytest.mark.integration
def test_odd_names_empty_columns_and_empty_partitions(spark, table, fitted):
    names = ["a.b", "with space", "`tick`", "颜色 ${env:HOME}", "the.weight", "类`别"]
    rows = table.toDF(*names).withColumns(
        {
            "void": F.lit(None),
            "nulls": F.lit(None).cast("string"),
            "nan": F.lit(float("nan")),
            "same": F.lit(1),
        }
    )
    model = C45Classifier(labelCol=names[5], weightCol=names[4]).fit(
        rows.repartition(40, F.col("`颜色 ${env:HOME}`"))
    )
    assert model.nodes().weight.tolist() == fitted.nodes().weight.tolist()
    scored = model.transform(rows)
    assert scored.columns[: len(rows.columns)] == rows.columns
    np.testing.assert_array_equal(probabilities(scored), probabilities(fitted.transform(table)))
    assert model.evaluate(rows).accuracy == fitted.evaluate(table).accuracy


@pytest.mark.parametrize(("rows", "local_rows"), [(1, None), (20, 0)])
@pytest.mark.integration
def test_one_class_or_one_row_gives_a_leaf_and_says_so(spark, rows, local_rows):
    data = spark.range(rows).selectExpr("id as x", "'only' as label")
    with pytest.warns(C45Warning, match="single leaf"):
        model = C45Classifier(localRows=local_rows).fit(data)
    assert {
        (row.predictedLabel, row.probability[0]) for row in model.transform(data).collect()
    } == {("only", 1)}


def test_scoring_needs_no_order_label_weight_or_known_category(spark, table, model):
    expected = probabilities(model.transform(table))
    reordered = model.transform(table.select("size", "colour", "count", "x"))
    np.testing.assert_array_equal(probabilities(reordered), expected)
    assert "labelIndex" not in reordered.columns
    unseen, null = (
        model.transform(table.withColumn("colour", F.lit(value))) for value in ("mauve", None)
    )
    np.testing.assert_array_equal(probabilities(unseen), probabilities(null))
    nothing = model.transform(
        spark.sql("select double('nan') x, null count, 'new' colour, null size")
    ).first()
    assert nothing.probability.toArray() == pytest.approx(
        np.array(model.nodes().distribution[0]) / model.nodes().weight[0]
    )
    assert nothing.predictedLabel is not None


def test_codes_are_categories_and_keep_all_their_digits(spark):
    rows = spark.range(30).selectExpr(f"{2**60} + id % 3 as code", "id % 3 = 1 as label")
    model = C45Classifier(categoricalCols=["code"]).fit(rows)
    assert model.nodes()["values"].tolist() == [None, [2**60], [2**60 + 1], [2**60 + 2]]
    assert model.evaluate(rows).accuracy == 1


@contextmanager
def with_setting(spark, key, value):
    before = spark.conf.get(key)
    spark.conf.set(key, value)
    try:
        yield
    finally:
        spark.conf.set(key, before)


def test_every_time_zone_of_javas_has_javas_offsets(spark):
    java = spark._jvm.java.time
    names = [*java.ZoneId.SHORT_IDS.keySet(), "Japan", "PRC", "CET", "Singapore", "GMT+8", "-03:30"]
    for name in names:
        rules = java.ZoneId.of(name, java.ZoneId.SHORT_IDS).getRules()
        for second in (1_610_000_000, 1_626_000_000):
            offset = rules.getOffset(java.Instant.ofEpochSecond(second)).getTotalSeconds()
            assert (
                datetime.fromtimestamp(second, zone_named(name)).utcoffset().total_seconds()
                == offset
            )


@pytest.mark.parametrize("first", ["2024-01-01 03:00", "0001-01-01 00:00"])
def test_pandas_and_sql_score_timestamps_on_the_sessions_clock(spark, first):
    moments = [first, "2024-01-01 04:00"] * 5
    with with_setting(spark, "spark.sql.session.timeZone", "Japan"):
        rows = to_spark(spark, pd.DataFrame({"at": moments, "label": [0, 1] * 5}))
        rows = rows.withColumn("at", F.col("at").cast("timestamp"))
        model = C45Classifier().fit(rows)
        rows.createOrReplaceTempView("moments")
        assert spark.sql(model.toSQL("moments")).where("predictedLabel = label").count() == 10
    assert model.toText().startswith(f"at <= {first}:00+09:")
    assert all(first[:10] in view for view in (model.toHTML(), model.toJSON(), model.toDot()))
    clock = pd.DataFrame({"at": np.array(moments, "datetime64[us]")})
    assert model.predict(clock).tolist() == [0, 1] * 5


def test_a_time_with_no_zone_is_on_the_models_clock(spark):
    rows = spark.range(10).selectExpr("timestamp_seconds(id * 3600) as at", "id > 4 as label")
    model = C45Classifier().fit(rows)
    clock = rows.selectExpr("cast(at as timestamp_ntz) as at", "label").localCheckpoint()
    with with_setting(spark, "spark.sql.session.timeZone", "Japan"):
        assert model.evaluate(clock).accuracy == 1


def test_a_columns_collation_is_ignored_in_sql_as_in_transform(spark):
    if spark.version < "4":
        pytest.skip("Collations came with Spark 4")
    text = "collate(if(id % 2 = 0, 'a', 'A'), 'UTF8_LCASE')"
    rows = spark.range(20).selectExpr(f"{text} as x", f"{text} as label")
    model = C45Classifier(categoricalCols=["label"]).fit(rows)
    rows.createOrReplaceTempView("collated")
    for scored in (model.transform(rows), spark.sql(model.toSQL("collated"))):
        assert [row.predictedLabel for row in scored.collect()] == ["a", "A"] * 10
    assert [row.labelIndex for row in model.transform(rows).collect()] == [1, 0] * 10


def test_a_case_sensitive_session_keeps_twin_columns_apart(spark):
    with with_setting(spark, "spark.sql.caseSensitive", "true"):
        rows = spark.range(20).selectExpr("id as x", "'a' as X", "id > 9 as label")
        model = C45Classifier(excludeCols=["X"]).fit(rows)
        assert (model.featureNames, model.evaluate(rows).accuracy) == (["x"], 1)


def test_a_stream_is_refused_as_a_stream(spark):
    with pytest.raises(InputError, match=r"is a stream.*foreachBatch"):
        C45Classifier(labelCol="value").fit(spark.readStream.format("rate").load())


def test_a_near_miss_may_be_refused_or_kept_as_unseen(spark, model):
    row = spark.sql("select double(null) x, 1 count, 'Blue' colour, 'small' size")
    with pytest.raises(Exception, match="holds 'Blue' where training had 'blue'"):
        model.setHandleInvalid("error").transform(row).first()
    model.setHandleInvalid("keep")
    with pytest.warns(C45Warning, match=r"'colour' are unseen.*'Blue' \(near 'blue'\)"):
        model.predict(mixed().replace({"blue": "Blue"}))
    path = model.setPathCol("path").transform(row).first().path
    assert "x is unknown" in path
    assert "colour is unseen" in path
