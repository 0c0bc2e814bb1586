"""Telling whether a pass saw the rows that the first one did."""

from collections.abc import Iterator
from typing import TypeVar

from .._backends.interface import Message
from .._data.blocks import BinnedBlock, Block, Checksum

AnyBlock = TypeVar("AnyBlock", Block, BinnedBlock)


class ChecksummedBlocks(Iterator[AnyBlock]):
    """A task's blocks, binned or not, with the checksum of those that have gone by."""

    def __init__(self, messages: Iterator[Message[AnyBlock]]) -> None:
        self._messages: Iterator[Message[AnyBlock]] = messages
        self.checksum = Checksum()

    def __next__(self) -> AnyBlock:
        content = next(self._messages).content
        block = content.labels if isinstance(content, BinnedBlock) else content
        self.checksum = self.checksum.plus(Checksum.of(block))
        return content
