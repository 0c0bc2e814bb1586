"""How a task reaches the files that Spark has listed, with no JVM."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

_HDFS_SETTINGS = ("dfs.", "hadoop.rpc.", "hadoop.security.authentication")


class NeedsJvm(Exception):
    """The tasks cannot be sure to read a table as Spark does. The message says why."""


def file_system_of(uris: list[str], settings: Any) -> Callable[[], fs.FileSystem]:
    """What makes one on a worker. The settings are Hadoop's."""
    places = {urlsplit(uri)[:2] for uri in uris}
    scheme, host = places.pop()
    if places:
        raise NeedsJvm("the files are on several file systems")
    if scheme == "file":
        return partial(fs.LocalFileSystem)
    if scheme in ("s3", "s3a") and not settings.get("fs.s3.endpoint"):
        return _s3(host, settings)
    if scheme == "hdfs":
        return _hdfs(host or urlsplit(settings.get("fs.defaultFS")).netloc, settings)
    raise NeedsJvm("the files are not on a disk, on HDFS or in S3")


def path_of(uri: str) -> str:
    """As the file's own file system takes it."""
    return re.sub(r"^s3a?://|^file:(//)?|^hdfs:(//[^/]*)?", "", uri)


def _s3(bucket: str, settings: Any) -> Callable[[], fs.FileSystem]:
    """With Hadoop's address and keys. Where it has no keys, a worker uses its own identity."""

    def own(key: str) -> str | None:
        return (
            settings.get(f"fs.s3a.bucket.{bucket}.{key}") or settings.get(f"fs.s3a.{key}") or None
        )

    if own("assumed.role.arn") or own("proxy.host") or (own("endpoint") and not own("access.key")):
        raise NeedsJvm("only Hadoop knows how to reach the bucket")
    return partial(
        fs.S3FileSystem,
        access_key=own("access.key"),
        secret_key=own("secret.key"),
        session_token=own("session.token"),
        endpoint_override=own("endpoint"),
        region=own("endpoint.region") or ("us-east-1" if own("endpoint") else None),
        scheme="http" if own("connection.ssl.enabled") == "false" else "https",
    )


def _hdfs(host: str, settings: Any) -> Callable[[], fs.FileSystem]:
    """With the driver's settings, which tell a worker the name nodes and how to log in."""
    own = {
        prefix + rest: value
        for prefix in _HDFS_SETTINGS
        for rest, value in settings.getPropsWithPrefix(prefix).items()
    }
    return partial(_Hdfs, f"hdfs://{host}", own)


class _Hdfs:
    """The two methods of a PyArrow file system that a scan calls.

    PyArrow's own client would start a JVM in each worker, outside the memory that a job asks for.
    """

    def __init__(self, address: str, settings: Mapping[str, str]) -> None:
        if not find_spec("hdfs_native"):
            raise NeedsJvm("the workers lack the package hdfs-native")
        from hdfs_native import Client

        self._client = Client(address, dict(settings))

    def get_file_info(self, path: str) -> fs.FileInfo:
        try:
            found = self._client.get_file_info(path)
        except FileNotFoundError:
            return fs.FileInfo(path, fs.FileType.NotFound)
        nanoseconds = found.modification_time * 10**6
        return fs.FileInfo(path, fs.FileType.File, size=found.length, mtime_ns=nanoseconds)

    def open_input_file(self, path: str) -> pa.NativeFile:
        return pa.PythonFile(self._client.read(path), "r")
