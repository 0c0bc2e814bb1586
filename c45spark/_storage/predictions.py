"""A folder of predictions: part files, and a list of them that shows them to be ours.

A run works in a hidden folder of its own, which lies beside the output if it can:

    _c45spark-NAME-TOKEN/writing   there from the start, until the new rows are whole
    _c45spark-NAME-TOKEN/new/      the new rows
    _c45spark-NAME-TOKEN/files     their list, once they are whole
    _c45spark-NAME-TOKEN/earlier/  the earlier rows, on their way out

Where the file system can, `new` and the output then swap in one step. Elsewhere they are
renamed in turn, and the next run finishes what a killed one began.
"""

import json
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._errors import InputError
from .file_system import DRAFT, Files
from .ownership import delete_draft, delete_one, delete_ours, require_only_ours, without_checksum
from .spark_files import ConnectFiles

LIST = "_c45spark"  # Readers of tables skip a name that starts with an underscore.
SUCCESS = "_SUCCESS"  # Readers take it for the sign of a whole table.
_WORK = "_c45spark-[0-9a-f]{8}-[0-9a-f]{32}"


class PredictionFolder:
    def __init__(self, files: Files, path: str) -> None:
        self._files, self._shown, self._path = files, path, files.uri(path).rstrip("/")
        name = self._path.rpartition("/")[2]
        self._work_prefix = f"_c45spark-{uuid.uuid5(uuid.NAMESPACE_URL, name).hex[:8]}-"

    def exists(self) -> bool:
        """Whether the folder holds an earlier prediction. Any other file is refused."""
        files = self._files
        if isinstance(files, ConnectFiles):
            if files.names(self._shown):
                raise InputError(
                    f"Spark Connect cannot list all that {self._shown} holds, so it is not "
                    "replaced. Name a new folder."
                )
            return False
        for work in self._work_folders():
            self._finish_if_begun(work)
        listed = self._listed(self._path)
        if "partitionBy" in read_list(files, self._path):
            raise InputError(
                f"{self._shown} holds predictions in partitions, which this run would replace all "
                "at once. Add their --partition-by, or name another folder."
            )

        def is_ours(name: str) -> bool:
            return _is_among(name.partition("/")[0], listed)

        require_only_ours(files, self._shown, is_ours, "a prediction")
        return bool(listed)

    def replace(self, write: Callable[[str], None]) -> None:
        """`write` fills a new folder. At every moment, the earlier rows or the new are whole."""
        files = self._files
        if isinstance(files, ConnectFiles):
            write(self._path)
            return
        abandoned, name = self._work_folders(), self._work_prefix + uuid.uuid4().hex
        work = f"{files.parent_of(self._path) or self._path}/{name}"
        try:
            try:
                files.add(f"{work}/writing", b"")
            except OSError:  # This user may write nowhere but in the output.
                work = f"{self._path}/{name}"
                files.add(f"{work}/writing", b"")
            files.make_folder(f"{work}/new", like=self._path)
            write(f"{work}/new")
            self._seal(work)
            self.exists()  # A foreign file may have arrived in the meantime.
            self._swap(work)
        finally:
            self._finish_if_begun(work)
            self._clear(work)
        for other in abandoned:
            self._clear(other)

    def _work_folders(self) -> list[str]:
        found = []
        for folder in filter(None, (self._files.parent_of(self._path), self._path)):
            with suppress(OSError, InputError):
                names = self._files.names(folder)
                found += [f"{folder}/{name}" for name in names if self._is_work_folder(name)]
        return found

    def _is_work_folder(self, name: str) -> bool:
        return name.startswith(self._work_prefix) and bool(re.fullmatch(_WORK, name))

    def _seal(self, work: str) -> None:
        """List what was written, and mark it as whole."""
        files, new = self._files, f"{work}/new"
        delete_one(files, new, SUCCESS)
        if not files.visible_names(new):
            raise files_did_not_arrive(self._shown)
        content = json.dumps({"c45spark": files.names(new)}).encode()
        files.add(f"{new}/{LIST}", content)
        require_still_writing(files, work, self._shown)
        delete_one(files, work, "writing")
        files.add(f"{work}/files", content)

    def _swap(self, work: str) -> None:
        files, new = self._files, f"{work}/new"
        is_beside = not work.startswith(f"{self._path}/")
        if is_beside:
            files.make_folder(self._path)
            files.add(f"{new}/{SUCCESS}", b"")
            if files.exchange(new, self._path):
                return
            delete_one(files, new, SUCCESS)
        files.make_folder(f"{work}/earlier")
        delete_ours(files, self._path, SUCCESS.__eq__)
        if is_beside:
            with suppress(OSError):  # The files then move one by one.
                files.move(self._path, f"{work}/earlier/rows")
                files.move(new, self._path)
        self._finish_if_begun(work)

    def _finish_if_begun(self, work: str) -> None:
        """Move the new rows into an output that has stopped being whole. It may run again."""
        files, earlier = self._files, f"{work}/earlier/rows"
        if not {"files", "earlier"} <= set(files.names(work)):
            return
        if SUCCESS in files.names(self._path):
            return
        wanted = {LIST, *json.loads(files.read(f"{work}/files"))["c45spark"]}
        waiting = files.names(f"{work}/new")
        files.make_folder(self._path, like=f"{work}/new")
        for name in files.names(self._path):
            is_new = name in wanted and name not in waiting
            if not (is_new or re.fullmatch(_WORK, name)):
                self._move_over(f"{self._path}/{name}", earlier, name)
        for name in waiting:
            files.move(f"{work}/new/{name}", f"{self._path}/{name}")
        files.add(f"{self._path}/{SUCCESS}", b"")

    def _move_over(self, source: str, folder: str, name: str) -> None:
        # An object store renames by copying, so a killed run may have left a copy.
        delete_one(self._files, folder, name)
        self._files.make_folder(folder)
        self._files.move(source, f"{folder}/{name}")

    def _clear(self, work: str) -> None:
        """Delete a work folder. A file that came in with the earlier rows goes back."""
        files = self._files
        if "writing" in files.names(work):
            delete_one(files, work, "writing")  # Its run, if alive, must not publish.
        if "files" in files.names(work):
            for folder in (f"{work}/new", f"{work}/earlier/rows"):
                listed = self._listed(folder)
                for name in files.names(folder):
                    if not _is_among(without_checksum(name), listed):
                        files.move(f"{folder}/{name}", f"{self._path}/{name}")
            delete_one(files, work, "files")
        delete_draft(files, work)

    def _listed(self, folder: str) -> set[str]:
        """Nothing, if the folder has no list."""
        names = read_list(self._files, folder).get("c45spark")
        return {LIST, SUCCESS, *names} if isinstance(names, list) else set()


def read_list(files: Files, folder: str) -> dict[str, Any]:
    """Empty if the folder has none, or one that c45spark did not write."""
    if LIST in files.names(folder):
        with suppress(TypeError, ValueError):
            return dict(json.loads(files.read(f"{folder}/{LIST}")))
    return {}


def require_still_writing(files: Files, work: str, folder: str) -> None:
    if "writing" not in files.names(work):
        raise OSError(f"A later run has written {folder}, and has cleared this one away.")


def files_did_not_arrive(folder: str) -> OSError:
    return OSError(
        f"The executors' files did not reach {folder}. Name a folder on a file system that all "
        "machines share."
    )


def _is_among(name: str, listed: set[str]) -> bool:
    return name in listed or bool(re.fullmatch(f"{DRAFT}|{_WORK}", name))
