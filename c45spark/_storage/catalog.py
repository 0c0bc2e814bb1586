"""What Spark's catalogs tell of a table. It is all SQL, so it works through Spark Connect too."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

from .._errors import masked
from .._session import setting

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# The formats whose tables change by commits, and each one's word for the state after a commit.
LAKEHOUSE = {"iceberg": "snapshot", "delta": "version"}
# The reader's options, and the endings of a name, by which a user chooses the state.
_TIME_TRAVEL = re.compile("asof|as-of|snapshot|branch|tag|changefeed", re.IGNORECASE)
_AT_A_STATE = re.compile(r"(\.`?(branch|tag|snapshot_id|at_timestamp)_[^.]+|@v?\d+`?)$")


def parts_of(name: str) -> list[str]:
    return re.findall(r"`(?:[^`]|``)*`|[^.]+", name)


def provider_of(spark: "SparkSession", table: str) -> str:
    return details_of(spark, table).get("Provider", "").lower()


def properties_of(spark: "SparkSession", table: str) -> dict[str, str]:
    return {row[0]: row[1] for row in spark.sql(f"SHOW TBLPROPERTIES {table}").collect()}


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


def reads_latest(spark: "SparkSession", table: str, options: Mapping[str, Any]) -> bool:
    """Whether the reader gets the main branch as it is now."""
    is_chosen = any(map(_TIME_TRAVEL.search, options)) or _AT_A_STATE.search(table)
    return not (is_chosen or setting(spark, "spark.wap.branch"))


def snapshot_in_words(table: str, provider: str, number: object) -> str:
    return masked(f"{table} at {LAKEHOUSE[provider]} {number}")


def at_one_snapshot(
    table: str, options: Mapping[str, Any], read: Callable[[Mapping[str, Any]], "DataFrame"]
) -> tuple["DataFrame", str]:
    """Rows that stay as they are while others commit, and their snapshot in words.

    `read` gives the table for some options. Any table but a lakehouse's comes back as it is.
    """
    from pyspark.errors import PySparkException

    rows = read(options)
    spark, provider, latest, columns = rows.sparkSession, "", None, rows.dtypes
    with suppress(PySparkException):  # A catalog may refuse history, as for a masked table.
        provider = provider_of(spark, table)
        if provider in LAKEHOUSE and reads_latest(spark, table, options):
            latest = _latest_snapshot(spark, table, provider)
    number = latest or {key.lower(): value for key, value in options.items()}.get("versionasof")
    if provider not in LAKEHOUSE or number is None:
        return rows, ""
    if provider == "iceberg" and not str(number).isdigit():  # A tag or a branch may move.
        named = {row.name: row.snapshot_id for row in spark.table(f"{table}.refs").collect()}
        number = named.get(number, number)
    # Spark 3 hands the usual option on to Iceberg, which passes over it in silence.
    has_own_option = provider == "iceberg" and spark.version.startswith("3.")
    others = {key: value for key, value in options.items() if key.lower() != "versionasof"}
    fixed = read({**others, "snapshot-id" if has_own_option else "versionAsOf": number})
    # Iceberg gives a snapshot the columns of its time, which may have changed since.
    if latest and fixed.dtypes != columns:
        return rows, ""
    return fixed, snapshot_in_words(table, provider, number)


def _latest_snapshot(spark: "SparkSession", table: str, provider: str) -> str | None:
    if provider == "delta":
        return str(spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0].version)
    number = properties_of(spark, table).get("current-snapshot-id", "")
    return number if number.isdigit() else None
