"""A Spark table's columns."""

from collections.abc import Sequence
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from ..._data.fields import Field, Fields
from ..._schema.columns import (
    BOOLEAN,
    DATE,
    DURATION,
    LOCAL_TIMESTAMP,
    NUMBER,
    TEXT,
    TIMESTAMP,
    Column,
)
from ..._session import is_case_sensitive, quote, time_zone

_KINDS = (
    (T.NumericType | T.NullType | T.DayTimeIntervalType, NUMBER),
    (T.StringType | T.CharType | T.VarcharType, TEXT),
    (T.BooleanType, BOOLEAN),
    (T.DateType, DATE),
    (T.TimestampType, TIMESTAMP),
    (T.TimestampNTZType, LOCAL_TIMESTAMP),
)


class SparkFields(Fields):
    def __init__(self, table: DataFrame) -> None:
        self._table = table
        self._fields = [
            Field(field.name, kind_of(field), _type_name(field.dataType), field.metadata)
            for field in table.schema.fields
        ]
        super().__init__(table.columns, str if is_case_sensitive(table.sparkSession) else str.lower)

    def _field(self, place: int) -> Field:
        return self._fields[place]

    def stored_kind(self, name: str) -> str | None:
        """Whatever a fit has since found in its text."""
        return self._fields[self._places[self.name_key(name)][0]].kind

    def time_zone(self, features: Sequence[Column]) -> str:
        return time_zone(self._table.sparkSession)

    def is_partition(self, name: str) -> bool:
        folders = unquote("".join(self._table.inputFiles()[:1])).lower()
        return super().is_partition(name) or f"/{name.lower()}=" in folders

    def first_vector_size(self, name: str) -> int | None:
        vector = F.col(quote(name))
        first = self._table.select(vector).where(vector.isNotNull()).first()
        return None if first is None else len(first[0])


def kind_of(field: T.StructField) -> str | None:
    return next((kind for types, kind in _KINDS if isinstance(field.dataType, types)), None)


def _type_name(found: T.DataType) -> str:
    return DURATION if isinstance(found, T.DayTimeIntervalType) else found.simpleString()
