"""Spark SQL that turns a column into a double or, if it is categorical, into text.

Expressions are built as text, because each call into the JVM costs about a millisecond.
"""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._model.schema import CODE, DATE, LOCAL_TIMESTAMP, NUMBER, TIMESTAMP, Column, Schema

TEMPORARY = "__c45spark_"  # the start of every helper column's name
_WHOLE_TYPES = ("tinyint", "smallint", "int", "bigint")
_HASH_RANGE = 1 << 30


class Source:
    """A table, with the helper columns that its expressions need."""

    def __init__(self, table: DataFrame, schema: Schema | None = None) -> None:
        self.table, self.helpers = table, list[str]()
        self._types = {name.lower(): kind for name, kind in table.dtypes} | dict(table.dtypes)
        self._vector = (
            self._unpack(schema.vector, schema.vector_size) if schema and schema.vector else ""
        )

    def name(self, name: str) -> str:
        """How an expression refers to the column."""
        quoted = quote(name)
        # The SQL parser would fill in ${variables}.
        return self._add(F.col(quoted)) if "${" in name else quoted

    def value(self, column: Column) -> str:
        if column.slot is not None:
            source, found = f"{self._vector}[{column.slot}]", "double"
        else:
            source = self.name(column.name)
            found = self._types.get(column.name) or self._types[column.name.lower()]
        if column.kind == CODE or column.slot_values:
            if found not in _WHOLE_TYPES:
                source = f"nanvl(cast({source} as double), null)"
            return f"cast({source} as string)"
        if column.is_categorical:
            return f"cast({source} as string)"
        return f"cast({_as_number(source, column.kind)} as double)"

    def _unpack(self, name: str, size: int) -> str:
        from pyspark.ml.functions import vector_to_array

        vector = F.col(quote(name))
        unknown = F.array_repeat(F.lit(None).cast("double"), size)
        array = self._add(F.when(vector.isNull(), unknown).otherwise(vector_to_array(vector)))
        problem = F.raise_error(F.lit(f"{name!r} must hold vectors of size {size}."))
        return self._add(F.when(F.size(array) == size, F.col(array)).otherwise(problem))

    def _add(self, column: F.Column) -> str:  # type: ignore[name-defined]
        self.helpers.append(f"{TEMPORARY}{len(self.helpers)}")
        self.table = self.table.withColumn(self.helpers[-1], column)
        return self.helpers[-1]


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def is_whole(column: Column) -> bool:
    return column.type in _WHOLE_TYPES


def lottery(columns: Sequence[str], seed: int, repeats: bool = True) -> str:
    """A number in [0, 1) for each row that does not depend on row order or partitioning.

    With `repeats`, identical rows draw apart, which takes a shuffle.
    """
    listed = ", ".join(columns)
    drawn = f"xxhash64({listed})"
    if repeats:
        drawn += f", row_number() over (partition by {drawn} order by {listed})"
    return f"(pmod(xxhash64({seed}L, {drawn}), {_HASH_RANGE}) / {_HASH_RANGE})"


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
