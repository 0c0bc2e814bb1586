"""One run of a command."""

from contextlib import ExitStack
from functools import cached_property

from pyspark.sql import SparkSession

from .._errors import InputError
from .._files.engines.interface import Engine
from .._files.engines.local import LocalEngine
from .._session import active_session
from .._storage.file_system import Files, is_local
from .._storage.local_files import LocalFiles
from .._storage.spark_files import files_at
from .engines import ZONE, lack_of_memory, needs_spark, prefers_spark, sets_up_spark
from .options import Options
from .session import start_spark


class Job(ExitStack):
    """A command's options, and the session that it starts only if it needs one."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        self.notices: list[str] = []  # To be said before the next message.

    @cached_property
    def spark(self) -> SparkSession:
        if self.options.get("engine") == "local":
            reason = needs_spark(self.options) or "this path"
            raise InputError(f"--engine local starts no Spark, which {reason} needs.")
        spark = active_session()
        if spark is None:
            spark = start_spark(self.options)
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
        from .._files.engines.spark import SparkEngine

        return SparkEngine(self.spark, self, options.get("scratch_dir"), self._uri)

    def files(self, path: str) -> Files:
        if is_local(path) and self._has_local_paths:
            return LocalFiles()
        return files_at(path, self.spark)

    def _uri(self, path: str) -> str:
        return self.files(path).uri(path)

    @cached_property
    def _has_local_paths(self) -> bool:
        """Whether a bare path is this machine's. It is decided once, for every path alike."""
        return self.options.get("engine") == "local" or not sets_up_spark(self.options)
