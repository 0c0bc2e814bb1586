"""Python objects as DataFrame rows, so that Spark can cache, shuffle and collect them.

A parcel is pickled and cut into small rows. Spark puts 10,000 rows in an Arrow batch, and
every task maps and clears fresh buffers of a batch's size. With rows of 8 kB, those page
faults take a tenth of a fit.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from .._errors import InputError

SCHEMA = "key int, source long, part int, parts int, data binary"
ROW_BYTES = 1024
FAILURE = -1  # the key of a parcel that holds an InputError's message
_ROWS_PER_BATCH = 1024


class Parcel(NamedTuple):
    key: int
    content: Any


Task = Callable[[Iterator[Parcel]], Iterable[Parcel]]


def send(parcels: Callable[[], Iterable[Parcel]]) -> Iterator[pa.RecordBatch]:
    """Bad input travels as a parcel, so that it ends in a message and not in task retries."""
    context = TaskContext.get()
    source = (context.partitionId() if context else 0) << 32
    try:
        for parcel in parcels():
            source += 1
            yield from _cut(parcel, source)
    except InputError as error:
        yield from _cut(Parcel(FAILURE, str(error)), source + 1)


def receive(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
    """Put parcels together again, in whatever order their rows come."""
    pieces: dict[int, list[tuple[int, int, memoryview]]] = {}
    for batch in filter(len, batches):
        keys, sources, parts, totals = (column.to_numpy() for column in batch.columns[:4])
        data = batch.column(4).cast(pa.large_binary())
        offsets = np.frombuffer(data.buffers()[1], np.int64)[data.offset :]
        breaks = 1 + np.flatnonzero((np.diff(sources) != 0) | (np.diff(parts) != 1))
        for start, end in zip([0, *breaks], [*breaks, len(batch)], strict=True):
            run = memoryview(data.buffers()[2])[offsets[start] : offsets[end]]
            found = pieces.setdefault(sources[start], [])
            found.append((parts[start], end - start, run))
            if sum(count for _, count, _ in found) == totals[start]:
                del pieces[sources[start]]
                yield _open(int(keys[start]), [run for _, _, run in sorted(found)])
    if pieces:
        raise changed_input()


def changed_input() -> InputError:
    return InputError(
        "The input gave other rows when Spark had to read part of it again. Write it to "
        "Parquet or checkpoint it first, or set scratchDir."
    )


def _cut(parcel: Parcel, source: int) -> Iterator[pa.RecordBatch]:
    content = pa.py_buffer(pickle.dumps(parcel.content, protocol=5))
    total = -(-len(content) // ROW_BYTES)
    for first in range(0, total, _ROWS_PER_BATCH):
        count = min(_ROWS_PER_BATCH, total - first)
        piece = content[first * ROW_BYTES : (first + count) * ROW_BYTES]
        offsets = np.minimum(np.arange(count + 1, dtype=np.int32) * ROW_BYTES, len(piece))
        yield pa.RecordBatch.from_pydict(
            {
                "key": np.full(count, parcel.key, np.int32),
                "source": np.full(count, source, np.int64),
                "part": np.arange(first, first + count, dtype=np.int32),
                "parts": np.full(count, total, np.int32),
                "data": pa.Array.from_buffers(
                    pa.binary(), count, [None, pa.py_buffer(offsets), piece]
                ),
            }
        )


def _open(key: int, runs: list[memoryview]) -> Parcel:
    content = pickle.loads(runs[0] if len(runs) == 1 else b"".join(runs))
    if key == FAILURE:
        raise InputError(content)
    return Parcel(key, content)
