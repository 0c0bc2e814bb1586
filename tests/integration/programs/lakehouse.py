"""Iceberg and Delta tables as input and as output."""

import io
import json
import logging
import os
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

import pytest
from pyspark.sql import SparkSession
from support.feeds import month

from c45spark import C45Classifier, load
from c45spark._storage.catalog import provider_of
from c45spark._storage.prediction_tables import PredictionTable
from c45spark.cli import main

settings = {
    "spark.driver.extraClassPath": os.environ["C45SPARK_CATALOG_JARS"],
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.sources.default": "delta",  # As on Databricks.
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.catalog.cat": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.cat.type": "jdbc",
    "spark.sql.catalog.cat.uri": "jdbc:sqlite:cat.db",
    "spark.sql.catalog.cat.warehouse": os.path.abspath("cat"),
    "spark.sql.catalog.cat.table-default.write.format.default": "orc",
    "spark.sql.shuffle.partitions": "1",
}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
spark.sql("CREATE NAMESPACE cat.db")
logger = logging.getLogger("c45spark")
logger.setLevel(logging.INFO)


def run(line, status=0):
    with redirect_stderr(io.StringIO()) as said:
        found = main(line.split())
    assert found == status, said.getvalue()
    return said.getvalue()


def latest(name):
    if provider_of(spark, name) == "delta":
        return f"version {spark.sql(f'DESCRIBE HISTORY {name}').first().version}"
    return f"snapshot {spark.table(f'{name}.refs').first().snapshot_id}"


@contextmanager
def committing_in(phase, name):
    """Another part of the application adds rows, which empties Spark's caches of the table."""
    commits = []

    def commit(record):
        if getattr(record, "phase", "") == phase and not commits:
            commits.append(spark.createDataFrame(month(9, 50)).writeTo(name).append())
        return False

    logger.addFilter(commit)
    yield
    logger.removeFilter(commit)
    assert commits


def learn_from(name, provider, deletes):
    """With deleted rows that its files still have."""
    writer = spark.createDataFrame(month(0, 1000)).writeTo(name).using(provider)
    writer.tableProperty(*deletes).create()
    spark.sql(f"DELETE FROM {name} WHERE age % 3 = 0")
    left, before = month(0, 1000).query("age % 3 > 0"), latest(name)
    learner = C45Classifier(localRows=300, maxDepth=3)
    with committing_in("growing level 1", name):
        model = learner.fit(spark.table(name))
    assert model.toJSON() == learner.fit(left).toJSON()
    assert f"{name} at {before}" in model.report(left)

    earlier = f"--option versionAsOf={before.split()[1]}"
    run(f"train --table {name} {earlier} --model {provider} --local-rows 300 --max-depth 3")
    assert load(provider).toJSON() == model.toJSON()
    assert f"{name} at {before}" in load(provider).report(left)

    before = latest(name)
    with committing_in("reading the table", name):
        run(f"retrain --table {name} --store {provider}-store --run-id 1 --max-depth 1")
    report = json.loads(next(Path(f"{provider}-store").glob("versions/*/report.json")).read_text())
    assert report["snapshot"] == f"{name} at {before}"
    assert report["rows"] + report["heldOutRows"] == len(left) + 50, report


def predict_into(name):
    def predict(flags, rows, status=0):
        rows.assign(**{"loan (EUR)": 1}).astype({"age": "int16"}).to_parquet("rows.parquet")
        return run(f"predict --model delta --input rows.parquet --overwrite {flags}", status)

    predict(f"--output-table {name}", month(1, 60))
    spark.sql(f"ALTER TABLE {name} ALTER COLUMN age COMMENT 'in years'")
    predict(f"--output-table {name}", month(1, 70))
    assert spark.table(name).schema["age"].metadata["comment"] == "in years"
    failing = spark.table(name).where("assert_true(age < 65, 'halfway') is null")
    with pytest.raises(Exception, match="halfway"):
        PredictionTable(spark, name, []).replace(failing, None, {})
    assert "is in the format" in predict(f"--output-table {name} --output-format csv", month(1), 2)
    assert spark.table(name).count() == 70

    by_month = f"--output-table {name}_months --partition-by pay-month"
    predict(by_month, month(1, 60).assign(**{"pay-month": [1, 2] * 30}))
    predict(by_month, month(1, 10).assign(**{"pay-month": [2, 3] * 5}))
    counts = spark.table(f"{name}_months").groupBy("pay-month").count().collect()
    assert dict(map(tuple, counts)) == {1: 30, 2: 5, 3: 5}


learn_from("cat.db.loans", "iceberg", ("write.delete.mode", "merge-on-read"))
assert spark.table("cat.db.loans.delete_files").count() > 0
learn_from("default.loans", "delta", ("delta.enableDeletionVectors", "true"))
assert list(Path("spark-warehouse/loans").glob("deletion_vector*"))
run("train --input spark-warehouse/loans --model by-path --max-depth 1")
assert f"/loans` at {latest('default.loans')}" in load("by-path").report(month(1))

spark.sql("ALTER TABLE cat.db.loans CREATE TAG audited")
run("train --table cat.db.loans --option versionAsOf=audited --model by-tag --max-depth 1")
assert f"cat.db.loans at {latest('cat.db.loans')}" in load("by-tag").report(month(1))

run("predict --model delta --table default.loans --output-table cat.db.across")
assert spark.table("cat.db.across").count() == spark.table("default.loans").count()
inside = "predict --model delta --table default.loans --output spark-warehouse/loans/scored"
assert "own folder" in run(inside, 2)
assert "own folder" in run(inside.replace("--table default.", "--input spark-warehouse/"), 2)
predict_into("cat.db.scores")
assert spark.table("cat.db.scores.files").first().file_format == "ORC"
predict_into("default.scores")
assert latest("default.scores") == "version 2"
print("one snapshot each")
