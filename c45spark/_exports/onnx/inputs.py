"""From a raw column to the numbers and codes that the states read."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal

import numpy as np

from ..._errors import InputError
from ..._schema.columns import CODE, NUMBER, Column, Value, folded, java_text, value_text
from ..names import spellings
from .graph import DOUBLE, ML_DOMAIN, Graph
from .states import MISSING_CELL, UNSEEN_CELL
from .texts import OnnxFormula


def check_columns(columns: list[Column]) -> None:
    for column in columns:
        if "" in column.categories + column.pooled:
            raise InputError(
                f"{column.name!r} has the empty text as a category, but in ONNX that stands for a "
                "missing value. Make it null or give it a name, and train again."
            )


def encoded(graph: Graph, column: Column, name: str, matches: Mapping[str, str]) -> str:
    """Numbers as they are, and categories as codes. A missing value is NaN."""
    if not column.is_categorical:
        return _numbers(graph, column, name)
    codes = _usual_near_misses(column, matches) | _codes_by_text(column)
    cells = graph.call(
        "LabelEncoder",
        name,
        domain=ML_DOMAIN,
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=UNSEEN_CELL if column.other is None else column.other_code,
    )
    is_missing = graph.call("Equal", cells, MISSING_CELL)
    return graph.call("Where", is_missing, np.nan, graph.call("Cast", cells, to=DOUBLE))


def _numbers(graph: Graph, column: Column, name: str) -> str:
    """Days and microseconds count only if they are whole, as in a table."""
    if column.from_text:
        name = OnnxFormula(graph, column, name).checked_value()
    numbers = name if column.kind == NUMBER else graph.call("Floor", name)
    for code in spellings(column, column.missing_codes):
        numbers = graph.call("Where", graph.call("Equal", numbers, float(code)), np.nan, numbers)
    return numbers


def _usual_near_misses(column: Column, matches: Mapping[str, str]) -> dict[str, int]:
    """No operator changes case on every machine, so these are listed."""
    codes: dict[str, int] = {}
    for key, text in matches.items():
        cases = {text, text.lower(), text.upper(), text.title(), text.capitalize()}
        cases |= {unicodedata.normalize(form, own) for own in cases for form in ("NFC", "NFD")}
        for own in sorted(own.strip() for own in cases if folded(own) == key):
            codes |= dict.fromkeys((own, f" {own}", f"{own} ", f" {own} "), column.code_of(text))
    return codes


def _codes_by_text(column: Column) -> dict[str, int]:
    codes = {value: column.code_of(value) for value in column.categories + column.pooled}
    codes |= dict.fromkeys(column.missing_codes, MISSING_CELL)
    by_text = {
        text: code
        for value, code in codes.items()
        for form in spellings(column, [value])
        for text in _texts(column, form)
    }
    return by_text | {"": MISSING_CELL}


def _texts(column: Column, value: Value) -> list[str]:
    """A boolean or a number is known by each of the texts that programs print it as."""
    texts = [value_text(value), str(value)]
    if column.kind != CODE:
        return texts
    texts.append(f"{value}.0" if isinstance(value, int) else java_text(float(value)))
    if decimal := re.fullmatch(r"decimal\(\d+,(\d+)\)", column.type):
        number = Decimal(str(value))
        padded = (f"{number:.{places}f}" for places in range(int(decimal[1]) + 1))
        for text in padded:
            if Decimal(text) == number:
                texts += [text, str(Decimal(text))]  # 0.00000010 also prints as 1.0E-7.
    return texts
