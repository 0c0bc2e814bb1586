"""Spark SQL that turns a column into a double or, if it is categorical, into text.

Expressions are built as text, because each call into the JVM costs about a millisecond.
"""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ..._schema.columns import (
    CODE,
    DATE,
    DURATION,
    LOCAL_TIMESTAMP,
    NUMBER,
    TIMESTAMP,
    Column,
    Value,
    is_whole_type,
)
from ..._session import quote

TEMPORARY = "__c45spark_"  # the start of every helper column's name
_TEXTS = ("string", "char", "varchar")


class Expressions:
    """A table, with the helper columns that its expressions need."""

    def __init__(self, table: DataFrame) -> None:
        self.table, self.helpers = table, list[str]()
        self._types = {name.lower(): kind for name, kind in table.dtypes} | dict(table.dtypes)

    def name(self, name: str) -> str:
        """How an expression refers to the column."""
        quoted = quote(name)
        # The SQL parser would fill in ${variables}.
        return self._add(F.col(quoted)) if "${" in name else quoted

    def type_of(self, name: str) -> str:
        return self._types.get(name) or self._types[name.lower()]

    def is_written(self, column: Column) -> bool:
        """Whether the table has its numbers or dates as text. Its `value` is then that text."""
        return self.type_of(column.name).startswith(_TEXTS) and not column.is_categorical

    def value(self, column: Column, zone: str = "UTC") -> str:
        """Times with no zone, where the column wants one, are on the clock of `zone`."""
        source, found = self.name(column.name), self.type_of(column.name)
        if column.kind == TIMESTAMP and found == "timestamp_ntz":
            in_utc = self._add(F.convert_timezone(F.lit(zone), F.lit("UTC"), F.expr(source)))
            return f"cast({_as_number(in_utc, LOCAL_TIMESTAMP)} as double)"
        if found.startswith("interval"):
            source = f"cast(cast({source} as {DURATION}) as decimal(24,6))"
        if column.kind == CODE:
            if not (is_whole_type(found) or found.startswith(_TEXTS)):
                source = f"nanvl(cast({source} as double), null)"
            return f"cast({source} as string)"
        if column.is_categorical or self.is_written(column):
            return f"cast({source} as string)"
        return f"cast({_as_number(source, column.kind)} as double)"

    def is_among(self, expression: str, values: Sequence[Value]) -> str:
        """The values go to Spark as literals, and never through its parser."""
        return self._add(F.expr(expression).isin(list(values)))

    def vector(self, name: str) -> str:
        """The vector's own fields, which keep a sparse one small."""
        return self._add(F.unwrap_udt(F.col(quote(name))))

    def _add(self, column: F.Column) -> str:  # type: ignore[name-defined]
        self.helpers.append(f"{TEMPORARY}{len(self.helpers)}")
        self.table = self.table.withColumn(self.helpers[-1], column)
        return self.helpers[-1]


def _as_number(source: str, kind: str) -> str:
    if kind == DATE:
        return f"unix_date(cast({source} as date))"
    if kind == TIMESTAMP:
        return f"unix_micros(cast({source} as timestamp))"
    if kind == LOCAL_TIMESTAMP:
        # A cast to timestamp would go through the session's zone and its clock changes.
        moment = f"cast({source} as timestamp_ntz)"
        minutes = (
            f"unix_date(cast({moment} as date)) * 1440L + hour({moment}) * 60 + minute({moment})"
        )
        return f"({minutes}) * 60000000L + cast(extract(second from {moment}) * 1000000 as bigint)"
    assert kind == NUMBER
    return source
