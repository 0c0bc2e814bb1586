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
from ..pickling import NarrowPickler

SCHEMA = "key int, message_id long, part int, parts int, data binary"
WHOLE_SCHEMA = "key int, message_id long, data array<binary>"  # A row for each message.
ROW_BYTES = 1024
FAILURE = -1  # The key of a message that holds an InputError.
_ROWS_PER_BATCH = 1024
_IDS_PER_PARTITION = 2**32


def send(
    messages: Callable[[], Iterable[Message[Content]]], whole: bool
) -> Iterator[pa.RecordBatch]:
    """Small messages share a batch, since each batch costs as much as some hundred rows."""
    context, pickles = TaskContext.get(), _Pickles()
    message_id = context.partitionId() * _IDS_PER_PARTITION if context else 0
    as_batches = _in_whole_rows if whole else _in_small_rows
    for key, content in _with_failure(messages):
        message_id += 1
        pickles.add(key, message_id, content)
        if pickles.ends[-1] >= _ROWS_PER_BATCH * ROW_BYTES:
            yield from as_batches(pickles)
            pickles = _Pickles()
    if pickles.ends:
        yield from as_batches(pickles)


def _with_failure(messages: Callable[[], Iterable[Message[Content]]]) -> Iterator[Message[Any]]:
    """Bad input travels as a message, so that it ends in one error and not in task retries."""
    try:
        yield from messages()
    except InputError as error:
        yield Message(FAILURE, error)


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


class _Pickles:
    """Some messages, pickled one after another."""

    def __init__(self) -> None:
        self.keys, self.ids, self.ends = list[int](), list[int](), list[int]()
        self._stream = io.BytesIO()

    def add(self, key: int, message_id: int, content: object) -> None:
        NarrowPickler(self._stream, protocol=5).dump(content)
        self.keys.append(key)
        self.ids.append(message_id)
        self.ends.append(self._stream.tell())

    def cut(self) -> tuple[pa.Array, Array]:
        """Pieces of at most ROW_BYTES, and how many of them each message has."""
        starts = [0, *self.ends[:-1]]
        cuts = [np.arange(*bounds, ROW_BYTES) for bounds in zip(starts, self.ends, strict=True)]
        offsets = np.concatenate([*cuts, self.ends[-1:]])
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._stream.getbuffer())]
        pieces = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
        return pieces, np.array(list(map(len, cuts)), np.int32)


def _in_small_rows(pickles: _Pickles) -> Iterator[pa.RecordBatch]:
    pieces, counts = pickles.cut()
    firsts = np.cumsum(counts) - counts
    columns = {
        "key": np.repeat(np.array(pickles.keys, np.int32), counts),
        "message_id": np.repeat(np.array(pickles.ids, np.int64), counts),
        "part": (np.arange(len(pieces)) - np.repeat(firsts, counts)).astype(np.int32),
        "parts": np.repeat(counts, counts),
    }
    _, offset_bytes, data = pieces.buffers()
    for first in range(0, len(pieces), _ROWS_PER_BATCH):
        # A cast would fail on offsets past 2 GB, so each batch gets offsets of its own.
        offsets = np.frombuffer(offset_bytes, np.int64)[first : first + _ROWS_PER_BATCH + 1]
        own_offsets, count = (offsets - offsets[0]).astype(np.int32), len(offsets) - 1
        buffers = [None, pa.py_buffer(own_offsets), data[offsets[0] : offsets[-1]]]
        batch = {name: column[first : first + count] for name, column in columns.items()}
        yield pa.record_batch(batch | {"data": pa.Array.from_buffers(pa.binary(), count, buffers)})


def _in_whole_rows(pickles: _Pickles) -> Iterator[pa.RecordBatch]:
    pieces, counts = pickles.cut()
    data = pa.ListArray.from_arrays([0, *np.cumsum(counts)], pieces.cast(pa.binary()))
    columns = [pa.array(pickles.keys, pa.int32()), pa.array(pickles.ids), data]
    yield pa.record_batch(columns, ["key", "message_id", "data"])


def _open(key: int, runs: list[memoryview]) -> Message[Any]:
    content = pickle.loads(runs[0] if len(runs) == 1 else b"".join(runs))
    if key == FAILURE:
        raise content
    return Message(key, content)
