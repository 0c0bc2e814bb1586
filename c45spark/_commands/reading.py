"""The table that the options name."""

import re
from dataclasses import replace
from datetime import date

from .._errors import InputError, one_line
from .._files.choosing import first_year_around
from .._files.options import Conventions, ReadOptions
from .._files.sources import read_file, refuse_text_flags
from .._files.typed import Input
from .._ml.dataset import ParamsOwner
from .._ml.model import FittedModel
from .._model.fitted import Fitted
from .._schema.columns import NUMBER, TIMESTAMP, Column
from .engines import SHARED_READER_OPTIONS
from .job import Job
from .messages import redact
from .options import Options
from .table_formats import checked_format


def read_input(
    job: Job,
    model: FittedModel | None = None,
    prefix: str = "",
    with_label: bool = True,
    also_known: tuple[Column, ...] = (),
    is_training: bool = False,
) -> Input:
    """With a model, the file is read as its training file was, and in the model's types.

    Its other columns are then text, but for those `also_known`, unless it `is_training`.
    """
    options = job.options
    path, name = options.get(f"{prefix}input"), options.get(f"{prefix}table")
    if path and name:
        raise InputError("Give either --input or --table, not both.")
    if not (path or name or "format" in options):
        raise InputError("Name the rows to read with --input or --table.")
    vector = model and model._fitted.schema.vector
    if vector:
        options.setdefault("features_col", vector)  # Only Spark reads a file's vectors.
    engine, how = job.engine, _read_options(options, model, with_label)
    if how.known is not None:
        how = replace(how, known=(*how.known, *_others(also_known, how)), types_all=is_training)
    try:
        if name:
            refuse_text_flags(how.given, "a catalog table")
            found = Input(job.spark.read.options(**how.reader).table(name), how.label or "label")
        else:
            kind = checked_format(job, path, how.format) if path else how.format
            found = read_file(engine, path, replace(how, format=kind))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read {path or name or 'the input'}: {one_line(error)}") from None
    if "where" in options and not prefix:
        return replace(found, table=engine.where(found.table, options["where"]))
    return found


def with_declarations(estimator: ParamsOwner, data: Input) -> ParamsOwner:
    """The estimator, with the label, weights and orders that the file declares."""
    estimator.setLabelCol(data.label)
    listed = estimator.getFeatureCols()
    if data.weight and not estimator.getWeightCol() and data.weight not in (listed or ()):
        estimator.setWeightCol(data.weight)
    taken = (data.label, estimator.getWeightCol())
    unused = [name for name in (data.row_names, data.weight) if name and name not in taken]
    if unused and listed is None:
        estimator.setExcludeCols(list(dict.fromkeys([*estimator.getExcludeCols(), *unused])))
    orders = {
        name: values
        for name, values in data.orders.items()
        if name not in (*taken, *estimator.getExcludeCols()) and name in (listed or [name])
    }
    if orders and estimator.hasParam("orderedCols"):
        estimator.setOrderedCols(orders | (estimator.getOrderedCols() or {}))
    return estimator


def remember_reading(model: FittedModel, data: Input, options: Options) -> None:
    """A table with types of its own says nothing new, so an edited model keeps what it knew."""
    fitted = model._fitted
    conventions = data.conventions or Conventions(**fitted.reading or {})
    first_year = _first_years_around_training(fitted) | dict(conventions.first_year)
    conventions = replace(conventions, first_year=first_year)
    if data.conventions or conventions != Conventions():
        fitted = fitted.with_reading(vars(conventions))
    model._fitted = replace(fitted, origin=fitted.origin._replace(source=source_of(options)))


def source_of(options: Options) -> str:
    """What a report calls the input. A condition may hold private values, so it is not quoted."""
    source = redact(options.get("input") or options.get("table") or "", options)
    return f"a part of {source}" if source and "where" in options else source


def _first_years_around_training(fitted: Fitted) -> dict[str, int]:
    """A file to score may have years of two digits, though training had them in full."""
    schema, found = fitted.schema, {}
    for index, (column, rows) in enumerate(
        zip(schema.features, fitted.profile or (), strict=False)
    ):
        ends = [schema.decode(index, edge) for edge in rows.edges[:1] + rows.edges[-1:]]
        if years := [end.year for end in ends if isinstance(end, date)]:
            found[column.name.lower()] = first_year_around(*years)
    return found


def _given_first_years(options: Options) -> dict[str, int]:
    given = options.get("first_year", {})
    if wrong := [year for year in given.values() if not re.fullmatch("[12][0-9]{3}", year)]:
        raise InputError(f"--first-year needs a year of four digits, not {wrong[0]!r}.")
    return {name.lower(): int(year) for name, year in given.items()}


def _others(columns: tuple[Column, ...], how: ReadOptions) -> list[Column]:
    return [column for column in columns if not how.column(column.name)]


def _read_options(options: Options, model: FittedModel | None, with_label: bool) -> ReadOptions:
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
    how = ReadOptions(
        given=given,
        format=options.get("format"),
        has_header=not options["no_header"] if "no_header" in options else has_header,
        label=options.get("label"),
        as_vector="features_col" in options,
        reader=reader,
    )
    if model is None:
        return how
    fitted = model._fitted
    if fitted.schema.vector and str(how.format or options.get("input")).endswith("svm"):
        reader.setdefault("numFeatures", fitted.schema.vector_size)
    has_times = any(column.kind == TIMESTAMP for column in fitted.schema.features)
    known = (*fitted.schema.features, model._label) if with_label else fitted.schema.features
    weight = options.get("weight_col", model.getWeightCol())
    if weight and with_label and weight.lower() not in (column.name.lower() for column in known):
        known = (*known, Column(weight, NUMBER, "double"))
    return replace(
        how,
        label=model._label.name,
        known=known,
        zone=fitted.schema.zone if has_times else None,
        keeps_originals=not with_label,
        remembered=Conventions(**fitted.reading or {}),
    )
