"""A random key for each row that depends on neither row order nor partitioning.

A key is a hash of the row's content. Identical rows would then draw alike, so the copies of a
common row are numbered first. The numbers come from counts in each block, and need no shuffle.
Copies of a rare row share their key, and stay together.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .blocks import Block, changed_input

_COUNTERS = 1 << 16
_STRIDE = np.uint64(0x9E3779B97F4A7C15)

Counts = dict[tuple[int, int], tuple[Array, Array]]  # By block: indexes of hashes, and numbers.


class CommonRows(NamedTuple):
    """Misra and Gries's summary: each count is too low by at most `slack`."""

    hashes: Array = np.empty(0, np.uint64)
    counts: Array = np.empty(0, np.int64)
    slack: int = 0

    def with_rows(self, hashes: Array) -> "CommonRows":
        return self.merge(CommonRows(hashes, np.ones(len(hashes), np.int64)))

    def merge(self, other: "CommonRows") -> "CommonRows":
        hashes, indexes = np.unique(np.append(self.hashes, other.hashes), return_inverse=True)
        counts = np.bincount(indexes, np.append(self.counts, other.counts)).astype(np.int64)
        cut = int(np.partition(counts, -_COUNTERS)[-_COUNTERS]) if len(counts) > _COUNTERS else 0
        kept = counts > cut
        return CommonRows(hashes[kept], counts[kept] - cut, self.slack + other.slack + cut)

    def candidates(self, rows: int) -> Array:
        """The hashes of all common rows, and perhaps of a few more."""
        return np.asarray(self.hashes[self.counts + self.slack >= least_copies(rows)])


def least_copies(rows: int) -> int:
    """How many copies make a row common. The last term bounds the counts on the driver."""
    return max(2, 2 * rows // _COUNTERS + 1, rows * rows // 2**38)


def count_copies(block: Block, candidates: Array) -> Counts:
    return {block.id: np.unique(_find(block.hashes, candidates)[1], return_counts=True)}


class RowKeys(NamedTuple):
    hashes: Array  # Of the common rows, sorted.
    firsts: Counts  # The number of each block's first copy of each common row.

    @staticmethod
    def from_counts(candidates: Array, counts: Counts, rows: int) -> "RowKeys":
        totals, firsts = np.zeros(len(candidates), np.int64), {}
        for block_id, (indexes, copies) in sorted(counts.items()):
            firsts[block_id] = indexes, totals[indexes]
            totals[indexes] += copies
        common = totals >= least_copies(rows)
        renumbered = np.cumsum(common) - 1
        for block_id, (indexes, first) in firsts.items():
            kept = common[indexes]
            firsts[block_id] = renumbered[indexes[kept]], first[kept]
        return RowKeys(candidates[common], firsts)

    def of(self, block: Block) -> Array:
        if not len(self.hashes):
            return block.hashes
        rows, indexes = _find(block.hashes, self.hashes)
        order = np.argsort(indexes, kind="stable")
        rows, indexes = rows[order], indexes[order]
        present, starts, copies = np.unique(indexes, return_index=True, return_counts=True)
        counted, firsts = self.firsts.get(block.id, (np.array([-1]), starts))
        if not np.array_equal(present, counted):
            raise changed_input()
        numbers = np.arange(len(rows)) + np.repeat(firsts - starts, copies)
        keys = block.hashes.copy()
        keys[rows] = pd.util.hash_array(keys[rows] + numbers.astype(np.uint64) * _STRIDE)
        return keys


CONTENT_KEYS = RowKeys(np.empty(0, np.uint64), {})  # Identical rows all share a key.


def seeded(keys: Array, seed: int) -> Array:
    salt = pd.util.hash_array(np.array([seed % 2**64], np.uint64) + _STRIDE)
    return np.asarray(pd.util.hash_array(keys ^ salt))


def _find(hashes: Array, wanted: Array) -> tuple[Array, Array]:
    """The rows whose hash is wanted, and its index there."""
    indexes = np.searchsorted(wanted, hashes).clip(max=len(wanted) - 1)
    rows = np.flatnonzero(wanted[indexes] == hashes)
    return rows, indexes[rows]
