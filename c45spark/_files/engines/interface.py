"""All that reading needs of an engine."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

import pyarrow as pa

from ..._backends.interface import Content, Partitions
from ..._data.fields import AnyTable
from ..._errors import InputError
from ..faults import BadLine

RAGGED, FILE = "ragged", "file"
BLANKS = " \t\r\ufeff"  # Readers trim these, so a line is looked for without them.


class Batches(NamedTuple):
    """Partitions of messages, each of which holds some rows, and the engine that read them."""

    engine: "Engine"
    partitions: Partitions[pa.RecordBatch]
    empty_rows: int = 0  # Rows with no filled cell that the reader has left out.


class Source(NamedTuple):
    path: str  # As the user gave it.
    files: list[str]  # The files there that are not empty, sorted.
    encoding: str | None = None
    options: Mapping[str, Any] = {}  # For Spark's own reader.
    folders: pa.Schema = pa.schema([])  # The columns that the names of its folders give.
    zone: tzinfo = UTC  # Of a time in a folder's name.

    @property
    def names_files(self) -> bool:
        """Whether each batch has the column FILE, as its last."""
        return len(self.files) > 1 or bool(self.folders)


class Engine(ABC):
    @property
    @abstractmethod
    def zone(self) -> tzinfo:
        """That of times which name none."""

    @abstractmethod
    def files(self, path: str) -> list[str]:
        """What a file, folder or glob names, without hidden and empty files."""

    @abstractmethod
    def content(self, file: str) -> bytes: ...

    @abstractmethod
    def head(self, source: Source, lines: int) -> str:
        """The start of the first file."""

    @abstractmethod
    def lines(self, source: Source) -> Batches:
        """Batches with the column `line`."""

    @abstractmethod
    def find(self, source: Source, bad: BadLine) -> tuple[str, int] | None:
        """The first file that has the line, and the line's number in it."""

    @abstractmethod
    def delimited(self, source: Source, delimiter: str, width: int) -> Batches:
        """Batches of `width` columns of text, with every row of the files, headers too.

        RAGGED follows: the text of a row that has another width, or null.
        """

    @abstractmethod
    def json(self, source: Source, is_one_array: bool) -> tuple[Batches, pa.Schema]:
        """JSON Lines or an array, with the columns sorted. A column of mixed types is text."""

    @abstractmethod
    def of_batch(self, batch: pa.RecordBatch) -> Batches:
        """Columns of text that the driver has read."""

    @abstractmethod
    def keep(self, partitions: Partitions[Content]) -> Partitions[Content]:
        """As `Partitions.keep`, where the platform allows."""

    @abstractmethod
    def table(self, partitions: Partitions[list[pa.Array]], schema: pa.Schema) -> AnyTable:
        """The engine's own kind of table, from messages that hold lists of columns."""

    @abstractmethod
    def marked(self, table: AnyTable, names: list[str], mark: str) -> AnyTable:
        """With that key in the metadata of those columns."""

    @abstractmethod
    def heed_case(self) -> None:
        """Tell names apart that differ only in case, for as long as the command runs."""

    @abstractmethod
    def columnar(self, kind: str, source: Source) -> AnyTable:
        """Parquet or ORC, with the columns of all its files and folders."""

    @abstractmethod
    def other(self, kind: str, path: str | None, options: Mapping[str, Any]) -> AnyTable:
        """Any other source of Spark's."""

    @abstractmethod
    def where(self, table: AnyTable, condition: str) -> AnyTable:
        """The rows that meet a condition in Spark's SQL."""


def python_encoding(encoding: str | None) -> str:
    try:
        return codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
    except LookupError:
        raise InputError(
            f"--encoding {encoding} is unknown. Try utf-8, gbk or windows-1252."
        ) from None


def without_blanks(text: str) -> str:
    return text.translate(dict.fromkeys(map(ord, BLANKS)))
