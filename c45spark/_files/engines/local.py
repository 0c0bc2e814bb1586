"""Reading files in this process, with Arrow."""

import csv
import glob
import io
import json
import os
import re
from array import array
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import tzinfo
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..._backends.interface import Backend, Message, Partitions
from ..._backends.local import LocalBackend
from ..._data.arrow_table import ArrowTable
from ..._errors import InputError
from ..._model.times import zone_named
from ..._storage.local_files import local_path
from ..faults import BadLine, bad_line, check_density, wrong_encoding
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
from .local_typed import read_typed

_BLOCK_BYTES = 8 << 20  # No row may be longer.
_BATCH_LINES = 50_000
_MOST_RAGGED = 1000  # No file has as many titles or totals, so these are enough for a refusal.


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
            raise InputError(f"Cannot read {path}: there is no such file or folder.")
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
                    yield pa.record_batch({"line": lines})

        return self._batches(batch for file in source.files for batch in batches(file))

    def find(self, source: Source, bad: BadLine) -> tuple[str, int] | None:
        wanted = without_blanks(bad.text)
        for file in source.files:
            with _opened(file, source) as stream:
                for number, line in enumerate(map(without_blanks, stream), 1):
                    if line == wanted or (not bad.is_whole and line.endswith(wanted)):
                        return file, number
        return None

    def delimited(self, source: Source, delimiter: str, width: int) -> Batches:
        def batches(file: str) -> Iterator[pa.RecordBatch]:
            cells, ragged = _read_csv(file, source, delimiter, width)
            blank = [pa.nulls(len(ragged), pa.string())] * width
            parts = [[*batch.columns, pa.nulls(len(batch), pa.string())] for batch in cells]
            for columns in [[*blank, pa.array(ragged, pa.string())], *parts]:
                names = [*(f"c{index}" for index in range(width)), RAGGED]
                if len(source.files) > 1:
                    columns, names = [*columns, pa.repeat(file, len(columns[0]))], [*names, FILE]
                yield pa.record_batch(columns, names)

        return self._batches(batch for file in source.files for batch in batches(file))

    def json(self, source: Source) -> tuple[Batches, pa.Schema]:
        columns, count = defaultdict[str, _JsonColumn](_JsonColumn), 0
        for file in source.files:
            with _opened(file, source) as stream:
                for line in filter(str.strip, stream):
                    for row in _json_rows(line):
                        for name, value in row.items():
                            columns[name].rows.append(count)
                            columns[name].values.append(value)
                        count += 1
        values = sum(len(column.rows) for column in columns.values())
        check_density(source.path, count, len(columns), values)
        batch = pa.record_batch({name: columns.pop(name).filled(count) for name in sorted(columns)})
        return self.of_batch(batch), batch.schema

    def of_batch(self, batch: pa.RecordBatch) -> Batches:
        return self._batches([batch])

    def keep(self, backend: Backend, partitions: Partitions) -> Partitions:
        return backend.keep(partitions)

    def table(self, backend: Backend, partitions: Partitions, schema: pa.Schema) -> pa.Table:
        with backend:
            parts = [
                pa.record_batch(columns, schema=schema)
                for _, columns in backend.collect(partitions)
            ]
        pa.default_memory_pool().release_unused()
        return pa.Table.from_batches(parts, schema)

    def typed(self, kind: str, path: str | None, options: Mapping[str, Any]) -> pa.Table:
        if path is None or kind not in ("parquet", "orc"):
            raise InputError(f"Only Spark reads the format {kind}. Use --engine spark.")
        return read_typed(kind, str(local_path(path)), self.files(path), self.zone)

    def where(self, table: pa.Table, condition: str) -> pa.Table:
        return rows_where(table, condition, self.zone)

    def _batches(self, batches: Iterable[pa.RecordBatch]) -> Batches:
        def drain(queue: deque[pa.RecordBatch]) -> Iterator[Message]:
            while queue:  # A task frees its batch when it is done with it.
                yield Message(0, queue.pop())

        partitions = [partial(drain, deque([batch])) for batch in batches if len(batch)]
        return Batches(self, LocalBackend(ArrowTable(pa.table({}))), partitions)


def _without_braces(pattern: str) -> list[str]:
    """Hadoop's globs have {a,b}, which Python's lack."""
    found = re.search(r"\{([^{}]*)\}", pattern)
    if not found:
        return [pattern]
    choices = (pattern.replace(found[0], choice, 1) for choice in found[1].split(","))
    return [each for choice in choices for each in _without_braces(choice)]


def _visible_files(path: Path, is_named: bool = False) -> Iterator[Path]:
    if is_named or "=" in path.name or not path.name.startswith((".", "_")):
        for child in path.iterdir() if path.is_dir() else ():
            yield from _visible_files(child)
        if path.is_file():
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

    def set_aside(row: Any) -> str:
        if len(ragged) < _MOST_RAGGED and row.text.strip(f' \t"{delimiter}'):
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
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside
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
            others = [text for row, text in some if len(row) != width and "".join(row).strip()]
            ragged += others[: _MOST_RAGGED - len(ragged)]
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
        yield row, "".join(taken)
        taken.clear()


def _json_rows(line: str) -> list[dict[str, Any]]:
    try:
        found = json.loads(line)
        return list(map(dict, found)) if isinstance(found, list) else [dict(found.items())]
    except (AttributeError, TypeError, ValueError):
        fault = "is not JSON Lines, with one object on each line, or the file needs --encoding."
        raise bad_line(fault, line) from None


class _JsonColumn:
    """The rows that have one key, and their values."""

    def __init__(self) -> None:
        self.rows, self.values = array("q"), list[Any]()

    def filled(self, count: int) -> pa.Array:
        """With a null for each other row."""
        places = np.full(count, -1)
        places[np.asarray(self.rows)] = np.arange(len(self.rows))
        return self._typed().take(pa.array(places, mask=places < 0))

    def _typed(self) -> pa.Array:
        kinds = set(map(type, self.values)) - {type(None)}
        if len(kinds) == 1 or kinds == {int, float}:
            with suppress(pa.ArrowException, OverflowError):
                return pa.array(self.values)
        texts = [
            each if isinstance(each, str | None) else json.dumps(each, separators=(",", ":"))
            for each in self.values
        ]
        return pa.array(texts, pa.string())
