"""Each node's probabilities or mean: shrunk toward its parent's, and kept in monotone order."""

import numpy as np

from .assembly import parents
from .jit import Array
from .tree import Tree


def node_estimates(
    tree: Tree, own: Array, weights: Array, shrinkage: float, directions: Array
) -> Array:
    """`own` is (nodes, classes) or (nodes, 1): the estimates from each node's own rows alone.

    `directions` says for each feature whether the last column must rise (1) or fall (-1) with
    it. The point between the two sides of such a test bounds every node on either side, so the
    order holds whatever shrinkage and pruning do.
    """
    nodes, above, estimates = tree.nodes, parents(tree), own.copy()
    low, high = np.full(len(nodes), -np.inf), np.full(len(nodes), np.inf)
    is_ordering = (nodes["feature"] >= 0) & (nodes["threshold"] < np.inf)
    rises = np.where(is_ordering, directions[nodes["feature"].clip(0)], 0)
    for level in np.split(np.arange(len(nodes)), 1 + np.flatnonzero(np.diff(nodes["depth"])))[1:]:
        prior = (shrinkage / (weights[level] + shrinkage))[:, None]
        estimates[level] += prior * (estimates[above[level]] - estimates[level])
        if not directions.any():
            continue
        values = estimates[:, -1]
        low[level], high[level] = low[above[level]], high[above[level]]
        values[level] = values[level].clip(low[level], high[level])
        tests = np.unique(above[level][rises[above[level]] != 0])
        lower = nodes["first_child"][tests] + (rises[tests] < 0)
        upper = nodes["first_child"][tests] + (rises[tests] > 0)
        high[lower] = low[upper] = (values[lower] + values[upper]) / 2
        values[level] = values[level].clip(low[level], high[level])
        if estimates.shape[1] == 2:
            estimates[level, 0] = 1 - values[level]
    return estimates
