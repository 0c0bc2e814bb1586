"""A Spark session for one command. Its defaults give way to the site and to the call."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyspark
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from .._errors import InputError
from .._interrupts import interrupts_put_off
from .._session import CLUSTER_MODE
from .options import Options

_DRIVER_MEMORY = "4g"
# Loopback TCP to a Python worker can stall for good when both directions are full. Spark
# before 4.1 ignores these. A socket's path must be short, which TMPDIR need not be.
_UNIX_SOCKETS = {
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.python.unix.domain.socket.dir": "/tmp",
}
_LOG_PROPERTIES = ("log4j.configurationFile", "log4j2.configurationFile")


def is_submitted() -> bool:
    """Whether spark-submit started this process."""
    return "PYSPARK_GATEWAY_PORT" in os.environ and _has_classic_spark()


class JvmErrors(io.TextIOBase):
    """spark-submit joins Python's standard error to its output. The JVM's stays apart."""

    def __init__(self) -> None:
        self._stream = _jvm({}).System.err

    def write(self, text: str) -> int:
        content = text.encode()
        self._stream.write(content, 0, len(content))
        return len(text)


def start_spark(options: Options) -> SparkSession:
    given = dict(options.get("spark", {}))
    if master := options.get("master"):
        given["spark.remote" if master.startswith("sc://") else "spark.master"] = master
    if "spark.remote" in given or os.environ.get("SPARK_REMOTE"):
        return SparkSession.builder.config(map=given).getOrCreate()
    if not _has_classic_spark():
        raise InputError(
            "pyspark-client cannot start Spark. Name a Spark Connect server in SPARK_REMOTE or "
            "--master, such as sc://host:15002, or use --engine local."
        )
    with _jvm_log_hidden(not options.get("verbose")):
        try:
            return _start_classic(options, given)
        except (PySparkRuntimeError, OSError):
            raise InputError(
                "Spark could not start. It needs Java 17, or 21 from Spark 4, on the PATH or in "
                "JAVA_HOME; if that is there, --verbose shows the cause. --engine local needs none."
            ) from None


def _has_classic_spark() -> bool:
    """The package pyspark-client has only Spark Connect."""
    return hasattr(pyspark, "SparkContext")


def _start_classic(options: Options, given: dict[str, Any]) -> SparkSession:
    """The JVM starts first, since only it can tell what the site has set."""
    os.environ.setdefault("SPARK_DRIVER_MEMORY", _DRIVER_MEMORY)  # Any setting wins over this.
    jvm = _jvm(given)
    settings = dict(pyspark.SparkConf().getAll()) | given
    is_local = str(settings.get("spark.master", "local")).startswith("local")
    defaults = {}
    if any(key.endswith("table") for key in options):
        defaults["spark.sql.catalogImplementation"] = "hive"
    if is_local and sys.platform == "linux":
        defaults |= _UNIX_SOCKETS
    if not (options.get("verbose") or _site_keeps_log(jvm, settings)):
        defaults["spark.log.level"] = "OFF"
        _silence(jvm)
    if not is_submitted():
        _choose_workers_python(jvm, settings, is_local)
    if settings.get("spark.app.name") == "pyspark-shell":  # Spark's name for one that has none.
        given = given | {"spark.app.name": "c45spark"}
    unset = {key: value for key, value in defaults.items() if key not in settings}
    return SparkSession.builder.config(map=unset | given).getOrCreate()


def _jvm(settings: dict[str, Any]) -> Any:
    """Spark's JVM. If it has to be started, it gets those settings."""
    from pyspark import SparkConf, SparkContext

    conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
    with interrupts_put_off():  # A JVM that starts after this process has gone would never end.
        SparkContext._ensure_initialized(conf=conf)
    return SparkContext._jvm


def _choose_workers_python(jvm: Any, settings: dict[str, Any], is_local: bool) -> None:
    """PySpark by itself heeds neither Spark's setting nor spark-env.sh, which the JVM has seen."""
    usual = sys.executable if is_local else jvm.System.getenv("PYSPARK_PYTHON")
    if python := settings.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON") or usual:
        os.environ["PYSPARK_PYTHON"] = python


def _site_keeps_log(jvm: Any, settings: dict[str, Any]) -> bool:
    """In cluster mode, the driver's log is all that a failed job leaves behind."""
    return bool(
        "spark.log.level" in settings
        or any(settings.get(key) == value for key, value in CLUSTER_MODE.items())
        or jvm.ClassLoader.getSystemResource("log4j2.properties")
        or any(map(jvm.System.getProperty, _LOG_PROPERTIES))
    )


def _silence(jvm: Any) -> None:
    """Spark logs its start before it applies spark.log.level."""
    from py4j.protocol import Py4JError

    with suppress(Py4JError):  # These are Spark's internals, and only noise is at stake.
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
