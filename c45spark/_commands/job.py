"""One run of a command, and its choice between Spark and the local engine.

Each function below `Job` names a cause that speaks for Spark, if there is one.
"""

import os
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from pyspark.sql import SparkSession

from .._data.memory import free_bytes
from .._errors import InputError
from .._files.engines.interface import Engine
from .._files.engines.local import LocalEngine, needed_bytes
from .._files.sources import COLUMNAR, READERS, format_of
from .._session import active_session, is_connect, is_in_cluster_mode
from .._storage.file_system import Files, is_local
from .._storage.local_files import LocalFiles
from .._storage.shared_folders import require_shared
from .._storage.spark_files import files_at
from .arguments import flag_of
from .options import Options
from .session import is_submitted, start_spark

ZONE = "spark.sql.session.timeZone"  # The one setting that the local engine heeds too.
SHARED_READER_OPTIONS = ("header", "sep", "delimiter", "encoding")
_PATHS = ("input", "validation_input", "output", "model", "store", "against", "start_from")
_ONLY_ON_SPARK = ("table", "validation_table", "output_table", "master", "features_col")
_SPARK_VARIABLES = (
    *("HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_CONF_DIR", "SPARK_REMOTE", "PYSPARK_SUBMIT_ARGS"),
)
_SPARK_FILES = ("spark-defaults.conf", "spark-env.sh", "core-site.xml")


class Job(ExitStack):
    """A command's options, and the session that it starts only if it needs one."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        self.notices: list[str] = []  # To be said before the next message.
        self._own_session: SparkSession | None = None

    @cached_property
    def spark(self) -> SparkSession:
        if self.options.get("engine") == "local":
            reason = needs_spark(self.options) or "this path"
            raise InputError(f"--engine local starts no Spark, which {reason} needs.")
        spark = active_session()
        if spark is None:
            spark = self._own_session = start_spark(self.options)
            self.callback(spark.stop)
        return spark

    @cached_property
    def engine(self) -> Engine:
        options, wanted = self.options, self.options.get("engine", "auto")
        local = LocalEngine(options.get("spark", {}).get(ZONE))
        if wanted == "local" and not needs_spark(options):
            if lack := lack_of_memory(local, options):
                raise InputError(f"With --engine local, {lack}. Use --engine spark.")
            return local
        if wanted == "auto":
            asker = needs_spark(options) or prefers_spark(local, options)
            reason = f"{asker} asks for it" if asker else lack_of_memory(local, options)
            self.notices.append(
                f"using Spark, since {reason}"
                if reason
                else "using the local engine, with no Spark"
            )
            if not reason:
                return local
        from .._backends.spark.stages import start_workers
        from .._files.engines.spark import SparkEngine

        if self.spark is self._own_session and not is_connect(self.spark):
            start_workers(self.spark, "c45spark._training.fitting")
        return SparkEngine(self.spark, self, options.get("scratch_dir"), self._uri)

    def files(self, path: str) -> Files:
        if is_local(path) and self._has_local_paths:
            return LocalFiles()
        return files_at(path, self.spark)

    @property
    def is_in_cluster_mode(self) -> bool:
        is_on_spark = is_submitted() and self.options.get("engine") != "local"
        return is_on_spark and is_in_cluster_mode(self.spark)

    def require_lasting(self, folder: str, what: str) -> None:
        """Refuse a folder that would go with the driver's container."""
        if self.is_in_cluster_mode:
            require_shared(folder, self.spark, what)

    def _uri(self, path: str) -> str:
        return self.files(path).uri(path)

    @cached_property
    def _has_local_paths(self) -> bool:
        """Whether a bare path is this machine's. It is decided once, for every path alike."""
        return self.options.get("engine") == "local" or not sets_up_spark(self.options)


def needs_spark(options: Options) -> str | None:
    causes = [
        *(flag_of(key) for key in _ONLY_ON_SPARK if key in options),
        *(f"the path in {flag_of(key)}" for key in _PATHS if not is_local(options.get(key, ""))),
        *(
            f"--option {key}"
            for key in options.get("options", ())
            if key.lower() not in SHARED_READER_OPTIONS
        ),
    ]
    return next(iter(causes), None)


def sets_up_spark(options: Options) -> str | None:
    """What may give Spark a default file system other than this machine's."""
    home = Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)
    causes = {
        "spark-submit": is_submitted(),
        "--master": "master" in options,
        "--conf": options.get("spark", {}).keys() - {ZONE},
        **{name: os.environ.get(name) for name in _SPARK_VARIABLES},
        **{f"Spark's {name}": (home / "conf" / name).exists() for name in _SPARK_FILES},
        "the running session": active_session(),
    }
    return next((cause for cause, holds in causes.items() if holds), None)


def prefers_spark(local: LocalEngine, options: Options) -> str | None:
    """Where the local engine might give another result, or none."""
    flags = (flag_of(key) for key in ("where", "scratch_dir") if key in options)
    cause = sets_up_spark(options) or next(flags, None)
    if cause or "input" not in options:
        return cause or ("--format" if "format" in options else None)
    for path, kind, files in _inputs(local, options):
        if kind not in (*READERS, *COLUMNAR) or is_delta_table(path):
            return "the input's format"
        if any(file.endswith(".deflate") for file in files):
            return "the input's layout"
        with suppress(pa.ArrowException):  # The reader names the fault of a broken file.
            types = pq.read_schema(files[0]).types if kind == "parquet" else []
            if any(map(pa.types.is_nested, types)):
                return "a nested column"
    return None


def lack_of_memory(local: LocalEngine, options: Options) -> str | None:
    needed, free = 0.0, free_bytes()
    for _, kind, files in _inputs(local, options):
        with suppress(pa.ArrowException, OSError):
            needed += needed_bytes(files, kind)
    if needed <= free:
        return None
    return (
        f"the input needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free"
    )


def is_delta_table(path: str) -> bool:
    return Path(path, "_delta_log").is_dir()


def _inputs(local: LocalEngine, options: Options) -> list[tuple[str, str, list[str]]]:
    """Each input's path, format and files. The reader reports one that cannot be listed."""
    found = []
    for path in filter(None, map(options.get, ("input", "validation_input"))):
        with suppress(InputError):
            kind = format_of(local, path, options.get("format"))
            files = local.files(path.replace(".names", ".data") if kind == "c45" else path)
            if files:
                found.append((path, kind, files))
    return found
