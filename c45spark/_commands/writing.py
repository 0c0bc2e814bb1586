"""Writing predictions."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from .._backends.spark.expressions import quote
from .._backends.spark.fields import kind_of
from .._errors import InputError
from .._storage.files import is_local
from .._storage.local_files import local_path
from .._storage.ownership import in_the_way
from .._storage.predictions import PredictionFolder, are_predictions
from .session import Job

# Text that a spreadsheet would run. A plain signed number is safe.
_FORMULA = r"^(?![+-]?\d+(?:[.,]\d+)?$)(?=[\t\r]|\s*[=+\-@])"
_INSIDE_A_MODEL = [(), ("metadata",), ("data",), ("versions",), ("ledger",)]


def as_text_cell(text: str) -> str:
    return re.sub(_FORMULA, "'", text)


def check_output(job: Job, last_column: str) -> None:
    """Refuse before any work is done."""
    options = job.options
    if ("output" in options) == ("output_table" in options):
        raise InputError("predict needs either --output or --output-table.")
    target = options.get("output") or options["output_table"]
    if "output" in options:
        _check_overlap(job, target)
        exists = bool(PredictionFolder(job.files(target), target, last_column).earlier_files())
    else:
        exists = job.spark.catalog.tableExists(target)
        if exists and not are_predictions(job.spark.table(target).columns, last_column):
            raise in_the_way(target, ["a table"], "a prediction")
    if exists and not options.get("overwrite"):
        raise InputError(f"{target} already exists. Add --overwrite to replace it.")


def write_output(job: Job, table: DataFrame, last_column: str) -> str:
    options = job.options
    target: str = options.get("output") or options["output_table"]
    ending = re.search(r"\.(csv|tsv|orc|json)l?/*$", options.get("output", "").lower())
    kind: str = options.get("output_format") or (ending[1] if ending else "parquet")
    writer = table.write.format(kind)
    if kind in ("csv", "tsv"):
        writer = _for_csv(table, not options.get("raw_csv")).write.format("csv")
        writer.options(
            header=True,
            escape='"',
            sep="," if kind == "csv" else "\t",
            ignoreLeadingWhiteSpace=False,
            ignoreTrailingWhiteSpace=False,
        )
        writer.option("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX").option(
            "timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"
        )
    if "output" in options:
        PredictionFolder(job.files(target), target, last_column).replace(writer.mode("append").save)
    else:
        writer.mode("overwrite").saveAsTable(target)  # check_output has refused what must stay.
    return target


def _check_overlap(job: Job, target: str) -> None:
    output, model = _parts(target), _parts(job.options["model"])
    if output[: len(model)] == model and output[len(model) :][:1] in _INSIDE_A_MODEL:
        raise InputError(f"--output {target} is part of the model. Name another folder.")
    if "input" in job.options:
        # A glob's {a,b} is widened to *, which can only refuse more.
        source = _parts(re.sub(r"\{.*?\}", "*", job.options["input"]))
        shared = zip(output, source, strict=False)
        overlaps = all(name == glob or fnmatchcase(name, glob) for name, glob in shared)
        if overlaps and job.files(target).names(target):
            raise InputError(f"--output {target} would replace the input. Name another folder.")


def _parts(path: str) -> tuple[str, ...]:
    return (local_path(path).resolve() if is_local(path) else PurePosixPath(path)).parts


def _for_csv(table: DataFrame, guard: bool) -> DataFrame:
    def cell(field: T.StructField) -> Column:
        column = F.col(quote(field.name))
        if isinstance(field.dataType, T.BinaryType):
            column = F.base64(column)
        elif isinstance(field.dataType, T.ArrayType | T.MapType | T.StructType):
            return F.to_json(column)
        elif kind_of(field) is None or isinstance(field.dataType, T.NullType):
            column = column.cast("string")
        elif kind_of(field) != "text":
            return column
        return F.regexp_replace(column, _FORMULA, "'") if guard else column

    return table.select(
        *(
            cell(field).alias(as_text_cell(field.name) if guard else field.name)
            for field in table.schema
        )
    )
