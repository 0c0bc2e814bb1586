"""Parquet, ORC and JSON in this process, with the types that Spark would give them."""

import json
from array import array
from collections import defaultdict
from contextlib import suppress
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..._errors import InputError
from ..._schema.times import from_clock
from ..faults import bad_line, check_density
from ..folders import folder_columns
from .interface import Source

if TYPE_CHECKING:
    from pyarrow.orc import ORCFile

_SPARK_TYPE, _SPARK_VERSION = b"spark.sql.catalyst.type", b"org.apache.spark.version"


def read_columnar(kind: str, source: Source, zone: tzinfo) -> pa.Table:
    try:
        tables = [_with_folders(_read(kind, file, zone), file, source) for file in source.files]
        table = pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {source.path}: {str(error).splitlines()[0]}") from None
    # As in Spark, the folders' columns come after those of all files.
    return table.select(sorted(table.column_names, key=lambda name: name in source.folders.names))


def orc_times_with_no_zone(file: "ORCFile") -> set[str]:
    """Spark stores moments in the same type, as the clock of its machine shows them."""
    is_sparks = _SPARK_VERSION in file.metadata
    return {
        field.name for field in file.schema if field.type == pa.timestamp("ns") and not is_sparks
    }


def _read(kind: str, file: str, zone: tzinfo) -> pa.Table:
    if kind == "orc":
        from pyarrow import orc

        stored = orc.ORCFile(file)
        table, in_utc = stored.read(), set()
        on_clock = set(table.column_names) - orc_times_with_no_zone(stored)
        for index, field in enumerate(table.schema):
            if (field.metadata or {}).get(_SPARK_TYPE) == b"timestamp_ntz":  # Stored as a number.
                table = table.set_column(index, field.name, table[index].cast(pa.timestamp("us")))
                on_clock.remove(field.name)
    else:
        # Nanoseconds cannot hold the years before 1677, which Spark's own timestamps may have.
        with pq.ParquetFile(file, coerce_int96_timestamp_unit="us") as stored:
            table, on_clock = stored.read(), set()
            in_utc = {column.path for column in stored.schema if column.physical_type == "INT96"}
    columns = [
        _as_in_spark(column, name in in_utc, name in on_clock, zone)
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, table.column_names)


def _with_folders(table: pa.Table, file: str, source: Source) -> pa.Table:
    table = table.drop_columns(set(table.column_names) & set(source.folders.names))
    columns = folder_columns(file, source.folders, len(table), source.zone)
    for name, column in zip(source.folders.names, columns, strict=True):
        table = table.append_column(name, column)
    return table


def _as_in_spark(
    column: pa.ChunkedArray, in_utc: bool, on_clock: bool, zone: tzinfo
) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):  # pandas notes its categoricals, and Spark does not.
        column = column.cast(column.type.value_type)
    if not pa.types.is_timestamp(column.type):
        return column
    has_zone = column.type.tz or in_utc
    micros = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
    if on_clock and not has_zone:
        from tzlocal import get_localzone

        # Spark reads its own moments on the machine's clock, and not on the session's.
        moments = from_clock(np.asarray(micros.fill_null(0)), get_localzone())
        micros = pa.chunked_array([pa.array(moments, mask=np.asarray(micros.is_null()))])
    return micros.cast(pa.timestamp("us", zone if has_zone or on_clock else None))


class JsonRows:
    def __init__(self) -> None:
        self._columns, self._count = defaultdict[str, _JsonColumn](_JsonColumn), 0

    def add(self, text: str) -> int:
        """Add an object, or an array of them. Returns how many."""
        rows = _json_rows(text)
        for row in rows:
            for name, value in row.items():
                self._columns[name].rows.append(self._count)
                self._columns[name].values.append(value)
            self._count += 1
        return len(rows)

    def as_batch(self, path: str) -> pa.RecordBatch:
        columns, count = self._columns, self._count
        check_density(path, count, len(columns), sum(len(each.rows) for each in columns.values()))
        return pa.record_batch({name: columns.pop(name).filled(count) for name in sorted(columns)})


def _json_rows(line: str) -> list[dict[str, Any]]:
    try:
        found = json.loads(line)
        return list(map(dict, found)) if isinstance(found, list) else [dict(found.items())]
    except (AttributeError, TypeError, ValueError):
        fault = "is not JSON Lines, with one object on each line, nor the start of one valid array."
        raise bad_line(fault, line) from None


class _JsonColumn:
    """The rows that have one key, and their values."""

    def __init__(self) -> None:
        self.rows, self.values = array("q"), list[object]()

    def filled(self, count: int) -> pa.Array:
        """With a null for each other row."""
        places = np.full(count, -1)
        places[np.asarray(self.rows)] = np.arange(len(self.rows))
        return self._typed().take(pa.array(places, mask=places < 0))

    def _typed(self) -> pa.Array:
        kinds = set(map(type, self.values)) - {type(None)}
        if len(kinds) == 1 or kinds == {int, float}:
            with suppress(pa.ArrowException, OverflowError):
                return pa.array(self.values)
        texts = [
            each if isinstance(each, str | None) else json.dumps(each, separators=(",", ":"))
            for each in self.values
        ]
        return pa.array(texts, pa.string())
