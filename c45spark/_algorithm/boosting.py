"""AdaBoost.M1 by reweighting. A row's weight follows from which earlier trees missed it."""

import math
from typing import NamedTuple

import numpy as np

from .estimates import likeliest
from .jit import Array
from .routing import NO_PARTS, blend, row_runs
from .tree import Tree


class Trial(NamedTuple):
    tree: Tree
    estimates: Array  # (nodes, classes)
    factors: tuple[float, float] = (1.0, 1.0)  # For the weights of right rows, and of wrong ones.

    def misses(self, values: Array, targets: Array, missing: Array = NO_PARTS) -> Array:
        """`missing` is as in `route`, if the tree reads bins."""
        missed = np.empty(len(targets), bool)
        for run in row_runs(len(targets), self.estimates.shape[1]):
            own = values[:, run].copy(order="K")
            votes = blend(self.tree, own, self.estimates, missing=missing)[0]
            missed[run] = likeliest(votes) != targets[run]
        return missed

    def reweighted(self, weights: Array, missed: Array) -> Array:
        """It takes only products, whose last bits are the same on every machine."""
        return np.asarray(weights * np.array(self.factors).take(missed.view(np.uint8)))


def vote_weight(error: float, rows: int) -> float:
    """The error counts as at least half a row."""
    error = max(error, 0.5 / rows)
    return math.log((1 - error) / error)


def reweighting(error: float, step: float) -> tuple[float, float]:
    """The factors by which wrong rows gain e^step on right ones, and the total stays the same."""
    total = (1 - error) * math.exp(-step) + error
    return math.exp(-step) / total, 1 / total
