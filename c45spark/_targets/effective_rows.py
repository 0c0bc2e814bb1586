"""How many independent rows of equal weight some rows are worth."""

import numpy as np

from .._algorithm.jit import Array

# Groups are summed in buckets, which bounds what a task returns. A bucket is a larger group.
_LEAST_BUCKETS, _MOST_BUCKETS, _MOST_CELLS = 32, 4096, 1 << 20
_ROUNDING = 1e-12


def kish_rows(weights: Array, squared_weights: Array) -> Array:
    """Kish's number, from the sum of the weights and that of their squares."""
    return np.asarray(weights**2 / np.where(squared_weights > 0, squared_weights, 1))


def sums_by_group(
    nodes: Array, size: int, groups: Array, weights: Array, values: Array
) -> list[Array]:
    """What `rows_worth` takes, for `size` nodes."""
    buckets = int(np.clip(_MOST_CELLS // size, _LEAST_BUCKETS, _MOST_BUCKETS))
    cells = nodes.astype(np.intp) * buckets + (groups % buckets).astype(np.intp)
    by_bucket = (np.bincount(cells, each, size * buckets) for each in (weights, weights * values))
    squares = np.bincount(nodes, weights * values**2, size)
    return [*(each.reshape(size, buckets) for each in by_bucket), squares]


def rows_worth(weights: Array, amounts: Array, squares: Array) -> Array:
    """For each node, the rows whose mean would vary as much as its groups make its own vary.

    At worst a group is worth one row. That is assumed where the rows show no spread.
    """
    totals = weights.sum(axis=1)
    groups = kish_rows(totals, (weights**2).sum(axis=1))
    with np.errstate(divide="ignore", invalid="ignore"):
        means = amounts.sum(axis=1) / totals
        of_a_row = squares / totals - means**2
        residuals = amounts - weights * means[:, None]
        of_the_mean = (residuals**2).sum(axis=1) / totals**2 * groups / (groups - 1)
        has_spread = (of_a_row > _ROUNDING * squares / totals) & (groups > 1 + _ROUNDING)
        return np.where(has_spread, np.maximum(of_a_row / of_the_mean, groups), groups)
