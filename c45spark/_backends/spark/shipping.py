"""Sending functions, and their machine code, to executors that may lack them."""

import pickle
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from pyspark import cloudpickle
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from ..._errors import InputError
from ..._machine_code import library
from ..._machine_code.parts import PARTS, SCORING_PARTS
from ..._session import is_connect, require_arrow, require_one_message

Function = TypeVar("Function", bound=Callable[..., object])
_ADVICE = (
    "The executors' Python lacks the package {!r}. Install it there, or ship a packed "
    "environment with --archives and point PYSPARK_PYTHON at it. c45spark itself can also "
    "go with --py-files. On one machine, set PYSPARK_PYTHON to the driver's Python."
)


def shipped(function: Function, spark: SparkSession) -> Function:
    """The function, in a wrapper that unpickles without c45spark and says what is missing."""
    payload, advice = cloudpickle.dumps((receive_code, function)), _ADVICE
    require_arrow(spark)
    require_one_message(spark, len(payload))
    broadcasts = send_code(spark)
    unpickled: list[Function] = []

    def call(*arguments: object) -> object:
        if not unpickled:
            try:
                receive, own = pickle.loads(payload)
            except ModuleNotFoundError as error:
                raise ModuleNotFoundError(advice.format(str(error.name).split(".")[0])) from None
            receive(broadcasts)
            unpickled.append(own)
        return unpickled[0](*arguments)

    return cast(Function, call)


def missing_package(error: Exception) -> InputError | None:
    """The advice for a failed job, if an executor could not import something."""
    found = re.search(
        r"(?:lacks the package|No module named) '(\w+)|(\w+) >= \S+ must be installed", str(error)
    )
    return InputError(_ADVICE.format((found[1] or found[2]).lower())) if found else None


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
