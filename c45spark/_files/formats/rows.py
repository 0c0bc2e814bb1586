"""Telling a table's data from its other rows: headers, titles, blanks, totals and broken ones."""

import csv
import io
import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._algorithm.jit import Array
from ..._backends.interface import Partitions
from ..._errors import InputError, warn
from ..._schema.columns import Value
from ..._text.choosing import as_flag
from ..._text.forms import PADDING
from ..cells import NO_TEXT, FileCells, Notes, as_texts, by_row, check_decoded
from ..engines.interface import FILE, RAGGED, Batches
from ..faults import bad_line, line_with, ragged
from ..options import ReadOptions
from ..writing import without_guard
from .header import Header, Row, is_value, wanted_in_lower_case

_TOTAL = (
    r"(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt(?:summe)?|totaal|totale|合计|总计|合計)"
)
_NOTE = (
    r"(?i)^(?:[*†©]+ ?\pL|(?:sources?|notes?|last updated|generated|exported|copyright)\b.* "
    r"|\pL[\pL ]{2,30}: \S|\pL+ \S+ .*\.$)"
)
_MOST_NOTES, _MOST_CELLS_OF_A_NOTE = 20, 2
_HEADERS, _SKIPPED, _TOTALS, _NOTES = "headers", "skipped", "totals", "notes"
_EMPTY, _TITLES = "empty", "titles"


def table_cells(
    path: str, batches: Batches, header: Header, delimiter: str, files: int, options: ReadOptions
) -> FileCells:
    first, known = header.names[0], options.column(header.names[0])
    is_category = known and any(re.match(_TOTAL, str(value)) for value in known.categories)
    finds_totals = not (is_category or first in options.listed("text_cols"))
    wanted = wanted_in_lower_case(options)
    note_columns = {
        0,
        *(index for index, name in enumerate(header.names) if name.lower() in wanted),
    }
    skipped = tuple(options.listed("skip_starting"))
    known_values = {
        index: frozenset(column.categories + column.pooled)
        for index, column in enumerate(map(options.column, header.names))
        if column
    }
    rows = _TableParser(
        path, header, delimiter, skipped, finds_totals, files, note_columns, known_values
    )
    return FileCells(
        path=path,
        batches=batches,
        names=header.names,
        parse=rows.parse,
        check=partial(rows.check, batches.empty_rows),
        row_names=header.row_names,
        has_header=header.cells is not None,
        repeats=header.repeats,
    )


def split_rows(text: str, delimiter: str) -> list[Row]:
    """The rows that are not blank."""
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text, newline="")
    stripped = (line.strip(" \r\n") + "\n" for line in lines) if delimiter == " " else lines
    rows = csv.reader(stripped, delimiter=delimiter, skipinitialspace=True)
    cleaned = ([cell.replace("\r\n", "\n").strip(PADDING) for cell in row] for row in rows)
    return list(filter(any, cleaned))


@dataclass(frozen=True)
class _TableParser:
    path: str
    header: Header
    delimiter: str
    skipped: tuple[str, ...]  # How the rows start that the user wants skipped.
    finds_totals: bool
    files: int
    note_columns: set[int]  # Where notes are usually written, or would do harm.
    known_values: dict[int, frozenset[Value]]  # A model's columns, by their place.

    def parse(self, batch: pa.RecordBatch, notes: Notes) -> list[list[pa.Array]]:
        names = batch.schema.names
        files = batch[FILE] if FILE in names else pa.repeat(self.path, len(batch))
        for file in files.unique().to_pylist() if FILE in names else [self.path]:
            notes[_HEADERS, file] += 0
        is_data = np.ones(len(batch), bool)
        if RAGGED in names:
            is_data = np.array(batch[RAGGED].is_null())
            for row in np.flatnonzero(~is_data):
                self._check_ragged(batch[RAGGED][row].as_py(), files[row].as_py(), notes)
        columns = [as_texts(cells, self.path) for cells in batch.columns[: len(self.header.names)]]
        is_empty = _equal(columns, [], is_data)
        is_data &= ~is_empty
        for cells in self.header.titles:
            is_title = _equal(columns, cells, is_data)
            notes[_TITLES,] += int(is_title.sum())
            is_data &= ~is_title
        if self.header.cells:
            is_header = _equal(columns, self.header.cells, is_data)
            notes.update((_HEADERS, file) for file in files.filter(is_header).to_pylist())
            is_data &= ~is_header
            if is_empty.any():
                is_empty &= ~_above_header(is_header, is_data, files)
        notes[_EMPTY,] += int(is_empty.sum())
        if self.skipped:
            is_skipped = is_data & _starting(
                columns, "^(?:" + "|".join(map(_escaped, self.skipped)) + ")"
            )
            notes[_SKIPPED,] += int(is_skipped.sum())
            is_data &= ~is_skipped
        if not is_data.all():
            columns = [_kept(column, is_data) for column in columns]
        self._check_quotes(columns[-1])
        if self.finds_totals:
            totals = np.flatnonzero(
                by_row(columns[0], pc.match_substring_regex(columns[0].dictionary, _TOTAL + ":?$"))
            )
            notes.update((_TOTALS, columns[0][row].as_py()) for row in totals[: self.files + 1])
            lone = _lone_notes(columns)
            if lone.keys() & self.note_columns:
                notes.update((_NOTES, text) for texts in lone.values() for text in texts)
        for index, values in self.known_values.items():
            columns[index] = _without_guards(columns[index], values)
        return [columns]

    def check(self, left_out: int, notes: Notes) -> None:
        """`left_out` is how many empty rows the engine never passed on."""
        texts = [detail[0] for kind, *detail in sorted(notes) if kind == _NOTES]
        if 0 < len(texts) <= _MOST_NOTES:  # More of them are rows of free text.
            raise _has_notes(self.path, texts, self.header.names[0])
        for (kind, *detail), count in sorted(notes.items()):
            if kind == _HEADERS and self.header.cells and count == 0:
                raise InputError(
                    f"The header of {detail[0]} differs from that of the other files. "
                    "Give all the same columns, in the same order."
                )
            if kind == _HEADERS and count > 1:
                warn(f"Skipped {count - 1:,} rows of {detail[0]} that repeat the header.")
            if kind == _SKIPPED and count:
                logging.getLogger("c45spark").info("skipping %d rows, by --skip-starting", count)
            if kind == _TOTALS and count <= self.files:  # A word in more rows is a category.
                raise InputError(
                    f"A line of {self.path} {_totals_fault(detail[0])} If it is data, name "
                    f"{self.header.names[0]!r} in --text-cols."
                )
        if (repeats := notes[_TITLES,] - self.files * len(self.header.titles)) > 0:
            warn(f"Skipped {_rows(repeats)} of {self.path} with the same cells as a title.")
        if empty := left_out + notes[_EMPTY,]:
            warn(f"Skipped {_rows(empty)} of {self.path} in which every cell is empty.")

    def _check_ragged(self, text: str, file: str, notes: Notes) -> None:
        rows = split_rows(check_decoded(text, file), self.delimiter)
        if not rows and self.delimiter in text.strip(" "):
            notes[_EMPTY,] += 1
        for row in rows:
            start = next(filter(None, row))
            if row == self.header.cells:
                notes[_HEADERS, file] += 1
            elif start.startswith(self.skipped):
                notes[_SKIPPED,] += 1
            elif row in self.header.titles:
                notes[_TITLES,] += 1
            else:
                if total := re.match(_TOTAL + r"(?![a-z])", start):
                    raise bad_line(_totals_fault(total[0]), text)
                if pc.match_substring_regex(start, _NOTE).as_py():
                    skip = as_flag("--skip-starting", [_start_of(start)])
                    raise bad_line(
                        f"is a note, or a ragged row. Fix it, or skip it with {skip}.", text
                    )
                whose = "the header's" if self.header.cells else "the usual"
                remedy = "Fix it, check --delimiter, or skip such lines with --skip-starting TEXT."
                raise ragged(text, len(row), f"{whose} {len(self.header.names)}", remedy)

    def _check_quotes(self, last: pa.DictionaryArray) -> None:
        """A quote that never closes swallows the following rows into the last cell."""
        mark, count = _escaped(self.delimiter), min(max(len(self.header.names) - 1, 1), 400)
        texts = last.dictionary
        for text in texts.filter(pc.match_substring(texts, "\n")).to_pylist():
            if re.search(f"(\n([^{mark}\n]*{mark}){{{count}}}[^\n]*){{2}}", text):
                fault = "opens a quote that is never closed. Fix it."
                raise line_with(f'"{text.splitlines()[0]}\n', fault)


def refuse_notes(
    cells: FileCells, parsed: Partitions[list[pa.Array]], name: str, words: Collection[str]
) -> None:
    """If the stray words in that column all stand in lines of a few words and no value."""
    index, strays = cells.names.index(name), pa.array(list(words), pa.string())
    of_file = [place for place, each in enumerate(cells.names) if each not in cells.types]

    def first_lines(columns: list[pa.Array]) -> list[list[str]]:
        has_stray = by_row(columns[index], pc.is_in(columns[index].dictionary, strays))
        rows = np.flatnonzero(has_stray)[: _MOST_NOTES + 1]
        lines = zip(*(columns[place].take(rows).to_pylist() for place in of_file), strict=True)
        return [list(filter(None, line)) for line in lines]

    found = parsed.map_contents(first_lines).reduce(lambda one, other: one + other[:_MOST_NOTES])
    lines, most_cells = found or [], min(_MOST_CELLS_OF_A_NOTE, len(of_file) - 1)
    are_notes = all(len(line) <= most_cells and not any(map(is_value, line)) for line in lines)
    if 0 < len(lines) <= _MOST_NOTES and are_notes:
        raise _has_notes(cells.path, sorted(line[0] for line in lines), name)


def _has_notes(path: str, notes: list[str], column: str) -> InputError:
    starts = list(dict.fromkeys(map(_start_of, notes)))
    return InputError(
        f"{path} has notes, which are not rows of data. Skip them with "
        f"{as_flag('--skip-starting', starts)}. If they are data, name {column!r} in --text-cols."
    )


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _above_header(is_header: Array, is_data: Array, files: pa.Array) -> Array:
    """The rows of each header's file that lie between it and the table before it."""
    found, taken = np.zeros_like(is_header), np.flatnonzero(is_header | is_data)
    for place in np.flatnonzero(is_header[taken]):
        start, end = taken[place - 1] + 1 if place else 0, taken[place]
        found[start:end] = pc.equal(files[start:end], files[end])
    return found


def _without_guards(column: pa.DictionaryArray, known: frozenset[Value]) -> pa.DictionaryArray:
    """As they were before `predict` wrote them, unless the model knows them with the apostrophe."""
    texts = column.dictionary
    may_be_guarded = pc.starts_with(texts, "'").fill_null(False)
    if not may_be_guarded.true_count:
        return column
    plain = [
        text if text in known else without_guard(text)
        for text in texts.filter(may_be_guarded).to_pylist()
    ]
    texts = pc.replace_with_mask(texts, may_be_guarded, pa.array(plain))
    return pa.DictionaryArray.from_arrays(column.indices, texts, safe=False)


def _lone_notes(columns: list[pa.DictionaryArray]) -> dict[int, list[str]]:
    """Sentences that stand alone in their row, by the column, if that has no others."""
    if len(columns) < 2:
        return {}
    filled = np.zeros(len(columns[0]), np.int32)
    for column in columns:
        filled += by_row(column, column.dictionary.is_valid())
        if filled.min(initial=2) > 1:
            return {}
    if not (filled == 1).any():
        return {}
    found = {}
    for index, column in enumerate(columns):
        is_note = by_row(column, pc.match_substring_regex(column.dictionary, _NOTE))
        if is_note.any() and (filled[is_note] == 1).all():
            found[index] = column.filter(is_note)[: _MOST_NOTES + 1].to_pylist()
    return found


def _start_of(note: str) -> str:
    """Enough to tell it from the data."""
    return re.split(r"(?<=:) ", " ".join(note.split(" ")[:2]))[0].splitlines()[0]


def _totals_fault(start: str) -> str:
    skip = as_flag("--skip-starting", [start])
    return f"is a totals line, and not a row of data. Skip it with {skip}."


def _escaped(text: str) -> str:
    """For Python's regular expressions, and for Arrow's."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def _equal(columns: list[pa.DictionaryArray], row: Row, among: Array) -> Array:
    """Which rows have those cells, and nothing after them."""
    if any(row[len(columns) :]):
        return np.zeros_like(among)
    found = among.copy()
    for column, cell in zip(columns, [*row, *[""] * len(columns)], strict=False):
        if not found.any():
            break
        texts = column.dictionary
        found &= by_row(column, pc.equal(texts, cell) if cell else texts.is_null(), not cell)
    return found


def _starting(columns: list[pa.DictionaryArray], pattern: str) -> Array:
    """The rows whose first filled cell matches."""
    found, is_open = np.zeros(len(columns[0]), bool), np.ones(len(columns[0]), bool)
    for column in columns:
        if is_open.any():
            found |= is_open & by_row(column, pc.match_substring_regex(column.dictionary, pattern))
            is_open &= by_row(column, column.dictionary.is_null(), True)
    return found


def _kept(column: pa.DictionaryArray, chosen: Array) -> pa.DictionaryArray:
    """The texts that only other rows had are dropped: they need not have the column's type."""
    codes, texts = column.indices.filter(chosen), column.dictionary
    is_used = np.bincount(np.asarray(codes.drop_null()), minlength=len(texts)) > 0
    return pa.DictionaryArray.from_arrays(codes, pc.if_else(is_used, texts, NO_TEXT), safe=False)
