"""A Spark session for one command, without Spark's noise."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from .._errors import InputError
from .options import Options

_LOCAL_MEMORY = "4g"
# Loopback TCP to a Python worker can stall for good when both directions are full. Spark
# before 4.1 ignores these. A socket's path must be short, which TMPDIR need not be.
_UNIX_SOCKETS = {
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.python.unix.domain.socket.dir": "/tmp",
}


def is_submitted() -> bool:
    """Whether spark-submit started this process."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


class JvmErrors(io.TextIOBase):
    """spark-submit joins Python's standard error to its output. The JVM's stays apart."""

    def __init__(self) -> None:
        SparkContext._ensure_initialized()
        jvm: Any = SparkContext._jvm
        self._stream = jvm.System.err

    def write(self, text: str) -> int:
        content = text.encode()
        self._stream.write(content, 0, len(content))
        return len(text)


def start_spark(options: Options) -> SparkSession:
    defaults = {"spark.app.name": "c45spark", "spark.ui.showConsoleProgress": "false"}
    if any(key.endswith("table") for key in options):
        defaults["spark.sql.catalogImplementation"] = "hive"
    if not options.get("verbose"):
        defaults["spark.log.level"] = "OFF"
    on_this_machine = _runs_on_this_machine(options)
    if on_this_machine and sys.platform == "linux":
        defaults |= _UNIX_SOCKETS
    if is_submitted():
        submitted = SparkConf()
        defaults = {key: value for key, value in defaults.items() if not submitted.contains(key)}
        if "spark.log.level" in defaults:
            _silence_running_jvm()
    else:
        defaults["spark.driver.memory"] = _LOCAL_MEMORY
        if on_this_machine:
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    master = {"spark.master": options["master"]} if "master" in options else {}
    builder = SparkSession.builder.config(map=defaults | options.get("spark", {}) | master)
    with _jvm_log_hidden(not options.get("verbose")):
        try:
            return builder.getOrCreate()
        except (PySparkRuntimeError, OSError):
            raise InputError(
                "Spark could not start. It needs Java 17, or 21 from Spark 4, on the PATH or in "
                "JAVA_HOME; if that is there, --verbose shows the cause. --engine local needs none."
            ) from None


def _runs_on_this_machine(options: Options) -> bool:
    submitted = SparkConf().get("spark.master", "local") if is_submitted() else "local"
    master = options.get("master") or options.get("spark", {}).get("spark.master", submitted)
    return str(master).startswith("local")


def _silence_running_jvm() -> None:
    """Spark logs its start before it applies spark.log.level."""
    jvm: Any = SparkContext._jvm
    with suppress(Py4JError):  # these are Spark's internals, and only noise is at stake
        utils = getattr(getattr(jvm.org.apache.spark.util, "Utils$"), "MODULE$")
        utils.initializeForcefully(False, True)
        utils.setLogLevel(jvm.org.apache.logging.log4j.Level.OFF)


@contextmanager
def _jvm_log_hidden(hide: bool) -> Iterator[None]:
    """A JVM started in this block keeps the temporary file as its standard error."""
    original = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno() if hide else original, 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
