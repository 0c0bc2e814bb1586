"""The columns of pandas and Arrow, in Spark's terms."""

import re
from datetime import date, time
from decimal import Decimal
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.jit import Array
from .._schema.columns import (
    BOOLEAN,
    DATE,
    DURATION,
    LOCAL_TIMESTAMP,
    NUMBER,
    SINGLE,
    TEXT,
    TIMESTAMP,
    value_text,
)
from .fields import MIXED, UNTYPED, VECTOR, Field

_KINDS = {
    **dict.fromkeys(("string", "large_string", "string_view"), (TEXT, "string")),
    **dict.fromkeys(("halffloat", "float"), (NUMBER, SINGLE)),
    **dict.fromkeys(("date32[day]", "date64[ms]"), (DATE, "date")),
    **dict.fromkeys(("int16", "uint8"), (NUMBER, "smallint")),
    **dict.fromkeys(("int32", "uint16"), (NUMBER, "int")),
    **dict.fromkeys(("int64", "uint32"), (NUMBER, "bigint")),
    "int8": (NUMBER, "tinyint"),
    "uint64": (NUMBER, "decimal(20,0)"),
    "bool": (BOOLEAN, "boolean"),
    "double": (NUMBER, "double"),
    "null": (NUMBER, UNTYPED),
}
ColumnCells = Any  # Arrow's array, or NumPy objects where Arrow has no type for them.
_SCALARS = (str, Number, date, time, np.generic)
_TYPES_OF_PANDAS = ("pandas.interval", "pandas.period")


def from_pandas(series: "pd.Series[Any]") -> ColumnCells:
    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if isinstance(series.dtype, pd.IntervalDtype):
        series = series.astype(pd.CategoricalDtype(ordered=True))
    if isinstance(getattr(series.dtype, "categories", None), pd.IntervalIndex | pd.PeriodIndex):
        series = series.cat.rename_categories(str)
    try:
        return pa.array(series, from_pandas=True)
    except (OverflowError, pa.ArrowException):
        if pd.api.types.infer_dtype(series) == "integer":  # They need more than 64 bits.
            return from_pandas(series.map(Decimal, na_action="ignore"))
        return series.to_numpy(object)


def as_written(cells: Array) -> pa.Array:
    """Objects of several types, as a file would have them."""
    texts = pd.Series(cells).map(value_text, na_action="ignore")
    return pa.array(texts, pa.string(), from_pandas=True)


def from_arrow(cells: pa.ChunkedArray) -> ColumnCells:
    """pandas' own types count as they do in pandas."""
    if not _has_type_of_pandas(cells):
        return cells
    if not pa.types.is_dictionary(cells.type):
        return from_pandas(cells.to_pandas())
    whole = cells.combine_chunks()
    codes, categories = whole.indices, pd.Index(whole.dictionary.to_pandas())
    coded = pd.Categorical.from_codes(codes.fill_null(-1), categories, cells.type.ordered)
    return from_pandas(pd.Series(coded))


def field_of(name: str, cells: ColumnCells) -> Field:
    if isinstance(cells, np.ndarray):
        type_name = _type_of_objects(cells)
        return Field(name, TEXT if type_name == MIXED else None, type_name)
    kind, type_name = _kind_and_type(value_type(cells))
    if type_name == "double" and 0 < len(cells) == cells.null_count:
        type_name = UNTYPED  # pandas makes an empty column of any kind into doubles.
    is_dictionary, order = pa.types.is_dictionary(cells.type), ()
    if is_dictionary and cells.type.ordered and kind in (TEXT, NUMBER, BOOLEAN):
        listed = (value for chunk in chunks_of(cells) for value in chunk.dictionary.to_pylist())
        order = tuple(dict.fromkeys(value for value in listed if value is not None))
    return Field(name, kind, type_name, is_categorical=is_dictionary, order=order)


def value_type(cells: pa.Array | pa.ChunkedArray) -> pa.DataType:
    return cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type


def without_dictionary(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One plain array. Each chunk is decoded by itself, since their dictionaries may differ."""
    wanted = pa.string() if pa.types.is_string_view(value_type(cells)) else value_type(cells)
    if pa.types.is_dictionary(cells.type):
        chunks = [chunk.dictionary.cast(wanted).take(chunk.indices) for chunk in chunks_of(cells)]
    else:
        chunks = [chunk.cast(wanted) for chunk in chunks_of(cells)]
    return chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks, wanted).combine_chunks()


def with_clean_dictionary(cells: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """pandas takes no dictionary that holds a null, or a value twice."""
    if not pa.types.is_dictionary(cells.type):
        return cells
    if _has_type_of_pandas(cells):  # PyArrow cannot give these back, so their names stand in.
        return from_arrow(cells)
    dictionaries = [chunk.dictionary for chunk in cells.chunks]
    if all(len(each.drop_null().unique()) == len(each) for each in dictionaries):
        return cells
    return without_dictionary(cells)


def _has_type_of_pandas(cells: pa.ChunkedArray) -> bool:
    return getattr(value_type(cells), "extension_name", "") in _TYPES_OF_PANDAS


def chunks_of(cells: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    return list(cells.chunks) if isinstance(cells, pa.ChunkedArray) else [cells]


def _kind_and_type(found: pa.DataType) -> tuple[str | None, str]:
    if pa.types.is_decimal(found):
        return NUMBER, f"decimal({found.precision},{found.scale})"
    if pa.types.is_duration(found) or pa.types.is_time(found):  # A time counts from midnight.
        return NUMBER, DURATION
    if pa.types.is_timestamp(found):
        return (TIMESTAMP, "timestamp") if found.tz else (LOCAL_TIMESTAMP, "timestamp_ntz")
    if re.match(r"\w*list<\w+: (double|float|int)", str(found)):
        return None, VECTOR
    return _KINDS.get(str(found), (None, str(found)))


def _type_of_objects(cells: Array) -> str:
    types = set(map(type, pd.Series(cells).dropna()))
    if any(hasattr(each, "toArray") for each in types):
        return VECTOR
    others = sorted(each.__name__ for each in types if not issubclass(each, _SCALARS))
    return MIXED if len(types) > 1 and not others else (others or [types.pop().__name__])[0]
