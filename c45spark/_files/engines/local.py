"""Reading files in this process, with Arrow."""

import csv
import glob
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import tzinfo
from functools import cached_property
from itertools import accumulate, islice, repeat
from pathlib import Path
from typing import Any, NoReturn, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ..._backends.interface import Content, Message, Partitions
from ..._backends.local import read_once
from ..._data.memory import release_freed_memory
from ..._errors import InputError
from ..._schema.times import zone_named
from ..._storage.local_files import local_path
from ..faults import BadLine, no_such_path, wrong_encoding
from .conditions import rows_where
from .interface import (
    FILE,
    RAGGED,
    Batches,
    Engine,
    Source,
    python_encoding,
    without_blanks,
)
from .local_formats import JsonRows, read_columnar

_BLOCK_BYTES = 8 << 20  # No row may be longer.
_BATCH_LINES = 50_000


class LocalEngine(Engine):
    def __init__(self, zone_name: str | None = None) -> None:
        self._zone_name = zone_name

    @cached_property
    def zone(self) -> tzinfo:
        from tzlocal import get_localzone

        return zone_named(self._zone_name) if self._zone_name else get_localzone()

    def files(self, path: str) -> list[str]:
        start = str(local_path(path))
        patterns = [glob.escape(start)] if os.path.exists(start) else _without_braces(start)
        matches = {match for pattern in patterns for match in glob.glob(pattern)}
        if not matches:
            raise no_such_path(path)
        found = (file for match in matches for file in _visible_files(Path(match), match == start))
        return sorted(str(file) for file in found if file.stat().st_size)

    def content(self, file: str) -> bytes:
        return Path(file).read_bytes()

    def head(self, source: Source, lines: int) -> str:
        with _opened(source.files[0], source) as stream:
            return "".join(islice(stream, lines))

    def lines(self, source: Source) -> Batches:
        def batches(file: str) -> Iterator[pa.RecordBatch]:
            with _opened(file, source) as stream:
                while lines := list(islice(stream, _BATCH_LINES)):
                    yield _with_file(pa.record_batch({"line": lines}), file, source)

        return self._batches(batch for file in source.files for batch in batches(file))

    def find(self, source: Source, bad: BadLine) -> tuple[str, int] | None:
        wanted = without_blanks(bad.text)
        for file in source.files:
            with _opened(file, source) as stream:
                for number, line in enumerate(stream, 1):
                    if wanted in f"\n{without_blanks(line)}\n":
                        return file, number
        return None

    def delimited(self, source: Source, delimiter: str, width: int) -> Batches:
        def batches(file: str) -> Iterator[pa.RecordBatch]:
            cells, ragged = _read_csv(file, source, delimiter, width)
            blank = [pa.nulls(len(ragged), pa.string())] * width
            parts = [[*batch.columns, pa.nulls(len(batch), pa.string())] for batch in cells]
            for columns in [[*blank, pa.array(ragged, pa.string())], *parts]:
                names = [*(f"c{index}" for index in range(width)), RAGGED]
                yield _with_file(pa.record_batch(columns, names), file, source)

        return self._batches(batch for file in source.files for batch in batches(file))

    def json(self, source: Source, is_one_array: bool) -> tuple[Batches, pa.Schema]:
        def texts(file: str) -> Iterator[str]:
            with _opened(file, source) as stream:
                if is_one_array:
                    yield stream.read()
                else:
                    yield from filter(str.strip, stream)

        rows, counts = JsonRows(), []
        for file in source.files:
            counts.append(sum(map(rows.add, texts(file))))
        batch = rows.as_batch(source.path)
        numbered = batch.rename_columns([f"c{index}" for index in range(batch.num_columns)])
        parts = map(numbered.slice, accumulate(counts, initial=0), counts)
        return self._batches(map(_with_file, parts, source.files, repeat(source))), batch.schema

    def of_batch(self, batch: pa.RecordBatch) -> Batches:
        return self._batches([batch])

    def keep(self, partitions: Partitions[Content]) -> Partitions[Content]:
        return partitions.keep()

    def table(self, partitions: Partitions[list[pa.Array]], schema: pa.Schema) -> pa.Table:
        with partitions.resources:
            parts = [pa.record_batch(columns, schema=schema) for _, columns in partitions.collect()]
        release_freed_memory()
        return pa.Table.from_batches(parts, schema)

    def marked(self, table: pa.Table, names: list[str], mark: str) -> pa.Table:
        chosen = set(names)
        fields = (
            field.with_metadata({**(field.metadata or {}), mark: ""})
            if field.name in chosen
            else field
            for field in table.schema
        )
        return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))

    def heed_case(self) -> None:
        """A table in memory does so by itself."""

    def columnar(self, kind: str, source: Source) -> pa.Table:
        return read_columnar(kind, source, self.zone)

    def other(self, kind: str, path: str | None, options: Mapping[str, Any]) -> NoReturn:
        raise InputError(f"Only Spark reads the format {kind}. Use --engine spark.")

    def where(self, table: pa.Table, condition: str) -> pa.Table:
        return rows_where(table, condition, self.zone)

    def _batches(self, batches: Iterable[pa.RecordBatch]) -> Batches:
        queues = [deque([Message(0, batch)]) for batch in batches if len(batch)]
        return Batches(self, read_once(ExitStack(), queues))


def _with_file(batch: pa.RecordBatch, file: str, source: Source) -> pa.RecordBatch:
    return batch.append_column(FILE, pa.repeat(file, len(batch))) if source.names_files else batch


def _without_braces(pattern: str) -> list[str]:
    """Hadoop's globs have {a,b}, which Python's lack."""
    found = re.search(r"\{([^{}]*)\}", pattern)
    if not found:
        return [pattern]
    choices = (pattern.replace(found[0], choice, 1) for choice in found[1].split(","))
    return [each for choice in choices for each in _without_braces(choice)]


def _visible_files(path: Path, is_named: bool = False) -> Iterator[Path]:
    if is_named or "=" in path.name or not path.name.startswith((".", "_")):
        if path.is_dir():
            for child in path.iterdir():
                yield from _visible_files(child)
        elif path.is_file():
            yield path


def _opened(file: str, source: Source) -> TextIO:
    """Bytes that cannot be decoded become U+FFFD, as in Spark."""
    encoding = python_encoding(source.encoding).replace("utf-8", "utf-8-sig")
    return io.TextIOWrapper(pa.input_stream(file), encoding, "replace", newline="")


def _read_csv(
    file: str, source: Source, delimiter: str, width: int
) -> tuple[list[pa.RecordBatch], list[str]]:
    """The rows of that width, and the text of the others."""
    if delimiter == " " or not delimiter.isascii():
        return _read_spaced_csv(file, source, delimiter, width)
    names, ragged = [f"c{index}" for index in range(width)], list[str]()

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row.text)
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=names,
                block_size=_BLOCK_BYTES,
                encoding=python_encoding(source.encoding),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=width > 1,  # In one column, such a line is an empty cell.
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except (UnicodeError, pa.ArrowInvalid) as error:
        if "straddling" in str(error):
            raise InputError(
                f"{file} has a quote that is never closed, or a row of over 8 MB. Fix it."
            ) from None
        raise wrong_encoding(file) from None
    is_spaced = any(re.search(f'{re.escape(delimiter)} +"', text) for text in ragged)
    if is_spaced or any(map(_has_spaced_quote, table.columns)):
        return _read_spaced_csv(file, source, delimiter, width)
    return table.to_batches(), ragged


def _has_spaced_quote(column: pa.ChunkedArray) -> bool:
    chunks = (chunk for chunk in column.chunks if b'"' in bytes(chunk.buffers()[2] or b""))
    return any(pc.any(pc.match_substring_regex(chunk, '^[ \t]+"')).as_py() for chunk in chunks)


def _read_spaced_csv(
    file: str, source: Source, delimiter: str, width: int
) -> tuple[list[pa.RecordBatch], list[str]]:
    """Python's reader is slower than Arrow's, but allows spaces before a quote."""
    batches, ragged = [], list[str]()
    with _opened(file, source) as stream:
        rows = _rows_and_texts(stream, delimiter)
        while some := list(islice(rows, _BATCH_LINES)):
            ragged += [text for row, text in some if len(row) != width]
            if columns := list(zip(*(row for row, _ in some if len(row) == width), strict=True)):
                batches.append(pa.record_batch(columns, list(map(str, range(width)))))
    return batches, ragged


def _rows_and_texts(stream: TextIO, delimiter: str) -> Iterator[tuple[list[str], str]]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in stream:
            taken.append(line)
            yield line.strip(" \r\n") + "\n" if delimiter == " " else line

    for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        yield row or [""], "".join(taken)
        taken.clear()


_TIMES_THE_TEXT, _BYTES_A_CELL = 5, 36
_SAMPLE_BYTES = 8 << 20
_PACKED_CELL_BYTES = 0.5  # What a cell of a workbook or of ORC may take on disk.


def needed_bytes(files: list[str], kind: str) -> float:
    """Five times the text, or more where its cells are short."""
    size = sum(map(os.path.getsize, files))
    if not size:
        return 0
    if kind == "parquet":
        first = pq.read_metadata(files[0])
        cells = first.num_rows * first.num_columns / os.path.getsize(files[0]) * size
    elif kind in ("orc", "excel"):
        cells = size / _PACKED_CELL_BYTES
    else:
        packed = pa.OSFile(files[0])
        codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(Path(files[0]).suffix.lower())
        with pa.input_stream(packed, codec) as stream:
            sample = stream.read(_SAMPLE_BYTES if codec else _SAMPLE_BYTES // 32)
            scale = size / packed.tell()
        size = scale * len(sample)
        cells = scale * (sample.count(b"\n") + max(sample.count(mark) for mark in b",;\t|"))
    return float(max(_TIMES_THE_TEXT * size, _BYTES_A_CELL * cells))
