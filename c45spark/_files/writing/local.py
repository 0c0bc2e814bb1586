"""Writing in this process."""

import base64
import csv
import json
import uuid
from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..._storage.local_files import local_path
from . import DELIMITERS, as_text_cell

_BATCH_CELLS = 500_000


def write_partitions(
    partitions: Iterator[tuple[str, pa.Table]], kind: str, guard: bool, folder: str
) -> None:
    """`partitions` are the names of folders, each with its rows."""
    for name, rows in partitions:
        local_path(f"{folder}/{name}").mkdir(parents=True)
        write_part(iter([rows]), kind, guard, f"{folder}/{name}")


def write_part(parts: Iterator[pa.Table], kind: str, guard: bool, folder: str) -> None:
    ending = "snappy.parquet" if kind == "parquet" else kind
    write_file(parts, kind, guard, local_path(folder) / f"part-00000-{uuid.uuid4()}-c000.{ending}")


def write_file(parts: Iterator[pa.Table], kind: str, guard: bool, path: Path) -> None:
    """From at least one part. With `guard`, no cell of a CSV file is a formula."""
    first = next(parts)
    names, parts = first.column_names, chain([first], parts)
    if kind in ("parquet", "orc"):
        from pyarrow import orc

        is_orc = kind == "orc"
        with orc.ORCWriter(str(path)) if is_orc else pq.ParquetWriter(path, first.schema) as file:
            for part in parts:
                file.write(part)
        return
    with path.open("w", encoding="utf-8", newline="") as stream:
        if kind == "json":
            for row in _rows(parts, _values):
                filled = {
                    name: cell for name, cell in zip(names, row, strict=True) if cell is not None
                }
                stream.write(_json(filled) + "\n")
        else:
            writer = csv.writer(stream, delimiter=DELIMITERS[kind], lineterminator="\n")
            writer.writerow(map(as_text_cell if guard else str, names))
            writer.writerows(_rows(parts, lambda column: _csv_cells(column, guard)))


def has_formula(texts: pa.ChunkedArray) -> bool:
    return any(text and as_text_cell(text) != text for text in texts.unique().to_pylist())


def _rows(
    parts: Iterator[pa.Table], cells: Callable[[pa.Array], list[object]]
) -> Iterator[tuple[object, ...]]:
    for part in parts:
        for batch in part.to_batches(max(1, _BATCH_CELLS // part.num_columns)):
            yield from zip(*map(cells, batch.columns), strict=True)


def _values(column: pa.Array) -> list[object]:
    if column.type == pa.float32():  # Its own shortest digits, and not those of a double.
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_map(column.type):
        return [None if pairs is None else dict(pairs) for pairs in column.to_pylist()]
    return list(column.to_pylist())


def _csv_cells(column: pa.Array, guard: bool) -> list[object]:
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return _values(column)
    if pa.types.is_nested(kind):
        return [None if cell is None else _json(cell) for cell in _values(column)]
    encoded = column.dictionary_encode()
    texts = [_text(value) for value in encoded.dictionary.to_pylist()]
    texts = list(map(as_text_cell, texts)) if guard else texts
    return list(pa.array(texts, pa.string()).take(encoded.indices).to_pylist())


def _json(value: object) -> str:
    def plain(other: object) -> float | str:
        return float(other) if isinstance(other, Decimal) else _text(other)

    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=plain)


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value).lower() if isinstance(value, bool | date) else str(value)
