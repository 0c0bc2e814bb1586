"""What retraining does to a table of either engine."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from ..._backends.choosing import fields_of, is_spark
from ..._data.fields import AnyTable
from ..._session import quote


def count_labelled(table: AnyTable, label: str) -> int:
    name = fields_of(table).find(label, "--label").name
    if is_spark(table):
        return int(table.select(F.col(quote(name)).alias("label")).dropna().count())
    return len(table) - (pc.sum(table[name].is_null(nan_is_null=True)).as_py() or 0)


def is_empty(table: AnyTable) -> bool:
    return bool(table.isEmpty()) if is_spark(table) else len(table) == 0


def without(table: AnyTable, name: str) -> AnyTable:
    return table.drop(name) if is_spark(table) else table.drop_columns(name)


def with_nulls(table: AnyTable, name: str) -> AnyTable:
    if is_spark(table):
        return table.withColumn(name, F.lit(None))
    fields = fields_of(table)
    kept = without(table, fields.find(name, "The model").name) if name in fields else table
    return kept.append_column(name, pa.nulls(len(table)))
