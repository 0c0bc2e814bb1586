"""Finding the text columns of a table that hold numbers or dates, as the reader of files does."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._backends.interface import Backend
from .._data.blocks import Cells, Layout, Texts
from .._data.fields import SETTLED, ColumnSpec, Field, Fields
from .._data.profile import Profile
from .._data.roles import COUNT, TIME, WEIGHT
from .._errors import InputError
from .._schema import columns as schema
from .._schema.columns import TEXT, Column, Notation, Schema
from .._text import forms
from .._text.choosing import Chooser, Unreadable, first_year_of
from .._text.conventions import Conventions
from .._text.findings import Findings

_MAY_BE_VALUE = re.compile(r"\W*(?:[A-Za-z]{3,9}\.?[- ])?\d")  # How every form can start.
_TYPES = {
    schema.DATE: "date",
    schema.TIMESTAMP: "timestamp",
    schema.LOCAL_TIMESTAMP: "timestamp_ntz",
}
_MOST_ROWS = 100_000
_FORM_NAMES = {form: name for name, form in forms.BY_NAME.items()}


def texts_that_must_be_values(fields: Fields, spec: ColumnSpec, has_classes: bool) -> list[str]:
    """Of the label and the roles."""
    names = [spec.roles.get(role) for role in (WEIGHT, COUNT, TIME)]
    names += [] if has_classes else [spec.label]
    found = (fields.find(name, "The fit") for name in names if name and name in fields)
    return [field.name for field in found if field.kind == TEXT]


def exact_texts(fields: Fields, spec: ColumnSpec, features: tuple[Column, ...]) -> set[str]:
    """The text features that the user, the table or the reader of files has declared to be so."""
    listed = set(map(fields.name_key, spec.categorical))
    texts = (each for each in features if each.kind == TEXT and each.slot is None)
    return {
        field.name
        for field in (fields.find(each.name, "featureCols") for each in texts)
        if fields.name_key(field.name) in listed
        or field.is_categorical
        or SETTLED in field.metadata
    }


def texts_that_may_be_values(layout: Layout, profile: Profile, exact: set[str]) -> list[str]:
    """The profile tells that with no pass, from all of a column's texts or from some."""
    names = []
    for column, index in zip(layout.schema.features, layout.indexes, strict=True):
        if column.kind != TEXT or column.ordered or column.slot is not None or column.name in exact:
            continue
        overflow = profile.overflows.get(index)
        rows = dict.fromkeys(overflow.examples, 1) if overflow else profile.rows_by_text(index)
        if any(map(_MAY_BE_VALUE.match, rows)) and not _is_text(column.name, rows):
            names.append(column.name)
    return names


def take_as_values(backend: Backend, names: list[str]) -> list[Field]:
    """One pass over those columns. The back end's fields then have those that hold values."""
    if not names:
        return []
    columns = tuple(Column(name, TEXT, "string") for name in names)

    def survey(parts: Iterator[Cells]) -> list[Findings]:
        findings = [Findings() for _ in columns]
        for cells in parts:
            for found, texts in zip(findings, cells.texts, strict=True):
                found.add(_trimmed(texts))
        return findings

    def merge(one: list[Findings], other: list[Findings]) -> list[Findings]:
        for found, more in zip(one, other, strict=True):
            found.merge(more)
        return one

    findings = backend.sum(Layout(Schema(columns, columns[0]), has_label=False), survey, merge)
    try:
        chosen = _as_values(dict(zip(names, findings or (), strict=False)))
    except Unreadable as error:
        raise InputError(
            f"{error.fault} Convert the column, as with pandas.to_numeric or to_datetime, or name "
            "it in categoricalCols or excludeCols."
        ) from None
    for field in chosen:
        backend.fields.take_as(field)
    return chosen


def _is_text(name: str, rows: Mapping[str, float]) -> bool:
    # More rows than these would change no choice by much, and the survey has the last word.
    counts = np.array(list(rows.values()))
    repeats = np.ceil(counts * min(1, _MOST_ROWS / counts.sum())).astype(int)
    found = Findings()
    found.add(_trimmed(Texts(np.repeat(np.arange(len(rows)), repeats), pa.array(list(rows)))))
    with suppress(Unreadable):
        return not _as_values({name: found})
    return False


def _trimmed(texts: Texts) -> pa.DictionaryArray:
    dictionary = pc.utf8_trim(texts.dictionary, forms.PADDING)
    return pa.DictionaryArray.from_arrays(texts.codes, dictionary, mask=texts.codes < 0)


def _as_values(findings: Mapping[str, Findings]) -> list[Field]:
    plain = {name: found.with_plain_spellings()[0] for name, found in findings.items()}
    chooser, fields = Chooser(plain.values(), Conventions(), Conventions()), []
    for name, found in plain.items():
        form = chooser.guess(name, found) if found.filled else None
        if form in _FORM_NAMES:
            fields.append(_field(name, form, found))
    return fields


def _field(name: str, form: forms.Form, found: Findings) -> Field:
    kind, type_name = schema.NUMBER, "bigint" if form == forms.WHOLE else "double"
    first_year = schema.USUAL_FIRST_YEAR
    if form in forms.DATES:
        kind = schema.LOCAL_TIMESTAMP if found.counts[forms.WITH_TIME] else schema.DATE
        kind = schema.TIMESTAMP if found.counts[forms.WITH_OFFSET] else kind
        type_name = _TYPES[kind]
        if found.short_years:
            first_year = first_year_of(name, found.short_years, first_year)
    notation = Notation(_FORM_NAMES[form], min(found.units, default=""), first_year)
    return Field(name, kind, type_name, notation=notation)
