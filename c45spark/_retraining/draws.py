"""A number in [0, 1) for each row, from Spark's xxhash64 of its key's text, on either engine.

Stores depend on the seed, and on the hashed text, staying the same.

A table of a few categories holds few different rows. If all copies of one drew alike, a model
would never see whole parts of its data, and would be judged on just those. So the copies of a
common row are numbered, and each has a draw of its own. The first few still draw alike, so that
a row which was delivered twice is not on both sides.
"""

import math
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from xxhash import xxh64_intdigest as _hash

from .._algorithm.jit import Array
from .._algorithm.tree import runs_from
from .._backends.choosing import fields_of, is_spark
from .._backends.spark.expressions import TEMPORARY, Expressions
from .._data.arrow_table import ArrowTable
from .._data.blocks import Cells, Layout
from .._data.fields import VECTOR, AnyTable
from .._errors import InputError
from .._schema.columns import EXACT_DOUBLES, Column, Schema, is_whole_type, java_text
from .._session import quote

_DRAWN_ALIKE = 3
_MOST_COMMON_ROWS = 2000  # Rarer ones draw alike, so that the driver can list the others.
_MOST_PARTS = 200_000
_MOST_IN_ONE_TASK = 10_000_000
_NUMBER, _PARTITION = f"{TEMPORARY}copy", f"{TEMPORARY}partition"
_SEED, _SPARKS_SEED, _RANGE = 4508, 42, 1 << 30
_MISSING = "NaN"


def spark_draw(expressions: Expressions, columns: list[Column], scheme: int) -> str:
    texts = []
    for column in columns:
        if column.type == VECTOR:
            texts.append(expressions.vector(column.name))
            continue
        value = as_read = expressions.value(column)
        if scheme > 1 and not column.is_categorical:
            value = _portable_text(value)
        if scheme > 2 and is_whole_type(expressions.type_of(column.name)):
            whole = expressions.name(column.name)
            is_exact = f"{whole} between {-EXACT_DOUBLES} and {EXACT_DOUBLES}"
            value = f"if({is_exact}, {value}, cast({whole} as string))"
        if column.missing_codes:
            value = f"if({expressions.is_among(as_read, column.missing_codes)}, null, {value})"
        texts.append(f"coalesce(cast({value} as string), '{_MISSING}')")
    return _spark_draw_of(texts)


def _spark_copy_draw(draw: str, label_draw: str, number: str) -> str:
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


def _local_copy_draws(draws: Array, label_draws: Array, numbers: Array) -> Array:
    """As `_spark_copy_draw`."""
    hashes = [_SPARKS_SEED] * len(draws)
    for part in (draws, label_draws, numbers):
        hashes = list(map(_hash, map(struct.Struct("<d").pack, part.tolist()), hashes))
    return _local_draws_of(hashes)


def _local_draws_of(hashes: list[int]) -> Array:
    start = _hash(struct.pack("<q", _SEED), _SPARKS_SEED)
    return np.array([_hash(struct.pack("<Q", each), start) % _RANGE / _RANGE for each in hashes])


def cells_of(table: pa.Table, column: Column) -> Cells:
    if column.type == VECTOR:
        raise InputError(f"Only Spark can hash the vector {column.name!r}. Name a holdoutKey.")
    layout = Layout(Schema((column,), column), has_label=False)
    return ArrowTable(table).cells(layout, 0, len(table))


def _texts(table: pa.Table, column: Column, scheme: int) -> Array:
    cells = cells_of(table, column)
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
    if not pa.types.is_floating(cells.type):
        return numbers
    return np.where(np.isnan(numbers), np.nan, np.asarray(cells.cast(pa.float64())))


def _number_text(number: float, scheme: int) -> str:
    if math.isnan(number):
        return _MISSING
    if scheme > 1 and not (abs(number) < 2**53 and number.is_integer()):
        return f"{_hash(struct.pack('<d', number), _SPARKS_SEED):X}"
    return java_text(number)


def with_counts_parted(table: AnyTable, count: str, rows: int) -> AnyTable:
    """Each counted row as copies, among which its count is shared, so that they can draw apart."""
    most, count = _MOST_PARTS // rows, fields_of(table).find(count, "--count-col").name
    if most < 2:  # So many rows divide evenly as they are.
        return table
    if is_spark(table):
        whole = F.col(quote(count)).cast("long")
        parts = F.least(whole, F.lit(most))
        numbered = table.where(whole > 0).withColumn(
            _NUMBER, F.explode(F.sequence(F.lit(0), parts - 1))
        )
        return numbered.withColumn(count, F.floor((whole + F.col(_NUMBER)) / parts)).drop(_NUMBER)
    counts = np.asarray(table[count].cast(pa.float64())).astype(np.int64)
    each = counts.clip(max=most)
    shares = (counts.repeat(each) + runs_from(np.zeros_like(each), each)) // each.repeat(each)
    copies = table.take(np.arange(len(each)).repeat(each))
    return copies.set_column(copies.column_names.index(count), count, pa.array(shares))


def _least_copies(rows: int) -> int:
    return max(_DRAWN_ALIKE + 1, rows // _MOST_COMMON_ROWS)


def local_copies_apart(draws: Array, label_draws: Array, order_draws: Array) -> Array:
    """The draws, of which those of later copies are new. The last only orders them."""
    rows = pd.DataFrame({"draw": draws, "label": label_draws, "order": order_draws})
    common = rows[rows.groupby("draw")["draw"].transform("size") >= _least_copies(len(rows))]
    numbers = common.sort_values("order", kind="stable").groupby(["draw", "label"]).cumcount() + 1
    later = numbers[numbers > _DRAWN_ALIKE]
    places, apart = later.index.to_numpy(), draws.copy()
    apart[places] = _local_copy_draws(draws[places], label_draws[places], np.asarray(later, float))
    return apart


def spark_copies_apart(table: DataFrame, draw: str, label_draw: str, order_draw: str) -> DataFrame:
    """As `local_copies_apart`, for the column `draw` and two expressions."""
    counts = table.groupBy(draw).count().where(F.col("count") > _DRAWN_ALIKE)
    commonest = counts.orderBy(F.desc("count")).limit(2 * _MOST_COMMON_ROWS).collect()
    least = _least_copies(table.count()) if commonest else 0
    common = {value: copies for value, copies in commonest if copies >= least}
    if not common:
        return table
    # One task cannot number so many, and with so many it does not matter which are held out.
    too_many = [value for value, copies in common.items() if copies > _MOST_IN_ONE_TASK]
    partition = F.when(F.expr(_is_among(draw, too_many)), F.spark_partition_id())
    copies = Window.partitionBy(draw, F.expr(label_draw), _PARTITION).orderBy(F.expr(order_draw))
    is_common, own_draw = _is_among(draw, list(common)), _spark_copy_draw(draw, label_draw, _NUMBER)
    numbered = (
        table.where(is_common)
        .withColumn(_PARTITION, partition)
        .withColumn(_NUMBER, F.row_number().over(copies))
        .withColumn(draw, F.expr(f"if({_NUMBER} > {_DRAWN_ALIKE}, {own_draw}, {draw})"))
        .drop(_PARTITION, _NUMBER)
    )
    return table.where(f"not {is_common}").union(numbered)


def _is_among(draw: str, values: list[float]) -> str:
    listed = ", ".join(f"{value!r}D" for value in values)
    return f"({draw} in ({listed}))" if values else "false"
