"""Deciding a column's form from its findings. What is ambiguous is refused, never guessed."""

import csv
import io
import re
import shlex
from collections.abc import Iterable
from itertools import pairwise

import pyarrow as pa

from .._errors import InputError
from .._schema import columns as schema
from . import forms
from .conventions import Conventions
from .findings import MANY_VALUES, MOST_UNITS, MOST_VALUES, Findings
from .forms import BY_NAME, Form

_BY_KIND = {
    schema.BOOLEAN: (forms.BOOLEAN,),
    schema.NUMBER: (*forms.NUMBERS, forms.DURATION, forms.CLOCK),
    schema.CODE: forms.NUMBERS,
}
_OPPOSITE = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}
_FEW_STRAYS, _FEW_STRAYS_SHARE = 3, 0.1
_MOST_KINDS_OF_STRAYS = 3
_MOST_GROUPED = 0.9
_MEANS_MISSING = re.compile(
    r"(?i)[\W_]+|unk(nown)?|missing|n\.? ?[ad]\.?|nil|tb[acd]|not (available|applicable|known)"
)
_BEFORE_A_POINT = {"$", "£", "¥", "₹"}  # Where these are written, a comma parts thousands.
# Such as 136A or C536379. A k or an M may stand for thousands or millions.
_CODE = re.compile(r"\d+(?![kKM]$)[A-Za-z]{1,2}|[A-Za-z]{1,3}-?\d+")
_OPEN_END = re.compile(r"[<>]=? ?\d+|\d+\+")  # Of a short scale, such as 1, 2 and 3+.


class Unreadable(InputError):
    """A column of numbers or dates that is ambiguous. The remedy is one for a command."""

    def __init__(self, column: str, fault: str, remedy: str) -> None:
        super().__init__(f"{fault} {remedy}")
        self.column, self.fault = column, fault


class Chooser:
    """A flag settles a doubt first, then the file's other columns, then the training file."""

    def __init__(
        self, findings: Iterable[Findings], given: Conventions, remembered: Conventions
    ) -> None:
        self._given, self._remembered, findings = given, remembered, list(findings)
        self._number_cols = [*given.number_cols, *remembered.number_cols]
        self._proven = {
            word
            for word, other in _OPPOSITE.items()
            for found in findings
            if found.all_are(BY_NAME[word]) and not found.all_are(BY_NAME[other])
        }
        words = filter(None, (given.decimal, given.date_order))
        self._ruled_out = {BY_NAME[_OPPOSITE[word]] for word in words}

    @property
    def decimal(self) -> str | None:
        return self._given.decimal or self._only_proven(".", ",")

    @property
    def date_order(self) -> str | None:
        return self._given.date_order or self._only_proven("dmy", "mdy")

    def for_kind(self, name: str, kind: str, found: Findings) -> Form:
        """The column's kind is known, from a model, a flag or a declaration."""
        best = self._commonest(_BY_KIND.get(kind, forms.DATES), found)
        if not found.all_are(best):
            raise Unreadable(
                name,
                f"The column {name!r} must hold a {best.description}, but has "
                f"{found.example(best, False)!r}.",
                f"Fix the file{_remedies(name, found)}.",
            )
        self._check_unit(name, found)
        return self._settled(name, best, found)

    def guess(self, name: str, found: Findings) -> Form | None:
        """None for text."""
        best = self._commonest(forms.TYPED, found)
        if best in forms.NUMBERS and found.counts[forms.CODE_LIKE]:
            return None
        if _has_no_true_unit(found):
            return None
        if not found.all_are(best):
            if _has_strays(best, found):
                raise Unreadable(
                    name,
                    f"The column {name!r} holds a {best.description} in {found.count(best):,} of "
                    f"its {found.filled:,} values, but also texts such as "
                    f"{found.example(best, False)!r}.",
                    f"Fix them{_remedies(name, found)}, or read it as text with --text-cols "
                    f"{shlex.quote(name)}.",
                )
            return None
        has_bare_shares = "%" in found.units and found.with_unit < found.filled
        if len(found.units) > 1 or has_bare_shares:
            if len(found.values) < MANY_VALUES:  # Such as 1 day and 1 week: a list of choices.
                return None
            remedy = (
                f"Convert them to one, or read them as text with --text-cols {shlex.quote(name)}."
            )
            raise Unreadable(name, _mixed_units(name, found), remedy)
        return self._settled(name, best, found)

    def _check_unit(self, name: str, found: Findings) -> None:
        """A number means nothing in a unit that the model has not seen."""
        if len(found.units) > 1:
            raise InputError(f"{_mixed_units(name, found)} Convert them to one.")
        trained = self._remembered.units.get(name.lower())
        unit = next(iter(found.units), trained)
        if trained and unit != trained:
            raise InputError(
                f"The numbers in {name!r} are in {unit}, but training had them in {trained}. "
                "Convert them."
            )
        if unit != trained and name not in self._number_cols:
            raise InputError(
                f"The column {name!r} must hold plain numbers, but they are in {unit}. If that "
                f"is their unit, add --number-cols {shlex.quote(name)}."
            )

    def _only_proven(self, *words: str) -> str | None:
        proven = self._proven.intersection(words)
        return proven.pop() if len(proven) == 1 else None

    def _commonest(self, candidates: Iterable[Form], found: Findings) -> Form:
        allowed = (form for form in candidates if form not in self._ruled_out)
        return max(allowed, key=found.count)

    def _settled(self, name: str, form: Form, found: Findings) -> Form:
        """The form, unless another fits all values too and reads them differently."""
        if form == forms.DAY_FIRST and found.all_are(forms.MONTH_FIRST):
            if order := self._given.date_order or self._remembered.date_order:
                return BY_NAME[self.date_order or order]
            raise Unreadable(
                name,
                f"The dates in {name!r}, such as {found.example(form, True)!r}, are ambiguous: "
                "the day or the month may come first.",
                "Say which with --date-order dmy or --date-order mdy.",
            )
        if form != forms.POINT or not found.all_are(forms.COMMA) or self._given.decimal:
            return form
        commas, points = found.counts[forms.WITH_COMMA], found.counts[forms.WITH_POINT]
        has_decimal_commas = "," in self._proven
        if commas and not points and has_decimal_commas:
            return forms.COMMA
        if self._remembered.decimal and self.decimal in (None, self._remembered.decimal):
            return BY_NAME[self._remembered.decimal]
        # Fractions would not all have three places, among many numbers that have none.
        are_groups = len(found.values) >= MANY_VALUES and commas <= _MOST_GROUPED * found.filled
        has_groups = are_groups or found.units & _BEFORE_A_POINT
        if (commas and not has_groups) or (points and has_decimal_commas):
            example = found.example(forms.WITH_COMMA if commas else forms.WITH_POINT, True)
            raise Unreadable(
                name,
                f"The numbers in {name!r}, such as {example!r}, are ambiguous: the mark may "
                "separate decimals or thousands.",
                "Name the decimal mark with --decimal . or --decimal ,",
            )
        return form


def could_be_numbers(found: Findings) -> bool:
    """Whether --number-cols would read the column."""
    if found.words is None or not found.filled or any(word[:1].isalpha() for word in found.words):
        return False
    bare, units = forms.without_units(pa.array(list(found.words), pa.string()))
    fits = (found.counts[form] + found.words.total() == found.filled for form in forms.NUMBERS)
    are_numbers = forms.POINT.accepts(bare) | forms.COMMA.accepts(bare)
    return any(fits) and bool(are_numbers.all()) and len(units | found.units) <= 1


def _has_no_true_unit(found: Findings) -> bool:
    """Whether the words beside its numbers are names, as in 12 Jan or 12 Elm."""
    has_months = any(re.fullmatch(forms.MONTH_NAME, unit) for unit in found.units)
    return has_months or len(found.units) >= MOST_UNITS


def _has_strays(best: Form, found: Findings) -> bool:
    """Whether it is a column of that form with other texts in it, and not one of categories."""
    fitting, words = found.count(best), found.words
    strays, has_many_values = found.filled - fitting, len(found.values) >= MANY_VALUES
    if not fitting or (best == forms.WHOLE and words and all(map(_CODE.fullmatch, words))):
        return False
    if words and len(words) <= _MOST_KINDS_OF_STRAYS:
        mean_missing = all(map(_MEANS_MISSING.fullmatch, words))
        if len(found.values) >= (2 if mean_missing else MOST_VALUES):
            return True
        if not has_many_values and all(map(_OPEN_END.fullmatch, words)):
            return False
    if strays >= fitting or (found.units and not has_many_values):
        return False
    may_be_categories = best == forms.WHOLE and not has_many_values  # Such as 1, 2, 3 and U.
    most = _FEW_STRAYS if may_be_categories else max(_FEW_STRAYS, _FEW_STRAYS_SHARE * found.filled)
    return strays <= most


def _remedies(name: str, found: Findings) -> str:
    """Those that would work, each after a comma."""
    words = sorted(found.words or ())
    listed = as_flag("--missing", words) if len(words) <= _MOST_KINDS_OF_STRAYS else "--missing"
    remedies = f", take them for missing values with {listed}" if words else ""
    if could_be_numbers(found):
        remedies += f", read them as numbers with --number-cols {shlex.quote(name)}"
    return remedies


def as_flag(flag: str, texts: list[str]) -> str:
    """A flag with a list, as it can be pasted into a shell."""
    csv.writer(listed := io.StringIO(), lineterminator="").writerow(texts)
    joint = "=" if listed.getvalue().startswith("-") else " "
    quoted = shlex.quote(listed.getvalue())
    return flag + joint + (quoted if quoted.startswith("'") else f"'{quoted}'")


def _mixed_units(name: str, found: Findings) -> str:
    units = sorted(found.units) + (["none"] if found.with_unit < found.filled else [])
    return f"The numbers in {name!r} have different units: {', '.join(units)}."


_DISPUTED = range(30, 69)  # Programs agree that 29 is 2029, and that 69 is 1969.
_EARLIEST_START, _LATEST_START = 1900, 1969
_CLEAR_RUN = 10


def first_year_around(earliest: int, latest: int) -> int:
    """Later files may go beyond these years, so there is room on both sides."""
    return min((earliest + latest) // 2 - 49, max(_LATEST_START, latest - 99))


def _in_full(short_years: set[int], first: int) -> set[int]:
    return {(year - first) % 100 + first for year in short_years}


def require_same_years(name: str, short_years: set[int], first: int, other_first: int) -> None:
    if _in_full(short_years, first) != _in_full(short_years, other_first):
        raise InputError(
            f"The years in {name!r} have two digits, and the two models take them for different "
            f"centuries. Name the earliest year that they may stand for, as in --first-year "
            f"{shlex.quote(f'{name}={min(first, other_first)}')}."
        )


def first_year_of(name: str, short_years: set[int], usual: int) -> int:
    """A column's dates lie together, so its hundred years start in a long run of absent ones."""

    def around(first: int) -> int:
        years = _in_full(short_years, first)
        return first_year_around(min(years), max(years))

    is_in_one_century = len({year < usual % 100 for year in short_years}) == 1
    if is_in_one_century or short_years.isdisjoint(_DISPUTED):
        return around(usual)
    ends = sorted(year + 1900 for year in short_years if year + 1900 <= _LATEST_START)
    # All starts in one run give the same dates.
    runs = [
        range(low + 1, high + 1)
        for low, high in pairwise([_EARLIEST_START - 1, *ends, _LATEST_START])
    ]
    longest, second, *_ = sorted(runs, key=len, reverse=True)
    if len(longest) >= _CLEAR_RUN and (usual in longest or len(longest) >= 2 * len(second)):
        return around(longest[-1])
    raise Unreadable(
        name,
        f"The years in {name!r} have two digits, and their century is ambiguous.",
        "Name the earliest year that they may stand for, as in --first-year "
        f"{shlex.quote(f'{name}=1925')}.",
    )
