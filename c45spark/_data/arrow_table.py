"""A table in memory: pandas, or anything that offers an Arrow stream."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._errors import InputError
from .._schema.columns import DATE, NUMBER, TIMESTAMP, Column, Schema, is_whole_type
from .._schema.times import MICROSECONDS_A_DAY, from_clock
from .._text.notation import values_of
from .arrow_types import (
    ColumnCells,
    as_written,
    chunks_of,
    field_of,
    from_arrow,
    from_pandas,
    value_type,
    with_clean_dictionary,
    without_dictionary,
)
from .blocks import Cells, Layout, Texts
from .fields import FOLDER, MIXED, SETTLED, AnyTable, Field, Fields, other_size
from .memory import release_freed_memory


class ArrowTable(Fields):
    def __init__(self, table: AnyTable) -> None:
        if not (isinstance(table, pd.DataFrame) or hasattr(table, "__arrow_c_stream__")):
            raise InputError(
                f"Expected a Spark, pandas, PyArrow or Polars table, not {type(table).__name__}."
            )
        self._given = table
        self._table = table if isinstance(table, pd.DataFrame) else pa.table(table)
        is_pandas = isinstance(table, pd.DataFrame)
        names = list(map(str, table.columns if is_pandas else self._table.column_names))
        # As in Spark, case does not matter, unless it alone tells two columns apart.
        has_twins = len(set(map(str.lower, names))) < len(set(names))
        super().__init__(names, str if has_twins else str.lower)
        self._converted: dict[int, tuple[Field, ColumnCells]] = {}

    def _field(self, place: int) -> Field:
        return self._convert(place)[0]

    def _convert(self, place: int) -> tuple[Field, ColumnCells]:
        """A column is converted only once it is asked for."""
        if place not in self._converted:
            if isinstance(self._table, pd.DataFrame):
                cells, keys = from_pandas(self._table.iloc[:, place]), {}
            else:
                cells, keys = (
                    from_arrow(self._table.column(place)),
                    self._table.field(place).metadata,
                )
            marks = {mark: "" for mark in (SETTLED, FOLDER) if mark.encode() in (keys or {})}
            field = field_of(self.names[place], cells)._replace(metadata=marks)
            self._converted[place] = field, as_written(cells) if field.type == MIXED else cells
        return self._converted[place]

    def drop_rows(self) -> None:
        """Keep only the fields. That frees the rows, unless someone else holds the table."""
        no_cells = pa.nulls(0)
        self._converted = {place: (field, no_cells) for place, field in enumerate(self.all)}
        self._table = self._given = pa.table({})
        release_freed_memory()

    def __len__(self) -> int:
        return len(self._table)

    @cached_property
    def frame(self) -> pd.DataFrame:
        if isinstance(self._table, pd.DataFrame):
            return self._table
        if hasattr(self._given, "to_pandas") and not isinstance(self._given, pa.Table):
            # Older PyArrow fails on Polars' categories, so a table converts itself.
            return pd.DataFrame(self._given.to_pandas())
        columns = list(map(with_clean_dictionary, self._table.columns))
        table = pa.Table.from_arrays(columns, self.names, metadata=self._table.schema.metadata)
        return pd.DataFrame(table.to_pandas())

    def to_arrow(self) -> pa.Table:
        """A column that Arrow has no type for holds no bytes, and is of no kind."""
        columns = [self._convert(place)[1] for place in range(len(self.names))]
        no_kind = pa.nulls(len(self), pa.binary())
        arrays = [no_kind if isinstance(own, np.ndarray) else own for own in columns]
        return pa.table(arrays, self.names)

    def time_zone(self, features: Sequence[Column]) -> str:
        names = (each.name for each in features if each.kind == TIMESTAMP and not each.from_text)
        return next((value_type(self._column(name)).tz for name in names), "UTC")

    def first_vector_size(self, name: str) -> int | None:
        cells = self._column(name)
        vectors = (_as_vector(cells[row]) for row in range(len(cells)))
        return next((len(vector) for vector in vectors if vector is not None), None)

    def cells(self, layout: Layout, start: int, end: int) -> Cells:
        """The rows from `start` up to `end`."""
        schema, end = layout.schema, min(end, len(self))
        slots = self._slots(schema, start, end) if schema.vector else np.empty(0)

        def cut(name: str) -> pa.Array:
            return without_dictionary(self._column(name).slice(start, end - start))

        def texts(column: Column) -> Texts:
            if column.slot is not None:
                return Texts.of_numbers(slots[column.slot])
            cells = self._column(column.name).slice(start, end - start)
            if pa.types.is_dictionary(cells.type) and len(cells):
                return _texts_of_dictionaries(cells)
            return _texts(cut(column.name))

        numbers = np.empty((len(layout.numeric), end - start))
        for row, column in zip(numbers, layout.numeric, strict=True):
            if column.slot is None:
                own = _numbers(cut(column.name), column, schema)
            else:
                own = slots[column.slot]
            np.add(own, 0.0, out=row)  # The sum makes -0.0 into 0.0.
        numbers[np.isnan(numbers)] = np.nan  # Rows are hashed by their bits, and NaNs differ.
        layout.read_as_decimals(numbers)
        roles = {
            role: texts(column)
            if column.is_categorical
            else _numbers(cut(column.name), column, schema)
            for role, column in layout.roles.items()
        }
        cells = Cells(numbers, list(map(texts, layout.categorical)), roles)
        return cells.as_meant(layout)

    def _column(self, name: str) -> ColumnCells:
        self.find(name, "The model")
        return self._convert(self._places[self.name_key(name)][0])[1]

    def _slots(self, schema: Schema, start: int, end: int) -> Array:
        """The (slots, rows) values of the vector column."""
        slots = np.full((schema.vector_size, end - start), np.nan)
        cells = self._column(str(schema.vector))
        for row in range(start, end):
            vector = _as_vector(cells[row])
            if vector is not None:
                if len(vector) != schema.vector_size:
                    raise other_size(schema)
                slots[:, row - start] = vector
        return slots


def _as_vector(cell: object) -> Array | None:
    if isinstance(cell, pa.Scalar):
        return np.asarray(cell.values, float) if cell.is_valid else None
    return cell.toArray() if hasattr(cell, "toArray") else None


def _plain(cells: pa.Array) -> pa.Array:
    """With fractions, durations and times of day as doubles."""
    if pa.types.is_time(cells.type):
        cells = cells.cast(pa.time64("ns")).view(pa.duration("ns"))
    if pa.types.is_duration(cells.type):
        return _seconds(cells)
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())  # Arrow's own cast to double does not round exactly.
        return cells.cast(pa.float64())
    if pa.types.is_floating(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.float64())
    return cells


def _seconds(durations: pa.Array) -> pa.Array:
    per_second = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[durations.type.unit]
    counts = np.asarray(durations.cast(pa.int64()).fill_null(0))
    seconds = counts / per_second
    if durations.type.unit == "ns":  # Years of them would round otherwise than microseconds do.
        seconds = np.where(counts % 1000 == 0, counts // 1000 / 1e6, seconds)
    return pa.array(seconds, mask=np.asarray(durations.is_null()))


def _texts(cells: pa.Array) -> Texts:
    if pa.types.is_decimal(cells.type) and is_whole_type(field_of("", cells).type):
        return Texts.of(cells.cast(pa.string()))
    cells = _plain(cells)
    if pa.types.is_floating(cells.type):
        return Texts.of_numbers(np.asarray(cells))
    return Texts.of(cells)


def _texts_of_dictionaries(cells: pa.Array | pa.ChunkedArray) -> Texts:
    """Only the values that occur are spelled, and each of them once for a chunk."""
    places, values = list[Array](), list[pa.Array]()
    for chunk in chunks_of(cells):
        indexes = np.asarray(chunk.indices.cast(pa.int64()).fill_null(-1))
        occurs = np.zeros(len(chunk.dictionary) + 1, bool)
        occurs[indexes] = True
        own_places = sum(map(len, values)) + np.cumsum(occurs) - 1
        own_places[-1] = -1
        places.append(own_places[indexes])
        values.append(without_dictionary(chunk.dictionary).filter(occurs[:-1]))
    codes, dictionary = _texts(pa.concat_arrays(values))
    return Texts(np.append(codes, np.int32(-1))[np.concatenate(places)], dictionary)


def _numbers(cells: pa.Array, column: Column, schema: Schema) -> Array:
    if cells.null_count == len(cells) or column.missing_rate == 1:
        return np.full(len(cells), np.nan)
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return values_of(cells, column, schema.zone)
    cells = _plain(cells)
    if column.kind == NUMBER:
        return np.asarray(cells.cast(pa.float64(), safe=False))
    zone = getattr(cells.type, "tz", None)
    if getattr(cells.type, "unit", None) == "ns":  # The cast would round up before 1970.
        cells = pc.floor_temporal(cells.view(pa.timestamp("ns")), unit="microsecond")
    cells = cells.cast(pa.timestamp("us", zone), safe=False)
    if column.kind != TIMESTAMP and zone is not None:
        cells = pc.local_timestamp(cells)
    micros = np.asarray(cells.cast(pa.int64()).fill_null(0))
    if column.kind == TIMESTAMP and zone is None:
        micros = from_clock(micros, schema.zone)  # toPandas gives them on the session's clock.
    elif column.kind == DATE:
        micros = micros // MICROSECONDS_A_DAY
    return np.where(np.asarray(cells.is_null()), np.nan, micros)
