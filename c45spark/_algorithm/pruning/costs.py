"""What a leaf's mistakes cost. With no costs, each is one error, as in C4.5."""

import numpy as np

from ..jit import Array, helper
from ..settings import TIE
from ..tree import leaf_error
from .estimates import Confidence, estimated_errors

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
