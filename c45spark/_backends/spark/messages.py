"""Python objects as DataFrame rows, so that Spark can cache, shuffle and collect them.

A message is pickled and cut into small rows. Spark puts 10,000 rows in an Arrow batch, and
every task maps and clears fresh buffers of a batch's size. With rows of 8 kB, those page
faults take a tenth of a fit.
"""

import io
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from ..._algorithm.jit import Array
from ..._data.blocks import changed_input
from ..._errors import InputError
from ..interface import Content, Message

SCHEMA = "key int, message_id long, part int, parts int, data binary"
WHOLE_SCHEMA = "key int, message_id long, data array<binary>"  # A row for each message.
ROW_BYTES = 1024
FAILURE = -1  # The key of a message that holds an InputError.
_ROWS_PER_BATCH = 1024
_IDS_PER_PARTITION = 2**32
_LEAST_SPARSE_CELLS, _MOST_SPARSE_SHARE = 1 << 20, 0.1


def send(
    messages: Callable[[], Iterable[Message[Content]]], whole: bool
) -> Iterator[pa.RecordBatch]:
    """Bad input travels as a message, so that it ends in one error and not in task retries."""
    context = TaskContext.get()
    as_rows = _as_one_row if whole else _as_rows
    message_id = context.partitionId() * _IDS_PER_PARTITION if context else 0
    try:
        for key, content in messages():
            message_id += 1
            yield from as_rows(key, message_id, _cut(content))
    except InputError as error:
        yield from as_rows(FAILURE, message_id + 1, _cut(error))


def receive(batches: Iterable[pa.RecordBatch]) -> Iterator[Message[Any]]:
    """Put messages together again, in whatever order their rows come."""
    pending: dict[int, list[tuple[int, int, memoryview]]] = {}
    for batch in filter(len, batches):
        keys, ids, parts, totals = (column.to_numpy() for column in batch.columns[:4])
        data = batch.column(4).cast(pa.large_binary())
        offsets = np.frombuffer(data.buffers()[1], np.int64)[data.offset :]
        breaks = 1 + np.flatnonzero((np.diff(ids) != 0) | (np.diff(parts) != 1))
        for start, end in zip([0, *breaks], [*breaks, len(batch)], strict=True):
            run = memoryview(data.buffers()[2])[offsets[start] : offsets[end]]
            found = pending.setdefault(ids[start], [])
            found.append((parts[start], end - start, run))
            if sum(count for _, count, _ in found) == totals[start]:
                del pending[ids[start]]
                yield _open(int(keys[start]), [run for _, _, run in sorted(found)])
    if pending:
        raise changed_input()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """A block of sparse vectors is nearly all zeros, which need not travel."""
        if type(value) is np.ndarray and value.dtype == float and value.size >= _LEAST_SPARSE_CELLS:
            probe = value.flat[:: value.size // 1021]
            if np.count_nonzero(probe) < _MOST_SPARSE_SHARE * len(probe):
                filled = np.flatnonzero(value)
                return _dense, (value.shape, filled, value.flat[filled])
        return NotImplemented


def _dense(shape: tuple[int, ...], filled: Array, values: Array) -> Array:
    array = np.zeros(shape)
    array.flat[filled] = values
    return array


def _cut(content: object) -> pa.Array:
    """The pickled content, in pieces of ROW_BYTES."""
    stream = io.BytesIO()
    _Pickler(stream, protocol=5).dump(content)
    data = pa.py_buffer(stream.getbuffer())
    offsets = np.append(np.arange(0, len(data), ROW_BYTES), len(data))
    return pa.Array.from_buffers(
        pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), data]
    )


def _as_rows(key: int, message_id: int, pieces: pa.Array) -> Iterator[pa.RecordBatch]:
    data = pieces.buffers()[2]
    for first in range(0, len(pieces), _ROWS_PER_BATCH):
        count = min(_ROWS_PER_BATCH, len(pieces) - first)
        run = data[first * ROW_BYTES : (first + count) * ROW_BYTES]
        offsets = np.minimum(np.arange(count + 1, dtype=np.int32) * ROW_BYTES, len(run))
        yield pa.RecordBatch.from_pydict(
            {
                "key": np.full(count, key, np.int32),
                "message_id": np.full(count, message_id, np.int64),
                "part": np.arange(first, first + count, dtype=np.int32),
                "parts": np.full(count, len(pieces), np.int32),
                "data": pa.Array.from_buffers(
                    pa.binary(), count, [None, pa.py_buffer(offsets), run]
                ),
            }
        )


def _as_one_row(key: int, message_id: int, pieces: pa.Array) -> Iterator[pa.RecordBatch]:
    data = pa.ListArray.from_arrays([0, len(pieces)], pieces.cast(pa.binary()))
    columns = [pa.array([key], pa.int32()), pa.array([message_id]), data]
    yield pa.record_batch(columns, ["key", "message_id", "data"])


def _open(key: int, runs: list[memoryview]) -> Message[Any]:
    content = pickle.loads(runs[0] if len(runs) == 1 else b"".join(runs))
    if key == FAILURE:
        raise content
    return Message(key, content)
