"""The folder of a saved model or estimator: JSON metadata, and tables as Parquet.

A save writes its tables to a new folder under `data`, and takes effect when its metadata
appears. Only then does the older generation go, so a failed overwrite loses nothing.
"""

import hashlib
import json
import re
import uuid
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._algorithm.jit import Array
from .._errors import InputError
from .files import Files

FORMAT_VERSION = 1

Table = dict[str, Array]  # columns of one length


@dataclass
class Saved:
    metadata: dict[str, Any]
    tables: dict[str, Table] = field(default_factory=dict)


def write_saved(files: Files, path: str, saved: Saved, overwrite: bool) -> None:
    check_target(files, path, overwrite)
    older = {folder: files.names(f"{path}/{folder}") for folder in ("metadata", "data")}
    generations = [entry.get("generation", 0) for entry in _metadata_entries(files, path)]
    token = uuid.uuid4().hex
    metadata = saved.metadata | {
        "formatVersion": FORMAT_VERSION,
        "generation": 1 + max(generations, default=0),
        "data": token,
        "tables": sorted(saved.tables),
        "checksum": _checksum(saved),
    }
    try:
        for name, columns in saved.tables.items():
            ids = {"id": np.arange(len(next(iter(columns.values()))))}
            files.add_table(f"{path}/data/{token}/{name}", pa.table(ids | columns))
    except BaseException:
        files.delete(f"{path}/data/{token}")
        raise
    files.add_text(f"{path}/metadata", json.dumps(metadata))
    leftovers = [f"{folder}/{name}" for folder, names in older.items() for name in names]
    for name in leftovers + [name for name in files.names(path) if name not in older]:
        files.delete(f"{path}/{name}")


def check_target(files: Files, path: str, overwrite: bool) -> None:
    """Refuse to replace a model unasked, or anything else at all."""
    names = files.visible_names(path)
    if "metadata" in names and files.visible_names(f"{path}/metadata"):
        if not overwrite:
            raise InputError(
                f"{path} already exists. To replace it, use write().overwrite().save(path), "
                "or --overwrite."
            )
        if any("class" in entry for entry in _metadata_entries(files, path)):
            return
    only_ours = set(names) <= {"data", "metadata"} and all(
        re.fullmatch("[0-9a-f]{32}", name) for name in files.visible_names(f"{path}/data")
    )
    if not only_ours:
        raise InputError(f"{path} holds files that are not a model. Name a new or empty folder.")


def read_saved(files: Files, path: str) -> Saved:
    if not files.visible_names(path):
        raise InputError(f"There is no saved model at {path}.")
    entries = _metadata_entries(files, path)
    if not entries:
        raise damaged(path, "it has no readable metadata")
    metadata = max(entries, key=lambda entry: entry.get("generation", 0))
    _check_version(path, metadata)
    try:
        folder = f"{path}/data/{metadata['data']}"
        tables = {name: _read_table(files, f"{folder}/{name}") for name in metadata["tables"]}
        saved = Saved(metadata, tables)
        intact = _checksum(saved) == metadata["checksum"]
    except (KeyError, TypeError, ValueError, OSError, pa.ArrowException) as error:
        raise damaged(path, f"a part is missing or unreadable ({error})") from None
    if not intact:
        raise damaged(path, "its content does not match its checksum")
    return saved


def damaged(path: str, reason: str) -> InputError:
    return InputError(
        f"The model at {path} is damaged or incomplete: {reason}. Restore it from a copy, or "
        "train it again."
    )


def _check_version(path: str, metadata: dict[str, Any]) -> None:
    version, saved_class = metadata.get("formatVersion"), str(metadata.get("class"))
    if "class" in metadata and not saved_class.startswith("c45spark."):
        raise InputError(f"{path} holds a {saved_class}. Open it with that class's load.")
    if not isinstance(version, int) or version < 1:
        raise damaged(path, "its metadata has no format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"The model at {path} has format version {version}, which is newer than this "
            f"c45spark reads ({FORMAT_VERSION}). Upgrade c45spark."
        )


def _metadata_entries(files: Files, path: str) -> list[dict[str, Any]]:
    entries = []
    for content in files.read_all(f"{path}/metadata").values():
        try:
            entries.append(json.loads(content))
        except ValueError:
            continue  # the caller says what it means if none is left
    return [entry for entry in entries if isinstance(entry, dict)]


def _read_table(files: Files, folder: str) -> Table:
    parts = [pq.read_table(pa.BufferReader(part)) for part in files.read_all(folder).values()]
    table = pa.concat_tables(parts).sort_by("id")
    return {name: table[name].to_numpy() for name in table.column_names if name != "id"}


def _checksum(saved: Saved) -> str:
    """Of all that predictions depend on. Kernels do not check the indexes that they follow."""
    digest = hashlib.sha256(json.dumps(saved.metadata.get("model"), sort_keys=True).encode())
    for name in sorted(saved.tables):
        for column, values in sorted(saved.tables[name].items()):
            digest.update(f"{name}.{column}".encode())
            digest.update(np.ascontiguousarray(values, "<f8").data)
    return digest.hexdigest()
