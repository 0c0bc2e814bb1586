"""Some rows of an encoded table, as rows to measure."""

from collections.abc import Callable, Iterator

from .._backends.interface import Merge, Result
from .._data.blocks import Block
from .._data.row_splits import RowSet
from .._measuring.one_pass import Batch, MeasuredRows
from .._schema.columns import Column
from .._targets.sums import LabelledBlock
from .encoded_table import EncodedTable


class HeldOutRows(MeasuredRows[Batch]):
    """They have the table's own weights, without those of the classes."""

    def __init__(self, table: EncodedTable, label: Column, row_set: RowSet) -> None:
        self._label, self.weight_name = label, table.layout.weight_name
        self._table = table.drawing(row_set)
        self._reader = self._table.reader(label, row_set)

    def label(self, side: int) -> Column:
        return self._label

    def sum(self, count: Callable[[Iterator[Batch]], Result], merge: Merge[Result]) -> Result:
        reader = self._reader

        def as_batch(block: Block) -> Batch:
            return Batch(LabelledBlock(reader.encode(block), block.roles))

        def count_blocks(blocks: Iterator[Block]) -> Result:
            return count(as_batch(reader.block(block)) for block in blocks)

        return self._table.sum_part(reader.row_filter.part, count_blocks, merge, 0)
