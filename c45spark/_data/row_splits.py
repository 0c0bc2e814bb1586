"""How a table's rows are split into those that are trained on and those that are held out.

Every hold-out and fold is drawn here. Retraining has a hash of its own, which stores depend on.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .blocks import HELD_OUT, TRAINING, Block
from .row_keys import CONTENT_KEYS, RowKeys, seeded


class Purpose(IntEnum):
    """Why rows are held out. Each purpose draws independently of the others, from one seed."""

    VALIDATION = 0  # To prune by, or to stop boosting.
    TEST = 1
    FOLDS = 2


class Draw(NamedTuple):
    """Each row draws a number in [0, 1). These are the rows inside a range, or those outside."""

    seed: int
    purpose: Purpose
    start: float
    end: float
    inside: bool = True

    def chooses(self, keys: Array) -> Array:
        words = seeded(keys, self.seed ^ self.purpose)
        numbers = (words >> np.uint64(11)) / 2**53  # A double holds the top 53 bits.
        is_inside = (numbers >= self.start) & (numbers < self.end)
        return np.asarray(is_inside if self.inside else ~is_inside)


@dataclass(frozen=True)
class RowSet:
    """The rows of one part of a table that all the draws choose."""

    part: int = TRAINING
    draws: tuple[Draw, ...] = ()
    keys: RowKeys = CONTENT_KEYS  # Rows that share a key fall on the same side of every draw.

    def hold_out(self, purpose: Purpose, seed: int, share: float) -> "RowSplit":
        return self._split(Draw(seed, purpose, 0, share))

    def folds(self, seed: int, count: int) -> list["RowSplit"]:
        ends = [number / count for number in range(count + 1)]
        return [self._split(Draw(seed, Purpose.FOLDS, start, end)) for start, end in pairwise(ends)]

    def chosen(self, block: Block) -> Array | None:
        """The indexes of the block's rows that are in the set, or None if all are."""
        if not self.draws:
            return None
        keys = self.keys.of(block)
        return np.flatnonzero(np.all([draw.chooses(keys) for draw in self.draws], axis=0))

    def _split(self, draw: Draw) -> "RowSplit":
        return RowSplit(
            training=replace(self, draws=(*self.draws, draw._replace(inside=False))),
            held_out=replace(self, draws=(*self.draws, draw)),
        )


class RowSplit(NamedTuple):
    training: RowSet
    held_out: RowSet


ALL_ROWS = RowSet()  # But for the marked ones.
MARKED_ROWS = RowSet(HELD_OUT)  # Those that validationIndicatorCol marks.
