"""A table in memory: pandas, or anything that offers an Arrow stream."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._errors import InputError
from .._model.schema import BOOLEAN, DATE, LOCAL_TIMESTAMP, NUMBER, TEXT, TIMESTAMP, Column, Schema
from .._model.times import MICROSECONDS_A_DAY, from_clock
from .blocks import Cells, Layout, Texts
from .columns import UNTYPED, VECTOR, Field, Fields, other_size

_WHOLE_TYPES = {8: "tinyint", 16: "smallint", 32: "int", 64: "bigint", 128: "bigint"}
_KINDS = {
    "string": (TEXT, "string"),
    "large_string": (TEXT, "string"),
    "string_view": (TEXT, "string"),
    "bool": (BOOLEAN, "boolean"),
    "halffloat": (NUMBER, "float"),
    "float": (NUMBER, "float"),
    "double": (NUMBER, "double"),
    "date32[day]": (DATE, "date"),
    "date64[ms]": (DATE, "date"),
    "null": (NUMBER, UNTYPED),
}


class ArrowTable(Fields):
    def __init__(self, table: Any) -> None:
        if not (isinstance(table, pd.DataFrame) or hasattr(table, "__arrow_c_stream__")):
            raise InputError(
                f"Expected a Spark, pandas, PyArrow or Polars table, not {type(table).__name__}."
            )
        self._given = table
        self._table = table if isinstance(table, pd.DataFrame) else pa.table(table)
        if isinstance(table, pd.DataFrame):
            pairs = [(str(name), _from_pandas(series)) for name, series in table.items()]
        else:
            pairs = list(zip(self._table.column_names, self._table.columns, strict=True))
        self._columns = dict(pairs)
        # As in Spark, case does not matter, unless it alone tells two columns apart.
        has_twins = len(set(map(str.lower, self._columns))) < len(self._columns)
        fields = [_field(name, cells) for name, cells in pairs]
        super().__init__(fields, str if has_twins else str.lower)

    def __len__(self) -> int:
        return len(self._table)

    @cached_property
    def frame(self) -> pd.DataFrame:
        # A table's own conversion is preferred: older PyArrow cannot take Polars' categories.
        table = self._given if hasattr(self._given, "to_pandas") else self._table
        return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table.to_pandas())

    def time_zone(self) -> str:
        zones = (self._columns[field.name].type.tz for field in self.all if field.kind == TIMESTAMP)
        return next(zones, "UTC")

    def first_vector_size(self, name: str) -> int | None:
        cells = self._column(name)
        vectors = (_as_vector(cells[row]) for row in range(len(cells)))
        return next((len(vector) for vector in vectors if vector is not None), None)

    def cells(self, layout: Layout, start: int, end: int) -> Cells:
        """The rows from `start` up to `end`."""
        schema, end = layout.schema, min(end, len(self))
        slots = self._slots(schema, start, end) if schema.vector else np.empty(0)

        def cut(name: str) -> pa.Array:
            return _whole(self._column(name).slice(start, end - start))

        def texts(column: Column) -> Texts:
            if column.slot is not None:
                return Texts.of_numbers(slots[column.slot])
            return _texts(cut(column.name))

        numbers = np.empty((len(layout.numeric), end - start))
        for row, column in zip(numbers, layout.numeric, strict=True):
            own = (
                _numbers(cut(column.name), column, schema)
                if column.slot is None
                else slots[column.slot]
            )
            np.add(own, 0.0, out=row)  # The sum makes -0.0 into 0.0.
        numbers[np.isnan(numbers)] = np.nan  # Rows are hashed by their bits, and NaNs differ.
        weight = Column(layout.weight or "", NUMBER, "double")
        return Cells(
            numbers,
            list(map(texts, layout.categorical)),
            _numbers(cut(weight.name), weight, schema) if layout.weight else None,
            np.asarray(cut(layout.indicator).fill_null(False)) if layout.indicator else None,
        )

    def _column(self, name: str) -> Any:
        return self._columns[self.find(name, "The model").name]

    def _slots(self, schema: Schema, start: int, end: int) -> Array:
        """The (slots, rows) values of the vector column."""
        slots, cells = (
            np.full((schema.vector_size, end - start), np.nan),
            self._column(str(schema.vector)),
        )
        for row in range(start, end):
            vector = _as_vector(cells[row])
            if vector is not None:
                if len(vector) != schema.vector_size:
                    raise other_size(schema)
                slots[:, row - start] = vector
        return slots


def _from_pandas(series: "pd.Series[Any]") -> Any:
    """An Arrow array, or NumPy objects if Arrow has no type for them."""
    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return series.to_numpy(object)


def _field(name: str, cells: Any) -> Field:
    if isinstance(cells, np.ndarray):
        is_vector = any(hasattr(cell, "toArray") for cell in cells)
        return Field(name, None, VECTOR if is_vector else "a mix of types")
    is_dictionary = pa.types.is_dictionary(cells.type)
    found = cells.type.value_type if is_dictionary else cells.type
    kind, type_name = _KINDS.get(str(found), (None, str(found)))
    if pa.types.is_integer(found):
        kind, type_name = (
            NUMBER,
            _WHOLE_TYPES[found.bit_width << pa.types.is_unsigned_integer(found)],
        )
    elif pa.types.is_decimal(found):
        kind, type_name = NUMBER, f"decimal({found.precision},{found.scale})"
    elif pa.types.is_timestamp(found):
        kind, type_name = (
            (TIMESTAMP, "timestamp") if found.tz else (LOCAL_TIMESTAMP, "timestamp_ntz")
        )
    elif re.match(r"\w*list<\w+: (double|float|int)", type_name):
        type_name = VECTOR
    if type_name == "double" and 0 < len(cells) == cells.null_count:
        type_name = UNTYPED  # pandas makes an empty column of any kind into doubles.
    order = ()
    if is_dictionary and cells.type.ordered and kind in (TEXT, NUMBER, BOOLEAN):
        order = tuple(_whole(cells).dictionary.to_pylist())
    return Field(name, kind, type_name, is_categorical=is_dictionary, order=order)


def _whole(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _as_vector(cell: Any) -> Any:
    if isinstance(cell, pa.Scalar):
        return np.asarray(cell.values, float) if cell.is_valid else None
    return cell.toArray() if hasattr(cell, "toArray") else None


def _plain(cells: pa.Array) -> pa.Array:
    """Without a dictionary, and with fractions as doubles."""
    if pa.types.is_dictionary(cells.type):
        values = cells.dictionary
        cells = (values.cast(pa.string()) if pa.types.is_string_view(values.type) else values).take(
            cells.indices
        )
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())  # Arrow's own cast to double does not round exactly.
        return cells.cast(pa.float64())
    if pa.types.is_floating(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.float64())
    return cells


def _texts(cells: pa.Array) -> Texts:
    cells = _plain(cells)
    if pa.types.is_floating(cells.type):
        return Texts.of_numbers(np.asarray(cells))
    return Texts.of(cells.cast(pa.string()) if pa.types.is_string_view(cells.type) else cells)


def _numbers(cells: pa.Array, column: Column, schema: Schema) -> Array:
    if cells.null_count == len(cells) or column.missing_rate == 1:
        return np.full(len(cells), np.nan)
    cells = _plain(cells)
    if column.kind == NUMBER:
        return np.asarray(cells.cast(pa.float64(), safe=False))
    zone = getattr(cells.type, "tz", None)
    cells = cells.cast(pa.timestamp("us", zone), safe=False)
    if column.kind != TIMESTAMP and zone is not None:
        cells = pc.local_timestamp(cells)
    micros = np.asarray(cells.cast(pa.int64()).fill_null(0))
    if column.kind == TIMESTAMP and zone is None:
        micros = from_clock(micros, schema.zone)  # toPandas gives them on the session's clock.
    elif column.kind == DATE:
        micros = micros // MICROSECONDS_A_DAY
    return np.where(np.asarray(cells.is_null()), np.nan, micros)
