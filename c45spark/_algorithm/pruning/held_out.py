"""What each node would get wrong on held-out rows, if it were a leaf."""

import numpy as np

from ..estimates import from_parents_where_empty, heaviest_classes
from ..jit import Array, FloatTable, kernel
from ..routing import Rows, route
from ..tree import MEAN, Tree, children

_WEIGHT, _SUM, _SQUARES = range(3)  # regression sums, of the target minus the node's mean


def new_node_sums(tree: Tree, regression: bool) -> Array:
    return np.zeros((len(tree.nodes), 3 if regression else tree.stats.shape[1]))


def add_rows(tree: Tree, rows: Rows, regression: bool, sums: Array) -> None:
    """Count the rows at the nodes where they end up."""
    for arrivals in route(tree, rows.values, rows.weights):
        nodes, weights = arrivals["node"], arrivals["weight"]
        targets = rows.targets[arrivals["row"]]
        if regression:
            misses = targets - tree.stats[nodes, MEAN]
            np.add.at(sums, nodes, weights[:, None] * misses[:, None] ** np.arange(3))
        else:
            np.add.at(sums, (nodes, targets.astype(np.int64)), weights)


def record_errors(tree: Tree, sums: Array, regression: bool, costs: Array | None = None) -> None:
    """Store each node's errors, or its costs, as a share of the held-out weight."""

    def errors() -> Array:
        if regression:
            return sums[:, _SQUARES].copy()
        if costs is not None:
            cheapest = (from_parents_where_empty(tree, tree.stats) @ costs).argmin(axis=1)
            return np.asarray((sums * costs.T[cheapest]).sum(axis=1))
        return np.asarray(sums.sum(axis=1) - sums[np.arange(len(sums)), heaviest_classes(tree)])

    total = sums[:, _WEIGHT].sum() if regression else sums.sum()
    tree.nodes["stranded_error"] = errors() / total
    _sum_upwards(tree, sums, regression)
    tree.nodes["held_out_error"] = errors() / total


@kernel
def _sum_upwards(tree: Tree, sums: FloatTable, regression: bool) -> None:
    for index in range(len(tree.nodes) - 1, -1, -1):
        for child in children(tree.nodes[index]):
            for column in range(sums.shape[1]):
                sums[index, column] += sums[child, column]
            if regression:
                shift = tree.stats[child, MEAN] - tree.stats[index, MEAN]
                weight, total = sums[child, _WEIGHT], sums[child, _SUM]
                sums[index, _SUM] += weight * shift
                sums[index, _SQUARES] += shift * (2 * total + weight * shift)
