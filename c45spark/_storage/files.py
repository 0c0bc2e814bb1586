"""The few file operations that models and stores need, on each kind of file system."""

import os
import posixpath
import re
import shutil
import sys
import uuid
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from .._errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Files(ABC):
    """Paths are strings, joined with slashes. A file appears whole or not at all."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """What the folder holds, sorted. A missing folder holds nothing."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def create(self, path: str, content: bytes) -> bool:
        """Write a new file. Returns False if another writer has taken the path."""

    @abstractmethod
    def delete(self, path: str) -> None: ...

    def visible_names(self, folder: str) -> list[str]:
        return [name for name in self.names(folder) if not name.startswith((".", "_"))]

    def read_all(self, folder: str) -> dict[str, bytes]:
        return {name: self.read(f"{folder}/{name}") for name in self.visible_names(folder)}

    def add_text(self, folder: str, text: str) -> None:
        self.create(f"{folder}/part-{uuid.uuid4().hex}.json", text.encode() + b"\n")

    def add_table(self, folder: str, table: pa.Table) -> None:
        content = pa.BufferOutputStream()
        pq.write_table(table, content, compression="zstd")
        self.create(f"{folder}/part-00000.parquet", content.getvalue().to_pybytes())


class LocalFiles(Files):
    def names(self, folder: str) -> list[str]:
        path = _local(folder)
        if path.is_file():
            raise InputError(f"{folder} is a file. Name a folder instead.")
        return sorted(os.listdir(path)) if path.is_dir() else []

    def read(self, path: str) -> bytes:
        return _local(path).read_bytes()

    def create(self, path: str, content: bytes) -> bool:
        target, draft = _local(path), _local(_draft_of(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            return _publish(draft, target)
        finally:
            draft.unlink(missing_ok=True)

    def delete(self, path: str) -> None:
        if _local(path).is_dir():
            shutil.rmtree(_local(path))
        else:
            _local(path).unlink(missing_ok=True)


class HadoopFiles(Files):
    """HDFS, S3 and whatever else the session's Hadoop libraries can reach."""

    def __init__(self, system: Any, hadoop: Any) -> None:
        self._system, self._path = system, hadoop.Path

    def names(self, folder: str) -> list[str]:
        if not self._system.exists(self._path(folder)):
            return []
        return sorted(
            entry.getPath().getName() for entry in self._system.listStatus(self._path(folder))
        )

    def read(self, path: str) -> bytes:
        stream = self._system.open(self._path(path))
        try:
            return b"".join(iter(lambda: bytes(stream.readNBytes(1 << 26)), b""))
        finally:
            stream.close()

    def create(self, path: str, content: bytes) -> bool:
        draft, target = self._path(_draft_of(path)), self._path(path)
        stream = self._system.create(draft)
        try:
            for start in range(0, len(content), 1 << 26):
                stream.write(content[start : start + (1 << 26)])
        finally:
            stream.close()
        created = not self._system.exists(target) and self._system.rename(draft, target)
        self._system.delete(draft, False)
        return bool(created)

    def delete(self, path: str) -> None:
        self._system.delete(self._path(path), True)


class ConnectFiles(Files):
    """A Spark Connect server's files, which only DataFrames reach."""

    def __init__(self, spark: "SparkSession") -> None:
        self._spark = spark

    def names(self, folder: str) -> list[str]:
        root = self._spark.read.format("binaryFile").option("recursiveFileLookup", True)
        paths = [row.path for row in self._collect(root, folder, "path")]
        return sorted({_child_on_the_way(folder, path) for path in paths})

    def read(self, path: str) -> bytes:
        return bytes(self._collect(self._spark.read.format("binaryFile"), path, "content")[0][0])

    def create(self, path: str, content: bytes) -> bool:
        raise InputError(f"Spark Connect cannot write {path}. Run this job with spark-submit.")

    def delete(self, path: str) -> None:
        """Only folders, and an empty one stays behind."""
        if not path.endswith((".json", ".txt")):
            self._spark.createDataFrame([], "value string").write.mode("overwrite").text(path)

    def add_text(self, folder: str, text: str) -> None:
        line = self._spark.createDataFrame([(text,)], "value string")
        line.coalesce(1).write.mode("append").text(folder)

    def add_table(self, folder: str, table: pa.Table) -> None:
        from pyspark.sql.pandas.types import from_arrow_schema

        frame = self._spark.createDataFrame(table.to_pandas(), from_arrow_schema(table.schema))
        frame.coalesce(1).write.parquet(folder)

    @staticmethod
    def _collect(reader: Any, path: str, column: str) -> list[Any]:
        from pyspark.errors import AnalysisException

        try:
            return list(reader.load(path).select(column).collect())
        except AnalysisException as error:
            if "PATH_NOT_FOUND" in str(error):
                return []
            raise


def files_at(path: str, spark: "SparkSession | None" = None) -> Files:
    """The file system that Spark means by the path. Without a session, a bare path is local."""
    if spark is None and "pyspark.sql" in sys.modules:
        from pyspark.sql import SparkSession

        spark = SparkSession.getActiveSession()
    if spark is None:
        if is_local(path):
            return LocalFiles()
        from pyspark.sql import SparkSession

        spark = SparkSession.builder.getOrCreate()
    if is_connect(spark):
        return ConnectFiles(spark)
    hadoop = spark._jvm.org.apache.hadoop.fs  # type: ignore[union-attr]
    system = hadoop.Path(path).getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
    return LocalFiles() if system.getUri().getScheme() == "file" else HadoopFiles(system, hadoop)


def is_local(path: str) -> bool:
    return path.startswith("file:") or not re.match(r"[a-z][\w+.-]+:/", path)


def is_connect(spark: "SparkSession") -> bool:
    return ".connect." in type(spark).__module__


def _local(path: str) -> Path:
    return Path(re.sub("^file:(//)?", "", path))


def _draft_of(path: str) -> str:
    return f"{path.rpartition('/')[0]}/_draft-{uuid.uuid4().hex}"


def _publish(draft: Path, target: Path) -> bool:
    try:
        os.link(draft, target)  # unlike a rename, it never replaces another writer's file
    except FileExistsError:
        return False
    except OSError:  # mounted buckets and shares have no links
        if target.exists():
            return False
        draft.rename(target)
    return True


def _child_on_the_way(folder: str, file: str) -> str:
    """Spark returns absolute URIs, whatever form the folder was named in."""
    tail = "/" + posixpath.normpath(re.sub(r"^[\w+.-]+:/+", "", folder)).lstrip("./") + "/"
    return unquote(file).rpartition(tail)[2].partition("/")[0]
