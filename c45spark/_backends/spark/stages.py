"""Partitions of messages as a DataFrame."""

import gc
import math
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from importlib import import_module
from threading import Thread
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Row, SparkSession

from ..interface import Content, Merge, Message, Partitions, Result, Task, contents_of, merger_of
from . import messages
from .cluster import Cluster, run_job
from .shipping import shipped

BatchTask = Callable[[Iterator[pa.RecordBatch]], Iterable[Message[Content]]]
_MOST_COLLECTED = 4  # So many large partial results may reach the driver.
_FAN_IN = 16
_LEAST_RESULT_BYTES = 2**20
_SMALL_RESULTS_BYTES = 32 * 2**20  # Up to this, merging on the driver is quicker than a stage.
_ROWS_PER_RUN = 128 * 1024 // messages.ROW_BYTES  # `receive` joins a run of rows at once.


class Stage(Partitions[Content]):
    """A DataFrame, and the Python that still has to run on it. Tasks in a row share one pass.

    With no task, the frame holds messages. `width` is the most partitions, if that is known.
    """

    def __init__(
        self,
        cluster: Cluster,
        frame: DataFrame,
        task: BatchTask[Content] | None = None,
        width: int | None = None,
    ) -> None:
        self._cluster, self.resources = cluster, cluster.resources
        self.frame, self._task, self._width = frame, task, width

    @property
    def task(self) -> BatchTask[Content]:
        """What turns the frame's batches into messages."""
        return self._task or messages.receive

    def map(self, task: Task[Content, Result]) -> "Stage[Result]":
        before = self.task
        return Stage(
            self._cluster, self.frame, lambda batches: task(iter(before(batches))), self._width
        )

    def keep(self, until: ExitStack | None = None) -> "Stage[Content]":
        cluster, until = self._cluster, until or self.resources
        if cluster.scratch:
            return Stage(cluster, cluster.written(self._rows(whole=True), cluster.scratch, until))
        return Stage(cluster, cluster.cached(self._rows(), until), width=self._width)

    def select(self, *keys: int) -> "Stage[Any]":
        if self._task:  # The others then never reach the JVM.
            return self.map(lambda incoming: (each for each in incoming if each.key in keys))
        rows = self.frame.where(f"key in ({', '.join(map(str, [*keys, messages.FAILURE]))})")
        return Stage(self._cluster, rows, width=self._width)

    def coalesce(self, count: int) -> "Stage[Content]":
        width = min(count, self._width or count)
        # The task runs on the joined partitions, which spares its messages a trip through the JVM.
        return Stage(self._cluster, self.frame.coalesce(count), self._task, width)

    def spread(self, count: int) -> "Stage[Content]":
        return Stage(self._cluster, self._rows().repartition(count, "message_id"), width=count)

    def shuffle(self, count: int) -> "Stage[Content]":
        keys = dict(enumerate(self._cluster.partition_keys(count)))
        shuffled = self._with_keys(keys).group_by_key(count)
        return shuffled._with_keys({key: partition for partition, key in keys.items()})

    def group_by_key(self, count: int) -> "Stage[Content]":
        return Stage(self._cluster, self._rows().repartition(count, "key"), width=count)

    def union(self, other: Partitions[Any]) -> "Stage[Content]":
        assert isinstance(other, Stage)
        # Each side numbers its messages from 1.
        renumbered = other._rows().selectExpr("key", "-message_id", "part", "parts", "data")
        return Stage(self._cluster, self._rows().union(renumbered))

    def merge_in_one_task(self, merge: Merge[Content]) -> "Stage[Content]":
        return self._narrowed(merge, 1).map(_merging(merge))

    def collect(self, most_bytes: float = 0) -> Iterator[Message[Content]]:
        """In several jobs, if the messages might exceed Spark's limit for one."""
        limit = self._cluster.result_limit
        if most_bytes < 0.8 * limit:
            return messages.receive([_as_batch(run_job(self._rows().collect))])
        with ExitStack() as resources:
            kept = self.keep(resources).frame
            waves = math.ceil(2 * messages.ROW_BYTES * run_job(kept.count) / limit)
            wave = f"pmod(hash(message_id) + part div {_ROWS_PER_RUN}, {waves})"
            shares = [run_job(kept.where(f"{wave} = {number}").collect) for number in range(waves)]
        return messages.receive(_as_batch(shares.pop()) for _ in range(waves))

    def reduce(self, merge: Merge[Content], bytes_each: float = 0) -> Content | None:
        total_bytes = self._likely_width * max(bytes_each, _LEAST_RESULT_BYTES)
        is_small = self._width and total_bytes <= _SMALL_RESULTS_BYTES
        stage = self if is_small else self._narrowed(merge, _MOST_COLLECTED)
        return merger_of(contents_of(stage.collect(bytes_each * stage._likely_width)), merge)

    @property
    def _likely_width(self) -> int:
        return self._width or _FAN_IN * _MOST_COLLECTED

    def _narrowed(self, merge: Merge[Content], limit: int) -> "Stage[Content]":
        """Merge on the executors until at most `limit` partitions are left."""
        stage = self
        while stage._likely_width > limit:
            stage = stage.spread(math.ceil(stage._likely_width / _FAN_IN)).map(_merging(merge))
        return stage

    def _with_keys(self, new_keys: dict[int, int]) -> "Stage[Content]":
        return self.map(lambda incoming: (Message(new_keys[key], each) for key, each in incoming))

    def _rows(self, whole: bool = False) -> DataFrame:
        if not (self._task or whole):
            return self.frame
        task = self.task

        # Spark shares one cache between equal plans. The token keeps parallel fits apart.
        def run(
            batches: Iterator[pa.RecordBatch], token: str = uuid.uuid4().hex
        ) -> Iterator[pa.RecordBatch]:
            spare_the_collector()
            return messages.send(lambda: task(batches), whole)

        schema = messages.WHOLE_SCHEMA if whole else messages.SCHEMA
        return self.frame.mapInArrow(shipped(run, self.frame.sparkSession), schema)


def numbered_tasks(
    cluster: Cluster, count: int, task: Callable[[int], Iterable[Message[Content]]]
) -> Stage[Content]:
    """A partition for each number below the count, with the messages of that number's task."""

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[Message[Content]]:
        for number in [number for batch in batches for number in batch["id"].to_pylist()]:
            yield from task(number)

    return Stage(cluster, cluster.spark.range(0, count, 1, count), run, count)


def start_workers(spark: SparkSession, module: str) -> None:
    """Have Python's workers import a module, while the driver lists files and plans."""

    def load(_: int) -> list[Message[None]]:
        import_module(module)
        return []

    slots = spark.sparkContext.defaultParallelism
    rows = numbered_tasks(Cluster(spark, ExitStack(), None), slots, load)._rows()

    def run() -> None:
        with suppress(Exception):  # The job that needs the workers reports what they lack.
            rows.collect()

    Thread(target=run, daemon=True).start()


def _merging(merge: Merge[Content]) -> Task[Content, Content]:
    def merge_all(incoming: Iterator[Message[Content]]) -> Iterator[Message[Content]]:
        total = merger_of(contents_of(incoming), merge)
        if total is not None:
            yield Message(0, total)

    return merge_all


def _as_batch(rows: list[Row]) -> pa.RecordBatch:
    names = ["key", "message_id", "part", "parts", "data"]
    return pa.record_batch([[row[index] for row in rows] for index in range(len(names))], names)


def spare_the_collector() -> None:
    """Spark collects garbage after each task, and walking Numba's objects takes 0.1 s.

    So those that imports left behind are set aside. That happens only after new imports,
    because a cycle that is set aside is never freed.
    """
    _set_aside(len(sys.modules))


@lru_cache(1)
def _set_aside(modules: int) -> None:
    gc.freeze()
