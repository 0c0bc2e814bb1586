"""How to read a file: what the user says, and what a model remembers of its training file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import Any

from .._schema.columns import TEXT, Column


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """How a file writes its cells. A model keeps those of its training file."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    missing: Sequence[str] = ()
    number_cols: Sequence[str] = ()
    text_cols: Sequence[str] = ()
    skip_starting: Sequence[str] = ()
    units: Mapping[str, str] = field(default_factory=dict)  # By a column's name in lower case.
    # Of the hundred years that two digits stand for, by a column's name in lower case.
    first_year: Mapping[str, int] = field(default_factory=dict)
    width: int = 0  # The columns of a file with no header. 0 if it has one.


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    given: Conventions = field(default_factory=Conventions)
    format: str | None = None
    has_header: bool | None = None  # None if the user has not said.
    label: str | None = None
    as_vector: bool = False  # LIBSVM's features are wanted as one MLlib vector.
    keeps_originals: bool = False  # Text that reading changes is also wanted as it came.
    reader: Mapping[str, Any] = field(default_factory=dict)  # For Spark's own reader.
    # A model's columns. They get the model's types, and no other is guessed.
    known: Sequence[Column] | None = None
    types_all: bool = False  # The other columns get their types too, and are not left as text.
    zone: tzinfo | None = None  # The model's, for times that name none.
    remembered: Conventions = field(default_factory=Conventions)
    rival_first_year: Mapping[str, int] = field(default_factory=dict)  # A second model's.

    def column(self, name: str) -> Column | None:
        return self._known_by_name.get(name.lower())

    @cached_property
    def _known_by_name(self) -> dict[str, Column]:
        return {column.name.lower(): column for column in self.known or ()}

    def is_text(self, name: str) -> bool:
        """Whether the model, or else the user, says so."""
        column = self.column(name)
        return column.kind == TEXT if column else name in self.listed("text_cols")

    def listed(self, name: str) -> list[str]:
        """One of the conventions that are lists: the user's and the model's together."""
        return [*getattr(self.given, name), *getattr(self.remembered, name)]
