from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F
from support.tables import probabilities, to_spark

from c45spark import C45Classifier, C45Warning, ID3Classifier

START = datetime(2024, 3, 31, 0, 30)


@pytest.mark.parametrize(
    ("kind", "value", "condition"),
    [
        ("double", lambda n: n / 1e9, "<= 4e-09"),
        ("bigint", lambda n: 1_700_000_000_000 + n, "<= 1700000000004"),
        ("double", lambda n: -np.inf if n < 5 else np.inf, "<= -inf"),
        ("float", lambda n: float(np.float32(n / 10)), "<= 0.4000000059604645"),
        ("decimal(9,2)", lambda n: Decimal(n) / 10, "<= 0.4"),
        ("date", lambda n: date(2024, 2, 25) + timedelta(n), "<= 2024-02-29"),
        (
            "timestamp_ntz",
            lambda n: START + timedelta(minutes=30 * n, microseconds=1),
            "<= 2024-03-31 02:30:00.000001",
        ),
        ("boolean", lambda n: n > 4, "= false"),
    ],
)
def test_every_kind_of_value_is_split_printed_and_scored(spark, kind, value, condition):
    data = pd.DataFrame(
        {"a": pd.Series([value(n) for n in range(10)], dtype=object), "label": [0] * 5 + [1] * 5}
    )
    rows = to_spark(spark, data, f"a {kind}, label int")
    model = C45Classifier().fit(rows)
    assert model.toText().splitlines()[0] == f"a {condition}: 0 (5.0)"
    assert model.transform(rows).where("predictedLabel = label").count() == 10
    assert model.predict(data).tolist() == data.label.tolist()
    rows.createOrReplaceTempView("kinds")
    assert spark.sql(model.toSQL("kinds")).where("predictedLabel = label").count() == 10


def test_timestamps_are_printed_in_the_sessions_zone(spark):
    rows = spark.range(10).selectExpr("timestamp_seconds(id * 3600) as at", "id > 4 as label")
    model = C45Classifier().fit(rows)
    assert model.toText().startswith("at <= 1970-01-01 05:00:00+01:00: false")
    assert model.predict(rows.toPandas()).tolist() == [False] * 5 + [True] * 5
    rows.createOrReplaceTempView("moments")
    assert spark.sql(model.toSQL("moments")).where("predictedLabel = label").count() == 10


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
def test_one_class_or_one_row_gives_a_leaf_and_says_so(spark, rows, local_rows):
    data = spark.range(rows).selectExpr("id as x", "'only' as label")
    with pytest.warns(C45Warning, match="single leaf"):
        model = C45Classifier(localRows=local_rows).fit(data)
    assert {
        (row.predictedLabel, row.probability[0]) for row in model.transform(data).collect()
    } == {("only", 1)}


def test_a_tree_2000_levels_deep(spark, tmp_path):
    rows = spark.range(2001).selectExpr("double(id) as x", "id % 2 as label")
    model = ID3Classifier().fit(rows)
    model.save(str(tmp_path / "deep"))
    model = type(model).load(str(tmp_path / "deep")).setPathCol("path")
    assert model.depth == 2000
    assert model.transform(rows).where("prediction = label and path is not null").count() == 2001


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
