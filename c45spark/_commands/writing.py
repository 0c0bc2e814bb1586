"""Writing predictions."""

import re
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from .._backends.choosing import is_spark
from .._errors import InputError
from .._files.writing.local import write_part
from .._files.writing.spark import writer_for
from .._storage.files import is_local
from .._storage.local_files import local_path
from .._storage.ownership import in_the_way
from .._storage.predictions import PredictionFolder, are_predictions
from .job import Job

_INSIDE_A_MODEL = [(), ("metadata",), ("data",), ("versions",), ("ledger",)]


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


def write_output(job: Job, table: Any, last_column: str) -> str:
    options = job.options
    target: str = options.get("output") or options["output_table"]
    ending = re.search(r"\.(csv|tsv|orc|json)l?/*$", options.get("output", "").lower())
    kind: str = options.get("output_format") or (ending[1] if ending else "parquet")
    guard = not options.get("raw_csv")
    if "output_table" in options:
        # check_output has refused what must stay.
        writer_for(table, kind, guard).mode("overwrite").saveAsTable(target)
    else:
        PredictionFolder(job.files(target), target, last_column).replace(
            writer_for(table, kind, guard).mode("append").save
            if is_spark(table)
            else partial(write_part, table, kind, guard)
        )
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
