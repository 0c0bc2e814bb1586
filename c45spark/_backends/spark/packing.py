"""A layout's columns on their way from the JVM to Python.

A row's numbers travel as one array, and its texts as one run of bytes, so Arrow sees few
columns. A vector travels whole, so the plan does not grow with its width.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._algorithm.jit import Array
from ..._data.blocks import Cells, Layout, Texts
from ..._data.fields import other_size
from ..._errors import InputError
from ..._schema.columns import Column, Schema
from ..._schema.roles import Role
from ..._text.notation import values_of
from .expressions import Expressions

WRITTEN = "written"
_END, _MISSING = b"\xff", b"\xfe\xfd"  # No UTF-8 text holds these bytes.
_TRANSPOSED_AT_ONCE = 1024  # So many rows stay in the processor's cache.


def pack(expressions: Expressions, layout: Layout) -> dict[str, str]:
    """The expression of each packed column."""
    packed = {}

    def value(column: Column, index: int) -> str:
        """Numbers and dates in text travel by themselves, since Python reads them."""
        if not expressions.is_written(column):
            return expressions.value(column, layout.schema.time_zone)
        packed[f"{WRITTEN}{index}"] = expressions.value(column)
        return "cast(null as double)"

    numbers, texts = (
        [value(column, index) for index, column in enumerate(columns) if column.slot is None]
        for columns in (layout.numeric, layout.categorical)
    )
    if numbers:
        packed["numbers"] = f"array({', '.join(numbers)})"
    if texts:
        end, missing = (f"cast(X'{mark.hex()}' as string)" for mark in (_END, _MISSING))
        filled = ", ".join(f"coalesce({text}, {missing})" for text in texts)
        packed["texts"] = f"cast(concat_ws({end}, {filled}, '') as binary)"
    if layout.schema.vector:
        packed["vector"] = expressions.vector(layout.schema.vector)
    for role, column in layout.roles.items():
        packed[role.param] = expressions.value(column, layout.schema.time_zone)
    return packed or {"nothing": "0"}


def in_blocks(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    """Each has about that many rows."""
    waiting = list[pa.RecordBatch]()
    for batch in batches:
        for start in range(0, len(batch), size):
            waiting.append(batch.slice(start, size))
            if sum(map(len, waiting)) >= size:
                yield pa.Table.from_batches(waiting)
                waiting = []
    if waiting:
        yield pa.Table.from_batches(waiting)


def unpack(table: pa.Table, layout: Layout) -> Cells:
    """In a layout, the slots of a vector come before any plain column."""
    numeric, coded = (
        [column.slot for column in columns if column.slot is not None]
        for columns in (layout.numeric, layout.categorical)
    )
    numbers, texts = np.empty((len(layout.numeric), len(table))), list[Texts]()
    if layout.schema.vector:
        vectors = table["vector"].combine_chunks()
        numbers[: len(numeric)] = _slots(vectors, numeric, layout.schema)
        texts += map(Texts.of_numbers, _slots(vectors, coded, layout.schema))
    if "numbers" in table.column_names:
        _transpose(table["numbers"], numbers[len(numeric) :])
        for name in (name for name in table.column_names if name.startswith(WRITTEN)):
            index = int(name.removeprefix(WRITTEN))
            column, zone = layout.numeric[index], layout.schema.zone
            numbers[index] = values_of(table[name].combine_chunks(), column, zone)
        layout.read_as_decimals(numbers)
    if "texts" in table.column_names:
        texts += _texts(table["texts"], len(layout.categorical) - len(coded))
    roles: dict[Role, Texts | Array] = {}
    for role, column in layout.roles.items():
        cells = table[role.param].combine_chunks()
        if column.is_categorical:
            roles[role] = Texts.of(cells)
        elif pa.types.is_floating(cells.type):
            roles[role] = np.asarray(cells)
        else:
            roles[role] = values_of(cells, column, layout.schema.zone)
    return Cells(numbers, texts, roles).as_meant(layout)


def _transpose(lists: pa.ChunkedArray, numbers: Array) -> None:
    start = 0
    for chunk in lists.chunks:
        cells = np.asarray(chunk.flatten()).reshape(-1, len(numbers))
        for first in range(0, len(cells), _TRANSPOSED_AT_ONCE):
            part = cells[first : first + _TRANSPOSED_AT_ONCE]
            np.add(part.T, 0.0, out=numbers[:, start : start + len(part)])  # Makes -0.0 into 0.0.
            start += len(part)


def _texts(joined: pa.ChunkedArray, width: int) -> Iterator[Texts]:
    cells = pa.chunked_array(list(map(_cut_at_ends, joined.chunks)))
    encoded = cells.dictionary_encode().combine_chunks()
    if len(encoded) != len(joined) * width:
        raise InputError(
            "A text column holds bytes that are not UTF-8. Read its source in the right encoding."
        )
    shared = encoded.indices.to_numpy().reshape(-1, width)
    without_ends = pc.binary_replace_slice(encoded.dictionary, -1, 2**31, b"")
    dictionary = without_ends.cast(pa.binary()).view(pa.string())
    is_text = np.asarray(pc.not_equal(without_ends, _MISSING))
    renumbered = np.full(len(dictionary), -1, np.int32)
    for index in range(width):
        column = np.ascontiguousarray(shared[:, index])
        present = pd.unique(column)
        present = present[is_text[present]]
        renumbered[present] = np.arange(len(present))
        yield Texts(renumbered[column], dictionary.take(present))


def _cut_at_ends(joined: pa.Array) -> pa.Array:
    """Each cell keeps its end, so that no byte has to move."""
    _, offsets, data = joined.cast(pa.large_binary()).buffers()
    first, last = np.frombuffer(offsets, np.int64)[[joined.offset, joined.offset + len(joined)]]
    ends = first + 1 + np.flatnonzero(np.frombuffer(data, np.uint8)[first:last] == _END[0])
    buffers = [None, pa.py_buffer(np.append(first, ends)), data]
    return pa.Array.from_buffers(pa.large_binary(), len(ends), buffers)


def _slots(vectors: pa.StructArray, wanted: list[int], schema: Schema) -> Array:
    """The (wanted slots, rows) values of sparse and dense vectors."""
    kinds, sizes, indexes, values = vectors.flatten()
    known, dense = np.asarray(kinds.is_valid()), np.asarray(kinds.fill_null(0)) == 1
    lengths = np.asarray(pc.list_value_length(values).fill_null(0))
    found_sizes = np.where(dense, lengths, np.asarray(sizes.fill_null(0)))
    if (found_sizes[known] != schema.vector_size).any():
        raise other_size(schema)
    rows = np.repeat(np.arange(len(vectors)), lengths)
    slots = np.arange(len(rows)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    slots[~dense[rows]] = np.asarray(indexes.flatten())
    distinct, places = np.unique(np.array(wanted, int), return_inverse=True)
    index_of = np.full(schema.vector_size, -1)
    index_of[distinct] = np.arange(len(distinct))
    kept = index_of[slots] >= 0
    found = np.zeros((len(distinct), len(vectors)))
    found[index_of[slots[kept]], rows[kept]] = np.asarray(values.flatten())[kept] + 0.0
    found[:, ~known] = np.nan
    return found if distinct.tolist() == wanted else found[places]
