"""The back end that suits a table."""

from .._data.arrow_table import ArrowTable
from .._data.fields import AnyTable, Fields
from .interface import Backend
from .local import LocalBackend


def is_spark(table: AnyTable) -> bool:
    return hasattr(type(table), "mapInArrow")


def backend_for(table: AnyTable, scratch: str | None = None) -> Backend:
    if not is_spark(table):
        return LocalBackend(_in_memory(table))
    from .spark.backend import SparkBackend

    return SparkBackend(table, scratch)


def fields_of(table: AnyTable) -> Fields:
    if not is_spark(table):
        return _in_memory(table)
    from .spark.fields import SparkFields

    return SparkFields(table)


def _in_memory(table: AnyTable) -> ArrowTable:
    return table if isinstance(table, ArrowTable) else ArrowTable(table)
