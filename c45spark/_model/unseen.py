"""Counting values that training never saw, and saying so when they are many."""

import difflib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._algorithm.tree import UNSEEN
from .._errors import InputError, warn
from .schema import TEXT, Column, value_text
from .spelling import both_shown, folded

_LARGE_SHARE = 0.1
_MOST_KEPT, _MOST_NAMED = 100, 3


@dataclass
class UnseenValues:
    """Of one categorical column."""

    filled: int = 0  # The rows that have a value.
    rows: int = 0  # Those whose value is unseen.
    examples: Counter[str] = field(default_factory=Counter)

    def add(self, texts: pa.Array, codes: Array) -> None:
        """`codes` are those of `texts`, which may be dictionary-encoded."""
        unseen = np.flatnonzero(codes == UNSEEN)
        counts = pc.value_counts(texts.take(unseen).cast(pa.string()))
        counts = counts.take(
            pc.select_k_unstable(counts.field(1), _MOST_KEPT, [("", "descending")])
        )
        examples = Counter(dict(zip(*(part.to_pylist() for part in counts.flatten()), strict=True)))
        self.merge(UnseenValues(len(texts) - texts.null_count, len(unseen), examples))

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

    def add(self, column: Column, texts: pa.Array, codes: Array) -> None:
        if column.name in self._found:
            self._found[column.name].add(texts, codes)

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


def refuse_near_misses(column: Column, texts: pa.Array) -> None:
    """`texts` are distinct. Such a value would score as unseen, which nobody means."""
    if column.kind != TEXT:
        return
    for text in texts.filter(column.encode(texts) == UNSEEN).to_pylist():
        value = str(column.parse(text))
        known = column.spelled_otherwise(value)
        if known is not None:
            found, trained = both_shown(value, known)
            raise InputError(
                f"{column.name!r} holds {found} where training had {trained}: they differ only in "
                "case, spaces or Unicode form. Spell it as in training. To take it as unseen, set "
                "handleInvalid='keep' or --handle-invalid keep."
            )
