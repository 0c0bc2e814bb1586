"""Counting values that training never saw, and saying so when they are many."""

import difflib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.tree import UNSEEN
from .._errors import InputError, warn
from .columns import TEXT, Column, both_shown, folded, value_text

_LARGE_SHARE = 0.1
_MOST_KEPT, _MOST_NAMED = 100, 3


@dataclass
class UnseenValues:
    """Of one categorical column."""

    filled: int = 0  # The rows that have a value.
    rows: int = 0  # Those whose value is unseen.
    examples: Counter[str] = field(default_factory=Counter)

    def add(self, dictionary: pa.Array, indexes: Array, codes: Array) -> None:
        """`indexes` are the rows' texts in the dictionary, or -1. `codes` are the dictionary's."""
        filled = indexes[indexes >= 0]
        self.filled += len(filled)
        unseen = np.flatnonzero(codes == UNSEEN)
        if len(unseen) == 0:
            return
        counts = np.bincount(filled, minlength=len(codes))[unseen]
        commonest = np.argsort(-counts, kind="stable")[:_MOST_KEPT]
        texts = dictionary.take(unseen[commonest]).to_pylist()
        examples = Counter(dict(zip(texts, counts[commonest].tolist(), strict=True)))
        self.merge(UnseenValues(0, int(counts.sum()), examples))

    def merge(self, other: "UnseenValues") -> None:
        self.filled += other.filled
        self.rows += other.rows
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
        self._found = {name: UnseenValues() for name in self._columns}

    def of(self, column: Column) -> UnseenValues:
        return self._found[column.name]

    def merge(self, other: "Unseen") -> "Unseen":
        for name, found in self._found.items():
            found.merge(other._found[name])
        return self

    def warn(self) -> None:
        for name, found in self._found.items():
            if found.rows and found.rows >= _LARGE_SHARE * found.filled:
                warn(
                    f"{found.rows / found.filled:.0%} of the values in {name!r} are unseen: "
                    f"training had none like {found.describe(self._columns[name])}. The model "
                    "cannot use them. Spell them as in training, or train again."
                )


def refuse_near_misses(column: Column, dictionary: pa.Array, codes: Array) -> None:
    """`codes` are the dictionary's. A near miss would score as unseen, which nobody means."""
    is_unseen = codes == UNSEEN
    if column.kind != TEXT or not is_unseen.any():
        return
    for text in dictionary.filter(is_unseen).to_pylist():
        value = str(column.parse(text))
        known = column.spelled_otherwise(value)
        if known is not None:
            found, trained = both_shown(value, known)
            raise InputError(
                f"{column.name!r} holds {found} where training had {trained}: they differ only in "
                "case, spaces or Unicode form. Spell it as in training. To take it as unseen, set "
                "handleInvalid='keep' or --handle-invalid keep."
            )
