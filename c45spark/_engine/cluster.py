"""Running tasks over DataFrames of parcels, and cleaning up after them."""

import math
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, Row, SparkSession

from .._errors import InputError
from .._session import is_connect, setting
from .._storage.ownership import delete_draft
from .._storage.spark_files import files_at
from .parcels import FAILURE, ROW_BYTES, SCHEMA, Parcel, Task, receive, send
from .shipping import missing_package, shipped
from .workers import spare_the_collector

MOST_COLLECTED = 4  # partial results that may reach the driver
_FAN_IN = 16
_ROWS_PER_RUN = 128 * 1024 // ROW_BYTES  # a wave takes runs of rows, which `receive` joins at once

Merge = Callable[[Any, Any], Any]


class Cluster(ExitStack):
    """One fit's use of a session. Leaving the `with` block frees all that was kept."""

    def __init__(self, spark: SparkSession, scratch: str | None = None) -> None:
        super().__init__()
        self.spark, self._scratch = spark, scratch
        self.slots = _task_slots(spark)
        self.is_local = not is_connect(spark) and str(spark.sparkContext.master).startswith("local")
        self._result_limit = _bytes(setting(spark, "spark.driver.maxResultSize", "1g")) or math.inf

    def read(
        self, table: DataFrame, task: Callable[[Iterator[pa.RecordBatch]], Iterable[Parcel]]
    ) -> DataFrame:
        """Turn a table's Arrow batches into parcels, in as few tasks as keep all cores busy."""
        if table.isStreaming:
            raise InputError(
                "The table is a stream, which has no last row. Use a batch DataFrame, or call "
                "this inside foreachBatch. Only transform takes a stream."
            )
        return _map(table.coalesce(self.slots), task)

    def apply(self, parcels: DataFrame, task: Task) -> DataFrame:
        return _map(parcels, lambda batches: task(receive(batches)))

    def keep(self, parcels: DataFrame) -> DataFrame:
        """Cache the parcels, or write them to the scratch folder."""
        if self._scratch:
            path = f"{self._scratch.rstrip('/')}/c45spark-{uuid.uuid4().hex}"
            self.callback(delete_draft, files_at(path, self.spark), path)
            _run(lambda: parcels.write.parquet(path))
            # File splits may cut through a parcel, so its rows are brought together again.
            return self.spark.read.schema(SCHEMA).parquet(path).repartition(self.slots, "source")
        try:
            parcels.persist()
        except PySparkException as error:
            raise InputError(
                "This Spark refuses to cache data. Set scratchDir to a folder that the "
                f"cluster can write. Spark said: {str(error).splitlines()[0]}"
            ) from None
        self.callback(parcels.unpersist)
        return parcels

    def merged(self, parcels: DataFrame, merge: Merge, at_most: int) -> DataFrame:
        """Merge the tasks' results on executors, until `at_most` are left."""

        def merge_all(incoming: Iterator[Parcel]) -> Iterator[Parcel]:
            total = fold(incoming, merge)
            if total is not None:
                yield Parcel(0, total)

        count = self.slots
        while count > at_most:
            count = math.ceil(count / _FAN_IN)
            parcels = self.apply(parcels.repartition(count, "source"), merge_all)
        return parcels

    def total(self, parcels: DataFrame, merge: Merge, bytes_each: float = 0) -> Any:
        """The merger of the tasks' results, which take at most `bytes_each`."""
        partial = self.merged(parcels, merge, MOST_COLLECTED)
        return fold(self.collect(partial, bytes_each * min(self.slots, MOST_COLLECTED)), merge)

    def collect(self, parcels: DataFrame, most_bytes: float = 0) -> Iterator[Parcel]:
        """Fetch the parcels, in several jobs if they might exceed Spark's limit for one."""
        if most_bytes < 0.8 * self._result_limit:
            return receive([_as_batch(_run(parcels.collect))])
        kept = self.keep(parcels)
        waves = math.ceil(2 * ROW_BYTES * _run(kept.count) / self._result_limit)
        wave = f"pmod(hash(source) + part div {_ROWS_PER_RUN}, {waves})"
        shares = (kept.where(f"{wave} = {n}") for n in range(waves))
        return receive(_as_batch(_run(share.collect)) for share in shares)

    def only(self, parcels: DataFrame, most_bytes: float = 0) -> Any:
        """The content of a task's one parcel."""
        [parcel] = self.collect(parcels, most_bytes)
        return parcel.content


def with_key(parcels: DataFrame, key: int) -> DataFrame:
    return parcels.where(f"key in ({key}, {FAILURE})")


def fold(parcels: Iterable[Parcel], merge: Merge) -> Any:
    total = None
    for parcel in parcels:
        total = parcel.content if total is None else merge(total, parcel.content)
    return total


def keys_for_partitions(count: int) -> list[int]:
    """Keys that `repartition(count, "key")` sends to the partitions 0, 1, 2 and so on."""
    keys: dict[int, int] = {}
    key = 0
    while len(keys) < count:
        keys.setdefault(_murmur3(key) % count, key)
        key += 1
    return [keys[partition] for partition in range(count)]


def _murmur3(key: int) -> int:
    """Spark's hash of an int. If that changed, tasks would only be less even."""
    mask = 2**32 - 1

    def rotate(word: int, bits: int) -> int:
        return (word << bits | word >> (32 - bits)) & mask

    word = 42 ^ (rotate(key * 0xCC9E2D51 & mask, 15) * 0x1B873593 & mask)
    word = (rotate(word, 13) * 5 + 0xE6546B64 & mask) ^ 4
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        word = (word ^ word >> shift) * factor & mask
    return word - (word >> 31 << 32)


def _map(
    table: DataFrame, task: Callable[[Iterator[pa.RecordBatch]], Iterable[Parcel]]
) -> DataFrame:
    # Spark shares one cache between equal plans. The token keeps parallel fits apart.
    def run(
        batches: Iterator[pa.RecordBatch], token: str = uuid.uuid4().hex
    ) -> Iterator[pa.RecordBatch]:
        spare_the_collector()
        return send(lambda: task(batches))

    return table.mapInArrow(shipped(run, table.sparkSession), SCHEMA)


def _run(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception as error:
        advice = missing_package(error)
        if advice:
            raise advice from None
        raise


def _as_batch(rows: list[Row]) -> pa.RecordBatch:
    names = ["key", "source", "part", "parts", "data"]
    return pa.record_batch([[row[place] for row in rows] for place in range(5)], names)


def _task_slots(spark: SparkSession) -> int:
    if is_connect(spark):
        # A one-row range has as many partitions as there are slots, and its row is in the last.
        return int(spark.range(1).selectExpr("spark_partition_id()").collect()[0][0]) + 1
    context = spark.sparkContext
    settings = context.getConf()
    if str(settings.get("spark.dynamicAllocation.enabled")).lower() == "true":
        return max(
            context.defaultParallelism, int(setting(spark, "spark.sql.shuffle.partitions", "0"))
        )
    return context.defaultParallelism


def _bytes(size: str) -> int:
    number, unit = re.findall(r"(\d+)\s*([kmgt]?)", size.lower())[0]
    return int(number) << 10 * " kmgt".index(unit or " ")
