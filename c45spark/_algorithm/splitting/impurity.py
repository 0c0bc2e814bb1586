"""Weighted impurity: a node's weight times its entropy in bits, or its Gini index.

Squared error is Gini's formula over a single sum, up to a term that cancels in a gain.
"""

import numpy as np

from ..jit import Array, helper
from ..settings import GAIN_RATIO, Settings


@helper
def xlogx(x: float, logs: Array) -> float:
    """x·lg x, looked up for whole numbers. Weights are never negative."""
    if x < len(logs):
        whole = np.int64(x)
        if whole == x:
            return float(logs[np.uint64(whole)])
    return float(x * np.log2(x))


@helper
def weighted_impurity(weight: float, sums: Array, entropy: bool, logs: Array) -> float:
    total = 0.0
    for label in range(len(sums)):
        total += xlogx(sums[label], logs) if entropy else sums[label] ** 2
    return xlogx(weight, logs) - total if entropy else weight - total / weight


@helper
def joint_impurity(
    weight: float, sums: Array, sign: float, other: Array, entropy: bool, logs: Array
) -> float:
    """The impurity of `sums + sign * other`, which weighs `weight`."""
    total = 0.0
    for label in range(len(sums)):
        amount = sums[label] + sign * other[label]
        total += xlogx(amount, logs) if entropy else amount**2
    return xlogx(weight, logs) - total if entropy else weight - total / weight


@helper
def split_info(branch_terms: float, known: float, weight: float, logs: Array) -> float:
    """From the sum of x·lg x over the branches' weights. Unknowns form one more part."""
    return (xlogx(weight, logs) - branch_terms - xlogx(weight - known, logs)) / weight


@helper
def merit(gain: float, info: float, settings: Settings) -> float:
    """The score by which tests are compared."""
    return gain / info if settings.criterion == GAIN_RATIO else gain
