"""Predictions in a folder for each partition, of which a run replaces only those that it writes.

_c45spark                    the columns that name the folders, and the files' format
month=1/                     a folder of predictions, which is replaced whole
_c45spark-TOKEN/writing      a run's own folder. This file is there until its rows are whole.
_c45spark-TOKEN/new/month=1  its new rows
"""

import json
import posixpath
import re
import uuid
from collections.abc import Callable
from functools import partial

from .._errors import InputError
from .file_system import DRAFT, Files
from .ownership import delete_draft, delete_file, delete_one, in_the_way, without_checksum
from .predictions import (
    LIST,
    SUCCESS,
    PredictionFolder,
    files_did_not_arrive,
    read_list,
    require_still_writing,
)
from .spark_files import ConnectFiles

_WORK = "_c45spark-[0-9a-f]{32}"


class PartitionedFolder:
    def __init__(self, files: Files, path: str, columns: list[str], file_format: str) -> None:
        self._files, self._shown, self._path = files, path, files.uri(path).rstrip("/")
        self._depth = len(columns)
        self._layout = {"partitionBy": [name.lower() for name in columns], "format": file_format}

    def exists(self) -> bool:
        """Whether the folder holds earlier partitions. Any other layout is refused."""
        files = self._files
        if isinstance(files, ConnectFiles):
            return PredictionFolder(files, self._shown).exists()
        names, layout = files.names(self._shown), read_list(files, self._path)
        if not layout:
            foreign = [
                name
                for name in names
                if not re.fullmatch(f"{_WORK}|{DRAFT}", without_checksum(name))
            ]
            if foreign:
                raise in_the_way(self._shown, foreign, "a prediction")
            return False
        if layout != self._layout:
            columns = ",".join(layout.get("partitionBy", []))
            earlier = f"as {layout['format']} by {columns}" if columns else "with no partitions"
            raise InputError(
                f"{self._shown} holds predictions {earlier}. Write these alike, or name another "
                "folder."
            )
        return bool(files.visible_names(self._path))

    def replace(self, write: Callable[[str], None]) -> None:
        """`write` fills a new folder. At every moment, each partition is whole, old or new."""
        files = self._files
        if isinstance(files, ConnectFiles):
            write(self._path)
            return
        earlier = [name for name in files.names(self._path) if re.fullmatch(_WORK, name)]
        work = f"{self._path}/_c45spark-{uuid.uuid4().hex}"
        try:
            files.add(f"{work}/writing", b"")
            write(f"{work}/new")
            partitions = self._partitions_in(work)
            self._publish(work, partitions)
        finally:
            delete_draft(files, work)
        for other in (f"{self._path}/{name}" for name in earlier):
            # A run that writes other partitions may be alive, as in a backfill.
            its_partitions = self._partitions_in(other)
            if its_partitions and its_partitions.keys() <= partitions.keys():
                delete_one(files, other, "writing")  # Its run, if alive, must not publish.
                delete_draft(files, other)

    def _partitions_in(self, work: str) -> dict[str, list[str]]:
        """The files of each, also while Spark still keeps them in folders of its own."""
        found: dict[str, list[str]] = {}
        for path in self._files.walk(f"{work}/new"):
            *folders, name = path.split("/")
            own = folders[-self._depth :]
            if name and len(own) == self._depth and all("=" in folder for folder in own):
                found.setdefault("/".join(own), []).append(path)
        return found

    def _publish(self, work: str, partitions: dict[str, list[str]]) -> None:
        files = self._files
        if not partitions:
            raise files_did_not_arrive(self._shown)
        files.create(f"{self._path}/{LIST}", json.dumps(self._layout).encode())
        self.exists()  # Another run may have been first.
        folders = {name: PredictionFolder(files, f"{self._path}/{name}") for name in partitions}
        for folder in folders.values():
            folder.exists()  # It refuses a foreign file before any partition is replaced.
        delete_file(files, f"{self._path}/{SUCCESS}")
        for name, paths in partitions.items():
            folders[name].replace(partial(self._move, work, paths))
        files.create(f"{self._path}/{SUCCESS}", b"")

    def _move(self, work: str, paths: list[str], folder: str) -> None:
        require_still_writing(self._files, work, self._shown)
        for path in paths:
            self._files.move(f"{work}/new/{path}", f"{folder}/{posixpath.basename(path)}")
