"""Files that only Spark reaches: through Hadoop's libraries, or through Spark Connect."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa

from .._errors import InputError, masked, one_line
from .._session import active_session, is_connect, require_one_message
from .file_system import Files, is_local, new_draft
from .local_files import LocalFiles
from .spark_writes import run_write

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_CHUNK_BYTES = 1 << 26


class _ChangedMeanwhile(OSError):
    """Another writer has deleted or replaced an object while it was being read."""


def files_at(path: str, spark: "SparkSession | None" = None) -> Files:
    """The file system that Spark means by the path. Without a session, a bare path is local."""
    spark = spark or active_session()
    if spark is None:
        if is_local(path):
            return LocalFiles()
        from pyspark.sql import SparkSession

        spark = SparkSession.builder.getOrCreate()
    if is_connect(spark):
        return ConnectFiles(spark)
    jvm: Any = spark._jvm
    settings = spark._jsparkSession.sessionState().newHadoopConf()
    system = jvm.org.apache.hadoop.fs.Path(path).getFileSystem(settings)
    return LocalFiles() if system.getUri().getScheme() == "file" else HadoopFiles(system, jvm)


class HadoopFiles(Files):
    """HDFS, S3 and whatever else the session's Hadoop libraries can reach."""

    def __init__(self, system: Any, jvm: Any) -> None:
        self._system, self._path_class = system, jvm.org.apache.hadoop.fs.Path
        self._streams = jvm.org.apache.commons.io.IOUtils
        self._permission = jvm.org.apache.hadoop.fs.permission.FsPermission

    def uri(self, path: str) -> str:
        return str(self._system.makeQualified(self._path(path)).toString())

    def names(self, folder: str) -> list[str]:
        return sorted(self._list(folder))

    def walk(self, folder: str) -> list[str]:
        found = []
        for name, entry in sorted(self._list(folder).items()):
            if entry.isDirectory():
                found += [f"{name}/{below}" for below in self.walk(f"{folder}/{name}") or [""]]
            else:
                found.append(name)
        return found

    def exists(self, path: str) -> bool:
        with _as_os_error(path):
            return bool(self._system.exists(self._path(path)))

    def read(self, path: str) -> bytes:
        try:
            return self._read_once(path)
        except _ChangedMeanwhile:  # A second look tells whether it was deleted or replaced.
            return self._read_once(path)

    def create(self, path: str, content: bytes) -> bool:
        draft, target = self._path(new_draft(posixpath.dirname(path))), self._path(path)
        with _as_os_error(path):
            try:
                self._write(draft, content)
                if self._system.exists(target):
                    return False
                if self._system.rename(draft, target):
                    return True
            finally:
                self._system.delete(draft, False)
            # A rename also returns false for a plain failure, before or after it took effect.
            if not self._system.exists(target):
                raise OSError(f"Cannot write {path}: the file system refused the rename.")
        return self.read(path) == content

    def replace(self, path: str, content: bytes) -> None:
        target = self._path(path)
        draft = new_draft(self.uri(path).rpartition("/")[0])
        with _as_os_error(path):
            self._write(self._path(draft), content)
            self._copy_permissions(target, self._path(draft))
        self.remove(path)  # Hadoop's rename never replaces a file.
        self.move(draft, path)

    def make_folder(self, path: str, like: str | None = None) -> None:
        with _as_os_error(path):
            self._system.mkdirs(self._path(path))
            if like:
                self._copy_permissions(self._path(like), self._path(path))

    def make_private_folder(self, path: str) -> None:
        with _as_os_error(path):
            self._system.mkdirs(self._path(path), self._permission("700"))

    def move(self, source: str, target: str) -> None:
        try:
            with _as_os_error(target):
                moved = self._system.rename(self._path(source), self._path(target))
                if not (moved or self._system.exists(self._path(target))):
                    raise OSError(f"Cannot write {target}: the file system refused the rename.")
        except FileNotFoundError:
            # Some object stores list Spark's work folder for a while after Spark has deleted it.
            if not source.endswith("/_temporary"):
                raise

    def remove(self, path: str) -> None:
        is_folder = path.endswith("/")
        with suppress(OSError if is_folder else FileNotFoundError), _as_os_error(path):
            removed = self._system.delete(self._path(path), False)
            if not removed and self._system.exists(self._path(path)):
                raise OSError(f"Cannot delete {path}: the file system refused.")

    def _path(self, path: str) -> Any:
        """To Hadoop, `s3a://bucket` is a relative path, and only `s3a://bucket/` is the root."""
        is_root = re.fullmatch(r"[\w+.-]+://[^/]+", path)
        return self._path_class(f"{path}/" if is_root else path)

    def _copy_permissions(self, source: Any, target: Any) -> None:
        """As far as this user and the file system allow."""
        with suppress(OSError), _as_os_error(source.toString()):
            status = self._system.getFileStatus(source)
            self._system.setPermission(target, status.getPermission())
            self._system.setOwner(target, None, status.getGroup())

    def _read_once(self, path: str) -> bytes:
        with _as_os_error(path):
            size = self._system.getFileStatus(self._path(path)).getLen()
            stream = self._system.open(self._path(path))
            try:
                return b"".join(
                    self._streams.toByteArray(stream, min(_CHUNK_BYTES, size - start))
                    for start in range(0, size, _CHUNK_BYTES)
                )
            finally:
                stream.close()

    def _write(self, path: Any, content: bytes) -> None:
        stream = self._system.create(path)
        try:
            for start in range(0, len(content), _CHUNK_BYTES):
                stream.write(content[start : start + _CHUNK_BYTES])
        finally:
            stream.close()

    def _list(self, folder: str) -> dict[str, Any]:
        with suppress(FileNotFoundError), _as_os_error(folder):
            if self._system.getFileStatus(self._path(folder)).isFile():
                raise InputError(f"{folder} is a file. Name a folder instead.")
            entries = self._system.listStatus(self._path(folder))
            return {entry.getPath().getName(): entry for entry in entries}
        return {}


class ConnectFiles(Files):
    """A Spark Connect server's files, which only DataFrames reach.

    Spark lists no file whose name starts with a dot or an underscore, and deletes no single file.
    """

    def __init__(self, spark: "SparkSession") -> None:
        self._spark = spark

    def uri(self, path: str) -> str:
        return path

    def names(self, folder: str) -> list[str]:
        return sorted({path.partition("/")[0] for path in self.walk(folder)})

    def walk(self, folder: str) -> list[str]:
        # Spark returns absolute URIs, whatever form the folder was named in.
        tail = "/" + posixpath.normpath(re.sub(r"^[\w+.-]+:/+", "", folder)).lstrip("./") + "/"
        paths = [unquote(path).rpartition(tail) for path in self._collect(folder, "path")]
        if not all(found for _, found, _ in paths):
            raise InputError(f"{folder} is a file. Name a folder instead.")
        return sorted(below for _, _, below in paths)

    def read(self, path: str) -> bytes:
        sizes = self._collect(path, "length")
        if not sizes:
            raise FileNotFoundError(path)
        require_one_message(self._spark, sizes[0])
        return bytes(self._collect(path, "content")[0])

    def require_single_files(self, path: str) -> None:
        raise _needs_spark_submit(path)

    def create(self, path: str, content: bytes) -> bool:
        raise _needs_spark_submit(path)

    def replace(self, path: str, content: bytes) -> None:
        raise _needs_spark_submit(path)

    def move(self, source: str, target: str) -> None:
        raise _needs_spark_submit(target)

    def make_folder(self, path: str, like: str | None = None) -> None:
        """Spark's writer makes it."""

    def make_private_folder(self, path: str) -> None:
        # Hadoop heeds a writer's umask only in a file system that it makes afresh.
        options = {f"fs.{name}.impl.disable.cache": "true" for name in ("file", "hdfs", "viewfs")}
        options["fs.permissions.umask-mode"] = "077"
        writer = self._spark.createDataFrame([], "value string").write.options(**options)
        run_write(self._spark, partial(writer.text, path), cancel=False)

    def remove(self, path: str) -> None:
        """Single files stay. See `clear`."""

    def clear(self, folder: str) -> None:
        """Empty a folder. Only the module `ownership` may call this."""
        writer = self._spark.createDataFrame([], "value string").write.mode("overwrite")
        run_write(self._spark, partial(writer.text, folder), cancel=False)

    def add_text(self, folder: str, number: int, text: str) -> bool:
        line = self._spark.createDataFrame([(text,)], "value string")
        run_write(self._spark, partial(line.coalesce(1).write.mode("append").text, folder))
        return True

    def add_table(self, folder: str, table: pa.Table) -> None:
        from pyspark.sql.pandas.types import from_arrow_schema

        require_one_message(self._spark, table.nbytes)
        frame = self._spark.createDataFrame(table.to_pandas(), from_arrow_schema(table.schema))
        run_write(self._spark, partial(frame.coalesce(1).write.parquet, folder))

    def _collect(self, path: str, column: str) -> list[Any]:
        from pyspark.errors import PySparkException

        reader = self._spark.read.format("binaryFile").option("recursiveFileLookup", True)
        try:
            return [row[0] for row in reader.load(path).select(column).collect()]
        except PySparkException as error:
            if "PATH_NOT_FOUND" in str(error):
                return []
            raise OSError(masked(f"Cannot reach {path}: {one_line(error)}")) from None


def _needs_spark_submit(path: str) -> InputError:
    return InputError(f"Spark Connect cannot write {path}. Run this job with spark-submit.")


@contextmanager
def _as_os_error(path: str) -> Iterator[None]:
    from py4j.protocol import Py4JJavaError

    try:
        yield
    except Py4JJavaError as error:
        cause = error.java_exception.toString()
        kind = OSError
        if "FileNotFoundException" in cause:
            kind = FileNotFoundError
        elif "RemoteFileChangedException" in cause:
            kind = _ChangedMeanwhile
        raise kind(masked(f"Cannot reach {path}: {cause}")) from None
