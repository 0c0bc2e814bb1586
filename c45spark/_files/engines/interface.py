"""All that reading needs of an engine."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import tzinfo
from typing import Any, NamedTuple

import pyarrow as pa

from ..._backends.interface import Backend, Partitions
from ..._errors import InputError
from ..faults import BadLine

RAGGED, FILE = "ragged", "file"
BLANKS = " \t\r\n\0\ufeff"  # Readers trim these, so a line is looked for without them.


class Batches(NamedTuple):
    """Partitions of messages, each of which holds some rows."""

    engine: "Engine"
    backend: Backend
    partitions: Partitions


class Source(NamedTuple):
    path: str  # As the user gave it.
    files: list[str]  # The files there that are not empty, sorted.
    encoding: str | None = None
    options: Mapping[str, Any] = {}  # For Spark's own reader.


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
        """Batches with the one column `line`."""

    @abstractmethod
    def find(self, source: Source, bad: BadLine) -> tuple[str, int] | None:
        """The first file that has the line, and the line's number in it."""

    @abstractmethod
    def delimited(self, source: Source, delimiter: str, width: int) -> Batches:
        """Batches of `width` columns of text, with every row of the files, headers too.

        RAGGED follows: the text of a row that has another width, or null. With several files,
        FILE comes last.
        """

    @abstractmethod
    def json(self, source: Source) -> tuple[Batches, pa.Schema]:
        """JSON Lines, with the columns sorted. A column of mixed types is text."""

    @abstractmethod
    def of_batch(self, batch: pa.RecordBatch) -> Batches:
        """Columns of text that the driver has read."""

    @abstractmethod
    def keep(self, backend: Backend, partitions: Partitions) -> Partitions:
        """As `Backend.keep`, where the platform allows."""

    @abstractmethod
    def table(self, backend: Backend, partitions: Partitions, schema: pa.Schema) -> Any:
        """The engine's own kind of table, from messages that hold lists of columns."""

    @abstractmethod
    def typed(self, kind: str, path: str | None, options: Mapping[str, Any]) -> Any:
        """A table in a format that stores its own types."""

    @abstractmethod
    def where(self, table: Any, condition: str) -> Any:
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
