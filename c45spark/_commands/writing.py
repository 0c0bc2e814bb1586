"""Writing predictions."""

import os
import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from .._engine.columns import kind_of
from .._engine.expressions import quote
from .._errors import InputError
from .._storage.files import is_local
from .session import Job

# Text that a spreadsheet would run. A plain signed number is safe.
_FORMULA = r"^(?![+-]?\d+(?:[.,]\d+)?$)(?=[\t\r]|\s*[=+\-@])"


def as_text_cell(text: str) -> str:
    return re.sub(_FORMULA, "'", text)


def check_output(job: Job) -> None:
    """Refuse before any work is done."""
    options = job.options
    if ("output" in options) == ("output_table" in options):
        raise InputError("predict needs either --output or --output-table.")
    target = options.get("output") or options["output_table"]
    if "output" in options:
        for key in filter(options.__contains__, ("input", "model")):
            if _normal(options[key]).startswith(_normal(target)):
                raise InputError(f"--output would replace the {key}. Name another folder.")
        exists = os.path.isfile(target) or bool(job.files(target).names(target))
    else:
        exists = job.spark.catalog.tableExists(target)
    if exists and not options.get("overwrite"):
        raise InputError(f"{target} already exists. Add --overwrite to replace it.")


def write_output(job: Job, table: DataFrame) -> str:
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
    writer.mode("overwrite")  # check_output has refused what must stay
    if "output" in options:
        writer.save(target)
    else:
        writer.saveAsTable(target)
    return target


def _normal(path: str) -> str:
    local = os.path.realpath(re.sub("^file:(//)?", "", path)) if is_local(path) else path
    return local.rstrip("/") + "/"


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
