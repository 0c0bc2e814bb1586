"""C4.5's pessimistic estimate of a leaf's errors."""

from typing import NamedTuple

import numpy as np

from ..jit import helper

MARGIN = 0.1  # the smaller tree wins unless it is worse by more than this

# C4.5 interpolates in this table, so CF = 0.25 gives 0.6925 and not the true quantile.
_FACTORS = (0, 0.001, 0.005, 0.01, 0.05, 0.10, 0.20, 0.40, 1)
_DEVIATES = (4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0)


class Confidence(NamedTuple):
    factor: float
    z: float


def confidence_at(factor: float) -> Confidence:
    return Confidence(float(factor), float(np.interp(factor, _FACTORS, _DEVIATES)))


@helper
def estimated_errors(weight: float, errors: float, confidence: Confidence) -> float:
    if weight <= 0:
        return 0.0
    if errors >= 0.9999:
        return errors + _extra_errors(weight, errors, confidence)
    if_none = weight * (1 - confidence.factor ** (1 / weight))
    if errors < 1e-6:
        return float(errors + if_none)
    return float(errors + if_none + errors * (_extra_errors(weight, 1.0, confidence) - if_none))


@helper
def _extra_errors(weight: float, errors: float, confidence: Confidence) -> float:
    """For one error or more: the upper limit of a normal approximation."""
    corrected, z = errors + 0.5, confidence.z
    if corrected >= weight:
        return 0.67 * (weight - errors)
    deviation = np.sqrt(corrected * (1 - corrected / weight) + z * z / 4)
    return float(weight * (corrected + z * z / 2 + z * deviation) / (weight + z * z) - errors)


@helper
def prefers(smaller_tree: float, larger_tree: float) -> bool:
    return smaller_tree <= larger_tree + MARGIN
