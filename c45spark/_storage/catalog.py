"""What Spark's SQL tells of a catalog table, in any catalog and through Spark Connect."""

import re
from itertools import dropwhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def details_of(spark: "SparkSession", table: str) -> dict[str, str]:
    """Such as its Provider and Location, if it has them."""
    rows = spark.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()
    after_columns = dropwhile(lambda row: row[0] != "# Detailed Table Information", rows)
    return {row[0]: row[1] for row in after_columns}


def is_read_by(spark: "SparkSession", table: str, source: str) -> bool:
    """Whether `source` is that table under any of its names, or a view of it."""
    return _names_in_plan(spark, table)[0] in _names_in_plan(spark, source)


def _names_in_plan(spark: "SparkSession", table: str) -> list[str]:
    """In full, with the table's own first."""
    plan = spark.sql(f"EXPLAIN EXTENDED TABLE {table}").collect()[0][0]
    return re.findall(r"SubqueryAlias (.+)", plan)
