"""The few file operations that models, stores and predictions need, on any file system."""

import re
import uuid
from abc import ABC, abstractmethod

import pyarrow as pa
import pyarrow.parquet as pq

DRAFT = "_draft-[0-9a-f]{32}"  # The name of a file or folder that is still being written.


class Files(ABC):
    """Paths are strings, joined with slashes. A file appears whole or not at all.

    Failures are OSErrors. Only the module `ownership` may call `remove`.
    """

    @abstractmethod
    def uri(self, path: str) -> str:
        """The path in full, so that Spark's readers and writers find the same place."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """What the folder holds, sorted. A missing folder holds nothing."""

    @abstractmethod
    def walk(self, folder: str) -> list[str]:
        """All files, links and empty folders below, as relative paths. A folder ends in a slash."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def create(self, path: str, content: bytes) -> bool:
        """Write a new file. Returns False if another writer has taken the path."""

    @abstractmethod
    def replace(self, path: str, content: bytes) -> None:
        """Write a file in place of any that is there, and keep that one's permissions."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """Give a file or folder a path that is free, in a folder that exists."""

    @abstractmethod
    def make_folder(self, path: str, like: str | None = None) -> None:
        """Make a folder. It gets the permissions of the folder `like`, if that exists."""

    @abstractmethod
    def make_private_folder(self, path: str) -> None:
        """Make a folder that only its owner can open."""

    def parent_of(self, folder: str) -> str | None:
        """The folder above, or None if the folder cannot give way to another."""
        parent = self.uri(folder).rstrip("/").rpartition("/")[0]
        return None if parent.endswith((":", ":/")) else parent

    def exchange(self, one: str, other: str) -> bool:
        """Swap two folders in one step. Returns False if the file system cannot."""
        return False

    @abstractmethod
    def remove(self, path: str) -> None:
        """Remove a file, or a folder that ends in a slash if it is empty."""

    def require_single_files(self, path: str) -> None:  # noqa: B027
        """Refuse, before any work, if this file system cannot write a file of a given name."""

    def exists(self, path: str) -> bool:
        return bool(self.names(path))

    def visible_names(self, folder: str) -> list[str]:
        return [name for name in self.names(folder) if not name.startswith((".", "_"))]

    def add(self, path: str, content: bytes) -> None:
        """Write a new file at a path that no other writer knows."""
        if not self.create(path, content):
            raise OSError(f"Cannot write {path}: it already exists.")

    def add_text(self, folder: str, number: int, text: str) -> bool:
        """Write the folder's file of that number. Returns False if the number is taken."""
        return self.create(f"{folder}/part-{number:032x}.json", text.encode() + b"\n")

    def add_table(self, folder: str, table: pa.Table) -> None:
        self.add(f"{folder}/part-00000.parquet", as_parquet(table))


def as_parquet(table: pa.Table) -> bytes:
    content = pa.BufferOutputStream()
    pq.write_table(table, content, compression="zstd")
    return bytes(content.getvalue().to_pybytes())


def is_local(path: str) -> bool:
    """Whether the path names no other file system. Spark may still have another by default."""
    return path.startswith("file:") or not re.match(r"[a-z][\w+.-]+:/", path)


def new_draft(folder: str) -> str:
    return f"{folder}/_draft-{uuid.uuid4().hex}"
