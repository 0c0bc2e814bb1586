"""The values that a param may take. A check returns the plain value, or raises ValueError."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._errors import InputError
from .._schema.columns import Value
from .._targets.class_params import ClassWeights, Costs

_MOST_QUANTILES = 99


class Check(NamedTuple):
    expected: str
    convert: Callable[[Any], Any]
    shape: type  # how a command line spells it: bool, int, float, str, list or dict

    def checked(self, value: Any, name: str) -> Any:
        try:
            return self.convert(value)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be {self.expected}, not {value!r}.") from None


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError


def _real(value: Any) -> float:
    _require(
        isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
    )
    return float(value)


def whole(least: int, most: int = 2**31 - 1) -> Check:
    def convert(value: Any) -> int:
        _require(_real(value).is_integer() and least <= value <= most)
        return int(value)

    return Check(f"a whole number from {least:,} to {most:,}", convert, int)


def number(expected: str, holds: Callable[[float], bool]) -> Check:
    def convert(value: Any) -> float:
        _require(holds(_real(value)))
        return float(value)

    return Check(f"a number {expected}", convert, float)


def one_of(*choices: str) -> Check:
    def convert(value: object) -> str:
        _require(isinstance(value, str) and value in choices)
        return str(value)

    return Check("one of " + ", ".join(map(repr, choices)), convert, str)


def _gap(value: Any) -> float | str:
    """A duration becomes text, which a saved model can hold."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    if isinstance(value, str | timedelta):
        _require(pd.Timedelta(value) >= pd.Timedelta(0))
        return value if isinstance(value, str) else str(pd.Timedelta(value))
    _require(_real(value) >= 0)
    return float(value)


def _in_utc(value: object) -> datetime:
    """A date or a time may come as such, or as text. One that names no zone is in UTC."""
    time = datetime.fromisoformat(str(value))
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _text(value: object) -> str:
    _require(isinstance(value, str))
    return str(value)


def _switch(value: object) -> bool:
    _require(isinstance(value, bool | np.bool_))
    return bool(value)


def _names(value: Any) -> list[str]:
    _require(isinstance(value, Iterable) and not isinstance(value, str))
    return [_text(name) for name in value]


def _class_name(name: object) -> Value:
    name = name.item() if isinstance(name, np.generic) else name
    if not isinstance(name, str | int | float):
        raise ValueError
    return name


def _class_weights(value: object) -> ClassWeights:
    if isinstance(value, Mapping):
        return {_class_name(name): POSITIVE.convert(weight) for name, weight in value.items()}
    _require(isinstance(value, str) and value == "balanced")
    return "balanced"


def _costs(value: Any) -> Costs:
    cost = NOT_NEGATIVE.convert
    if isinstance(value, Mapping):
        _require(all(isinstance(row, Mapping) for row in value.values()))
        return {
            _class_name(actual): {
                _class_name(predicted): cost(each) for predicted, each in row.items()
            }
            for actual, row in value.items()
        }
    rows = [list(map(cost, row)) for row in value]
    _require(all(len(row) == len(rows) for row in rows) and any(map(any, rows)))
    return rows


def _mapping(convert: Callable[[Any], Any]) -> Callable[[Any], dict[str, Any]]:
    def by_column(value: Any) -> dict[str, Any]:
        _require(isinstance(value, Mapping))
        return {_text(name): convert(item) for name, item in value.items()}

    return by_column


def _values(value: Any) -> list[Value]:
    _require(isinstance(value, Iterable) and not isinstance(value, str | Mapping | set))
    values = list(map(_class_name, value))
    _require(bool(values))
    return values


def _thresholds(value: Any) -> list[float]:
    numbers = list(map(NOT_NEGATIVE.convert, value))
    _require(numbers.count(0) <= 1)
    return numbers


def _quantiles(value: Any) -> list[float]:
    """A command line gives them as texts."""
    _require(not isinstance(value, str))
    shares = {FRACTION.convert(float(each) if isinstance(each, str) else each) for each in value}
    _require(0 < len(shares) <= _MOST_QUANTILES)
    return sorted({float(f"{share:.12g}") for share in shares})  # They name columns.


def _feature_subset(value: object) -> str:
    text = str(value).lower()
    is_named = text in ("auto", "all", "sqrt", "log2", "onethird")
    _require(is_named or (int(text) > 0 if text.isdigit() else 0 < float(text) <= 1))
    return text


FEATURE_SUBSET = Check(
    "'auto', 'all', 'sqrt', 'log2', 'onethird', a count such as '5' or a share such as '0.3'",
    _feature_subset,
    str,
)
POSITIVE = number("above 0", lambda value: value > 0)
NOT_NEGATIVE = number("of 0 or more", lambda value: value >= 0)
FRACTION = number("between 0 and 1, both excluded", lambda value: 0 < value < 1)
STRING = Check("a string", _text, str)
SWITCH = Check("True or False", _switch, bool)
NAMES = Check("a list of column names", _names, list)
CLASS_WEIGHTS = Check(
    "'balanced' or a mapping from classes to weights above 0", _class_weights, dict
)
COSTS = Check(
    "a square list of lists, or a mapping {actual: {predicted: cost}}, of costs of 0 or more",
    _costs,
    dict,
)
CLASS = Check("one of the label's values", _class_name, str)
ARM = Check("one of the treatment column's values", _class_name, str)
QUANTILES = Check(f"a list of 1 to {_MOST_QUANTILES} numbers between 0 and 1", _quantiles, list)
ORDERS = Check("a mapping from columns to lists of their values, in order", _mapping(_values), dict)
DIRECTIONS = Check("a mapping from columns to 1 or -1", _mapping(whole(-1, 1).convert), dict)
DISPLAY_NAMES = Check("a mapping from columns to names", _mapping(_text), dict)
THRESHOLDS = Check("a list of numbers of 0 or more, of which at most one is 0", _thresholds, dict)
GAP = Check("a duration such as '7 days' or '36h', or a number of 0 or more", _gap, str)
MOMENT = Check("a date or a time, such as 2026-01-31 or 2026-01-31T06:00:00+01:00", _in_utc, str)
