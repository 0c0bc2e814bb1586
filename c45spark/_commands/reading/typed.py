"""From cells to a table with names and types."""

import re
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..._errors import InputError
from ..._files import forms
from ..._files.survey import Findings, survey
from ..._model import schema
from ..arguments import suggestion
from ..session import Job
from .cells import Cells
from .choosing import Conventions, form_for_kind, guess_form, proves_decimal_commas

_TIME_TYPES = {
    schema.DATE: "date",
    schema.TIMESTAMP: "timestamp",
    schema.LOCAL_TIMESTAMP: "timestamp_ntz",
}


def typed(
    job: Job, cells: Cells, known: Sequence[schema.Column] | None
) -> tuple[DataFrame, dict[str, str]]:
    """The table, and a note on how each column of text was read."""
    markers: list[str] = job.options.get("missing", [])
    names = {f"c{index}": name for index, name in enumerate(cells.names)}
    kinds = _kinds(job, cells, known)
    texts = [key for key, kind in cells.table.dtypes if key in names and kind == "string"]
    open_keys = [
        key
        for key in texts
        if kinds.get(names[key], None if known is None else schema.TEXT) != schema.TEXT
    ]
    findings = survey(cells.table, cells.path, open_keys, markers)
    commas = any(map(proves_decimal_commas, findings.values()))
    conventions = Conventions(job.options.get("decimal"), job.options.get("date_order"), commas)
    columns, notes = [], {}
    for key, name in names.items():
        found, column = findings.get(key), F.col(key)
        if found and not (found.filled or found.markers) and re.fullmatch(r"_c\d+", name):
            continue  # a delimiter at the end of each line
        form = found and _form(name, kinds.get(name), found, conventions, cells)
        if found and form:
            column, notes[name] = _converted(column, form, kinds.get(name), found)
        elif key in texts:
            column, notes[name] = _as_text(column, name, markers, known), "text"
            notes[name] += "; ? is missing" if found and "?" in found.markers else ""
        columns.append(column.alias(name))
    table = cells.table.where("not header") if "header" in cells.table.columns else cells.table
    return table.select(*columns), notes


def _kinds(job: Job, cells: Cells, known: Sequence[schema.Column] | None) -> dict[str, str]:
    """The kinds that are settled before any cell is seen."""
    for name in set(job.options.get("text_cols", ())) - set(cells.names) if known is None else ():
        raise InputError(
            f"--text-cols names {name!r}, which {cells.path} lacks.{suggestion(name, cells.names)}"
        )
    # A column that was empty in training says nothing about its kind.
    in_model = {
        column.name.lower(): column.kind for column in known or () if column.missing_rate < 1
    }
    kinds = cells.kinds | dict.fromkeys(job.options.get("text_cols", ()), schema.TEXT)
    return kinds | {
        name: in_model[name.lower()] for name in cells.names if name.lower() in in_model
    }


def _form(
    name: str, kind: str | None, found: Findings, conventions: Conventions, cells: Cells
) -> forms.Form | None:
    if kind:
        return form_for_kind(name, kind, found, conventions)
    if (
        cells.quoted_numbers_are_text
        and not found.markers
        and (found.all_are(forms.POINT) or found.all_are(forms.BOOLEAN))
    ):
        return None
    return guess_form(name, found, conventions)


def _converted(
    text: Column, form: forms.Form, kind: str | None, found: Findings
) -> tuple[Column, str]:
    markers, note = sorted(found.markers), form.description
    column = form.convert(F.when(~text.isin(markers), text) if markers else text)
    if form.as_iso:
        with_time = found.count(forms.WITH_TIME) > 0
        column = column.cast(_TIME_TYPES[kind or (schema.TIMESTAMP if with_time else schema.DATE)])
        note = note.replace("date", "timestamp") if with_time else note
    return column, note + f"; {' and '.join(markers)} is missing" * bool(markers)


def _as_text(
    text: Column, name: str, markers: list[str], known: Sequence[schema.Column] | None
) -> Column:
    """NA may be a real category, so only C4.5's question mark is missing by itself."""
    if known is None:
        return F.when(~text.isin([*markers, "?"]), text)
    column = next((column for column in known if column.name.lower() == name.lower()), None)
    if column is None:
        return text
    missing = [marker for marker in (*markers, "?") if marker not in column.categories]
    return F.when(~text.isin(missing), text) if missing else text
