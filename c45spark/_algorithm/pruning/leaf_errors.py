"""A leaf's errors or costs, and C4.5's pessimistic estimate of them."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, helper
from ..settings import TIE
from ..tree import leaf_error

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


NO_COSTS = np.empty((0, 0))


def regrets(costs: Array) -> Array:
    """What each (actual, predicted) pair costs beyond the best prediction for that class.

    The cheapest mistake counts 1, so that the unit of the costs does not matter.
    """
    extra = costs - costs.min(axis=1, keepdims=True)
    return np.asarray(extra / extra[extra > 0].min(initial=np.inf) if extra.any() else extra)


@helper
def leaf_cost(counts: Array, weight: float, costs: Array) -> tuple[float, float, float]:
    """A leaf's cost, the weight of its mistakes, and what one more mistake is likely to cost.

    `costs` are regrets. With them the leaf predicts its cheapest class, and not its heaviest.
    """
    if len(costs) == 0:
        errors = leaf_error(counts, weight)
        return errors, errors, 1.0
    cheapest, least = 0, np.inf
    for predicted in range(len(counts)):
        cost = 0.0
        for actual in range(len(counts)):
            cost += counts[actual] * costs[actual, predicted]
        if cost < least - TIE * weight:
            cheapest, least = predicted, cost
    errors, kinds, total = 0.0, 0, 0.0
    for actual in range(len(counts)):
        if costs[actual, cheapest] > 0:
            errors += counts[actual]
            kinds += 1
            total += costs[actual, cheapest]
    # The mean of the mistakes that were seen, and of one of the average kind.
    return least, errors, (least + total / max(kinds, 1)) / (errors + 1)


@helper
def estimated_cost(counts: Array, weight: float, costs: Array, confidence: Confidence) -> float:
    """The leaf's cost, and that of the further errors which C4.5 expects on new rows."""
    cost, errors, cost_of_one = leaf_cost(counts, weight, costs)
    estimate = estimated_errors(weight, errors, confidence)
    return cost + cost_of_one * (estimate - errors) if len(costs) else estimate
