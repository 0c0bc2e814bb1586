"""A read in which each task opens its own row groups, so that no row crosses the JVM."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pyspark.sql import DataFrame

from ..._data.arrow_table import ArrowTable
from ..._data.blocks import Cells, Layout
from ..._schema.columns import BOOLEAN, CODE, NUMBER, TEXT
from ..interface import Message, Partitions, Result, Scan
from .cluster import Cluster
from .fields import SparkFields
from .file_systems import NeedsJvm
from .packing import in_blocks
from .parquet_files import ParquetScan, Piece, share_out_rows
from .plain_scan import plain_scan
from .stages import numbered_tasks

# A task sends a profile of some megabytes, which fewer rows would not repay.
_TASK_CELLS = 30_000_000
_MOST_FILES_LOOKED_AT = 200  # By one task, so that executors that join late get work.
# A column's kind in the table and in the layout, where PyArrow converts it as Spark does.
_CONVERSIONS = {(NUMBER, CODE), (BOOLEAN, NUMBER)}


def names_for(layout: Layout, fields: SparkFields) -> tuple[str, ...]:
    """The columns that a direct read would take. Raises NeedsJvm if it cannot take one."""
    if layout.schema.vector or not layout.columns:
        raise NeedsJvm("the features are not plain columns")
    for column in layout.columns:
        kind = fields.stored_kind(column.name)
        if kind not in (column.kind, TEXT) and (kind, column.kind) not in _CONVERSIONS:
            raise NeedsJvm(f"Spark converts the type of {column.name!r}")
    return tuple(sorted({column.name for column in layout.columns}))


class DirectRead:
    """Making one has the workers look at every file. Raises NeedsJvm if they cannot read all."""

    def __init__(self, table: DataFrame, names: tuple[str, ...], cluster: Cluster) -> None:
        scan = plain_scan(table, list(names))
        slots = table.sparkSession.sparkContext.defaultParallelism
        self._cluster, self._slots, self.file_count = cluster, slots, len(scan.files)
        size = min(math.ceil(len(scan.files) / slots), _MOST_FILES_LOOKED_AT)
        shares = [scan.files[start : start + size] for start in range(0, len(scan.files), size)]
        self._scan = files_left_out = replace(scan, files=[])

        def look(number: int) -> Iterator[Message[list[Piece] | str]]:
            try:
                yield Message(number, files_left_out.row_groups(shares[number]))
            except NeedsJvm as reason:
                yield Message(number, str(reason))
            except Exception:  # Each client has errors of its own, and the JVM may yet succeed.
                yield Message(number, "Python cannot open the files on the workers")

        self._groups = list[Piece]()
        self._checked = set[str]()  # The columns whose pages an earlier read has found whole.
        for _, found in sorted(numbered_tasks(cluster, len(shares), look).collect()):
            if isinstance(found, str):
                raise NeedsJvm(found)
            self._groups += found
        self._rows = sum(len(group.rows) for group in self._groups)
        if not self._rows:
            raise NeedsJvm("the files are empty")

    def read(self, layout: Layout, scan: Scan[Result], tasks: int | None) -> Partitions[Result]:
        types = {column.name: self._scan.types[column.name] for column in layout.columns}
        waves = math.ceil(self._rows * len(types) / (_TASK_CELLS * self._slots))
        tasks = tasks or min(waves * self._slots, math.ceil(self._rows / layout.block_rows))
        shares = share_out_rows(self._groups, tasks, min(tasks, self._slots))
        own = replace(self._scan, types=types, checks_pages=not types.keys() <= self._checked)
        self._checked |= types.keys()
        cells_of = partial(_cells, own, layout)

        def read_share(number: int) -> Iterator[Message[Result]]:
            yield from scan(number, cells_of(shares[number]))

        return numbered_tasks(self._cluster, len(shares), read_share)


def _cells(scan: ParquetScan, layout: Layout, pieces: list[Piece]) -> Iterator[Cells]:
    for table in in_blocks(scan.batches(pieces, layout.block_rows), layout.block_rows):
        yield ArrowTable(table).cells(layout, 0, len(table))
