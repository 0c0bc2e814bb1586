"""Work on one Spark table."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import cast

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from ..._data.blocks import Layout
from ..._data.memory import free_in_yarn_container
from ..._errors import InputError
from ..._session import is_connect, is_in_cluster_mode, setting, size_setting
from ..interface import Backend, Message, Partitions, Result, Scan
from .cluster import Cluster
from .expressions import Expressions
from .fields import SparkFields
from .packing import in_blocks, pack
from .snapshots import fixed_at_snapshot
from .stages import Stage

_DESCRIPTION = "spark.job.description"


class SparkBackend(Backend):
    def __init__(self, table: DataFrame, scratch: str | None = None) -> None:
        super().__init__()
        if table.isStreaming:
            raise InputError(
                "The table is a stream, which has no last row. Use a batch DataFrame, or call "
                "this inside foreachBatch. Only transform takes a stream."
            )
        self._table, self._spark = table, table.sparkSession
        self.fields = SparkFields(table)
        self._cluster = Cluster(self._spark, self, scratch)
        self._context = None if is_connect(self._spark) else self._spark.sparkContext
        self._earlier_description: str | None = None
        self._has_named_phase = False

    @property
    def slots(self) -> int:
        if self._context:
            return self._context.defaultParallelism
        # A one-row range has as many partitions as there are slots, and its row is in the last.
        return int(self._spark.range(1).selectExpr("spark_partition_id()").collect()[0][0]) + 1

    def read(
        self, layout: Layout, scan: Scan[Result], tasks: int | None = None
    ) -> Partitions[Result]:
        expressions = Expressions(self._table)
        packed = [f"{text} as {name}" for name, text in pack(expressions, layout).items()]

        def scan_batches(batches: Iterator[pa.RecordBatch]) -> Iterable[Message[Result]]:
            # The task's own number would differ if a later pass had to read a lost part again.
            first = next(filter(len, batches), None)
            if first is None:
                return ()
            return scan(first["partition"][0].as_py(), in_blocks(chain([first], batches), layout))

        frame = expressions.table.selectExpr(*packed, "spark_partition_id() as partition")
        frame, self.snapshot = fixed_at_snapshot(frame)
        return Stage(self._cluster, frame, scan_batches)

    def free_bytes(self) -> float:
        if not is_in_cluster_mode(self._spark):
            return super().free_bytes()
        return min(super().free_bytes(), free_in_yarn_container(_driver_container(self._spark)))

    def counter(self) -> tuple[Callable[[int], None], Callable[[], int]]:
        """Spark Connect has no accumulators, so there the count stays 0."""
        if self._context is None:
            return super().counter()
        count = self._context.accumulator(0)
        return count.add, lambda: count.value

    def name_phase(self, phase: str | None) -> None:
        if self._context is None:
            return
        if not self._has_named_phase:
            self._earlier_description = self._context.getLocalProperty(_DESCRIPTION)
        self._has_named_phase = phase is not None
        text = f"c45spark: {phase}" if phase else self._earlier_description
        self._context.setLocalProperty(_DESCRIPTION, cast(str, text))  # None removes it.


def _driver_container(spark: SparkSession) -> float:
    """The bytes that Spark has asked for."""
    heap = size_setting(spark, "spark.driver.memory", "1g", "m")
    share = float(setting(spark, "spark.driver.memoryOverheadFactor", "0.1"))
    least = size_setting(spark, "spark.driver.minMemoryOverhead", "384m", "m")
    overhead = size_setting(spark, "spark.driver.memoryOverhead", "0", "m")
    return heap + (overhead or max(share * heap, least))
