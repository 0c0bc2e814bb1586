"""The forms in which one value reaches an export, depending on the program that sends it."""

import re
from collections.abc import Iterable

import numpy as np

from .._algorithm.tree import UNSEEN
from .._model.schema import SINGLE, TEXT, Column, Value

_INTERVAL = re.compile(r"([(\[])(-?\d+)(\.0)?, (-?\d+)(?:\.0)?([)\]])")


def spellings(column: Column, values: Iterable[Value]) -> list[Value]:
    """Those categories or codes for missing values, each in all its forms."""
    forms: list[Value] = []
    for value in values:
        if column.type == SINGLE:  # It comes as its shortest decimal, or widened to a double.
            forms += [float(np.float32(value)), float(str(np.float32(value)))]
        elif other := _other_interval(column, value):
            forms += [value, other]
        else:
            forms.append(value)
    return list(dict.fromkeys(forms))


def interval_aliases(column: Column) -> dict[str, Value]:
    """The categories that are intervals, by their other spelling."""
    categories = column.categories + column.pooled if column.ordered else ()
    return {other: value for value in categories if (other := _other_interval(column, value))}


def _other_interval(column: Column, value: Value) -> str | None:
    """pandas makes (0, 5] into (0.0, 5.0] in a column that has gaps."""
    interval = column.ordered and column.kind == TEXT and _INTERVAL.fullmatch(str(value))
    if not interval:
        return None
    opening, low, has_point, high, closing = interval.groups()
    point = "" if has_point else ".0"
    other = f"{opening}{low}{point}, {high}{point}{closing}"
    return other if column.code_of(other) == UNSEEN else None
