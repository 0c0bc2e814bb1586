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
from ..._words import counted
from ..interface import Backend, Message, Partitions, Result, Route, Scan
from .cluster import Cluster
from .direct_read import DirectRead, names_for
from .expressions import Expressions
from .fields import SparkFields
from .file_systems import NeedsJvm
from .packing import in_blocks, pack, unpack
from .snapshots import fixed_at_snapshot
from .stages import Stage

_DESCRIPTION = "spark.job.description"


class SparkBackend(Backend):
    fields: SparkFields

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
        self._reads: dict[tuple[str, ...], DirectRead | str] = {}

    @property
    def slots(self) -> int:
        if self._context:
            return self._context.defaultParallelism
        # A one-row range has as many partitions as there are slots, and its row is in the last.
        return int(self._spark.range(1).selectExpr("spark_partition_id()").collect()[0][0]) + 1

    def read(
        self, layout: Layout, scan: Scan[Result], tasks: int | None = None
    ) -> Partitions[Result]:
        direct = self._direct_read(layout)
        if isinstance(direct, DirectRead):
            return direct.read(layout, scan, tasks)
        expressions = Expressions(self._table)
        packed = [f"{text} as {name}" for name, text in pack(expressions, layout).items()]

        def scan_batches(batches: Iterator[pa.RecordBatch]) -> Iterable[Message[Result]]:
            # The task's own number would differ if a later pass had to read a lost part again.
            first = next(filter(len, batches), None)
            if first is None:
                return ()
            blocks = in_blocks(chain([first], batches), layout.block_rows)
            return scan(first["partition"][0].as_py(), (unpack(each, layout) for each in blocks))

        frame = expressions.table.selectExpr(*packed, "spark_partition_id() as partition")
        frame, self.snapshot = fixed_at_snapshot(frame)
        return Stage(self._cluster, frame, scan_batches)

    def route(self, layout: Layout) -> Route:
        direct = self._direct_read(layout)
        if isinstance(direct, DirectRead):
            files = counted(direct.file_count, "Parquet file")
            return Route(f"the tasks read {files} themselves", is_cheap_to_repeat=True)
        return Route(f"the rows go through the JVM, since {direct}")

    def _direct_read(self, layout: Layout) -> DirectRead | str:
        """Or the reason against it. It is decided once for the same columns."""
        try:
            names = names_for(layout, self.fields)
        except NeedsJvm as reason:
            return str(reason)
        for earlier_names, earlier in self._reads.items():
            if isinstance(earlier, DirectRead) and set(names) <= set(earlier_names):
                return earlier
        if names not in self._reads:
            try:
                self._reads[names] = DirectRead(self._table, names, self._cluster)
            except NeedsJvm as reason:
                self._reads[names] = str(reason)
        return self._reads[names]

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
