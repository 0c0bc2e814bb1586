"""Where a command's output goes, and what it may never replace."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame

from .._errors import InputError
from .._files.formats.names import paths_read_with
from .._files.writing.local import write_part
from .._files.writing.spark import as_output
from .._storage.exports import check_export, is_part_of_model
from .._storage.files import Files, is_local
from .._storage.local_files import LocalFiles, local_path
from .._storage.prediction_tables import PredictionTable
from .._storage.predictions import PredictionFolder
from .job import Job


def check_predictions_output(job: Job) -> None:
    """Refuse before any work is done."""
    options = job.options
    if ("output" in options) == ("output_table" in options):
        raise InputError("predict needs either --output or --output-table.")
    target = options.get("output") or options["output_table"]
    if "output" in options:
        files = job.files(target)
        _check_outside_models(job, files, target)
        if files.names(target) and _overlaps_input(job, files.uri(target)):
            raise InputError(f"--output {target} would replace the input. Name another folder.")
        exists = PredictionFolder(files, target).exists()
    else:
        exists = PredictionTable(job.spark, target).exists()
        if exists and any(_overlaps_input(job, file) for file in _files_of(job, target)):
            raise InputError(f"--output-table {target} is the input. Name another table.")
    if exists and not options.get("overwrite"):
        raise InputError(f"{target} already exists. Add --overwrite to replace it.")


def write_predictions(job: Job, scored: DataFrame | Iterator[pa.Table]) -> str:
    """`scored` is a Spark table, or the parts of a local one. Returns where it went."""
    options = job.options
    target: str = options.get("output") or options["output_table"]
    ending = re.search(r"\.(csv|tsv|orc|json)l?/*$", options.get("output", "").lower())
    kind: str = options.get("output_format") or (ending[1] if ending else "parquet")
    guard = not options.get("raw_csv")
    if isinstance(scored, Iterator):
        PredictionFolder(job.files(target), target).replace(
            partial(write_part, scored, kind, guard)
        )
    elif "output_table" in options:
        PredictionTable(job.spark, target).replace(*as_output(scored, kind, guard))
    else:
        PredictionFolder(job.files(target), target).replace(as_output(scored, kind, guard).save)
    return target


def checked_export_files(job: Job) -> Files:
    """The file system of the one file that --output names, if that may be written."""
    if "output" not in job.options:
        raise InputError("Name the file to write with --output.")
    path = job.options["output"]
    # People open an export where they work, so a place on this machine is taken at its word.
    is_here = not path.startswith("/") or local_path(path).parent.is_dir()
    is_local_file = path.startswith("file:") or (is_local(path) and is_here)
    files = LocalFiles() if is_local_file else job.files(path)
    uri = files.uri(path)
    if "config" in job.options and uri == LocalFiles().uri(job.options["config"]):
        raise InputError(f"--output {path} is the config file. Name another file.")
    _check_outside_models(job, files, path)
    if check_export(files, path, job.options.get("overwrite", False)) and _overlaps_input(job, uri):
        raise InputError(f"--output {path} would replace the input. Name another file.")
    return files


def _check_outside_models(job: Job, files: Files, target: str) -> None:
    model = job.options["model"]
    if files.uri(target) == job.files(model).uri(model) or is_part_of_model(files, target):
        raise InputError(
            f"--output {target} is part of the model or of a store. Name another place."
        )


def _overlaps_input(job: Job, uri: str) -> bool:
    """Whether the file or folder holds some of the input, or lies in it."""
    options, sources = job.options, []
    if "table" in options:
        sources = _files_of(job, options["table"])
    elif "input" in options:
        source = job.files(options["input"]).uri(options["input"])
        # A glob's {a,b} is widened to *, which can only refuse more.
        sources = [source, re.sub(r"\{.*?\}", "*", source), *paths_read_with(source)]
    return any(_is_on_one_path(uri, source) for source in sources)


def _files_of(job: Job, table: str) -> list[str]:
    """One file of a catalog table, which is enough to show where it lies."""
    if not job.spark.catalog.tableExists(table):
        return []
    return [job.files(file).uri(unquote(file)) for file in job.spark.table(table).inputFiles()[:1]]


def _is_on_one_path(uri: str, glob: str) -> bool:
    pairs = zip(uri.rstrip("/").split("/"), glob.rstrip("/").split("/"), strict=False)
    return all(name == pattern or fnmatchcase(name, pattern) for name, pattern in pairs)
