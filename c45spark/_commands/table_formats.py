"""Tables whose log says which of their files count. The files alone include deleted rows."""

import posixpath
from contextlib import suppress

from .._errors import InputError
from .._files.sources import COLUMNAR
from .._storage.file_system import Files
from .job import Job

_ENDINGS = (".parquet", ".orc")


def checked_format(job: Job, path: str, given: str | None) -> str | None:
    """The format to read. A Delta table's own folder needs none to be given."""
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
