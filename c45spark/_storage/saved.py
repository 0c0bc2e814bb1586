"""The folder of a saved model or estimator: JSON metadata, and tables as Parquet.

A save writes its tables to a new folder under `data`, and takes effect when its metadata
appears with the next generation number. It then deletes the generations that a newer one has
replaced, and nothing else. So a save may fail or race at any point, and a model still loads.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._algorithm.jit import Array
from .._errors import InputError
from .._version import __version__
from .file_system import DRAFT, Files, as_parquet
from .ownership import delete_one, delete_ours, require_only_ours

FORMAT_VERSION = 4

SavedTable = dict[str, Array]  # The columns have one length.
Metadata = dict[str, Any]

_TOKEN = "[0-9a-f]{32}"
# Spark Connect writes through DataFrames, and each platform leaves its own marks of a commit.
_COMMIT_MARK = r"_SUCCESS|_(started|committed)_\w+"
# Under a save's random token, every part is one that it wrote and that loading reads.
_TABLE_FILE = re.compile(
    rf"((nodes|counts|routes|path|rules|tests|codes|kept|tally)/)?(part-[^/]+|{DRAFT}|{_COMMIT_MARK})?"
)
_METADATA_FILE = re.compile(rf"metadata/(part-{_TOKEN}\.json|{DRAFT}|{_COMMIT_MARK})?")


@dataclass
class Saved:
    metadata: dict[str, Any]
    tables: dict[str, SavedTable] = field(default_factory=dict)

    @property
    def class_name(self) -> str:
        return str(self.metadata.get("class")).removeprefix("c45spark.")

    @property
    def params(self) -> dict[str, Any]:
        """Those that were set."""
        return decoded_params(self.metadata["paramMap"])

    @property
    def default_params(self) -> dict[str, Any]:
        return decoded_params(self.metadata["defaultParamMap"])


def write_saved(files: Files, path: str, saved: Saved, overwrite: bool) -> None:
    check_target(files, path, overwrite)
    token = uuid.uuid4().hex
    metadata = saved.metadata | {
        "formatVersion": FORMAT_VERSION,
        "data": token,
        "tables": sorted(saved.tables),
        "checksum": _checksum(saved),
    }
    try:
        for name, columns in saved.tables.items():
            ids = {"id": np.arange(len(next(iter(columns.values()))))}
            files.add_table(f"{path}/data/{token}/{name}", pa.table(ids | columns))
        _publish(files, path, metadata, overwrite)
    except BaseException:
        with suppress(OSError):  # The first failure is the one to report.
            if all(entry.get("data") != token for entry in _read_metadata(files, path).values()):
                _delete_tables(files, path, token)
        raise
    _delete_replaced(files, path)


def packed(saved: Saved) -> dict[str, Any]:
    """What a folder would hold, as text and bytes."""
    metadata = saved.metadata | {"formatVersion": FORMAT_VERSION, "checksum": _checksum(saved)}
    tables = {name: as_parquet(pa.table(columns)) for name, columns in saved.tables.items()}
    return {"metadata": json.dumps(metadata), "tables": tables}


def unpacked(parts: dict[str, Any], place: str) -> Saved:
    """The reverse of `packed`. An error calls the model that at `place`."""
    metadata = json.loads(parts["metadata"])
    _check_version(place, metadata)
    try:
        tables = {name: _columns(_parsed_table(each)) for name, each in parts["tables"].items()}
    except (OSError, pa.ArrowException) as error:
        raise damaged(place, f"a part is unreadable ({error})") from None
    saved = Saved(metadata, tables)
    if _checksum(saved) != metadata["checksum"]:
        raise damaged(place, "its content does not match its checksum")
    return saved


def check_target(files: Files, path: str, overwrite: bool) -> None:
    """Refuse to replace a model unasked, or anything else at all."""
    found = require_only_ours(files, path, lambda name: is_model_file(files, path, name), "a model")
    if not overwrite and any(name.startswith("metadata/part-") for name in found):
        raise _already_exists(path)


def is_model_file(files: Files, path: str, name: str) -> bool:
    """Whether a save wrote the file `name` below `path`. A random token or its content shows it."""
    if table := re.fullmatch(f"data/(?:{_TOKEN}/(.*))?", name):
        return bool(_TABLE_FILE.fullmatch(table[1] or ""))
    if _METADATA_FILE.fullmatch(name):
        return True
    is_part = re.fullmatch("metadata/part-[^/]+", name)
    return bool(is_part) and _is_ours(_parsed(files.read(f"{path}/{name}")))


def holds_model(files: Files, path: str) -> bool:
    return any(map(_is_ours, _read_metadata(files, path).values()))


def _is_ours(metadata: Metadata) -> bool:
    return str(metadata.get("class")).startswith("c45spark.")


def read_saved(files: Files, path: str) -> Saved:
    while True:
        names = files.visible_names(f"{path}/metadata")
        try:
            return _read_newest(files, path)
        except InputError:
            if files.visible_names(f"{path}/metadata") == names:  # No save came in between.
                raise


def _publish(files: Files, path: str, metadata: Metadata, overwrite: bool) -> None:
    """Add the metadata under a generation number that no other save has."""
    generation = 0
    while True:
        entries = _read_metadata(files, path)
        if entries and not overwrite:
            raise _already_exists(path)
        generation = 1 + max([generation, *(_age(entry)[0] for entry in entries.values())])
        text = json.dumps(metadata | {"generation": generation})
        if files.add_text(f"{path}/metadata", generation, text):
            return


def _delete_replaced(files: Files, path: str) -> None:
    """Tables that no metadata names are left alone: another save may be writing them."""
    entries = _read_metadata(files, path)
    for name in sorted(entries, key=lambda name: _age(entries[name]))[:-1]:
        if is_model_file(files, path, f"metadata/{name}"):
            _delete_tables(files, path, str(entries[name].get("data")))
            delete_one(files, path, f"metadata/{name}")


def _delete_tables(files: Files, path: str, token: str) -> None:
    if re.fullmatch(_TOKEN, token):
        delete_ours(files, f"{path}/data/{token}", _TABLE_FILE.fullmatch)


def _age(metadata: Metadata) -> tuple[int, str]:
    """Sorts the newest last. Where numbers cannot be claimed, the token settles a tie."""
    generation = metadata.get("generation")
    return generation if isinstance(generation, int) else 0, str(metadata.get("data"))


def _read_newest(files: Files, path: str) -> Saved:
    if not files.visible_names(path):
        raise InputError(f"There is no saved model at {path}.")
    metadata = max(filter(None, _read_metadata(files, path).values()), key=_age, default=None)
    if not metadata:
        raise damaged(path, "it has no readable metadata")
    _check_version(path, metadata)
    try:
        folder = f"{path}/data/{metadata['data']}"
        tables = {name: _read_table(files, f"{folder}/{name}") for name in metadata["tables"]}
        saved = Saved(metadata, tables)
        intact = _checksum(saved) == metadata["checksum"]
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, OSError, pa.ArrowException) as error:
        raise damaged(path, f"a part is missing or unreadable ({error})") from None
    if not intact:
        raise damaged(path, "its content does not match its checksum")
    return saved


def _already_exists(path: str) -> InputError:
    return InputError(
        f"{path} already exists. To replace it, use write().overwrite().save(path), or --overwrite."
    )


def damaged(path: str, reason: str) -> InputError:
    return InputError(
        f"The model at {path} is damaged or incomplete: {reason}. Restore it from a copy, or "
        "train it again."
    )


def needs_upgrade(path: str, reason: str) -> InputError:
    return InputError(
        f"The model at {path} is from a newer release than {__version__}: {reason}. "
        "Upgrade c45spark."
    )


def unusable(path: str, saved: Saved, reason: str) -> InputError:
    """For metadata that is whole, but that this release does not understand."""
    if _release_number(str(saved.metadata.get("c45sparkVersion"))) > _release_number(__version__):
        return needs_upgrade(path, reason.rstrip("."))
    return damaged(path, f"its metadata is not usable ({reason})")


def _release_number(release: str) -> list[int]:
    return [int(part) for part in re.findall("[0-9]+", release)]


def _check_version(path: str, metadata: dict[str, Any]) -> None:
    version, saved_class = metadata.get("formatVersion"), str(metadata.get("class"))
    if "class" in metadata and not _is_ours(metadata):
        raise InputError(f"{path} holds a {saved_class}. Open it with that class's load.")
    if not isinstance(version, int) or version < 1:
        raise damaged(path, "its metadata has no format version")
    if version > FORMAT_VERSION:
        raise needs_upgrade(
            path, f"it has format {version}, and this one reads up to {FORMAT_VERSION}"
        )


def _read_metadata(files: Files, path: str) -> dict[str, Metadata]:
    """By file name. Metadata that cannot be parsed is empty."""
    entries = {}
    for name in _part_names(files, f"{path}/metadata"):
        with suppress(FileNotFoundError):  # A newer save has just deleted it.
            entries[name] = _parsed(files.read(f"{path}/metadata/{name}"))
    return entries


def _part_names(files: Files, folder: str) -> list[str]:
    return [name for name in files.names(folder) if name.startswith("part-")]


def _parsed(content: bytes) -> Metadata:
    try:
        return dict(json.loads(content))
    except (TypeError, ValueError):
        return {}


def _read_table(files: Files, folder: str) -> SavedTable:
    contents = (files.read(f"{folder}/{name}") for name in _part_names(files, folder))
    return _columns(pa.concat_tables(map(_parsed_table, contents)).sort_by("id"))


def _columns(table: pa.Table) -> SavedTable:
    return {name: table[name].to_numpy() for name in table.column_names if name != "id"}


def _parsed_table(content: bytes) -> pa.Table:
    """Arrow's threads may let go of Python's bytes while Python exits, and that aborts it."""
    file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)
    # Spark writes an empty table with no row group, on which PyArrow 18 fails.
    return file.read(use_threads=False) if file.num_row_groups else file.schema_arrow.empty_table()


def _checksum(saved: Saved) -> str:
    """Of all that predictions depend on. Kernels do not check the indexes that they follow."""
    digest = hashlib.sha256(json.dumps(saved.metadata.get("model"), sort_keys=True).encode())
    for name in sorted(saved.tables):
        for column, values in sorted(saved.tables[name].items()):
            digest.update(f"{name}.{column}".encode())
            digest.update(np.ascontiguousarray(values, "<f8").data)
    return digest.hexdigest()


_PAIRS = "pairs"


def encoded_params(params: Mapping[str, object]) -> dict[str, object]:
    # A scratch folder belongs to one cluster, and its address may hold credentials.
    return {name: _encoded(value) for name, value in params.items() if name != "scratchDir"}


def decoded_params(params: Mapping[str, object]) -> dict[str, object]:
    return {name: _decoded(value) for name, value in params.items()}


def _encoded(value: object) -> object:
    if isinstance(value, Mapping):
        return {_PAIRS: [[key, _encoded(item)] for key, item in value.items()]}
    return value


def _decoded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _decoded(item) for key, item in value[_PAIRS]}
    return value
