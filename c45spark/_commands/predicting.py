"""The predict, evaluate and drift commands."""

import re
from collections.abc import Iterator
from itertools import compress

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._backends.choosing import backend_for, fields_of, is_spark
from .._data.arrow_table import ArrowTable
from .._data.fields import AnyTable
from .._errors import InputError, warn, without_warnings
from .._files.typed import Input
from .._files.writing import DELIMITERS, FORMULA
from .._files.writing.local import has_formula
from .._ml.model import FittedModel
from .._ml.spark_outputs import with_outputs
from .._schema.columns import TEXT, plain
from .._scoring.arrow_outputs import output_blocks
from .._scoring.outputs import FILE_STYLE, OutputColumn
from .._scoring.scorer import Scorer
from .._scoring.tested_columns import check_tested_columns
from .._session import quote
from .._storage.store import locate_model
from .job import Job
from .messages import redact
from .models import open_model, params_for
from .options import Options
from .predict_gates import PredictGates
from .printing import as_table, print_json, summary_text
from .reading import read_input
from .writing import check_predictions_output, file_format, write_predictions

_VERSION = "modelVersion"
_MOST_NAMED = 5


def predict(job: Job) -> None:
    options = job.options
    # The store is asked once, so that a promotion in between cannot mislabel the rows.
    path, version = locate_model(job.files(options["model"]), options["model"])
    model = open_model(job, path)
    model.setParams(**params_for(type(model), options))
    gates = PredictGates(options.get("predict_gates", {}), model._fitted)
    check_predictions_output(job)
    data = read_input(job, model, with_label=False)
    scorer, kept = model._scorer, _kept_columns(data, job)
    added = _added_columns(scorer, data.table, kept, version)
    with backend_for(data.table) as backend:
        check = check_tested_columns(backend, scorer.fitted)
    gates.require(check)
    if not check.rows and options.get("partition_by"):
        print("The input is empty, so there is no partition to write.")
        return
    score = _scored_on_spark if is_spark(data.table) else _scored_locally
    names = [*kept, *(column.name for column in added), *([_VERSION] if version else [])]
    write_predictions(job, score(scorer, data, kept, added, version), names)
    if file_format(options) in DELIMITERS and not options.get("raw_csv"):
        _say_guards(scorer, data, kept, options.get("partition_by", []))
    target = options.get("output") or options["output_table"]
    by_version = f" from version {version}" if version else ""
    print(f"Wrote predictions{by_version} to {redact(target, options)}")


def evaluate(job: Job) -> None:
    model = open_model(job)
    summary = model.evaluate(read_labelled(job, model), job.options.get("weight_col"))
    if job.options.get("json"):
        print_json(summary.toDict())
    else:
        print(summary_text(summary))


def drift(job: Job) -> None:
    model = open_model(job)
    table = model.drift(read_input(job, model, with_label=False).table)
    if job.options.get("json"):
        print_json(table.to_dict("records"))
    else:
        rows = table.assign(feature=table["feature"].map(plain)).itertuples(index=False)
        print(as_table(rows, list(table.columns)))


def read_labelled(job: Job, model: FittedModel) -> AnyTable:
    """The input, in the types of the model's features and label."""
    return read_input(job, with_reading_flags(model, job.options)).table


def with_reading_flags(model: FittedModel, options: Options) -> FittedModel:
    model.setLabelCol(options.get("label", model.getLabelCol()))
    model.setHandleInvalid(options.get("handle_invalid", model.getHandleInvalid()))
    return model


def _kept_columns(data: Input, job: Job) -> list[str]:
    """Those of the input that the output has. The columns that name its folders are among them."""
    fields = fields_of(data.table)
    if "keep_cols" not in job.options:
        return [name for name in fields.names if name not in data.originals.values()]
    named = [fields.find(name, "--keep-cols").name for name in job.options["keep_cols"]]
    folders = [name for name in job.options.get("partition_by", []) if name in fields]
    return list(
        dict.fromkeys([*named, *(fields.find(name, "--partition-by").name for name in folders)])
    )


def _say_guards(scorer: Scorer, data: Input, kept: list[str], partitions: list[str]) -> None:
    """Name what a program will not read back from CSV as it was."""
    fields, schema = fields_of(data.table), scorer.fitted.schema
    in_folders = set(map(str.lower, partitions))
    written = [name for name in kept if name.lower() not in in_folders]
    texts = {
        name: data.originals.get(name, name)
        for name in written
        if fields.find(name, "predict").kind == TEXT
    }
    changed = _with_formulas(data.table, list(texts.values()))
    classes = (str(schema.label.shown(value)) for value in schema.classes)
    places = [
        *(f"the class {name!r}" for name in classes if re.match(FORMULA, name)),
        *(f"the name {name!r}" for name in written if re.match(FORMULA, name)),
        *(f"cells of {name!r}" for name, source in texts.items() if source in changed),
    ]
    if places:
        hidden = len(places) - _MOST_NAMED
        more = f" and {hidden:,} more" if hidden > 0 else ""
        warn(
            f"An apostrophe now stands before {', '.join(places[:_MOST_NAMED])}{more}, which a "
            "spreadsheet would run as a formula. For another program to read them as they are, "
            "add --raw-csv."
        )


def _with_formulas(table: AnyTable, names: list[str]) -> set[str]:
    """Those of the text columns that have a cell which a spreadsheet would run."""
    if names and is_spark(table):
        [found] = table.agg(*(F.max(F.col(quote(name)).rlike(FORMULA)) for name in names)).collect()
        return set(compress(names, found))
    return {name for name in names if has_formula(table[name])}


def _added_columns(
    scorer: Scorer, table: AnyTable, kept: list[str], version: str | None
) -> list[OutputColumn]:
    """Only a kept column can be in the way of an output."""
    kept_alone = (
        table.select(*(F.col(quote(name)) for name in kept))
        if is_spark(table)
        else table.select(kept)
    )
    fields = fields_of(kept_alone)
    if version and _VERSION in fields:
        raise InputError(
            f"The output column {_VERSION!r} already exists in the input. Rename it, or leave it "
            "out with --keep-cols."
        )
    return scorer.columns(fields, FILE_STYLE)


def _scored_on_spark(
    scorer: Scorer, data: Input, kept: list[str], added: list[OutputColumn], version: str | None
) -> DataFrame:
    as_it_came = [F.col(quote(data.originals.get(name, name))).alias(name) for name in kept]
    scored = with_outputs(scorer, data.table, added, as_it_came)
    return scored.withColumn(_VERSION, F.lit(version)) if version else scored


def _scored_locally(
    scorer: Scorer, data: Input, kept: list[str], added: list[OutputColumn], version: str | None
) -> Iterator[pa.Table]:
    """One block of rows after another."""
    as_it_came = data.table.select([data.originals.get(name, name) for name in kept])
    with without_warnings():  # The gates have named the unseen values.
        for rows, outputs in output_blocks(scorer, ArrowTable(data.table), added):
            if version:
                outputs[_VERSION] = pa.repeat(version, len(rows))
            inputs = as_it_came.slice(rows.start, len(rows)).columns
            yield pa.table([*inputs, *outputs.values()], [*kept, *outputs])
