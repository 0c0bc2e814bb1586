"""How to read a file: what the user says, and what a model remembers of its training file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import Any

from .._schema.columns import TEXT, Column
from .._text.conventions import Conventions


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
    # Only a column that is used can stop a run. With no list, all are but the excluded ones.
    used: Sequence[str] | None = None
    excluded: Sequence[str] = ()
    categorical: Sequence[str] = ()  # Text serves as well as numbers in these.
    twins: Collection[str] = ()  # Names in lower case that the file has in several cases.

    @property
    def is_training(self) -> bool:
        return self.known is None or self.types_all

    def key(self, name: str) -> str:
        """Case does not matter, unless it alone tells two columns apart."""
        return name if name.lower() in self.twins else name.lower()

    def column(self, name: str) -> Column | None:
        return self._known_by_key.get(self.key(name))

    def is_used(self, name: str) -> bool:
        is_listed = self.used is None or self.key(name) in self._used_keys
        return is_listed and self.key(name) not in map(self.key, self.excluded)

    def may_be_text(self, name: str) -> bool:
        return not self.is_used(name) or self.key(name) in map(self.key, self.categorical)

    @cached_property
    def _used_keys(self) -> set[str]:
        return set(map(self.key, self.used or ()))

    @cached_property
    def _known_by_key(self) -> dict[str, Column]:
        return {self.key(column.name): column for column in self.known or ()}

    def is_text(self, name: str) -> bool:
        """Whether the model, or else the user, says so."""
        column = self.column(name)
        return column.kind == TEXT if column else name in self.listed("text_cols")

    def listed(self, name: str) -> list[str]:
        """One of the conventions that are lists: the user's and the model's together."""
        return [*getattr(self.given, name), *getattr(self.remembered, name)]
