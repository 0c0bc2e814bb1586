"""A file's cells, before they have types."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._errors import InputError
from .._schema.columns import USUAL_FIRST_YEAR
from .._text.forms import PADDING, starts_with_long_fractions
from .engines.interface import Batches
from .faults import line_with, wrong_encoding

BOM = "\ufeff"
_UNDECODABLE = "\ufffd"  # What a decoder puts in place of bytes that it cannot read.
_WIDE_LETTERS = re.compile(r"(?:[^\0]\0{1,3}){3}")  # UTF-16 or UTF-32, read as single bytes.
NO_TEXT = pa.scalar(None, pa.string())

Notes = Counter[tuple[str, ...]]  # How many rows of each kind a format has met.


@dataclass(kw_only=True)
class FileCells:
    """`parse` turns one of the engine's batches into lists of columns, as `names` orders them.

    It runs in tasks, and may count rows in its notes, which `check` gets after the survey.
    A column of text is a dictionary array, so that all later work is on its distinct values.
    """

    path: str
    batches: Batches
    names: list[str]
    parse: Callable[[pa.RecordBatch, Notes], Iterable[list[pa.Array]]]
    check: Callable[[Notes], None] = lambda _: None
    types: dict[str, pa.DataType] = field(default_factory=dict)  # Of columns that are not text.
    kinds: dict[str, str] = field(default_factory=dict)  # What the file declares.
    orders: dict[str, list[str]] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)  # For the table of columns.
    label: str | None = None
    weight: str | None = None
    row_names: str | None = None
    has_header: bool = True
    repeats: Collection[str] = ()  # The new names of columns whose own came before.
    first_year: int = USUAL_FIRST_YEAR  # For two digits, where nothing speaks for another.


def as_texts(cells: pa.Array, path: str, trim: bool = True) -> pa.DictionaryArray:
    """With a null for an empty cell. The dictionary may hold a text twice."""
    if starts_with_long_fractions(cells):  # They hardly repeat, so hashing them would be waste.
        codes, texts = pa.array(np.arange(len(cells), dtype=np.int32)), cells
    else:
        encoded = cells.dictionary_encode()
        codes, texts = encoded.indices, encoded.dictionary
    if not _is_bare(texts):
        odd = texts.filter(pc.match_substring_regex(texts, f"[{_UNDECODABLE}\\x00]"))
        if any(_UNDECODABLE in text for text in odd.to_pylist()):
            raise wrong_encoding(path)
        if len(odd):
            raise _nul_byte()
        if trim:
            texts = pc.utf8_trim(pc.replace_substring(texts, "\r\n", "\n"), PADDING)
    if trim and pc.min(pc.binary_length(texts)).as_py() == 0:
        texts = pc.if_else(pc.equal(texts, ""), NO_TEXT, texts)
    return pa.DictionaryArray.from_arrays(codes, texts, safe=False)


def _is_bare(texts: pa.Array) -> bool:
    """Whether all bytes are printable ASCII and none is a space."""
    data = texts.buffers()[2]
    found = np.frombuffer(data or b"", np.int8)
    return bool(found.min(initial=127) > ord(" "))


def by_row(column: pa.DictionaryArray, by_text: pa.Array, if_null: bool = False) -> Array:
    """Each row's answer, from one for each text of the dictionary."""
    return np.asarray(by_text.take(column.indices).fill_null(if_null))


def from_rows(rows: Sequence[Sequence[str | None]], width: int, path: str) -> list[pa.Array]:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [as_texts(pa.array(cells, pa.string()), path) for cells in columns]


def check_decoded(text: str, path: str) -> str:
    if _UNDECODABLE in text or _WIDE_LETTERS.search(text):
        raise wrong_encoding(path)
    if "\0" in text:
        raise _nul_byte()
    return text.lstrip(BOM)


def _nul_byte() -> InputError:
    return line_with("\0", "holds a NUL byte, which text never has. Remove it.")


def check_names(names: list[str], path: str) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The column name {repeated[0]!r} is duplicated in {path}. Rename one.")
    return names


def lines_of(batch: pa.RecordBatch, path: str) -> list[str]:
    """The lines that are not blank, of a batch that `Engine.lines` gave."""
    text = check_decoded("\n".join(batch["line"].drop_null().to_pylist()), path)
    lines = (line.strip(PADDING) for line in text.replace("\r", "\n").split("\n"))
    return list(filter(None, lines))
