"""Handing the driver's machine code to executors, so that those that match it need not compile."""

import tempfile
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from ..._machine_code import library
from ..._machine_code.files import PARTS, SCORING_PARTS
from ..._session import is_connect

if TYPE_CHECKING:
    from pyspark import Broadcast, SparkContext

# By the file's name. Spark Connect has no broadcasts, so there it is a file of the session.
Broadcasts = dict[str, "Broadcast[bytes]"]
_REMEMBERED = 4 * len(PARTS)  # The files of a few sessions.


def send_code(spark: SparkSession) -> Broadcasts:
    """Each file goes once to a session. A fit has prepared the parts that only it needs."""
    library.prepare(SCORING_PARTS)
    files = library.prepared()
    if not is_connect(spark):
        return {name: _broadcast(spark.sparkContext, file) for name, file in files.items()}
    for name, file in files.items():
        _add_to_session(spark, name, file)
    return {}


def receive_code(broadcasts: Broadcasts) -> None:
    """On an executor. Nothing is read unless its own package lacks the code."""
    library.take_from_driver(partial(_fetch, broadcasts))


@lru_cache(_REMEMBERED)
def _broadcast(context: "SparkContext", file: bytes) -> "Broadcast[bytes]":
    return context.broadcast(file)


@lru_cache(_REMEMBERED)
def _add_to_session(spark: SparkSession, name: str, file: bytes) -> None:
    from grpc import RpcError

    # Where a platform refuses files, its executors compile if they must.
    with suppress(OSError, PySparkException, RpcError), tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(file)
        spark.addArtifacts(str(Path(folder, name)), file=True)


def _fetch(broadcasts: Broadcasts, name: str) -> bytes:
    if broadcasts:
        return broadcasts[name].value if name in broadcasts else b""
    try:
        from pyspark import SparkFiles

        return Path(SparkFiles.get(name)).read_bytes()
    except (ImportError, OSError):
        return b""
