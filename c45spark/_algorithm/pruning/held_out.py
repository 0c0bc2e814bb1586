"""What each node would get wrong on held-out rows, if it were a leaf."""

import numpy as np

from ..jit import Array, kernel
from ..routing import Rows, route
from ..tree import MEAN, Tree, children

_WEIGHT, _SUM, _SQUARES = range(3)  # regression tallies, of the target minus the node's mean


def new_tallies(tree: Tree, regression: bool) -> Array:
    return np.zeros((len(tree.nodes), 3 if regression else tree.stats.shape[1]))


def add_rows(tree: Tree, rows: Rows, regression: bool, tallies: Array) -> None:
    """Tally the rows at the nodes where they end up."""
    for arrivals in route(tree, rows.values, rows.weights):
        nodes, weights, targets = (
            arrivals["node"],
            arrivals["weight"],
            rows.targets[arrivals["row"]],
        )
        if regression:
            misses = targets - tree.stats[nodes, MEAN]
            np.add.at(tallies, nodes, weights[:, None] * misses[:, None] ** np.arange(3))
        else:
            np.add.at(tallies, (nodes, targets.astype(np.int64)), weights)


def record_errors(tree: Tree, tallies: Array, regression: bool) -> None:
    """Store each node's errors, as a share of the held-out weight."""

    def errors() -> Array:
        if regression:
            return tallies[:, _SQUARES].copy()
        return np.asarray(
            tallies.sum(axis=1) - tallies[np.arange(len(tallies)), tree.nodes["label"]]
        )

    total = tallies[:, _WEIGHT].sum() if regression else tallies.sum()
    tree.nodes["stranded_error"] = errors() / total
    _sum_upwards(tree, tallies, regression)
    tree.nodes["held_out_error"] = errors() / total


@kernel
def _sum_upwards(tree: Tree, tallies: Array, regression: bool) -> None:
    for index in range(len(tree.nodes) - 1, -1, -1):
        for child in children(tree.nodes[index]):
            for column in range(tallies.shape[1]):
                tallies[index, column] += tallies[child, column]
            if regression:
                shift = tree.stats[child, MEAN] - tree.stats[index, MEAN]
                weight, total = tallies[child, _WEIGHT], tallies[child, _SUM]
                tallies[index, _SUM] += weight * shift
                tallies[index, _SQUARES] += shift * (2 * total + weight * shift)
