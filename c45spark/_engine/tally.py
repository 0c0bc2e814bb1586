"""Telling whether a pass saw the same rows as the first scan."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .blocks import Block
from .parcels import Parcel


class Tally(NamedTuple):
    rows: int = 0
    fingerprint: int = 0

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.rows + other.rows, (self.fingerprint + other.fingerprint) % 2**64)

    @staticmethod
    def of(block: Block) -> "Tally":
        return Tally(len(block.weights), block.fingerprint)


class Tallied(Iterator[Any]):
    """A task's blocks, tallied as they go by. A binned block comes paired with its tally."""

    def __init__(self, parcels: Iterator[Parcel]) -> None:
        self._parcels, self.seen = parcels, Tally()

    def __next__(self) -> Any:
        content = next(self._parcels).content
        tally, block = (Tally.of(content), content) if isinstance(content, Block) else content
        self.seen = self.seen.plus(tally)
        return block
