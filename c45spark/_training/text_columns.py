"""Finding the text columns of a table that hold numbers or dates, as the reader of files does."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._backends.interface import Backend
from .._data.blocks import Cells, Layout, Texts
from .._data.fields import SETTLED, ColumnSpec, Field, Fields
from .._data.profile import Profile
from .._errors import InputError
from .._schema import columns as schema
from .._schema.columns import TEXT, Column, Notation, Schema
from .._schema.roles import COUNT, EXPOSURE, PROPENSITY, TIME, TREATMENT, WEIGHT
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
_MOST_ROWS, _MOST_KINDS_OF_GAPS = 100_000, 12


def texts_that_must_be_values(fields: Fields, spec: ColumnSpec, has_classes: bool) -> list[str]:
    """Of the label and the roles."""
    names = [spec.roles.get(role) for role in (WEIGHT, COUNT, TIME, EXPOSURE, PROPENSITY)]
    names += [] if has_classes or TREATMENT in spec.roles else [spec.label]
    found = (fields.find(name, "The fit") for name in names if name and name in fields)
    return [field.name for field in found if field.kind == TEXT]


def exact_texts(fields: Fields, spec: ColumnSpec, columns: Iterable[Column]) -> set[str]:
    """The text columns that the user, the table or the reader of files has declared to be so."""
    listed = set(map(fields.name_key, spec.categorical))
    texts = (each for each in columns if each.kind == TEXT and each.slot is None)
    return {
        field.name
        for field in (fields.find(each.name, "featureCols") for each in texts)
        if fields.name_key(field.name) in listed
        or field.is_categorical
        or SETTLED in field.metadata
    }


def read_as_in_a_file(backend: Backend, layout: Layout, profile: Profile, exact: set[str]) -> bool:
    """Returns whether any text is now a value or a gap, so that the table must be read again.

    The profile has all of a column's texts or some, so other tables cost no pass.
    """
    texts: dict[str, Mapping[str, float]] = {}
    for index, column in enumerate(layout.categorical):
        is_plain = column.kind == TEXT and column.slot is None and not column.ordered
        if is_plain and column.name not in exact:
            overflow = profile.overflows.get(index)
            examples = dict.fromkeys(overflow.examples, 1) if overflow else None
            texts[column.name] = examples or profile.rows_by_text(index)
    names = [
        name
        for name, rows in texts.items()
        if name != layout.schema.label.name and not _is_text(name, rows)
    ]
    values = take_as_values(backend, names)
    others = {name: rows for name, rows in texts.items() if name not in values}
    return _take_as_gaps(backend.fields, others, values.values()) or bool(values)


def take_as_values(backend: Backend, names: list[str]) -> dict[str, Findings]:
    """One pass over those columns. Returns those that hold values, as the fields now have them."""
    if not names:
        return {}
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
    by_name = dict(zip(names, findings or (), strict=False))
    try:
        chosen = _as_values(by_name)
    except Unreadable as error:
        raise InputError(
            f"{error.fault} Give the column its type yourself, with null for what is no value, or "
            "name it in categoricalCols or excludeCols."
        ) from None
    for field in chosen:
        backend.fields.take_as(field)
    return {field.name: by_name[field.name] for field in chosen}


def _take_as_gaps(
    fields: Fields, texts: Mapping[str, Iterable[str]], of_values: Iterable[Findings]
) -> bool:
    """As in a file, a question mark is missing in text too. Returns whether a column has a gap."""
    gaps = {"?", *forms.ERRORS}.union(*(found.usual_gaps for found in of_values))
    found = {
        name: tuple(sorted(text for text in own if text.strip(forms.PADDING) in gaps))
        for name, own in texts.items()
    }
    for name in filter(found.get, found):
        field = fields.find(name, "The fit")
        fields.take_as(field._replace(notation=Notation(gaps=found[name])))
    return any(found.values())


def _is_text(name: str, rows: Mapping[str, float]) -> bool:
    words = [text for text in rows if not _MAY_BE_VALUE.match(text)]
    are_mostly_words = 2 * sum(rows[text] for text in words) > sum(rows.values())
    if len(words) == len(rows) or (are_mostly_words and len(words) > _MOST_KINDS_OF_GAPS):
        return True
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
        if form in forms.NAMES:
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
    notation = Notation(forms.NAMES[form], min(found.units, default=""), first_year)
    return Field(name, kind, type_name, notation=notation)
