"""CSV and its kin."""

from collections import Counter

from ..._errors import InputError
from ..cells import FileCells, check_decoded
from ..engines.interface import Engine, Source
from ..faults import empty
from ..options import ReadOptions
from .header import Row, find_header, wanted_names
from .rows import split_rows, table_cells

_DELIMITERS = "\t;|,"  # Of equals the first wins, because a comma may be a decimal mark.
_HEAD_LINES = 200


def read_delimited(engine: Engine, source: Source, options: ReadOptions) -> FileCells:
    head = check_decoded(engine.head(source, _HEAD_LINES), source.path)
    delimiter = _checked(options.given.delimiter) or _likeliest(head, options)
    rows = split_rows(head, delimiter)
    if not rows:
        raise empty(source.path)
    is_cut = head.count("\n") >= _HEAD_LINES and len(rows) > 2  # Its last row may be partial.
    header = find_header(rows[:-1] if is_cut else rows, options, source.path)
    batches = engine.delimited(source, delimiter, len(header.names))
    return table_cells(source.path, batches, header, delimiter, len(source.files), options)


def _checked(given: str | None) -> str | None:
    delimiter = {"\\t": "\t", "tab": "\t", "space": " "}.get(given or "", given)
    if delimiter and len(delimiter) > 1:
        raise InputError(f"--delimiter must be one character, tab or space, not {delimiter!r}.")
    return delimiter


def _likeliest(head: str, options: ReadOptions) -> str:
    marks = (_checked(options.remembered.delimiter) or "") + _DELIMITERS
    evenness = {mark: _evenness(split_rows(head, mark)) for mark in marks}
    best = max(marks, key=lambda mark: evenness[mark])
    whole = split_rows(head, best)
    if evenness[best] or not whole or whole[0][0] in wanted_names(options):
        return best
    spaced = split_rows(head, " ")
    return " " if len(spaced[0]) > 1 and _evenness(spaced) >= len(spaced) - 1 else best


def _evenness(rows: list[Row]) -> int:
    """How many rows have the commonest number of cells, if that is more than one."""
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    return count if width > 1 else 0
