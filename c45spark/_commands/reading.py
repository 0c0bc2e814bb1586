"""The table that the options name."""

import difflib
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame

from .._errors import InputError, one_line
from .._files.options import ReadOptions
from .._files.sources import COLUMNAR, read_file, refuse_text_flags
from .._files.typed import Input
from .._ml.checked_params import HasParams
from .._ml.model import FittedModel
from .._ml.model_files import also_knowing, read_as_trained, read_for, vector_of
from .._session import quote
from .._storage.catalog import at_one_snapshot
from .._storage.file_system import Files
from .._text.conventions import Conventions
from .job import SHARED_READER_OPTIONS, Job
from .options import Options
from .printing import redact

_RULES = ("learned", "fractional")
_ENDINGS = (".parquet", ".orc")


def read_input(
    job: Job,
    model: FittedModel | None = None,
    prefix: str = "",
    with_label: bool = True,
    other: FittedModel | None = None,
    is_training: bool = False,
    learner: HasParams | None = None,
) -> Input:
    """With a model, the file is read as its training file was, and in the model's types.

    Its other columns are then text, but for those of an `other` model, unless it `is_training`.
    """
    options = job.options
    path, name = options.get(f"{prefix}input"), options.get(f"{prefix}table")
    if path and name:
        raise InputError("Give either --input or --table, not both.")
    if not (path or name or "format" in options):
        raise InputError("Name the rows to read with --input or --table.")
    if vector := model and vector_of(model):
        options.setdefault("features_col", vector[0])  # Only Spark reads a file's vectors.
    engine, how = job.engine, _read_options(options)
    if vector and str(how.format or options.get("input")).endswith("svm"):
        how = replace(how, reader={"numFeatures": vector[1], **how.reader})
    if model:
        how = read_as_trained(how, model, with_label, *weight_and_count(options))
        how = replace(also_knowing(how, other) if other else how, types_all=is_training)
    elif learner:
        how = read_for(how, learner)
    try:
        kind = _checked_format(job, path, how.format) if path else how.format
        if name or (path and kind == "delta"):
            found = _read_table(job, name, str(path), how)
        else:
            found = read_file(engine, path, replace(how, format=kind))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read {path or name or 'the input'}: {one_line(error)}") from None
    if "where" in options and not prefix:
        return replace(found, table=engine.where(found.table, options["where"]))
    return found


def _read_table(job: Job, name: str | None, path: str, how: ReadOptions) -> Input:
    """A catalog's table or, with no name, the Delta table at the path."""
    refuse_text_flags(how.given, "a catalog table" if name else "the format delta")
    uri = "" if name else job.files(path).uri(path)

    def read(options: Mapping[str, Any]) -> DataFrame:
        reader = job.spark.read.options(**options)
        return reader.table(name) if name else reader.format("delta").load(uri)

    rows, snapshot = at_one_snapshot(name or f"delta.{quote(uri)}", how.reader, read)
    return Input(rows, how.label or "label", snapshot=snapshot)


def source_of(options: Options) -> str:
    """What a report calls the input. A condition may hold private values, so it is not quoted."""
    source = redact(options.get("input") or options.get("table") or "", options)
    return f"a part of {source}" if source and "where" in options else source


def _given_first_years(options: Options) -> dict[str, int]:
    given = options.get("first_year", {})
    if wrong := [year for year in given.values() if not re.fullmatch("[12][0-9]{3}", year)]:
        raise InputError(f"--first-year needs a year of four digits, not {wrong[0]!r}.")
    return {name.lower(): int(year) for name, year in given.items()}


def _read_options(options: Options) -> ReadOptions:
    reader = dict(options.get("options", {}))
    shared = {key.lower(): reader[key] for key in reader if key.lower() in SHARED_READER_OPTIONS}
    has_header = {"true": True, "false": False}.get(shared.get("header", "").lower())
    given = Conventions(
        encoding=options.get("encoding", shared.get("encoding")),
        delimiter=options.get("delimiter") or shared.get("sep") or shared.get("delimiter"),
        decimal=options.get("decimal"),
        date_order=options.get("date_order"),
        first_year=_given_first_years(options),
        sheet=options.get("sheet"),
        missing=options.get("missing", []),
        number_cols=options.get("number_cols", []),
        text_cols=options.get("text_cols", []),
        skip_starting=options.get("skip_starting", []),
    )
    if rules := [text for text in given.missing if difflib.get_close_matches(text, _RULES, 1, 0.8)]:
        raise InputError(
            f"--missing names texts that mean a missing value, and {rules[0]!r} looks like the "
            f"rule for them. Set that with --missing-rule {' or '.join(_RULES)}."
        )
    return ReadOptions(
        given=given,
        format=options.get("format"),
        has_header=not options["no_header"] if "no_header" in options else has_header,
        label=options.get("label"),
        as_vector="features_col" in options,
        reader=reader,
    )


def _checked_format(job: Job, path: str, given: str | None) -> str | None:
    """The format to read. A Delta table's own folder needs none to be given.

    Such a table's log says which of its files count. The files alone include deleted rows.
    """
    if given not in (None, *COLUMNAR):
        return given
    files = job.files(path)
    if not (given or set("*?[{") & set(path)) and _format_at(files, path, "") == "delta":
        return "delta"
    found = [file for file in job.engine.files(path) if given or file.endswith(_ENDINGS)]
    for folder in {posixpath.dirname(files.uri(file)) for file in found[:1] + found[-1:]}:
        _refuse_part_of_table(files, folder, path)
    return given


def _refuse_part_of_table(files: Files, folder: str, path: str) -> None:
    below = ""
    while not folder.endswith((":", ":/")):
        if kind := _format_at(files, folder, below):
            raise InputError(
                f"{path} holds files of the {kind.title()} table {folder}, among which are deleted "
                f"rows. Read the table with --table, or with --input {folder} --format {kind}, and "
                "choose its rows with --where."
            )
        folder, _, below = folder.rpartition("/")


def _format_at(files: Files, folder: str, below: str) -> str | None:
    """`below` is the folder in it that leads to the data."""
    with suppress(OSError, InputError):  # A folder that cannot be listed holds no table.
        if files.exists(f"{folder}/_delta_log"):
            return "delta"
        if files.exists(f"{folder}/.hoodie"):
            return "hudi"
        names = files.names(f"{folder}/metadata") if below == "data" else []
        if any(".metadata.json" in name for name in names):
            return "iceberg"
    return None


def weight_and_count(options: Options) -> tuple[str | None, str | None]:
    """The names of those columns, if the call gives them."""
    return options.get("weight_col"), options.get("count_col")
