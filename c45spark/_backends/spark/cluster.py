"""What the stages of one job share: where they keep rows, and the limits of their session."""

import math
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from ..._errors import InputError
from ..._session import is_connect, size_setting
from ..._storage.ownership import delete_draft
from ..._storage.shared_folders import on_hosts_that_share
from ..._storage.spark_files import files_at
from ..._storage.spark_writes import run_write
from ..interface import Result
from . import messages
from .shipping import missing_package

# Parquet never splits a row, so a row is a whole message. These keep its row groups small.
_SCRATCH_OPTIONS = {
    "parquet.block.size": 32 * 2**20,
    "parquet.page.size.row.check.min": 1,
    "parquet.page.size.row.check.max": 1,
    "parquet.enable.dictionary": False,
}


class Cluster:
    """`resources` gets all that must be freed. With `scratch`, rows are kept in that folder."""

    def __init__(self, spark: SparkSession, resources: ExitStack, scratch: str | None) -> None:
        self.spark, self.resources, self.scratch = spark, resources, scratch
        self._keys: dict[int, list[int]] = {1: [0]}

    @cached_property
    def result_limit(self) -> float:
        """How many bytes one job may send to the driver."""
        return size_setting(self.spark, "spark.driver.maxResultSize", "1g", "b") or math.inf

    def cached(self, rows: DataFrame, until: ExitStack) -> DataFrame:
        if is_connect(self.spark):
            rows = self._analysed_once(rows, until)
        try:
            rows.persist()
        except PySparkException as error:
            raise InputError(
                "This Spark refuses to cache data. Set scratchDir to a folder that the "
                f"cluster can write. Spark said: {str(error).splitlines()[0]}"
            ) from None
        until.callback(rows.unpersist)
        return rows

    def _analysed_once(self, rows: DataFrame, until: ExitStack) -> DataFrame:
        """Spark Connect analyses a plan for each request, but a view's only once.

        Each analysis gives `rand()` a new seed and JDBC a new source, which would miss the cache.
        """
        view = f"c45spark_{uuid.uuid4().hex}"
        rows.createTempView(view)
        until.callback(self.spark.catalog.dropTempView, view)
        return self.spark.table(view)

    def written(self, whole: DataFrame, scratch: str, until: ExitStack) -> DataFrame:
        """Write a row for each message to the scratch folder, and read them back in pieces."""
        folder = f"{scratch.rstrip('/')}/c45spark-{uuid.uuid4().hex}"
        files = files_at(folder, self.spark)
        until.callback(delete_draft, files, folder)
        files.make_private_folder(folder)  # It will hold the table's rows.
        path = files.uri(f"{folder}/rows")
        # Spark Connect empties a folder by making it anew, which must not befall the private one.
        until.callback(delete_draft, files, path)
        with on_hosts_that_share(folder, whole, f"scratchDir {scratch}") as rows:
            writer = rows.write.options(**_SCRATCH_OPTIONS)
            run_job(lambda: run_write(self.spark, lambda: writer.parquet(path)))
        stored = self.spark.read.schema(messages.WHOLE_SCHEMA).parquet(path)
        sized = stored.selectExpr("*", "size(data) as parts")
        cut = sized.selectExpr("key", "message_id", "parts", "posexplode(data) as (part, piece)")
        return cut.selectExpr("key", "message_id", "part", "parts", "piece as data")

    def partition_keys(self, count: int) -> list[int]:
        """Keys that `repartition(count, "key")` sends to the partitions 0, 1, 2 and so on."""
        tried = 16 * count
        while count not in self._keys:
            ids = self.spark.range(0, tried, 1, 1)
            placed = ids.selectExpr(f"pmod(hash(int(id)), {count})", "id").collect()
            keys = {row[0]: row[1] for row in placed}
            if len(keys) == count:
                self._keys[count] = [keys[partition] for partition in range(count)]
            tried *= 2
        return self._keys[count]


def run_job(action: Callable[[], Result]) -> Result:
    try:
        return action()
    except Exception as error:
        advice = missing_package(error)
        if advice:
            raise advice from None
        raise
