"""A number in [0, 1) for each row, from Spark's xxhash64 of its key's text, on either engine.

Stores depend on the seed, and on the hashed text, staying the same.
"""

import math
import struct

import numpy as np
import pyarrow as pa
from xxhash import xxh64_intdigest as _hash

from ..._algorithm.jit import Array
from ..._backends.spark.expressions import Expressions
from ..._data.arrow_table import ArrowTable
from ..._data.blocks import Layout
from ..._data.fields import VECTOR
from ..._schema.columns import EXACT_DOUBLES, Column, Schema, is_whole_type, java_text

_SEED, _SPARKS_SEED, _RANGE = 4508, 42, 1 << 30
_MISSING = "NaN"


def spark_draw(expressions: Expressions, columns: list[Column], scheme: int) -> str:
    texts = []
    for column in columns:
        if column.type == VECTOR:
            texts.append(expressions.vector(column.name))
            continue
        value = expressions.value(column)
        if scheme > 1 and not column.is_categorical:
            value = _portable_text(value)
        if scheme > 2 and is_whole_type(expressions.type_of(column.name)):
            whole = expressions.name(column.name)
            is_exact = f"{whole} between {-EXACT_DOUBLES} and {EXACT_DOUBLES}"
            value = f"if({is_exact}, {value}, cast({whole} as string))"
        texts.append(f"coalesce(cast({value} as string), '{_MISSING}')")
    return _spark_draw_of(texts)


def spark_copy_draw(draw: str, label_draw: str, number: str) -> str:
    """A draw of its own for one of several rows that are the same."""
    return _spark_draw_of([draw, label_draw, f"cast({number} as double)"])


def _spark_draw_of(parts: list[str]) -> str:
    return f"(pmod(xxhash64({_SEED}L, xxhash64({', '.join(parts)})), {_RANGE}) / {_RANGE})"


def _portable_text(number: str) -> str:
    """A double's text changed in Java 19, but for whole numbers below 2^53. Its bits did not."""
    is_plain = f"isnan({number}) or (abs({number}) < {2**53}D and rint({number}) = {number})"
    return f"if({number} is null or {is_plain}, cast({number} as string), hex(xxhash64({number})))"


def local_draws(table: pa.Table, columns: list[Column], scheme: int) -> Array:
    hashes = [_SPARKS_SEED] * len(table)
    for column in columns:
        hashes = list(map(_hash, _texts(table, column, scheme), hashes))
    return _local_draws_of(hashes)


def local_copy_draws(draws: Array, label_draws: Array, numbers: Array) -> Array:
    """As `spark_copy_draw`."""
    hashes = [_SPARKS_SEED] * len(draws)
    for part in (draws, label_draws, numbers):
        hashes = list(map(_hash, map(struct.Struct("<d").pack, part.tolist()), hashes))
    return _local_draws_of(hashes)


def _local_draws_of(hashes: list[int]) -> Array:
    start = _hash(struct.pack("<q", _SEED), _SPARKS_SEED)
    return np.array([_hash(struct.pack("<Q", each), start) % _RANGE / _RANGE for each in hashes])


def _texts(table: pa.Table, column: Column, scheme: int) -> Array:
    layout = Layout(Schema((column,), column), has_label=False)
    cells = ArrowTable(table).cells(layout, 0, len(table))
    if column.is_categorical:
        codes, dictionary = cells.texts[0]
        texts = [*dictionary.to_pylist(), _MISSING]
    else:
        bits, codes = np.unique(
            _with_signed_zeros(table[column.name], cells.numbers[0]).view(np.int64),
            return_inverse=True,
        )
        texts = [_number_text(number, scheme) for number in bits.view(float).tolist()]
    encoded = np.array([text.encode() for text in texts], object)[codes]
    if scheme > 2 and is_whole_type(ArrowTable(table).find(column.name, "The hold-out").type):
        rows = np.flatnonzero(np.abs(cells.numbers[0]) >= EXACT_DOUBLES)
        for row, whole in zip(rows, table[column.name].take(rows).to_pylist(), strict=True):
            if abs(whole) > EXACT_DOUBLES:
                encoded[row] = str(whole).encode()
    return np.asarray(encoded)


def _with_signed_zeros(cells: pa.ChunkedArray, numbers: Array) -> Array:
    return np.asarray(cells.cast(pa.float64())) if pa.types.is_floating(cells.type) else numbers


def _number_text(number: float, scheme: int) -> str:
    if math.isnan(number):
        return _MISSING
    if scheme > 1 and not (abs(number) < 2**53 and number.is_integer()):
        return f"{_hash(struct.pack('<d', number), _SPARKS_SEED):X}"
    return java_text(number)
