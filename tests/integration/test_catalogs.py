import itertools
import os

import pytest
from pyspark.errors import ParseException
from support.processes import run_program

from c45spark import InputError
from c45spark._storage.prediction_tables import PredictionTable

JARS, PYTHON = (os.environ.get(f"C45SPARK_{name}") for name in ("CATALOG_JARS", "LOWEST_PYTHON"))


@pytest.mark.skipif(not (JARS and PYTHON), reason="No Iceberg, or no Python with Spark 3.5")
def test_predictions_in_iceberg_tables(tmp_path):
    assert run_program("iceberg.py", tmp_path, python=PYTHON) == "no table was lost"


@pytest.mark.skipif(not (JARS and PYTHON), reason="No Delta, or no Python with Spark 3.5")
def test_iceberg_and_delta_as_input_and_output(tmp_path):
    assert run_program("lakehouse.py", tmp_path, python=PYTHON) == "one snapshot each"


@pytest.fixture
def earlier(spark):
    """A table of three rows, in a catalog with no commits."""
    table = PredictionTable(spark, "default.earlier", [])
    table.replace(spark.range(3), "parquet", {})
    yield table
    names = [each.name for each in spark.catalog.listTables() if each.name.startswith("earlier")]
    spark.sql("DROP TABLE default.earlier")
    assert names == ["earlier"]


def refuse_renames(monkeypatch, spark, *numbers):
    """Spark's own catalog makes every rename, so these go to a name that it cannot parse."""
    sql, count = spark.sql, itertools.count(1)

    def refusing(text):
        return sql(f"{text}?" if " RENAME TO " in text and next(count) in numbers else text)

    monkeypatch.setattr(spark, "sql", refusing)


def test_a_draft_that_cannot_take_the_name_leaves_the_earlier_table(spark, earlier, monkeypatch):
    refuse_renames(monkeypatch, spark, 2)
    with pytest.raises(ParseException):
        earlier.replace(spark.range(5), "parquet", {})
    assert spark.table("earlier").count() == 3


def test_a_catalog_with_no_rename_never_drops_the_table(spark, earlier, monkeypatch):
    refuse_renames(monkeypatch, spark, 1, 2, 3)
    earlier.replace(spark.range(5), "parquet", {})
    for rows, source in [(spark.range(7).toDF("other"), "parquet"), (spark.range(7), "orc")]:
        with pytest.raises(InputError, match="other columns or another format"):
            earlier.replace(rows, source, {})
    assert spark.table("earlier").count() == 5
