"""From cells to a table with names and types."""

import logging
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import tzinfo

import numpy as np
import pyarrow as pa

from .._backends.interface import Partitions
from .._data.fields import SETTLED, AnyTable
from .._errors import InputError, suggestion
from .._schema import columns as schema
from .._schema.spellings import usual_spellings
from .._text import forms
from .._text.choosing import (
    Chooser,
    Unreadable,
    could_be_numbers,
    first_year_of,
    require_same_years,
)
from .._text.conventions import Conventions
from .._text.findings import Findings
from .cells import FileCells
from .conversion import Conversion
from .engines.interface import Engine
from .formats.rows import refuse_notes
from .options import ReadOptions
from .survey import survey


@dataclass(frozen=True)
class Input:
    """A table of the engine's own kind, and what its file says about it."""

    table: AnyTable
    label: str
    notes: dict[str, str] = field(default_factory=dict)  # How each column of text was read.
    conventions: Conventions | None = None
    weight: str | None = None
    orders: dict[str, list[str]] = field(default_factory=dict)
    row_names: str | None = None
    originals: dict[str, str] = field(default_factory=dict)  # The column that has each as it came.
    # The texts that may have been read as gaps, by a column's name in lower case.
    gaps: dict[str, set[str]] = field(default_factory=dict)
    snapshot: str = ""  # As in `Origin`.


def typed(cells: FileCells, options: ReadOptions) -> Input:
    cases = Counter(map(str.lower, cells.names))
    options = replace(options, twins={name for name, count in cases.items() if count > 1})
    if options.twins:
        cells.batches.engine.heed_case()
    kinds, unknown = _settled_kinds(cells, options), None if options.is_training else schema.TEXT
    wanted = [
        name
        for name in cells.names
        if name not in cells.types and kinds.get(name, unknown) != schema.TEXT
    ]
    markers, with_units = options.listed("missing"), set(options.listed("number_cols"))
    findings, parsed = survey(cells, wanted, markers, with_units)
    try:
        types = _ColumnTypes(cells, options, kinds, findings)
    except Unreadable as error:
        refuse_notes(cells, parsed, error.column, findings[error.column].words or ())
        raise
    conversions = {name: types.conversion(name) for name in cells.names if not types.is_spare(name)}
    notes = {
        name: types.note(name, step)
        for name, step in conversions.items()
        if name not in cells.types
    }
    if options.known is not None:  # Training prints all notes in its table of columns.
        _say_changes(conversions, findings)
    gaps = {name.lower(): types.gaps(name, step) for name, step in conversions.items()}
    originals = _add_originals(conversions) if options.keeps_originals else {}
    table = _converted(cells.batches.engine, parsed, conversions, options.zone)
    if options.known is None:  # Its text is text, and the fit must not read it again.
        texts = [name for name, step in conversions.items() if step.type == pa.string()]
        table = cells.batches.engine.marked(table, texts, SETTLED)
    return Input(
        table=table,
        label=options.label or cells.label or "label",
        notes=notes,
        conventions=types.conventions(),
        weight=cells.weight if cells.weight in conversions else None,
        orders=cells.orders,
        row_names=cells.row_names if cells.row_names in conversions else None,
        originals=originals,
        gaps=gaps,
    )


class _ColumnTypes:
    """What each column becomes, now that all its cells are known."""

    def __init__(
        self,
        cells: FileCells,
        options: ReadOptions,
        kinds: dict[str, str],
        findings: dict[str, Findings],
    ) -> None:
        self._cells, self._options, self._kinds = cells, options, kinds
        self._findings = findings
        self._places = {name: place for place, name in enumerate(cells.names)}
        plain = {name: found.with_plain_spellings() for name, found in findings.items()}
        self._plain_spellings = {name: spellings for name, (_, spellings) in plain.items()}
        self._chooser = Chooser(
            (found for found, _ in plain.values()), options.given, options.remembered
        )
        chosen = {name: self._form(name, found) for name, (found, _) in plain.items()}
        self._forms = {name: form for name, form in chosen.items() if form}
        self._first_years = {
            name.lower(): form.first_year
            for name, form in self._forms.items()
            if isinstance(form, forms.DateForm) and plain[name][0].short_years
        }
        self._proven = set() if cells.kinds else self._usual_gaps()

    def is_spare(self, name: str) -> bool:
        """Whether it is an empty weight, an unused repeat, or comes of a final delimiter."""
        cells, found = self._cells, self._findings.get(name)
        if name in cells.repeats:
            return self._options.is_training
        is_optional = name == cells.weight or (cells.has_header and re.fullmatch(r"_c\d+", name))
        is_empty = found and not (found.filled or found.markers)
        return bool(is_optional and is_empty and not self._options.column(name))

    def conversion(self, name: str) -> Conversion:
        cells, found = self._cells, self._findings.get(name, Findings())
        index = self._places[name]
        if name in cells.types:
            return self._of_typed(name)
        if name not in self._forms:
            spellings = {} if self._options.column(name) else usual_spellings(found.words or {})
            markers = self._missing_texts(name) - self._left_to_model(name)
            return Conversion(index, pa.string(), None, tuple(markers), spellings)
        form, has_time = self._forms[name], found.counts[forms.WITH_TIME] > 0
        kind = self._kinds.get(name) or (schema.TIMESTAMP if has_time else schema.DATE)
        return Conversion(
            index,
            form.type(kind, cells.batches.engine.zone),
            form,
            tuple(self._markers_among_values(name, form, found)),
            self._plain_spellings[name],
            strips_units=found.with_unit > 0 and form in forms.NUMBERS,
            if_missing=1 if name == cells.weight else None,
            codes=self._missing_numbers(name),
        )

    def gaps(self, name: str, step: Conversion) -> set[str]:
        if name in self._forms:
            return set(self._findings[name].markers)
        return {*step.markers, *(self._options.given.missing if step.codes else ())}

    def note(self, name: str, step: Conversion) -> str:
        found = self._findings.get(name, Findings())
        if step.form is None:
            hint = ["--number-cols reads it as numbers"] if could_be_numbers(found) else []
            if any(marker.lower() == "none" for marker in found.markers.keys() - step.markers):
                hint.append("None is a value, unless --missing names it")
            return "; ".join(["text", *step.changes(found), *hint])
        read_as = self._cells.remarks.get(name, step.form.description)
        if pa.types.is_timestamp(step.type):
            read_as = read_as.replace("date", "timestamp")
        return "; ".join([", in ".join([read_as, *found.units]), *step.changes(found)])

    def conventions(self) -> Conventions:
        question_marks = {"?"} & {text for own in self._findings.values() for text in own.markers}
        return replace(
            self._options.given,
            decimal=self._chooser.decimal or self._options.remembered.decimal,
            date_order=self._chooser.date_order or self._options.remembered.date_order,
            missing=sorted({*self._options.listed("missing"), *self._proven, *question_marks}),
            units={
                name.lower(): unit for name in self._forms for unit in self._findings[name].units
            },
            first_year={
                **self._options.remembered.first_year,
                **self._options.given.first_year,
                **self._first_years,
            },
            forms={
                name.lower(): forms.NAMES[own]
                for name, own in self._forms.items()
                if own in forms.NAMES
            },
            width=0 if self._cells.has_header else len(self._cells.names),
        )

    def _of_typed(self, name: str) -> Conversion:
        """A column that is no text in its file, such as JSON's numbers or a folder's."""
        options, step = self._options, Conversion(self._places[name], self._cells.types[name])
        if not (options.is_training or options.column(name)):
            return step
        return step._replace(codes=self._missing_numbers(name))

    def _usual_gaps(self) -> set[str]:
        listed = set(map(str.lower, self._options.listed("missing")))
        return {
            marker
            for found in (self._findings[name] for name in self._forms)
            if found.filled
            for marker in found.markers
            if marker.lower() in listed or marker in found.usual_gaps
        }

    def _left_to_model(self, name: str) -> set[str]:
        """A model heeds its own codes. They stay in the cells, for the output and other models."""
        options = self._options
        if not options.column(name):
            return set()
        codes = set(options.remembered.missing) - {"?", *options.given.missing}
        return {code for code in codes if code.lower() not in forms.GAPS_IN_TEXT}

    def _markers_among_values(self, name: str, form: forms.Form, found: Findings) -> list[str]:
        """A model's column keeps those that are numbers, of which `_missing_numbers` decides."""
        if not (self._options.column(name) and form in forms.NUMBERS):
            return list(found.markers)
        markers = pa.array(list(found.markers), pa.string())
        return list(markers.filter(~form.accepts(markers)).to_pylist())

    def _missing_numbers(self, name: str) -> tuple[float, ...]:
        options = self._options
        decimal = options.remembered.decimal or self._chooser.decimal or "."
        texts = set(options.listed("missing")) - self._left_to_model(name)
        numbers = forms.as_numbers(pa.array(sorted(texts), pa.string()), decimal)
        return tuple(numbers[~np.isnan(numbers)].tolist())

    def _first_year(self, name: str, short_years: set[int]) -> int:
        """A model's column is read as in training, whatever years this file has."""
        options, usual = self._options, self._cells.first_year
        settled = {**options.remembered.first_year, **options.given.first_year}
        if name.lower() in settled or options.column(name):
            first = settled.get(name.lower(), usual)
            if name.lower() not in options.given.first_year:
                rival = options.rival_first_year.get(name.lower(), first)
                require_same_years(name, short_years, first, rival)
            return first
        return first_year_of(name, short_years, usual)

    def _form(self, name: str, found: Findings) -> forms.Form | None:
        """None for text."""
        chooser, kind = self._chooser, self._kinds.get(name)
        try:
            form = chooser.for_kind(name, kind, found) if kind else chooser.guess(name, found)
            if form in forms.DATES and name == self._options.label:  # They can only be classes.
                return None
            if isinstance(form, forms.DateForm) and found.short_years:
                return replace(form, first_year=self._first_year(name, found.short_years))
        except InputError:
            if self._options.may_be_text(name):
                return None
            raise
        return form

    def _missing_texts(self, name: str) -> set[str]:
        """NA may be a real category, so by itself only a question mark or an error is missing."""
        options = self._options
        missing = {"?", *options.listed("missing")}
        if name not in options.listed("text_cols"):
            missing |= {*self._proven, *forms.ERRORS}
        if options.known is None:
            return missing
        column = options.column(name)
        return missing - {*column.categories, *column.pooled} if column else set()


def _say_changes(conversions: dict[str, Conversion], findings: dict[str, Findings]) -> None:
    for name, step in conversions.items():
        if name in findings and (said := step._replace(markers=()).changes(findings[name])):
            logging.getLogger("c45spark").info("in %r, %s", name, ", and ".join(said))


def _add_originals(conversions: dict[str, Conversion]) -> dict[str, str]:
    """Add a copy of each text column that reading changes. Returns the names of the copies."""
    originals = {}
    for name, step in list(conversions.items()):
        if step.type == pa.string() and (step.markers or step.spellings):
            originals[name] = f"_c45spark_original_{step.source}"
            conversions[originals[name]] = Conversion(step.source, pa.string())
    return originals


def _converted(
    engine: Engine,
    parsed: Partitions[list[pa.Array]],
    conversions: dict[str, Conversion],
    model_zone: tzinfo | None,
) -> AnyTable:
    steps, zone = list(conversions.values()), model_zone or engine.zone
    converted = parsed.map_contents(lambda columns: [step.apply(columns, zone) for step in steps])
    return engine.table(
        converted, pa.schema({name: step.type for name, step in conversions.items()})
    )


def _refuse_absent(flag: str, absent: set[str], cells: FileCells) -> None:
    if absent:
        hint = suggestion(min(absent), cells.names)
        raise InputError(f"{flag} names {min(absent)!r}, which {cells.path} lacks.{hint}")


def _settled_kinds(cells: FileCells, options: ReadOptions) -> dict[str, str]:
    """The kinds that are known before any cell is seen."""
    kinds = dict(cells.kinds)
    for flag, names, kind in (
        ("--text-cols", options.given.text_cols, schema.TEXT),
        ("--number-cols", options.given.number_cols, schema.NUMBER),
    ):
        kinds |= dict.fromkeys(names, kind)
        if options.known is None:
            _refuse_absent(flag, set(names) - set(cells.names), cells)
    if options.known is None:
        absent = options.given.first_year.keys() - set(map(str.lower, cells.names))
        _refuse_absent("--first-year", absent, cells)
    if both := sorted(set(options.given.text_cols) & set(options.given.number_cols)):
        raise InputError(f"--text-cols and --number-cols both name {both[0]!r}. Keep it in one.")
    # A column that was empty in training says nothing about its kind.
    in_model = {name: column for name in cells.names if (column := options.column(name))}
    return kinds | {
        name: column.kind for name, column in in_model.items() if column.missing_rate < 1
    }
