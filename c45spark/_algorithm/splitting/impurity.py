"""Weighted impurity: a node's weight times its entropy in bits, or its Gini index.

Squared error is Gini's formula over a single sum, up to a term that cancels in a gain. Poisson
deviance is scaled to equal that for small differences, so that both pay one price for noise.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, helper, inlined
from ..settings import GAIN_RATIO, POISSON, Settings, uses_entropy
from .entries import Workspace


class Measure(NamedTuple):
    """Which impurity applies at a node."""

    is_entropy: bool
    rate: float  # For deviance, the node's mean in the unit of its amounts. Otherwise 0.


@inlined
def measure_of(work: Workspace, settings: Settings) -> Measure:
    rate = work.totals[0].mean if settings.criterion == POISSON else 0.0
    return Measure(uses_entropy(settings), rate)


@helper
def xlogx(x: float, logs: Array) -> float:
    """x·lg x, looked up for whole numbers. Weights are never negative."""
    if x < len(logs):
        whole = np.int64(x)
        if whole == x:
            return float(logs[np.uint64(whole)])
    return float(x * np.log2(x))


@helper
def number_impurity(weight: float, total: float, measure: Measure) -> float:
    """`total` is the sum of the cases' amounts, which are centred on the node's mean."""
    if not measure.rate:
        return weight - total**2 / weight
    expected = measure.rate * weight
    events = expected + total
    log_term = events * np.log1p(total / expected) if total / expected > -1 else 0.0
    return float(weight - 2 * measure.rate * (log_term - total))


@helper
def weighted_impurity(weight: float, sums: Array, measure: Measure, logs: Array) -> float:
    if measure.rate:
        return number_impurity(weight, sums[0], measure)
    total = 0.0
    for label in range(len(sums)):
        total += xlogx(sums[label], logs) if measure.is_entropy else sums[label] ** 2
    return xlogx(weight, logs) - total if measure.is_entropy else weight - total / weight


@helper
def joint_impurity(
    weight: float, sums: Array, sign: float, other: Array, measure: Measure, logs: Array
) -> float:
    """The impurity of `sums + sign * other`, which weighs `weight`."""
    if measure.rate:
        return number_impurity(weight, sums[0] + sign * other[0], measure)
    total = 0.0
    for label in range(len(sums)):
        amount = sums[label] + sign * other[label]
        total += xlogx(amount, logs) if measure.is_entropy else amount**2
    return xlogx(weight, logs) - total if measure.is_entropy else weight - total / weight


@helper
def split_info(branch_terms: float, known: float, weight: float, logs: Array) -> float:
    """From the sum of x·lg x over the branches' weights. Unknowns form one more part."""
    return (xlogx(weight, logs) - branch_terms - xlogx(weight - known, logs)) / weight


@helper
def merit(gain: float, info: float, settings: Settings) -> float:
    """The score by which tests are compared."""
    return gain / info if settings.criterion == GAIN_RATIO else gain
