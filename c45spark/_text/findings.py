"""What a column's texts hold. All of them count, so that no type rests on a sample."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._schema.spellings import normalised
from . import forms
from .forms import Form

MANY_VALUES = 11  # Numbers or dates of so many values are no list of choices.
MOST_VALUES = 20  # No more are kept.
_MOST_WORDS, MOST_UNITS = 10_000, 5


@dataclass
class Findings:
    """Forms are counted for the texts without their units. A word is a text of no form."""

    filled: int = 0  # The cells that are neither empty nor a marker of a missing value.
    empty: int = 0
    markers: Counter[str] = field(default_factory=Counter)
    units: set[str] = field(default_factory=set)
    with_unit: int = 0
    counts: Counter[Form] = field(default_factory=Counter)
    examples: dict[tuple[Form, bool], str] = field(default_factory=dict)
    words: Counter[str] | None = field(default_factory=Counter)  # None if they are too many.
    values: set[str] = field(default_factory=set)  # Some of the other texts.
    short_years: set[int] = field(default_factory=set)  # Of the dates that give two digits.

    def count(self, form: Form) -> int:
        """Among dates, a spreadsheet's number of a day is one too."""
        return self.counts[form] + (self.counts[forms.SERIAL] if form in forms.DATES else 0)

    def all_are(self, form: Form) -> bool:
        return self.count(form) == self.filled

    @property
    def usual_gaps(self) -> set[str]:
        """The way that a table writes a missing number is its way to write any missing value.

        A word proves nothing in a column whose gaps are mostly empty cells.
        """
        markers = self.markers.items() if self.filled else ()
        return {
            text
            for text, count in markers
            if text.lower() in forms.GAPS_IN_TEXT and count >= self.empty
        }

    def example(self, form: Form, accepted: bool) -> str:
        if self.words and not accepted:
            return min(self.words)[:60]
        return self.examples[form, accepted][:60]

    def add(
        self, column: pa.DictionaryArray, gaps: Sequence[str] = (), has_any_unit: bool = False
    ) -> None:
        """`gaps` are further markers. One that is a number decides no type, however spelled.

        With `has_any_unit`, whatever stands around a number is taken for its unit.
        """
        texts, counts = _distinct(column)
        self.empty += len(column) - int(counts.sum())
        missing = np.array(pc.is_in(pc.utf8_lower(texts), pa.array(forms.markers(gaps))))
        if gaps:
            codes = forms.as_numbers(pa.array(gaps, pa.string()), None)
            is_code = np.isin(forms.as_numbers(texts, None), codes)
            missing |= is_code & ~forms.CODE_LIKE.accepts(texts)
        self.markers.update(_counted(texts, counts, missing))
        if not missing.all():
            self._add_texts(texts.filter(~missing), counts[~missing], has_any_unit)

    def merge(self, other: "Findings") -> None:
        self.filled += other.filled
        self.empty += other.empty
        self.markers.update(other.markers)
        self.units = set(sorted(self.units | other.units)[:MOST_UNITS])
        self.with_unit += other.with_unit
        self.counts.update(other.counts)
        self.examples = other.examples | self.examples
        self.values = set(sorted(self.values | other.values)[:MOST_VALUES])
        self.short_years |= other.short_years
        self._add_words(other.words)

    def with_plain_spellings(self) -> tuple["Findings", dict[str, str]]:
        """The findings if words such as a full-width 12 count as the values that they spell."""
        in_plain = {word: normalised(word) for word in self.words or ()}
        changed = {word: text for word, text in in_plain.items() if text != word}
        spelled = pa.array(list(changed.values()), pa.string())
        is_typed = np.any([form.accepts(spelled) for form in forms.TYPED], axis=0)
        spellings = {word: changed[word] for word in np.array(list(changed), object)[is_typed]}
        found = copy.deepcopy(self) if spellings else self
        if found.words and spellings:
            counts = np.array([found.words.pop(word) for word in spellings])
            found.filled -= int(counts.sum())
            found._add_texts(spelled.filter(is_typed), counts, False)
        return found, spellings

    def _add_texts(self, texts: pa.Array, counts: Array, has_any_unit: bool) -> None:
        self.filled += int(counts.sum())
        is_number = forms.POINT.accepts(texts)
        bare, are_numbers = texts, bool(is_number.all())
        if not are_numbers:
            has_unit = np.ones(len(texts), bool) if has_any_unit else forms.WITH_UNIT.accepts(texts)
            has_unit &= ~forms.YEAR_AND_NAME.accepts(texts)
            stripped, units = forms.without_units(texts.filter(has_unit))
            bare = pc.replace_with_mask(texts, pa.array(has_unit), stripped)
            self.units = set(sorted(self.units | units)[:MOST_UNITS])
            self.with_unit += int(counts[has_unit].sum())
        is_typed = np.zeros(len(texts), bool)
        for form in forms.OF_NUMBERS if are_numbers else (*forms.OF_NUMBERS, *forms.OF_OTHERS):
            accepted = is_number if are_numbers and form == forms.POINT else form.accepts(bare)
            self.counts[form] += int(counts[accepted].sum())
            for index in (accepted.argmin(), accepted.argmax()):
                self.examples.setdefault((form, bool(accepted[index])), texts[index].as_py())
            if form in forms.TYPED:
                is_typed |= accepted
            if isinstance(form, forms.DateForm) and accepted.any():
                self.short_years |= form.short_years(bare.filter(accepted))
        if len(self.values) < MOST_VALUES:
            self.values.update(texts.filter(is_typed).unique()[:MOST_VALUES].to_pylist())
        if self.words is not None:
            are_too_many = len(texts.filter(~is_typed).unique()) > _MOST_WORDS
            self._add_words(None if are_too_many else _counted(texts, counts, ~is_typed))

    def _add_words(self, words: Counter[str] | None) -> None:
        if self.words is not None and words is not None:
            self.words.update(words)
        if words is None or len(self.words or ()) > _MOST_WORDS:
            self.words = None


def _counted(texts: pa.Array, counts: Array, chosen: Array) -> Counter[str]:
    found = Counter[str]()
    for text, count in zip(texts.filter(chosen).to_pylist(), counts[chosen].tolist(), strict=True):
        found[text] += count
    return found


def _distinct(column: pa.DictionaryArray) -> tuple[pa.Array, Array]:
    """The texts that rows have, and how many have each. A few long fractions stand for all."""
    texts = column.dictionary
    counts = np.bincount(np.asarray(column.indices.drop_null()), minlength=len(texts))
    counts[np.asarray(texts.is_null())] = 0
    if forms.starts_with_long_fractions(texts):
        are_long = np.asarray(pc.match_substring_regex(texts, forms.LONG_FRACTION).fill_null(False))
        long = np.flatnonzero(are_long & (counts > 0))
        others = long[2 * MOST_VALUES :]
        counts[long[:1]] += counts[others].sum()
        counts[others] = 0
    return texts.filter(counts > 0), counts[counts > 0]
