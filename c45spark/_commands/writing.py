"""Where a command's output goes, and what it may never replace."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame

from .._backends.choosing import fields_of
from .._backends.spark.snapshots import fixed_at_snapshot
from .._data.arrow_table import ArrowTable
from .._data.fields import FEATURE_KINDS, Fields
from .._errors import InputError
from .._files.engines.local import LocalEngine
from .._files.formats.names import paths_read_with
from .._files.writing.local import write_file, write_part, write_partitions
from .._files.writing.partitions import MOST_PARTITIONS, by_partition, too_many_partitions
from .._files.writing.spark import as_output
from .._session import quote
from .._storage.catalog import LAKEHOUSE, details_of, is_read_by
from .._storage.exports import check_export, is_part_of_model
from .._storage.file_system import Files, is_local
from .._storage.local_files import LocalFiles, local_path
from .._storage.partitioned_predictions import PartitionedFolder
from .._storage.prediction_tables import PredictionTable
from .._storage.predictions import PredictionFolder
from .job import Job
from .options import Options

_HOST = re.compile(r"(?:(file):(?://[^/]*)?|[\w+.-]+:(?://([^/]*))?)(?=/|$)")


def check_predictions_output(job: Job) -> None:
    """Refuse before any work is done."""
    options = job.options
    if ("output" in options) == ("output_table" in options):
        raise InputError("predict needs either --output or --output-table.")
    target = options.get("output") or options["output_table"]
    if "output" in options and file_format(options) in LAKEHOUSE:
        raise InputError(
            f"--output-format {file_format(options)} is for a table. Name one in --output-table."
        )
    if _is_one_file(job):
        checked_export_files(job)
        return
    if "output" in options:
        files = job.files(target)
        check_outside_models(job, files, target)
        overlaps = _overlaps_input(job, files.uri(target))
        if overlaps and files.names(target):
            raise InputError(f"--output {target} would replace the input. Name another folder.")
        if overlaps and _reads_a_table(job):
            raise InputError(
                f"--output {target} is in the input table's own folder, where the table would "
                "read or delete it. Name another folder."
            )
        exists = _folder(job, options.get("partition_by", [])).exists()
    else:
        exists = PredictionTable(job.spark, target, options.get("partition_by", [])).exists()
        if exists and _is_input_table(job, target):
            raise InputError(f"--output-table {target} is the input. Name another table.")
    if exists and not options.get("overwrite"):
        raise InputError(f"{target} already exists. Add --overwrite to replace it.")


def write_predictions(job: Job, scored: DataFrame | Iterator[pa.Table], columns: list[str]) -> None:
    """`scored` is a Spark table with those columns, or the parts of a local one."""
    options, partitions = job.options, _partition_columns(job.options, columns)
    kind, guard = file_format(options), not options.get("raw_csv")
    if isinstance(scored, Iterator):
        if _is_one_file(job):
            LocalFiles().replace_by(options["output"], partial(write_file, scored, kind, guard))
            return
        write = partial(write_part, scored, kind, guard)
        if partitions:
            whole = pa.concat_tables(scored)
            _check_partition_types(ArrowTable(whole), partitions)
            by_folder = by_partition(whole, partitions, job.engine.zone)
            write = partial(write_partitions, by_folder, kind, guard)
        _folder(job, partitions).replace(write)
        return
    if partitions:
        _check_partition_types(fields_of(scored), partitions)
        values = scored.select(*map(quote, partitions)).distinct()
        if values.limit(MOST_PARTITIONS + 1).count() > MOST_PARTITIONS:
            raise too_many_partitions()
    rows = as_output(scored, kind, guard, partitions)
    if "output_table" in options:
        source = rows.source if "output_format" in options else None
        table = PredictionTable(job.spark, options["output_table"], partitions)
        # Delta fails on deleted rows, if the query that reads them writes another kind of table.
        fixed, _ = fixed_at_snapshot(rows.rows)
        table.replace(fixed, source, rows.options)
    else:
        what = f"--output {options['output']}"
        _folder(job, partitions).replace(partial(rows.save, partitions, what=what))


def _is_one_file(job: Job) -> bool:
    """Few programs read a folder of text, so the local engine writes a file where one is named."""
    path = job.options.get("output", "")
    is_named_so = re.search(r"\.(csv|tsv|jsonl?)$", path.lower()) and is_local(path)
    if not is_named_so or job.options.get("partition_by") or local_path(path).is_dir():
        return False
    return isinstance(job.engine, LocalEngine)


def _folder(job: Job, partitions: list[str]) -> PredictionFolder | PartitionedFolder:
    path = job.options["output"]
    if partitions:
        return PartitionedFolder(job.files(path), path, partitions, file_format(job.options))
    return PredictionFolder(job.files(path), path)


def file_format(options: Options) -> str:
    ending = re.search(r"\.(csv|tsv|orc|json)l?/*$", options.get("output", "").lower())
    return str(options.get("output_format") or (ending[1] if ending else "parquet"))


def _partition_columns(options: Options, columns: list[str]) -> list[str]:
    """Spelled as in the output."""
    output = ArrowTable(pa.table([pa.nulls(0)] * len(columns), columns))
    names = [output.find(name, "--partition-by").name for name in options.get("partition_by", [])]
    return list(dict.fromkeys(names))


def _check_partition_types(fields: Fields, partitions: list[str]) -> None:
    for name in partitions:
        fields.require(name, "--partition-by", FEATURE_KINDS)


def checked_export_files(job: Job) -> Files:
    """The file system of the one file that --output names, if that may be written."""
    if "output" not in job.options:
        raise InputError("Name the file to write with --output.")
    path = job.options["output"]
    # People open an export where they work, so a place on this machine is taken at its word.
    is_here = not path.startswith("/") or local_path(path).parent.is_dir()
    is_local_file = path.startswith("file:") or (is_local(path) and is_here)
    files = LocalFiles() if is_local_file and not job.is_in_cluster_mode else job.files(path)
    files.require_single_files(path)
    job.require_lasting(files.parent_of(path) or path, f"--output {path}")
    uri = files.uri(path)
    if "config" in job.options and uri == LocalFiles().uri(job.options["config"]):
        raise InputError(f"--output {path} is the config file. Name another file.")
    check_outside_models(job, files, path)
    if check_export(files, path, job.options.get("overwrite", False)) and _overlaps_input(job, uri):
        raise InputError(f"--output {path} would replace the input. Name another file.")
    return files


def check_outside_models(job: Job, files: Files, target: str) -> None:
    model = job.options["model"]
    if files.uri(target) == job.files(model).uri(model) or is_part_of_model(files, target):
        raise InputError(
            f"--output {target} is part of the model or of a store. Name another place."
        )


def _reads_a_table(job: Job) -> bool:
    """Of a catalog, or of Delta."""
    path = job.options.get("input")
    return not path or job.files(path).exists(f"{path}/_delta_log")


def _overlaps_input(job: Job, uri: str) -> bool:
    """Whether the file or folder holds some of the input, or lies in it."""
    options, sources = job.options, []
    if "table" in options:
        sources = _places_of(job, options["table"])
    elif "input" in options:
        source = job.files(options["input"]).uri(options["input"])
        # A glob's {a,b} is widened to *, which can only refuse more.
        sources = [source, re.sub(r"\{.*?\}", "*", source), *paths_read_with(source)]
    return any(_is_on_one_path(uri, source) for source in sources)


def _is_input_table(job: Job, table: str) -> bool:
    source = job.options.get("table")
    if source and job.spark.catalog.tableExists(source) and is_read_by(job.spark, table, source):
        return True
    return any(_overlaps_input(job, place) for place in _places_of(job, table))


def _places_of(job: Job, table: str) -> list[str]:
    """Where a catalog table lies. A view has no folder, and an Iceberg table names no files."""
    if not job.spark.catalog.tableExists(table):
        return []
    folder = details_of(job.spark, table).get("Location")
    places = map(unquote, filter(None, [folder, *job.spark.table(table).inputFiles()[:1]]))
    # A catalog may reach its files by a client of its own, where Hadoop has none.
    return [job.files(place).uri(place) if is_local(place) else place for place in places]


def _is_on_one_path(uri: str, glob: str) -> bool:
    """Through Spark Connect, a path stays as it was typed, and may start at any folder."""
    (host, uri), (other_host, glob) = _host_and_path(uri), _host_and_path(glob)
    if host and other_host and host != other_host:
        return False
    names, patterns = (each.rstrip("/").split("/") for each in (uri, glob))
    alignments = [(names, patterns)]
    if uri.startswith("/") and not glob.startswith("/"):
        alignments = [(names[start:], patterns) for start in range(len(names))]
    elif glob.startswith("/") and not uri.startswith("/"):
        alignments = [(names, patterns[start:]) for start in range(len(patterns))]
    return any(all(map(_is_same_name, *alignment)) for alignment in alignments)


def _host_and_path(place: str) -> tuple[str, str]:
    """The host is empty if it is not known. Steps up from an unknown folder are left out."""
    found = _HOST.match(place)
    if found:
        return found[1] or found[2] or "", posixpath.normpath(place[found.end() :] or "/")
    return "", re.sub(r"^(\.\./)+", "", posixpath.normpath(place))


def _is_same_name(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
