"""LIBSVM: a label, then pairs of an index and a value. Index 3 becomes the column f3."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ..._algorithm.jit import Array
from ..._errors import InputError
from ..cells import FileCells, Notes, from_rows, lines_of
from ..engines.interface import Engine, Source
from ..faults import bad_line, empty
from ..options import ReadOptions

MOST_COLUMNS = 10_000
_BATCH_CELLS = 4_000_000
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ROW = re.compile(rf"{_NUMBER}(?:\s+\d{{1,15}}:{_NUMBER})*+")


def read_libsvm(engine: Engine, source: Source, options: ReadOptions) -> FileCells:
    """An index that a row lacks is 0, so a file to score need not have all of the model's."""
    batches, path = engine.lines(source), source.path
    batches = batches._replace(partitions=engine.keep(batches.partitions))

    def index_range(batch: pa.RecordBatch) -> set[int]:
        indexes = _pairs(_rows(batch, path))[1]
        return {int(indexes.min(initial=1)), int(indexes.max())} if len(indexes) else set()

    ends = batches.partitions.map_contents(index_range).reduce(set.union) or set()
    ends |= {int(each.name[1:]) for each in options.known or () if re.fullmatch(r"f\d+", each.name)}
    if not ends:
        raise empty(path)
    first, last = min(1, *ends), max(ends)
    if last > MOST_COLUMNS:
        raise InputError(
            f"{path} has the index {last:,}, and the limit for plain columns is {MOST_COLUMNS:,}. "
            "Read it as one vector, with --features-col features on Spark."
        )
    size = _BATCH_CELLS // (last + 1)

    def parse(batch: pa.RecordBatch, _: Notes) -> Iterator[list[pa.Array]]:
        rows = _rows(batch, path)
        for part in (rows[start : start + size] for start in range(0, len(rows), size)):
            values, (numbers, indexes, filled) = np.zeros((last + 1, len(part))), _pairs(part)
            values[indexes, numbers] = filled
            yield [*from_rows([row[:1] for row in part], 1, path), *map(pa.array, values[first:])]

    names = [f"f{index}" for index in range(first, last + 1)]
    label = options.label or "label"
    return FileCells(
        path=path,
        batches=batches,
        names=[label, *names],
        parse=parse,
        types=dict.fromkeys(names, pa.float64()),
        label=label,
    )


def _rows(batch: pa.RecordBatch, path: str) -> list[list[str]]:
    """Each row's label, and then its indexes and values in turn."""
    return list(filter(None, map(_words, lines_of(batch, path))))


def _words(line: str) -> list[str]:
    row = line.partition("#")[0].strip()
    if not row or _ROW.fullmatch(row):
        return row.replace(":", " ").split()
    if "qid:" in row:
        raise bad_line("has query ids, which are not supported.", line)
    if "," in row.split()[0]:
        raise bad_line("has several labels, which are not supported.", line)
    raise bad_line("is not `label index:value ...`. Fix it.", line)


def _pairs(rows: list[list[str]]) -> tuple[Array, Array, Array]:
    """The row, the index and the value of each pair."""
    flat = np.array([word for row in rows for word in row[1:]], float)
    numbers = np.repeat(np.arange(len(rows)), [len(row) // 2 for row in rows])
    return numbers, flat[::2].astype(np.int64), flat[1::2]
