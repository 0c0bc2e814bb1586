"""A random key for each row that depends on neither row order nor partitioning.

A key is a hash of the row's content. Identical rows would then draw alike, so the copies of a
common row are numbered first. The numbers come from counts in each *portion*, which is a set of
rows that one task reads whole, and need no shuffle. Copies of a rare row share their key.

Copies in the two arms of an experiment are numbered apart, so a hash has an index for each arm.
"""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.tree import runs_from
from .._schema.roles import COUNT, TREATMENT
from .blocks import Block, changed_input

_COUNTERS, _ARMS, _NUMBERS_IN_AN_ARM = 1 << 16, 2, 2**48
_STRIDE = np.uint64(0x9E3779B97F4A7C15)

Portion = tuple[int, ...]
Counts = dict[Portion, tuple[Array, Array]]  # Indexes of hashes, and how many copies of each.


class CommonRows(NamedTuple):
    """Misra and Gries's summary: each count is too low by at most `slack`."""

    hashes: Array = np.empty(0, np.uint64)
    counts: Array = np.empty(0, np.int64)
    slack: int = 0

    def with_rows(self, hashes: Array) -> "CommonRows":
        return self.merge(CommonRows(hashes, np.ones(len(hashes), np.int64)))

    def merge(self, other: "CommonRows") -> "CommonRows":
        indexes, hashes = pd.factorize(np.append(self.hashes, other.hashes))
        counts = np.bincount(indexes, np.append(self.counts, other.counts)).astype(np.int64)
        cut = int(np.partition(counts, -_COUNTERS)[-_COUNTERS]) if len(counts) > _COUNTERS else 0
        kept = counts > cut
        return CommonRows(hashes[kept], counts[kept] - cut, self.slack + other.slack + cut)

    def candidates(self, rows: int) -> Array:
        """The hashes of all common rows, and perhaps of a few more, in rising order."""
        return np.sort(self.hashes[self.counts + self.slack >= least_copies(rows)])


def least_copies(rows: int) -> int:
    """How many copies make a row common. The last term bounds the counts on the driver."""
    return max(2, 2 * rows // _COUNTERS + 1, rows * rows // 2**38)


class Copies(NamedTuple):
    """One portion's copies of some common rows."""

    indexes: Array  # Of their hashes, in rising order.
    counts: Array
    firsts: Array  # The number of each row's first copy here.


class RowKeys(NamedTuple):
    hashes: Array  # Of the common rows, sorted.
    copies: dict[Portion, Copies]

    @staticmethod
    def from_counts(candidates: Array, counts: Counts, rows: int) -> "RowKeys":
        totals = np.zeros(_ARMS * len(candidates), np.int64)
        for indexes, own in counts.values():
            totals[indexes] += own
        is_common = np.repeat(totals.reshape(-1, _ARMS).sum(axis=1) >= least_copies(rows), _ARMS)
        renumbered = np.cumsum(is_common) - 1
        so_far, copies = np.zeros_like(totals), {}
        if totals[1::_ARMS].any():  # With the same draws, every experiment would err the same way.
            so_far += zlib.crc32(totals[is_common].tobytes())
        for portion, (indexes, own) in sorted(counts.items()):
            kept = is_common[indexes]
            copies[portion] = Copies(renumbered[indexes[kept]], own[kept], so_far[indexes[kept]])
            so_far[indexes] += own
        return RowKeys(candidates[is_common[::_ARMS]], copies)


CONTENT_KEYS = RowKeys(np.empty(0, np.uint64), {})  # Identical rows all share a key.


def count_copies(blocks: Iterable[tuple[Portion, Block]], candidates: Array) -> Counts:
    """A portion's blocks follow one another."""
    counts: Counts = {}
    for portion, own in groupby(blocks, itemgetter(0)):
        totals = np.zeros(_ARMS * len(candidates), np.int64)
        for _, block in own:
            totals += np.bincount(_find(block, candidates)[1], minlength=len(totals))
        counts[portion] = np.flatnonzero(totals), totals[totals > 0]
    return counts


class CopyNumbering:
    """Gives keys to one task's rows, in whatever order each portion's rows come."""

    def __init__(self, row_keys: RowKeys) -> None:
        self._row_keys = row_keys
        self._numbered: dict[Portion, Array] = {}  # How many of its copies have gone by.

    def keys(self, portion: Portion, block: Block) -> Array:
        if not len(self._row_keys.hashes):
            return block.hashes
        rows, indexes = _find(block, self._row_keys.hashes)
        narrow = indexes.astype(np.min_scalar_type(indexes.max(initial=0)))  # These sort faster.
        order = np.argsort(narrow, kind="stable")
        rows, indexes = rows[order], indexes[order]
        present, starts, counts = np.unique(indexes, return_index=True, return_counts=True)
        firsts = self._take_numbers(portion, present, counts)
        numbers = np.arange(len(rows)) + np.repeat(firsts - starts, counts)
        numbers += indexes % _ARMS * _NUMBERS_IN_AN_ARM
        keys = block.hashes.copy()
        keys[rows] = pd.util.hash_array(keys[rows] + numbers.astype(np.uint64) * _STRIDE)
        return keys

    def _take_numbers(self, portion: Portion, indexes: Array, counts: Array) -> Array:
        """The first free number of each row. A copy that was not counted here has none."""
        copies = self._row_keys.copies.get(portion)
        if copies is None or not np.isin(indexes, copies.indexes).all():
            raise changed_input()
        numbered = self._numbered.setdefault(portion, np.zeros_like(copies.counts))
        places = np.searchsorted(copies.indexes, indexes)
        firsts = copies.firsts[places] + numbered[places]
        numbered[places] += counts
        if (numbered > copies.counts).any():
            raise changed_input()
        return np.asarray(firsts)


def as_copies(block: Block, most_rows: int, unit: float) -> Block:
    """Each row in as many parts of at most `most_rows` as its count needs, to be drawn apart.

    Only parts of the same count, and of the same weight in that `unit`, keep the same hash.
    """
    parts = np.ceil(block.counts / most_rows).astype(np.intp)
    copies = block.take(np.repeat(np.arange(len(parts)), parts))
    earlier_parts = runs_from(np.zeros_like(parts), parts)
    weights = copies.weights / copies.counts
    counts = np.minimum(copies.counts - earlier_parts * most_rows, most_rows)
    hashes = copies.hashes
    # Single precision hides the last bits, in which the same weights differ from unit to unit.
    for seed, numbers in enumerate([(weights / unit).astype(np.float32).astype(float), counts]):
        hashes = np.where(numbers == 1, hashes, seeded(hashes ^ numbers.view(np.uint64), seed))
    roles = copies.roles | {COUNT: counts}
    return replace(copies, weights=weights * counts, hashes=hashes, roles=roles)


def seeded(keys: Array, seed: int) -> Array:
    salt = pd.util.hash_array(np.array([seed % 2**64], np.uint64) + _STRIDE)
    return np.asarray(pd.util.hash_array(keys ^ salt))


def _find(block: Block, wanted: Array) -> tuple[Array, Array]:
    """The rows whose hash is wanted, and the index of each one's hash and arm."""
    places = pd.Index(wanted).get_indexer(pd.Index(block.hashes))
    rows = np.flatnonzero(places >= 0)
    arms = block.roles[TREATMENT][rows].astype(np.intp) if TREATMENT in block.roles else 0
    return rows, _ARMS * places[rows] + arms
