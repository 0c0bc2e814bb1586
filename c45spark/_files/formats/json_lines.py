"""JSON Lines, or one array. Numbers and booleans keep their types, and texts are read as in CSV."""

import json

import pyarrow as pa

from ..._schema.columns import TEXT
from ..cells import FileCells, Notes, as_texts, check_decoded
from ..engines.interface import Engine, Source
from ..options import ReadOptions

_HEAD_LINES = 20


def read_json(engine: Engine, source: Source, options: ReadOptions) -> FileCells:
    path = source.path
    head = check_decoded(engine.head(source, _HEAD_LINES), path)
    batches, schema = engine.json(source, _is_array_over_lines(head))
    texts = {each.name for each in options.known or () if each.kind == TEXT}
    texts.update(options.listed("text_cols"))
    types = {
        field.name: field.type
        for field in schema
        if field.type != pa.string() and (field.name not in texts or pa.types.is_nested(field.type))
    }
    are_typed = [name in types for name in schema.names]

    def parse(batch: pa.RecordBatch, _: Notes) -> list[list[pa.Array]]:
        pairs = zip(batch.columns, are_typed, strict=False)
        return [
            [
                cells if is_typed else as_texts(_spelled(cells), path, trim=False)
                for cells, is_typed in pairs
            ]
        ]

    return FileCells(path=path, batches=batches, names=schema.names, parse=parse, types=types)


def _is_array_over_lines(head: str) -> bool:
    first, _, rest = head.strip().partition("\n")
    if not (first.startswith("[") and rest):
        return False
    try:
        json.loads(first)
    except ValueError:
        return True
    return False


def _spelled(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):  # Arrow would write 1.0 as 1.
        return pa.array(
            [None if cell is None else repr(cell) for cell in cells.to_pylist()], pa.string()
        )
    return cells.cast(pa.string())
