"""From cells to a table with names and types."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from .._backends.interface import Message
from .._errors import InputError
from .._model import schema
from . import forms
from .cells import NO_TEXT, Cells
from .choosing import Chooser, could_be_numbers
from .options import Conventions, ReadOptions
from .survey import Findings, survey


@dataclass(frozen=True)
class Input:
    """A table of the engine's own kind, and what its file says about it."""

    table: Any
    label: str
    notes: dict[str, str] = field(default_factory=dict)  # How each column of text was read.
    conventions: Conventions | None = None
    weight: str | None = None
    orders: dict[str, list[str]] = field(default_factory=dict)
    row_names: str | None = None
    originals: dict[str, str] = field(default_factory=dict)  # The column that has each as it came.


class _Conversion(NamedTuple):
    source: int  # The index of the column of cells.
    type: pa.DataType
    form: forms.Form | None = None
    markers: tuple[str, ...] = ()
    strips_units: bool = False
    if_missing: float | None = None

    def apply(self, columns: list[pa.Array], zone: tzinfo) -> pa.Array:
        column = columns[self.source]
        if not pa.types.is_dictionary(column.type):
            return column.cast(self.type)
        values = column.dictionary
        if self.markers:
            values = pc.if_else(pc.is_in(values, pa.array(self.markers)), NO_TEXT, values)
        if self.strips_units:
            values = forms.without_units(values)[0]
        if self.form:
            values = self.form.convert(values, self.type, zone)
        cells = values.take(column.indices)
        return cells if self.if_missing is None else cells.fill_null(self.if_missing)


def typed(cells: Cells, options: ReadOptions) -> Input:
    engine, kinds = cells.batches.engine, _settled_kinds(cells, options)
    unknown = None if options.known is None else schema.TEXT
    wanted = [
        name
        for name in cells.names
        if name not in cells.types and kinds.get(name, unknown) != schema.TEXT
    ]
    with_units, markers = set(options.listed("number_cols")), options.listed("missing")
    findings, parsed = survey(cells, wanted, markers, with_units)
    chooser = Chooser(options, findings.values())
    chosen = {
        name: _form(name, kinds.get(name), found, chooser, cells)
        for name, found in findings.items()
    }
    # The way that a file writes a missing number is its way to write any missing value.
    proven = {
        marker
        for name, found in findings.items()
        if chosen[name] and found.filled and not cells.kinds
        for marker in found.markers
    }

    conversions, notes = dict[str, _Conversion](), dict[str, str]()
    for index, name in enumerate(cells.names):
        found, form = findings.get(name), chosen.get(name)
        is_optional = name == cells.weight or (cells.has_header and re.fullmatch(r"_c\d+", name))
        if (
            found
            and not (found.filled or found.markers)
            and is_optional
            and name not in _known(options)
        ):
            continue  # No row has a weight, or each line ends in a delimiter.
        if name in cells.types:
            conversions[name] = _Conversion(index, cells.types[name])
        elif found and form:
            has_time = found.counts[forms.WITH_TIME] > 0
            kind = kinds.get(name) or (schema.TIMESTAMP if has_time else schema.DATE)
            conversions[name] = _Conversion(
                index,
                form.type(kind, engine.zone),
                form,
                tuple(found.markers),
                name in with_units,
                1 if name == cells.weight else None,
            )
            read_as = form.description.replace("date", "timestamp" if has_time else "date")
            read_as = cells.remarks.get(name, read_as) + "".join(
                f", in {unit}" for unit in found.units
            )
            notes[name] = read_as + _missing_note(found.markers)
        else:
            missing = _missing_texts(name, options, markers, proven)
            conversions[name] = _Conversion(index, pa.string(), markers=tuple(missing))
            notes[name] = "text" + _missing_note(missing & found.markers if found else set())
            if found and could_be_numbers(found):
                notes[name] += "; --number-cols reads it as numbers"

    originals = {}
    for name, step in list(conversions.items()) if options.keeps_originals else ():
        if step.type == pa.string() and step.markers:
            originals[name] = f"_c45spark_original_{step.source}"
            conversions[originals[name]] = _Conversion(step.source, pa.string())

    return Input(
        _converted(parsed, conversions),
        options.label or cells.label or "label",
        notes,
        replace(
            options.given,
            decimal=chooser.decimal,
            date_order=chooser.date_order,
            missing=sorted({*markers, *proven}),
            width=0 if cells.has_header else len(cells.names),
        ),
        cells.weight if cells.weight in conversions else None,
        cells.orders,
        cells.row_names if cells.row_names in conversions else None,
        originals,
    )


def _known(options: ReadOptions) -> set[str]:
    return {column.name for column in options.known or ()}


def _converted(parsed: Any, conversions: dict[str, _Conversion]) -> Any:
    zone, steps = parsed.engine.zone, list(conversions.values())

    def convert(messages: Iterator[Message]) -> Iterator[Message]:
        for key, columns in messages:
            yield Message(key, [step.apply(columns, zone) for step in steps])

    types = pa.schema({name: step.type for name, step in conversions.items()})
    return parsed.engine.table(
        parsed.backend, parsed.backend.map(parsed.partitions, convert), types
    )


def _settled_kinds(cells: Cells, options: ReadOptions) -> dict[str, str]:
    """The kinds that are known before any cell is seen."""
    kinds = dict(cells.kinds)
    for flag, names, kind in (
        ("--text-cols", options.given.text_cols, schema.TEXT),
        ("--number-cols", options.given.number_cols, schema.NUMBER),
    ):
        kinds |= dict.fromkeys(names, kind)
        for name in set(names) - set(cells.names) if options.known is None else ():
            nearest = difflib.get_close_matches(name, cells.names, 1, 0.5)
            hint = "".join(f" Did you mean {each}?" for each in nearest)
            raise InputError(f"{flag} names {name!r}, which {cells.path} lacks.{hint}")
    for name in set(options.given.text_cols) & set(options.given.number_cols):
        raise InputError(f"--text-cols and --number-cols both name {name!r}. Keep it in one.")
    # A column that was empty in training says nothing about its kind.
    in_model = {
        each.name.lower(): each.kind for each in options.known or () if each.missing_rate < 1
    }
    return kinds | {
        name: in_model[name.lower()] for name in cells.names if name.lower() in in_model
    }


def _form(
    name: str, kind: str | None, found: Findings, chooser: Chooser, cells: Cells
) -> forms.Form | None:
    if kind:
        return chooser.for_kind(name, kind, found)
    is_plain = found.all_are(forms.POINT) or found.all_are(forms.BOOLEAN)
    if cells.quoted_numbers_are_text and is_plain and not found.markers:
        return None
    return chooser.guess(name, found)


def _missing_texts(name: str, options: ReadOptions, given: list[str], proven: set[str]) -> set[str]:
    """NA may be a real category, so by itself only C4.5's question mark is missing."""
    missing = {"?", *given, *(() if name in options.listed("text_cols") else proven)}
    if options.known is None:
        return missing
    column = options.column(name)
    return missing - {*column.categories, *column.pooled} if column else set()


def _missing_note(markers: set[str]) -> str:
    return f"; {' and '.join(sorted(markers))} is missing" * bool(markers)
