"""Predict into Iceberg tables, in its JDBC catalog and in the session's."""

import io
import os
from contextlib import redirect_stderr

import pytest
from pyspark.sql import SparkSession
from support.feeds import month

from c45spark import C45Classifier
from c45spark._storage.prediction_tables import PredictionTable
from c45spark.cli import main

settings = {"spark.driver.extraClassPath": os.environ["C45SPARK_CATALOG_JARS"]}
for name, kind in {"cat": "SparkCatalog", "spark_catalog": "SparkSessionCatalog"}.items():
    settings |= {
        f"spark.sql.catalog.{name}": f"org.apache.iceberg.spark.{kind}",
        f"spark.sql.catalog.{name}.type": "jdbc",
        f"spark.sql.catalog.{name}.uri": f"jdbc:sqlite:{name}.db",
        f"spark.sql.catalog.{name}.warehouse": os.path.abspath(name),
    }
settings["spark.sql.shuffle.partitions"] = "1"
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
spark.sql("CREATE NAMESPACE cat.db")
C45Classifier(maxDepth=2).fit(month(0)).save("model")


def predict(flags, status=0):
    with redirect_stderr(io.StringIO()) as said:
        found = main(f"predict --model model --overwrite {flags}".split())
    assert found == status, said.getvalue()
    return said.getvalue()


def rows(count, **columns):
    month(1, count).assign(**columns).to_parquet("rows.parquet")
    return "--input rows.parquet"


def assert_a_failed_write_keeps(name, partitions=()):
    before = sorted(spark.table(name).collect())
    spark.createDataFrame(before, spark.table(name).schema).createOrReplaceTempView("copied")
    failing = spark.table("copied").where("assert_true(age < 65, 'halfway') is null")
    with pytest.raises(Exception, match="halfway"):
        PredictionTable(spark, name, list(partitions)).replace(failing, "parquet", {})
    assert sorted(spark.table(name).collect()) == before


# Each run is one commit, also with other columns or another format, and the earlier ones stay.
predict(f"{rows(60)} --output-table cat.db.t")
predict(f"{rows(70)} --output-table cat.db.t --keep-cols age --output-format orc")
assert spark.table("cat.db.t").columns[:2] == ["age", "prediction"]
assert spark.table("cat.db.t.files").first().file_format == "ORC"
predict(f"{rows(80)} --output-table cat.db.t")
assert spark.table("cat.db.t").count() == 80
commits = spark.table("cat.db.t.history").orderBy("made_current_at").collect()
as_of = [spark.sql(f"SELECT * FROM cat.db.t VERSION AS OF {each.snapshot_id}") for each in commits]
assert [table.count() for table in as_of] == [60, 70, 80]
assert_a_failed_write_keeps("cat.db.t")

by_month = "--output-table cat.db.months --partition-by month"
predict(f"{rows(60, month=[1, 2] * 30)} {by_month}")
predict(f"{rows(10, month=[2, 3] * 5)} {by_month}")
counts = spark.table("cat.db.months").groupBy("month").count().collect()
assert dict(map(tuple, counts)) == {1: 30, 2: 5, 3: 5}
assert "partitioned by month" in predict(f"{rows(60)} --output-table cat.db.months", status=2)
assert_a_failed_write_keeps("cat.db.months", ["month"])

spark.createDataFrame(month(1, 90)).writeTo("cat.db.mine").create()
assert "not a prediction" in predict(f"{rows(60)} --output-table cat.db.mine", status=2)
assert spark.table("cat.db.mine").count() == 90

spark.sql("CREATE TEMPORARY VIEW recent AS SELECT * FROM cat.db.t WHERE age > 30")
for source in ("cat.db.t", "`cat`.db.`t`", "recent", "cat.db.t.branch_main"):
    line = f"--table {source} --output-table cat.db.t --keep-cols age"
    assert "is the input" in predict(line, status=2)
assert "is the input" in predict("--input cat/db/t/data --output-table cat.db.t", status=2)
assert "replace the input" in predict("--table cat.db.t --output cat/db/t/data", status=2)
spark.sql("USE cat.db")
assert "is the input" in predict("--table t --output-table cat.db.t --keep-cols age", status=2)
predict("--table mine --output-table t")
assert spark.table("t").count() == 90
assert {
    table.tableName for table in spark.sql("SHOW TABLES").collect() if not table.isTemporary
} == {
    "t",
    "months",
    "mine",
}

# The session's catalog would drop an Iceberg table to make way for a Parquet one.
spark.sql("USE spark_catalog.default")
spark.table("cat.db.t").writeTo("own").using("iceberg").tableProperty(
    "c45spark.content", "predictions"
).create()
assert_a_failed_write_keeps("own")
predict(f"{rows(60)} --output-table own")
assert (spark.table("own").count(), spark.table("spark_catalog.default.own.history").count()) == (
    60,
    2,
)
print("no table was lost")
