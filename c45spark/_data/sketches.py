"""Summaries of bounded size, which depend only on which rows the table holds."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array


class Sample(NamedTuple):
    """The distinct rows with the lowest hashes, in the order of those, and their copies."""

    hashes: Array
    copies: Array
    values: Array  # (columns, rows)
    limit: int

    @staticmethod
    def empty(columns: int, limit: int) -> "Sample":
        return Sample(np.empty(0, np.uint64), np.empty(0, np.int64), np.empty((columns, 0)), limit)

    def wanted(self, hashes: Array) -> Array:
        """The rows that might join the sample."""
        if len(self.hashes) < self.limit:
            return np.arange(len(hashes))
        return np.flatnonzero(hashes <= self.hashes[-1])

    def with_rows(self, hashes: Array, values: Array, copies: Array) -> "Sample":
        return self.merge(Sample(hashes, copies, values, self.limit))

    def merge(self, other: "Sample") -> "Sample":
        both = np.concatenate([self.hashes, other.hashes])
        hashes, first, indexes = np.unique(both, return_index=True, return_inverse=True)
        copies = np.bincount(indexes, np.concatenate([self.copies, other.copies])).astype(np.int64)
        values = np.empty((len(self.values), min(len(first), self.limit)))
        for merged, own, others in zip(values, self.values, other.values, strict=True):
            np.concatenate([own, others]).take(first[: self.limit], out=merged)
        return Sample(hashes[: self.limit], copies[: self.limit], values, self.limit)


_KEPT = 4096  # The estimate is then within about 2%.
_EXAMPLES = 64


class DistinctCount:
    """It keeps the least hashes. The more values there are, the closer together those lie."""

    def __init__(self) -> None:
        self._hashes: Array = np.empty(0, np.uint64)
        self.examples: Array = np.empty(0, object)  # The texts of the very least.

    def add(self, texts: Iterable[str]) -> None:
        listed = np.array(list(texts), object)
        self._keep(pd.util.hash_array(listed, categorize=False), listed)

    def merge(self, other: "DistinctCount") -> None:
        self._keep(other._hashes, other.examples)

    @property
    def estimate(self) -> float:
        if len(self._hashes) < _KEPT:
            return len(self._hashes)
        return _KEPT * 2.0**64 / float(self._hashes[-1])

    def _keep(self, hashes: Array, texts: Array) -> None:
        """`texts` are those of the first hashes."""
        with_texts = np.append(self._hashes[: len(self.examples)], hashes[: len(texts)])
        firsts = np.unique(with_texts, return_index=True)[1][:_EXAMPLES]
        self.examples = np.append(self.examples, texts)[firsts]
        self._hashes = np.union1d(self._hashes, hashes)[:_KEPT]


def common_texts(one: Counter[str], other: Counter[str], most: int) -> Counter[str]:
    """Misra and Gries's summary. It keeps every text that has over a `most`th of all rows."""
    one.update(other)
    if len(one) <= most:
        return one
    least = np.partition(list(one.values()), -most)[-most]
    return Counter({text: rows - least for text, rows in one.items() if rows > least})
