"""An estimate of how many different texts a column has, in bounded memory."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._algorithm.jit import Array

_KEPT = 4096  # The estimate is then within about 2%.


class DistinctCount:
    """It keeps the least hashes. The more values there are, the closer together those lie."""

    def __init__(self) -> None:
        self._hashes: Array = np.empty(0, np.uint64)

    def add(self, texts: Iterable[str]) -> None:
        self._keep(pd.util.hash_array(np.array(list(texts), object), categorize=False))

    def merge(self, other: "DistinctCount") -> None:
        self._keep(other._hashes)

    @property
    def estimate(self) -> float:
        if len(self._hashes) < _KEPT:
            return len(self._hashes)
        return _KEPT * 2.0**64 / float(self._hashes[-1])

    def _keep(self, hashes: Array) -> None:
        self._hashes = np.union1d(self._hashes, hashes)[:_KEPT]
