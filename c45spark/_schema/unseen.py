"""Counting values that training never saw, or spelled otherwise, and saying so."""

import difflib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.tree import UNSEEN
from .._errors import warn
from .._words import counted
from .columns import Column, folded, value_text

_LARGE_SHARE = 0.1
_MOST_KEPT, _MOST_NAMED = 100, 3


@dataclass
class UnseenValues:
    """Of one categorical column."""

    filled: int = 0  # The rows that have a value.
    rows: int = 0  # Those whose value is unseen.
    examples: Counter[str] = field(default_factory=Counter)
    near_misses: int = 0  # The rows that are taken for a known value.

    def add(self, texts: pa.Array, rows: Array, codes: Array, near_misses: list[int]) -> None:
        """`rows` and `codes` are those of each text, and `near_misses` are places among them."""
        unseen = np.flatnonzero(codes == UNSEEN)
        commonest = unseen[np.argsort(-rows[unseen], kind="stable")[:_MOST_KEPT]]
        examples = zip(texts.take(commonest).to_pylist(), rows[commonest].tolist(), strict=True)
        filled, strange, near = (int(own.sum()) for own in (rows, rows[unseen], rows[near_misses]))
        self.merge(UnseenValues(filled, strange, Counter(dict(examples)), near))

    def merge(self, other: "UnseenValues") -> None:
        self.filled += other.filled
        self.rows += other.rows
        self.near_misses += other.near_misses
        self.examples = Counter(dict((self.examples + other.examples).most_common(_MOST_KEPT)))

    def describe(self, column: Column) -> str:
        """The commonest values, each with the known one that it may stand for."""
        known = {folded(text): text for text in map(value_text, column.categories + column.pooled)}
        named = []
        for text in sorted(self.examples, key=lambda text: (-self.examples[text], text)):
            value = value_text(column.parse(text))
            near = difflib.get_close_matches(folded(value), known, 1, 0.75)
            named.append(f"{value!r} (near {known[near[0]]!r})" if near else repr(value))
            if len(named) == _MOST_NAMED:
                break
        return ", ".join(named)


class Unseen:
    """The unseen values of the categorical columns that a model tests."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns = {column.name: column for column in columns if column.is_categorical}
        self.found = {name: UnseenValues() for name in self._columns}

    def of(self, column: Column) -> UnseenValues:
        return self.found[column.name]

    def merge(self, other: "Unseen") -> "Unseen":
        for name, found in self.found.items():
            found.merge(other.found[name])
        return self

    def warn(self) -> None:
        for _, message in self.messages():
            warn(message)

    def messages(self) -> Iterator[tuple[tuple[str, str], str]]:
        """Each after a key that tells it from the others, whatever its figures."""
        for name, found in self.found.items():
            if found.near_misses:
                cells = counted(found.near_misses, "cell is", "cells are")
                message = f"Near misses: in {name!r}, {cells} taken in the usual spelling."
                yield (name, "near misses"), message
            if found.rows and found.rows >= _LARGE_SHARE * found.filled:
                message = (
                    f"{found.rows / found.filled:.0%} of the values in {name!r} are unseen: "
                    f"training had none like {found.describe(self._columns[name])}. The model "
                    "cannot use them. Spell them as in training, or train again."
                )
                yield (name, "unseen"), message
