"""Reading texts as a model's column of numbers or dates. Each text counts by itself."""

import re
from dataclasses import replace
from datetime import tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._errors import InputError
from .._schema.columns import DATE, DURATION, NUMBER, Column
from .._schema.spellings import normalised
from . import forms
from .forms import Form, NumberForm

_PLAIN = NumberForm.of("number", ".", "")  # Where training left it open, a comma is ambiguous.
_CLEAR_DATES = (forms.YEAR_FIRST, *forms.NAMED_DATES)


def own_form(column: Column) -> Form:
    """As training wrote the column, or else as programs do."""
    form = forms.BY_NAME.get(column.notation.form)
    if column.kind != NUMBER:
        own = form if isinstance(form, forms.DateForm) else forms.YEAR_FIRST
        return replace(own, first_year=column.notation.first_year)
    if column.type == DURATION:
        return forms.DURATION
    return form if form in (forms.POINT, forms.COMMA, forms.DURATION, forms.CLOCK) else _PLAIN


def pattern_of(column: Column, form: Form) -> str:
    """Of the whole text. A number may have its unit, and then brackets for a minus."""
    if not (column.notation.unit and isinstance(form, NumberForm)):
        return form.pattern
    unit, space = f"(?:{re.escape(column.notation.unit)}s?)?", f"[{forms.GROUP_SPACES}]?"
    return rf"\(?-?{unit}{space}(?:{form.pattern}){space}{unit}\)?"


def replacements(column: Column) -> list[tuple[str, str]]:
    """In turn, they make a number of the column's own form into one that any program reads."""
    form, unit = own_form(column), column.notation.unit
    assert isinstance(form, NumberForm)
    of_unit = [(f"{unit}s", ""), (unit, ""), ("(", "-"), (")", "")] if unit else []
    of_groups = [(mark, "") for mark in form.group + forms.GROUP_SPACES]
    return [*of_unit, *of_groups, (forms.MINUS, "-"), *([(",", ".")] if form.mark == "," else [])]


def values_of(cells: pa.Array, column: Column, zone: tzinfo) -> Array:
    """As the column's tests compare them, with NaN for a missing value."""
    encoded = cells.cast(pa.string()).dictionary_encode()
    texts = pc.utf8_trim(encoded.dictionary, forms.PADDING)
    values, is_stray = _read(texts, column, zone)
    if is_stray.any():
        plain = pa.array(map(normalised, texts.filter(is_stray).to_pylist()), pa.string())
        values[is_stray], is_still_stray = _read(plain, column, zone)
        if is_still_stray.any() and not column.notation.skips_strays:
            stray = texts.filter(is_stray).filter(is_still_stray)[0].as_py()
            words = " or ".join(map(repr, column.notation.words))
            raise InputError(
                f"The column {column.name!r} must hold "
                f"{words or f'a {own_form(column).description}'}, but has {stray[:60]!r}. Write "
                "that as training did, or make it null."
            )
    return np.asarray(np.append(values + 0.0, np.nan)[np.asarray(encoded.indices.fill_null(-1))])


def _read(texts: pa.Array, column: Column, zone: tzinfo) -> tuple[Array, Array]:
    """The values, and which texts are neither a value nor a gap."""
    values = np.full(len(texts), np.nan)
    is_stray = ~forms.are_markers(texts, column.notation.gaps)
    if column.notation.words:
        words = pa.array([word.lower() for word in column.notation.words])
        values = np.array(pc.index_in(pc.utf8_lower(texts), words), float)
        return values, is_stray & np.isnan(values)
    for form in _forms_of(column):
        if is_stray.any():
            fits = is_stray & _accepts(texts, column, form)
            values[fits] = _converted(texts.filter(fits), column, form, zone)
            is_stray &= ~fits
    return values, is_stray


def _forms_of(column: Column) -> list[Form]:
    """Its own, and those that leave no doubt."""
    if column.kind == NUMBER:
        return [own_form(column), forms.DURATION]
    clear = (replace(form, first_year=column.notation.first_year) for form in _CLEAR_DATES)
    return [own_form(column), *clear]


def _accepts(texts: pa.Array, column: Column, form: Form) -> Array:
    if isinstance(form, forms.DateForm):
        return np.asarray(form.accepts(texts) | forms.SERIAL.accepts(texts))
    return Form("", pattern_of(column, form)).accepts(texts)


def _converted(texts: pa.Array, column: Column, form: Form, zone: tzinfo) -> Array:
    if column.notation.unit:
        texts = forms.without_units(texts)[0]
    values = form.convert(texts, form.type(column.kind, zone), zone)
    if column.kind != NUMBER:
        values = values.view(pa.int32() if column.kind == DATE else pa.int64())
    return np.asarray(values, float)
