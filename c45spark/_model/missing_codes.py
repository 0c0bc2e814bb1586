"""The texts that meant a missing value in the training file, as values of each column.

A table that no command has read still holds them, as -999 in a column of numbers.
"""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from .._schema.columns import (
    BOOLEAN,
    CODE,
    NUMBER,
    TEXT,
    Column,
    Notation,
    Schema,
    Value,
    is_whole_type,
)
from .forced_tests import as_threshold

Reading = Mapping[str, Any]  # How a command read the training file.
_DATE_IN_DIGITS = re.compile(r"(\d+)[/.-](\d+)[/.-](\d+)(.*)")


def with_missing_codes(schema: Schema, reading: Reading | None) -> Schema:
    if not reading:
        return schema

    def with_codes(column: Column) -> Column:
        values = (_value_of(text, column, schema, reading) for text in reading.get("missing", ()))
        codes = {value for value in values if value is not None}
        # A word such as NA may be a category in one column, and a gap in the others.
        codes = codes.difference(column.categories + column.pooled).union(column.own_gaps)
        notation = _notation(column, reading)
        return replace(column, missing_codes=tuple(sorted(codes)), notation=notation)

    features = tuple(map(with_codes, schema.features))
    return replace(schema, features=features, label=with_codes(schema.label))


def _notation(column: Column, reading: Reading) -> Notation:
    """So that a table may have the column as the training file wrote it."""
    if column.is_categorical or column.from_text:
        return column.notation
    name = column.name.lower()
    form = reading.get("forms", {}).get(name)
    of_file = reading.get("decimal" if column.kind == NUMBER else "date_order")
    return Notation(
        form=(form if form != "whole" else None) or of_file or "",
        unit=reading.get("units", {}).get(name, ""),
        first_year=reading.get("first_year", {}).get(name, column.notation.first_year),
        gaps=tuple(reading.get("missing", ())),
    )


def columns_with_values(
    schema: Schema, reading: Reading, texts: Mapping[str, Iterable[str]], any_spelling: bool
) -> set[str]:
    """The features in which training would have taken one of their `texts` for a value.

    Without `any_spelling`, a code matched only its own text.
    """

    def is_value(text: str, column: Column) -> bool:
        if column.kind == TEXT:
            return text in column.categories or text in column.pooled
        value = _value_of(text, column, schema, reading)
        if value is None or text in reading.get("missing", ()):
            return False
        return not (any_spelling and value in column.missing_codes)

    return {
        column.name
        for column in schema.features
        if any(is_value(text, column) for text in texts.get(column.name.lower(), ()))
    }


def _value_of(text: str, column: Column, schema: Schema, reading: Reading) -> Value | None:
    """None if the column can hold no such value."""
    if column.kind == TEXT:
        return text
    with suppress(ValueError):
        if column.kind in (NUMBER, CODE):
            return _number_of(text, column, reading)
        if column.kind != BOOLEAN:
            return as_threshold(schema, column, _moment_of(text, reading))
    return None


def _number_of(text: str, column: Column, reading: Reading) -> float | None:
    digits = text.replace(reading.get("units", {}).get(column.name.lower(), ""), "")
    thousands = "." if reading.get("decimal") == "," else ","
    if re.match(rf"-?[1-9]\d{{0,2}}[{thousands}]\d{{3}}\b", digits):
        digits = digits.replace(thousands, "")
    number = float(digits.replace(",", "."))
    if column.kind == CODE and is_whole_type(column.type):
        return int(number) if number.is_integer() else None
    return None if math.isnan(number) else number + 0.0


def _moment_of(text: str, reading: Reading) -> pd.Timestamp:
    """pandas puts the month first, and would take a bare number for a year."""
    parts = _DATE_IN_DIGITS.fullmatch(text)
    if parts and reading.get("date_order") == "dmy" and len(parts[1]) <= 2:
        text = parts.expand(r"\2/\1/\3\4")
    if len(re.findall(r"\d+|[A-Za-z]+", text)) < 3:
        raise ValueError(text)
    return pd.Timestamp(text)
