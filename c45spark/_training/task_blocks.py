"""The blocks that one task of a pass reads."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from .._backends.interface import Merge, Message, Result
from .._data.blocks import BinnedBlock, Block, Checksum
from .._data.row_keys import CONTENT_KEYS, CopyNumbering, Portion, RowKeys

AnyBlock = TypeVar("AnyBlock", Block, BinnedBlock)
Checked = tuple[Checksum, Result]  # With the checksum of the rows that it came from.


def with_checksums(merge: Merge[Result]) -> Merge[Checked[Result]]:
    return lambda one, other: (one[0].plus(other[0]), merge(one[1], other[1]))


class Keying(NamedTuple):
    """How a table's rows get their keys."""

    row_keys: RowKeys = CONTENT_KEYS
    has_whole_partitions: bool = True  # No task reads only some blocks of an input's partition.

    def portion(self, block: Block) -> Portion:
        """Spark may rebuild a partition in another order, which moves rows between its blocks."""
        partition, number = block.id
        return (partition,) if self.has_whole_partitions else (partition, number)


class TaskBlocks(Iterator[AnyBlock]):
    """Blocks, binned or not, with their rows' keys. The checksum is of those that have gone by."""

    def __init__(self, messages: Iterator[Message[AnyBlock]], keying: Keying) -> None:
        self._messages: Iterator[Message[AnyBlock]] = messages
        self._keying, self._numbering = keying, CopyNumbering(keying.row_keys)
        self.checksum = Checksum()

    def __next__(self) -> AnyBlock:
        block = next(self._messages).content
        if isinstance(block, BinnedBlock):
            return block._replace(labels=self._with_keys(block.labels))
        return self._with_keys(block)

    def _with_keys(self, block: Block) -> Block:
        self.checksum = self.checksum.plus(Checksum.of(block))
        return replace(block, keys=self._numbering.keys(self._keying.portion(block), block))
