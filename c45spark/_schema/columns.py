"""The columns of a training table, and how their values become numbers and back."""

import json
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._algorithm.tree import UNSEEN
from .._errors import InputError
from . import times

# Dates count days, and timestamps microseconds, from 1970. A code is a numeric category.
NUMBER, DATE, TIMESTAMP, LOCAL_TIMESTAMP = "number", "date", "timestamp", "local timestamp"
TEXT, BOOLEAN, CODE = "text", "boolean", "code"
WHOLE_TYPES = ("tinyint", "smallint", "int", "bigint")
SINGLE, DURATION = "float", "interval day to second"  # A duration is a number of seconds.
EXACT_DOUBLES = 2**53  # Beyond this, neighbouring whole numbers share a double.

USUAL_FIRST_YEAR = 1950  # Of the hundred that two digits stand for, as spreadsheets take them.
OTHER = "(other)"  # What views call the values that a column does not list.

NO_AND_YES = (("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"))  # In lower case.

Value = str | bool | int | float


@dataclass(frozen=True)
class Notation:
    """How text writes a column's numbers or dates."""

    form: str = ""  # The name of the form that training had, if it had text.
    unit: str = ""
    first_year: int = USUAL_FIRST_YEAR
    gaps: tuple[str, ...] = ()  # Texts that mean a missing value, besides the usual ones.
    skips_strays: bool = False  # Any other text is missing too, and is not refused.
    words: tuple[str, ...] = ()  # For 0 and 1, if a label of two classes is read as a number.

    @property
    def is_yes_or_no(self) -> bool:
        return tuple(map(str.lower, self.words)) in NO_AND_YES


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    type: str  # Spark's name for it
    categories: tuple[Value, ...] = ()  # sorted; a category's code is its place
    pooled: tuple[Value, ...] = ()  # rare values, which share one more code
    missing_rate: float = 0.0
    slot: int | None = None  # its place in the vector column, if there is one
    slot_values: tuple[str, ...] = ()  # the names of a nominal slot's numbers
    ordered: bool = False  # The categories are in their declared order, and not sorted.
    rare_values: int = 0  # How many more values training had, which the model does not keep.
    class_names: tuple[str, ...] = ()  # What the numbers of an indexed label stand for.
    missing_codes: tuple[Value, ...] = ()  # Values that stand for a missing one, such as -999.
    spellings: tuple[tuple[str, str], ...] = ()  # Other spellings in training, each with its value.
    pools_others: bool = False  # The last pooled value stands for all that are not listed.
    notation: Notation = Notation()
    from_text: bool = False  # The training table had these numbers or dates as text.

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Column":
        notation = Notation(**_with_tuples(fields.get("notation", {})))
        return Column(**_with_tuples(fields | {"notation": notation}))

    @property
    def is_categorical(self) -> bool:
        return self.kind in (TEXT, BOOLEAN, CODE)

    @property
    def code_count(self) -> int:
        return len(self.categories) + (1 if self.pooled else 0)

    @property
    def other(self) -> Value | None:
        """The pooled value that stands for all that are not listed, if one does."""
        return self.pooled[-1] if self.pools_others and self.pooled else None

    @property
    def other_code(self) -> int:
        """That of a value which is not listed."""
        return UNSEEN if self.other is None else len(self.categories)

    @property
    def value_count(self) -> int:
        """How many different values training had."""
        return len(self.categories) + len(self.pooled) + self.rare_values

    @cached_property
    def takes_whole_numbers(self) -> bool:
        """Whether it is text with codes such as 135, which a table may hold as numbers."""
        codes = [text for text in map(str, self.categories + self.pooled) if text.isdecimal()]
        has_zeros = any(code != str(int(code)) for code in codes)
        return self.kind == TEXT and bool(codes) and not has_zeros

    @property
    def own_gaps(self) -> tuple[str, ...]:
        """Those of its missing codes that a fit found in the table, with no reader of files."""
        return self.notation.gaps if self.kind == TEXT else ()

    @property
    def codes_of_file(self) -> tuple[Value, ...]:
        """Those of its missing codes that the reader of its training file made into nulls."""
        return tuple(code for code in self.missing_codes if code not in self.own_gaps)

    def skipping_strays(self) -> "Column":
        return replace(self, notation=replace(self.notation, skips_strays=True))

    @property
    def is_single(self) -> bool:
        """Whether it is a continuous column of 32-bit floats."""
        return self.kind == NUMBER and self.type == SINGLE

    @property
    def fits_doubles(self) -> bool:
        """Whether a double can stand for each of its categories."""
        return self.kind == CODE and all(
            isinstance(value, float) or abs(int(value)) <= EXACT_DOUBLES
            for value in self.categories
        )

    def shown(self, value: Value) -> Value:
        """A class by its name, if it has one."""
        is_named = value in range(len(self.class_names))
        return self.class_names[int(value)] if is_named else value

    def class_text(self, index: int) -> str:
        """What views call the class."""
        return plain(self.shown(self.categories[index]))

    def class_values(self, indexes: Array) -> Array:
        """The classes at those indexes, in the label's type."""
        values = np.array(self.categories, object if self.kind == TEXT else None)
        if values.tolist() != list(self.categories):  # NumPy would round these whole numbers.
            values = np.array(self.categories, object)
        return np.asarray(values[indexes])

    @cached_property
    def by_folded(self) -> dict[str, list[str]]:
        """The known texts, by what all their spellings share."""
        found = defaultdict(list)
        for text in map(str, self.categories + self.pooled if self.kind == TEXT else ()):
            found[folded(text)].append(text)
        return dict(found)

    @cached_property
    def matches(self) -> dict[str, str]:
        """Of `by_folded`, the texts that a near miss can stand for."""
        return {key: texts[0] for key, texts in self.by_folded.items() if len(texts) == 1}

    def values_of(self, codes: Iterable[int]) -> list[Value]:
        values: list[Value] = []
        for code in codes:
            values += [self.categories[code]] if code < len(self.categories) else self.pooled
        return values

    def texts_of(self, codes: Iterable[int]) -> list[str]:
        """What views call the values."""
        return [OTHER if value == self.other else plain(value) for value in self.values_of(codes)]

    def parse(self, text: str) -> Value:
        """A category from its text, such as Spark casts it to."""
        if self.slot_values:
            place = float(text)
            return self.slot_values[int(place)] if place in range(len(self.slot_values)) else text
        try:
            if self.kind == BOOLEAN:
                return bool(("false", "true").index(text.strip().lower()))
            if self.kind == CODE and text.lstrip("-").isdigit():
                return int(text)
            if self.kind == CODE:
                return float(np.float32(text) if self.type == SINGLE else text) + 0.0
        except ValueError:
            raise InputError(
                f"The column {self.name!r} was {self.type} in training, but has {text[:60]!r}. "
                "Write that as training did, or make it null."
            ) from None
        return text

    def can_parse(self, text: str) -> bool:
        try:
            self.parse(text)
        except InputError:
            return False
        return True

    def code_of(self, value: Value) -> int:
        return self._codes.get(value, self.other_code)

    def encode(self, texts: pa.Array) -> Array:
        """Each text's code: NaN for a null, and UNSEEN for a category that training never saw."""
        if self.kind == TEXT and not self.slot_values:
            known_texts, codes = self._lookup
            indexes = pc.index_in(texts.cast(pa.string()), known_texts).fill_null(-1)
            return np.where(np.asarray(texts.is_null()), np.nan, codes[np.asarray(indexes)])
        distinct = texts.dictionary_encode()
        known = [self.code_of(self.parse(text)) for text in distinct.dictionary.to_pylist()]
        return np.array([*known, np.nan]).take(np.asarray(distinct.indices.fill_null(-1)))

    @cached_property
    def aliases(self) -> dict[str, str]:
        """For each other spelling that always counts as a known text, that text."""
        known, pairs = {*self.categories, *self.pooled}, self.spellings
        if self.ordered and self.kind == TEXT:
            # pandas makes the interval (0, 5] into (0.0, 5.0] in a column with gaps.
            pairs += tuple((_respelled_interval(text), text) for text in map(str, self.categories))
        return {alias: text for alias, text in pairs if text in known and alias not in known}

    @cached_property
    def aliases_by_value(self) -> dict[Value, list[str]]:
        found = defaultdict[Value, list[str]](list)
        for alias, text in self.aliases.items():
            found[text].append(alias)
        return dict(found)

    @cached_property
    def _lookup(self) -> tuple[pa.Array, Array]:
        """The known texts, and their codes followed by that of any other."""
        codes = np.array([*self._codes.values(), self.other_code], float)
        return pa.array(list(self._codes), pa.string()), codes

    @cached_property
    def _codes(self) -> dict[Value, int]:
        codes = {value: code for code, value in enumerate(self.categories)}
        codes |= dict.fromkeys(self.pooled, len(codes))
        return codes | {alias: codes[text] for alias, text in self.aliases.items()}


@dataclass(frozen=True)
class Schema:
    features: tuple[Column, ...]
    label: Column
    time_zone: str = "UTC"  # in which timestamps are shown
    vector: str | None = None  # the MLlib vector column that holds the features
    vector_size: int = 0
    left_out: Mapping[str, str] = field(default_factory=dict)  # Why each is not a feature.

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.label.categories

    @property
    def has_missing_codes(self) -> bool:
        return any(column.missing_codes for column in (*self.features, self.label))

    @cached_property
    def zone(self) -> tzinfo:
        return times.zone_named(self.time_zone)

    def decode(self, feature: int, threshold: float) -> float | date:
        """A threshold in the feature's own type."""
        kind = self.features[feature].kind
        if kind == NUMBER or math.isinf(threshold):
            return float(threshold)
        if kind == DATE:
            return times.as_date(math.floor(threshold))
        return times.as_datetime(math.floor(threshold), self.zone if kind == TIMESTAMP else None)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Schema":
        columns: dict[str, Any] = {
            "features": tuple(map(Column.from_dict, fields["features"])),
            "label": Column.from_dict(fields["label"]),
        }
        return Schema(**fields | columns)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON has only lists."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {key: frozen(value) for key, value in fields.items()}


def is_whole_type(name: str) -> bool:
    """Also true of the decimals that are wide enough to need it."""
    wide = re.fullmatch(r"decimal\((\d+),0\)", name)
    return name in WHOLE_TYPES or bool(wide and int(wide[1]) > 15)


def _respelled_interval(text: str) -> str:
    """With or without its decimal points. Any other text stays as it is."""
    interval = re.fullmatch(r"([(\[])(-?\d+)(\.0)?, (-?\d+)(?:\.0)?([)\]])", text)
    if not interval:
        return text
    opening, low, has_point, high, closing = interval.groups()
    point = "" if has_point else ".0"
    return f"{opening}{low}{point}, {high}{point}{closing}"


def value_text(value: Value) -> str:
    """A category or class as it is written in a file."""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def java_text(number: float) -> str:
    """A double as Spark casts it to text."""
    if number == 0 or 1e-3 <= abs(number) < 1e7 or not math.isfinite(number):
        return repr(number).replace("inf", "Infinity").replace("nan", "NaN")
    digits, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    if "." not in digits:
        digits += ".0"
    return f"{digits}E{int(exponent)}"


def plain(value: Value) -> str:
    """The value, in quotes if it could be misread on a line of text."""
    text = value_text(value)
    clear = text and text == text.strip() and text.isprintable() and not {",", "{", "}"} & set(text)
    return text if clear else json.dumps(text, ensure_ascii=False)


def folded(text: str) -> str:
    """The text whatever its case, spaces, Unicode form and final period."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def both_shown(one: str, other: str) -> tuple[str, str]:
    """In quotes, and with escapes if they would look the same without."""
    look_the_same = unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", other)
    show = ascii if look_the_same else repr
    return show(one), show(other)
