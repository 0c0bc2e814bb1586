"""AdaBoost.M1 by reweighting. A row's weight follows from the earlier trees, and is not stored."""

import math
from typing import NamedTuple

import numpy as np

from .jit import Array
from .routing import NO_PARTS, blend
from .settings import TIE
from .tree import Tree


class Trial(NamedTuple):
    tree: Tree
    estimates: Array  # (nodes, classes)
    missing: Array = NO_PARTS  # As in `route`, if the tree reads bins.
    factors: tuple[float, float] = (1.0, 1.0)  # For the weights of right rows, and of wrong ones.

    def misses(self, values: Array, targets: Array) -> Array:
        return np.asarray(
            likeliest(blend(self.tree, values, self.estimates, missing=self.missing)[0]) != targets
        )


def likeliest(probabilities: Array) -> Array:
    """The earliest class wins a tie."""
    return np.asarray(
        (probabilities >= probabilities.max(axis=1, keepdims=True) - TIE).argmax(axis=1)
    )


def vote_weight(error: float, rows: int) -> float:
    """The error counts as at least half a row."""
    error = max(error, 0.5 / rows)
    return math.log((1 - error) / error)


def reweighting(error: float, step: float) -> tuple[float, float]:
    """The factors by which wrong rows gain e^step on right ones, and the total stays the same."""
    total = (1 - error) * math.exp(-step) + error
    return math.exp(-step) / total, 1 / total


def boosted(trials: tuple[Trial, ...], values: Array, targets: Array, weights: Array) -> Array:
    """Only products, whose last bits are the same on every machine."""
    for trial in trials:
        weights = weights * np.array(trial.factors)[trial.misses(values, targets).view(np.int8)]
    return weights
