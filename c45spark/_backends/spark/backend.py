"""Running tasks over DataFrames of messages, and cleaning up after them."""

import math
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, Row

from ..._data.blocks import Layout
from ..._errors import InputError
from ..._session import is_connect, setting
from ..._storage.ownership import delete_draft
from ..._storage.spark_files import files_at
from ..interface import Backend, Merge, Message, Scan, Task, fold
from . import messages
from .expressions import Source
from .fields import SparkFields
from .packing import in_blocks, pack
from .shipping import missing_package, shipped
from .workers import spare_the_collector

BatchTask = Callable[[Iterator[pa.RecordBatch]], Iterable[Message]]

_MOST_COLLECTED = 4  # So many large partial results may reach the driver.
_FAN_IN = 16
_SMALL_RESULTS_BYTES = 32 << 20  # Up to this, merging on the driver is quicker than a stage.
_ROWS_PER_RUN = 128 * 1024 // messages.ROW_BYTES  # `receive` joins a run of rows at once.
_DESCRIPTION = "spark.job.description"
# Parquet never splits a row, so a row is a whole message. These keep its row groups small.
_SCRATCH_OPTIONS = {
    "parquet.block.size": 32 << 20,
    "parquet.page.size.row.check.min": 1,
    "parquet.page.size.row.check.max": 1,
    "parquet.enable.dictionary": False,
}


class Stage(NamedTuple):
    """A DataFrame, and the Python that still has to run on it. Tasks in a row share one pass."""

    frame: DataFrame
    task: BatchTask | None = None
    width: int | None = None  # The most partitions that it has, if that is known.

    def then(self, task: Task) -> "Stage":
        before = self.task or messages.receive
        return self._replace(task=lambda batches: task(iter(before(batches))))

    def rows(self, whole: bool = False) -> DataFrame:
        if not (self.task or whole):
            return self.frame
        task = self.task or messages.receive

        # Spark shares one cache between equal plans. The token keeps parallel fits apart.
        def run(
            batches: Iterator[pa.RecordBatch], token: str = uuid.uuid4().hex
        ) -> Iterator[pa.RecordBatch]:
            spare_the_collector()
            return messages.send(lambda: task(batches), whole)

        schema = messages.WHOLE_SCHEMA if whole else messages.SCHEMA
        return self.frame.mapInArrow(shipped(run, self.frame.sparkSession), schema)


class SparkBackend(Backend):
    def __init__(self, table: DataFrame, scratch: str | None = None) -> None:
        super().__init__()
        if table.isStreaming:
            raise InputError(
                "The table is a stream, which has no last row. Use a batch DataFrame, or call "
                "this inside foreachBatch. Only transform takes a stream."
            )
        self._table, self._spark, self._scratch = table, table.sparkSession, scratch
        self.fields = SparkFields(table)
        self._context = None if is_connect(self._spark) else self._spark.sparkContext
        self.on_one_machine = bool(self._context and str(self._context.master).startswith("local"))
        limit = setting(self._spark, "spark.driver.maxResultSize", "1g")
        self._result_limit = _bytes(limit) or math.inf
        self._descriptions: list[Any] = []
        self._keys_for = cache(self._keys_for_partitions)

    @property
    def slots(self) -> int:
        if self._context:
            return self._context.defaultParallelism
        # A one-row range has as many partitions as there are slots, and its row is in the last.
        return int(self._spark.range(1).selectExpr("spark_partition_id()").collect()[0][0]) + 1

    def read(self, layout: Layout, scan: Scan, tasks: int | None = None) -> Stage:
        source = Source(self._table)
        packed = [f"{text} as {name}" for name, text in pack(source, layout).items()]

        def scan_batches(batches: Iterator[pa.RecordBatch]) -> Iterable[Message]:
            # The task's own number would differ if a later pass had to read a lost part again.
            first = next(filter(len, batches), None)
            if first is None:
                return ()
            return scan(first["partition"][0].as_py(), in_blocks(chain([first], batches), layout))

        return Stage(
            source.table.selectExpr(*packed, "spark_partition_id() as partition"), scan_batches
        )

    def map(self, partitions: Stage, task: Task) -> Stage:
        return partitions.then(task)

    def keep(self, partitions: Stage, until: ExitStack | None = None) -> Stage:
        """Cache the messages, or write them to the scratch folder."""
        if self._scratch:
            return Stage(self._through_scratch(partitions, self._scratch, until or self))
        rows = partitions.rows()
        try:
            rows.persist()
        except PySparkException as error:
            raise InputError(
                "This Spark refuses to cache data. Set scratchDir to a folder that the "
                f"cluster can write. Spark said: {str(error).splitlines()[0]}"
            ) from None
        (until or self).callback(rows.unpersist)
        return Stage(rows, width=partitions.width)

    def select(self, partitions: Stage, key: int) -> Stage:
        rows = partitions.rows().where(f"key in ({key}, {messages.FAILURE})")
        return Stage(rows, width=partitions.width)

    def coalesce(self, partitions: Stage, count: int) -> Stage:
        return Stage(partitions.rows().coalesce(count), width=min(count, partitions.width or count))

    def spread(self, partitions: Stage, count: int) -> Stage:
        return Stage(partitions.rows().repartition(count, "message_id"), width=count)

    def shuffle(self, partitions: Stage, count: int) -> Stage:
        keys = self._keys_for(count)
        index_of = {key: index for index, key in enumerate(keys)}

        def renamed(table: list[int] | dict[int, int]) -> Task:
            return lambda incoming: (Message(table[key], content) for key, content in incoming)

        rows = partitions.then(renamed(keys)).rows().repartition(count, "key")
        return Stage(rows, width=count).then(renamed(index_of))

    def collect(self, partitions: Stage, most_bytes: float = 0) -> Iterator[Message]:
        """In several jobs, if the messages might exceed Spark's limit for one."""
        if most_bytes < 0.8 * self._result_limit:
            return messages.receive([_as_batch(_run(partitions.rows().collect))])
        kept = self.keep(partitions).frame
        waves = math.ceil(2 * messages.ROW_BYTES * _run(kept.count) / self._result_limit)
        wave = f"pmod(hash(message_id) + part div {_ROWS_PER_RUN}, {waves})"
        shares = [_run(kept.where(f"{wave} = {number}").collect) for number in range(waves)]
        if not self._scratch:
            kept.unpersist()
        return messages.receive(_as_batch(shares.pop()) for _ in range(waves))

    def reduce(
        self,
        partitions: Stage,
        merge: Merge,
        bytes_each: float = 0,
        finish: Callable[[Any], Any] | None = None,
    ) -> Any:
        def merge_all(incoming: Iterator[Message]) -> Iterator[Message]:
            total = fold(incoming, merge)
            if total is not None:
                yield Message(0, total)

        count = partitions.width or _FAN_IN * _MOST_COLLECTED
        small = partitions.width and count * max(bytes_each, 1 << 20) <= _SMALL_RESULTS_BYTES
        while count > 1 if finish else count > _MOST_COLLECTED and not small:
            count = math.ceil(count / _FAN_IN)
            partitions = self.spread(partitions, count).then(merge_all)
        if finish:
            partitions = partitions.then(merge_all).then(
                lambda totals: (Message(0, finish(total)) for _, total in totals)
            )
        return fold(self.collect(partitions, bytes_each * count), merge)

    def counter(self) -> tuple[Callable[[int], None], Callable[[], int]]:
        """Spark Connect has no accumulators, so there the count stays 0."""
        if self._context is None:
            return super().counter()
        count = self._context.accumulator(0)
        return count.add, lambda: count.value

    def describe(self, phase: str | None) -> None:
        if self._context is None:
            return
        if phase and not self._descriptions:
            self._descriptions.append(self._context.getLocalProperty(_DESCRIPTION))
        if self._descriptions:
            text = f"c45spark: {phase}" if phase else self._descriptions.pop()
            self._context.setLocalProperty(_DESCRIPTION, text)

    def _through_scratch(self, partitions: Stage, scratch: str, until: ExitStack) -> DataFrame:
        folder = f"{scratch.rstrip('/')}/c45spark-{uuid.uuid4().hex}"
        files = files_at(folder, self._spark)
        until.callback(delete_draft, files, folder)
        files.make_private_folder(folder)  # It will hold the table's rows.
        path = files.uri(f"{folder}/rows")
        _run(lambda: partitions.rows(whole=True).write.options(**_SCRATCH_OPTIONS).parquet(path))
        stored = self._spark.read.schema(messages.WHOLE_SCHEMA).parquet(path)
        sized = stored.selectExpr("*", "size(data) as parts")
        cut = sized.selectExpr("key", "message_id", "parts", "posexplode(data) as (part, piece)")
        return cut.selectExpr("key", "message_id", "part", "parts", "piece as data")

    def _keys_for_partitions(self, count: int) -> list[int]:
        """Keys that `repartition(count, "key")` sends to the partitions 0, 1, 2 and so on."""
        keys, tried = {0: 0} if count == 1 else {}, 16 * count
        while len(keys) < count:
            placed = self._spark.range(0, tried, 1, 1).selectExpr(
                f"pmod(hash(int(id)), {count})", "id"
            )
            keys, tried = {row[0]: row[1] for row in placed.collect()}, 2 * tried
        return [keys[partition] for partition in range(count)]


def _run(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception as error:
        advice = missing_package(error)
        if advice:
            raise advice from None
        raise


def _as_batch(rows: list[Row]) -> pa.RecordBatch:
    names = ["key", "message_id", "part", "parts", "data"]
    return pa.record_batch([[row[index] for row in rows] for index in range(5)], names)


def _bytes(size: str) -> int:
    number, unit = re.findall(r"(\d+)\s*([kmgt]?)", size.lower())[0]
    return int(number) << 10 * " kmgt".index(unit or " ")
