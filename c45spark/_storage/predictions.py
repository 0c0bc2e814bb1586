"""A folder of predictions: Spark's part files, and a list of them that shows them to be ours."""

import csv
import io
import json
import re
from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from .._errors import InputError
from .files import DRAFT, Files, new_draft
from .ownership import SPARK_PART, delete_draft, delete_ours, require_only_ours, without_checksum
from .spark_files import ConnectFiles

_LIST = "_c45spark"  # Readers of tables skip a name that starts with an underscore.


class PredictionFolder:
    """`last_column` is the last of the columns that this run adds."""

    def __init__(self, files: Files, path: str, last_column: str) -> None:
        self._files, self._path, self._last_column = files, path.rstrip("/"), last_column

    def earlier_files(self) -> list[str]:
        """The files of an earlier prediction. Any other file is refused."""
        listed, job_is_ours = self._listed(), dict[str, bool]()

        def is_ours(name: str) -> object:
            part = re.fullmatch(SPARK_PART, name)
            if name in listed or not part:
                return name in listed or re.fullmatch(f"_SUCCESS|{DRAFT}(/.*)?", name)
            # Release 0.1.0 wrote no list, so one file of each Spark job must show its columns.
            if not job_is_ours.get(part["job"]):
                job_is_ours[part["job"]] = self._holds_predictions(name)
            return job_is_ours[part["job"]]

        found = require_only_ours(self._files, self._path, is_ours, "a prediction")
        if found and isinstance(self._files, ConnectFiles):
            raise InputError(
                f"Spark Connect cannot list all that {self._path} holds, so it is not replaced. "
                "Name a new folder."
            )
        return [name for name in found if "/" not in name]  # Another run may own a draft.

    def replace(self, write: Callable[[str], None]) -> None:
        """`write` fills a new folder. The earlier prediction stays until it has done so."""
        files = self._files
        if isinstance(files, ConnectFiles):
            write(self._path)
            return
        draft = new_draft(self._path)
        try:
            write(draft)
            names = [name for name in files.names(draft) if "_SUCCESS" not in name]
            earlier = set(map(without_checksum, self.earlier_files()))
            # Readers take _SUCCESS for the sign of a whole table, so it goes first and comes last.
            for gone in ({"_SUCCESS"}, earlier - {_LIST}, {_LIST}):
                delete_ours(files, self._path, gone.__contains__)
            files.add(f"{self._path}/{_LIST}", json.dumps({"c45spark": names}).encode())
            for name in names:
                files.move(f"{draft}/{name}", f"{self._path}/{name}")
            files.add(f"{self._path}/_SUCCESS", b"")
        finally:
            delete_draft(files, draft)

    def _listed(self) -> set[str]:
        if _LIST in self._files.names(self._path):
            with suppress(KeyError, TypeError, ValueError):
                return {_LIST, *json.loads(self._files.read(f"{self._path}/{_LIST}"))["c45spark"]}
        return set()

    def _holds_predictions(self, name: str) -> bool:
        try:
            content = self._files.read(f"{self._path}/{name}")
            return not content or are_predictions(_columns(name, content), self._last_column)
        except (FileNotFoundError, TypeError, ValueError, csv.Error, pa.ArrowException):
            return False


def are_predictions(columns: list[str], last_column: str) -> bool:
    """Whether a table ends in the columns that `predict` adds, in this run or by default."""
    own = [name for name in columns if not name.startswith("probability_")]
    if columns and columns[-1].startswith("probability_"):
        return columns[-1] == last_column or {"prediction", "predictedLabel"} <= set(own)
    return columns[-1:] == [last_column]


def _columns(name: str, content: bytes) -> list[str]:
    if name.endswith(".parquet"):
        return list(pq.read_schema(pa.BufferReader(content)).names)
    if name.endswith(".orc"):
        from pyarrow import orc

        return list(orc.ORCFile(pa.BufferReader(content)).schema.names)
    first_line = io.BytesIO(content).readline().decode()
    if name.endswith(".json"):
        return list(json.loads(first_line))
    return max((next(csv.reader([first_line], delimiter=mark)) for mark in ",\t"), key=len)
