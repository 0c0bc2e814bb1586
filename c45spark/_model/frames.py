"""Encoding a pandas table for scoring, as Spark's columns are encoded."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._errors import InputError
from .schema import BOOLEAN, CODE, DATE, NUMBER, TEXT, TIMESTAMP, Column, Schema
from .times import MICROSECONDS_A_DAY, from_clock
from .unseen import Unseen


def encode_frame(frame: pd.DataFrame, schema: Schema, unseen: Unseen) -> Array:
    """The table's (features, rows) values."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expected a pandas DataFrame, not {type(frame).__name__}. "
            "Use transform for a Spark DataFrame."
        )
    values = np.full((len(schema.features), len(frame)), np.nan)
    vectors = _vectors(frame, schema) if schema.vector else None
    for row, column in zip(values, schema.features, strict=True):
        if vectors is not None:
            cells = pa.array(vectors[:, column.slot], from_pandas=True)
        else:
            cells = _cells(frame, column)
        if cells.null_count < len(cells) and column.missing_rate < 1:
            row[:] = _encode(cells, column, schema, unseen)
    return values


def missing_feature(name: str) -> InputError:
    return InputError(
        f"The model needs the column {name!r}, which the table lacks. Add it, with nulls if "
        "its values are unknown."
    )


def other_kind(column: Column, found: str) -> InputError:
    return InputError(
        f"The model was trained with {column.name!r} as {column.type}, but here it is {found}. "
        f"Cast it to {column.type}."
    )


def _series(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    count = list(frame.columns).count(name)
    if count == 0:
        raise missing_feature(name)
    if count > 1:
        raise InputError(f"The table has {count} columns named {name!r}. Rename or drop one.")
    return frame[name]


def _vectors(frame: pd.DataFrame, schema: Schema) -> Array:
    unknown = np.full(schema.vector_size, np.nan)
    cells = _series(frame, str(schema.vector))
    rows = [
        unknown if cell is None else getattr(cell, "toArray", lambda c=cell: c)() for cell in cells
    ]
    if any(np.shape(row) != unknown.shape for row in rows):
        raise InputError(f"{schema.vector!r} must hold vectors of size {schema.vector_size}.")
    return np.array(rows, float).reshape(-1, schema.vector_size)


def _cells(frame: pd.DataFrame, column: Column) -> pa.Array:
    try:
        cells = pa.array(_series(frame, column.name), from_pandas=True)
    except pa.ArrowException:
        raise other_kind(column, "a mix of types") from None
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def _encode(cells: pa.Array, column: Column, schema: Schema, unseen: Unseen) -> Array:
    if not (column.slot is not None or _fits(cells.type, column.kind)):
        raise other_kind(column, str(cells.type))
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())  # Arrow's own cast to double does not round exactly
    elif pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
    if column.is_categorical:
        texts = cells.cast(pa.string())
        codes = column.encode(texts)
        unseen.add(column, texts, codes)
        return codes
    if column.kind == NUMBER:
        return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    micros = _microseconds(cells, column, schema)
    return np.floor(micros / MICROSECONDS_A_DAY) if column.kind == DATE else micros


def _microseconds(cells: pa.Array, column: Column, schema: Schema) -> Array:
    zone = getattr(cells.type, "tz", None)
    cells = cells.cast(pa.timestamp("us", zone), safe=False)
    if column.kind != TIMESTAMP and zone is not None:
        cells = pc.local_timestamp(cells)
    micros = np.asarray(cells.cast(pa.int64()).fill_null(0))
    if column.kind == TIMESTAMP and zone is None:
        micros = from_clock(micros, schema.zone)  # toPandas gives them on the session's clock.
    return np.where(np.asarray(cells.is_null()), np.nan, micros)


def _fits(found: pa.DataType, kind: str) -> bool:
    is_a = pa.types
    if kind in (NUMBER, CODE):
        return bool(is_a.is_integer(found) or is_a.is_floating(found) or is_a.is_decimal(found))
    if kind == TEXT:
        return bool(is_a.is_string(found) or is_a.is_large_string(found))
    if kind == BOOLEAN:
        return bool(is_a.is_boolean(found))
    return bool(is_a.is_date(found) or is_a.is_timestamp(found))
