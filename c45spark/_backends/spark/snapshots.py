"""Holding a DataFrame of Iceberg or Delta tables at the snapshots that it would read now.

Each job on such a frame looks for the latest snapshot, and a commit from the same application
empties every cache of it. Spark has no public way to stop either, so this uses its plans.
"""

from contextlib import suppress
from typing import Any

from pyspark.sql import DataFrame

from ..._session import is_connect
from ..._storage.catalog import LAKEHOUSE, reads_latest, snapshot_in_words
from .plans import class_of, leaves_of


def fixed_at_snapshot(rows: DataFrame) -> tuple[DataFrame, str]:
    """The rows, and their snapshots in words. Any other frame comes back as it is."""
    spark: Any = rows.sparkSession
    if is_connect(spark):
        return rows, ""
    from py4j.protocol import Py4JError

    with suppress(Py4JError):  # A platform may have plans of its own. A real fault comes again.
        if any(map(_provider, leaves_of(rows._jdf.queryExecution().analyzed()))):
            return _fixed(rows, spark)
    return rows, ""


def _fixed(rows: DataFrame, spark: Any) -> tuple[DataFrame, str]:
    """An RDD lists its files once, and knows nothing of the table that they came from."""
    while True:
        query = rows.select("*")._jdf.queryExecution()
        before = _iceberg_snapshots(query, spark)
        files = query.toRdd()
        files.partitions()
        if _iceberg_snapshots(query, spark) == before:  # No commit came while it was planned.
            break
    fixed = spark._jsparkSession.internalCreateDataFrame(files, rows._jdf.schema(), False)
    return DataFrame(fixed, spark), ", ".join(sorted(before | _delta_versions(query)))


def _iceberg_snapshots(query: Any, spark: Any) -> set[str]:
    found = set()
    for leaf in leaves_of(query.analyzed()):
        if _provider(leaf) == "iceberg":
            table, options = leaf.table(), dict(leaf.options())
            number = table.snapshotId() or options.get("snapshot-id")
            if not (number or table.branch()) and reads_latest(spark, table.name(), options):
                latest = table.table().currentSnapshot()
                number = latest and latest.snapshotId()
            if number:
                found.add(snapshot_in_words(table.name(), "iceberg", number))
    return found


def _delta_versions(query: Any) -> set[str]:
    """Delta chooses the version as the query is optimised."""
    found = set()
    for leaf in leaves_of(query.optimizedPlan()):
        if _provider(leaf) == "delta":
            files, entry = leaf.relation().location(), leaf.catalogTable()
            name = entry.get().qualifiedName() if entry.isDefined() else files.path().toString()
            found.add(snapshot_in_words(name, "delta", files.version()))
    return found


def _provider(leaf: Any) -> str | None:
    """By the package of the class that reads the table, or that lists its files."""
    if leaf.nodeName() == "DataSourceV2Relation":
        reader = class_of(leaf.table())
    elif leaf.nodeName() == "LogicalRelation" and "location" in dir(leaf.relation()):
        reader = class_of(leaf.relation().location())
    else:
        return None
    return next((provider for provider in LAKEHOUSE if f".{provider}." in reader), None)
