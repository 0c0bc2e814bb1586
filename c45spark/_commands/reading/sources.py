"""Finding an input's format, and reading it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame

from ..._errors import InputError
from ..._model.schema import TEXT, Column
from ..messages import one_line
from ..session import Job
from .cells import Cells, text_reader
from .declared import read_arff, read_c45
from .delimited import read_delimited
from .typed import typed

_BY_ENDING = {
    **dict.fromkeys(("csv", "tsv", "tab", "txt", "psv"), "csv"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("names", "data", "test"), "c45"),
    "orc": "orc",
    "arff": "arff",
}


class Input(NamedTuple):
    table: DataFrame
    label: str
    notes: dict[str, str]  # how the columns of a text file were read


def read_input(job: Job, known: Sequence[Column] | None = None, prefix: str = "") -> Input:
    """With a model's `known` columns, those get the model's types and no other is guessed."""
    options = job.options
    path, name = options.get(f"{prefix}input"), options.get(f"{prefix}table")
    if path and name:
        raise InputError("Give either --input or --table, not both.")
    if not (path or name or "format" in options):
        raise InputError("Name the rows to read with --input or --table.")
    spark, label, notes = job.spark, options.get("label"), dict[str, str]()
    try:
        found = (
            spark.read.options(**options.get("options", {})).table(name)
            if name
            else _read(job, path, known)
        )
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot read {path or name or 'the input'}: {one_line(error)}") from None
    if isinstance(found, Cells):
        label = label or found.label
        table, notes = typed(job, found, known)
    else:
        table = found
    if "where" in options and not prefix:
        try:
            table = table.where(options["where"])
            _ = table.schema  # Spark Connect checks a query only now
        except Exception as error:
            raise InputError(f"--where is not a valid condition: {one_line(error)}") from None
    return Input(table, label or "label", notes)


def _read(job: Job, path: str | None, known: Sequence[Column] | None) -> DataFrame | Cells:
    options = job.options
    kind = options.get("format") or _format_of(job, str(path))
    kind = _BY_ENDING.get(kind.lower(), kind)
    if path is None or kind not in ("csv", "json", "arff", "c45"):
        return job.spark.read.format(kind).options(**options.get("options", {})).load(path)
    if kind == "csv":
        names = (
            [options.get("label", "label")] if known is None else [column.name for column in known]
        )
        return read_delimited(job, path, names)
    if kind == "json":
        return _read_json(job, path, known)
    return read_arff(job, path) if kind == "arff" else read_c45(job, path, known)


def _format_of(job: Job, path: str) -> str:
    files = (
        job.spark.read.format("binaryFile")
        .option("recursiveFileLookup", True)
        .load(path)
        .inputFiles()
    )
    if not files:
        raise InputError(f"{path} is empty: it holds no data. Check --input.")
    if "_delta_log" in (
        job.files(path).names(path) if len(files) > 1 and not set("*?[{") & set(path) else []
    ):
        return "delta"  # its Parquet files alone would include deleted rows
    endings = {
        re.sub(r"\.(gz|bz2|deflate|zst)$", "", file.lower()).rpartition(".")[2] for file in files
    }
    kinds = {_BY_ENDING.get(ending) for ending in endings}
    if len(kinds) > 1 or None in kinds:
        raise InputError(
            f"Cannot tell one format from the file names at {path}. Name it with --format, "
            "such as csv or parquet, or narrow --input with a glob."
        )
    return str(kinds.pop())


def _read_json(job: Job, path: str, known: Sequence[Column] | None) -> Cells:
    try:
        table = text_reader(job, "json").option("mode", "FAILFAST").load(path)
    except Exception as error:
        raise InputError(
            f"{path} is not JSON Lines, with one object on each line, or it needs --encoding: "
            f"{one_line(error)}"
        ) from None
    texts = {column.name for column in known or () if column.kind == TEXT} | set(
        job.options.get("text_cols", ())
    )
    positional = table.toDF(*(f"c{index}" for index in range(len(table.columns))))
    cells = (
        f"cast(c{index} as string) as c{index}" if name in texts else f"c{index}"
        for index, name in enumerate(table.columns)
    )
    return Cells(path, positional.selectExpr(*cells), table.columns, quoted_numbers_are_text=True)
