"""What each node would get wrong on held-out rows, if it were a leaf."""

import numpy as np

from ..jit import Array
from ..node_stats import NodeStats
from ..routing import Rows, route
from ..tree import Tree


def new_node_sums(tree: Tree, stats: NodeStats) -> Array:
    return np.zeros((len(tree.nodes), stats.channels(tree.stats.shape[1])))


def add_rows(tree: Tree, rows: Rows, stats: NodeStats, sums: Array) -> None:
    """Count the rows at the nodes where they end up."""
    for arrivals in route(tree, rows.values, rows.weights):
        targets = rows.targets[arrivals["row"]]
        stats.add(sums, arrivals["node"], targets, arrivals["weight"], tree.stats)


def record_errors(tree: Tree, sums: Array, stats: NodeStats, costs: Array | None = None) -> None:
    """Store each node's errors, or its costs, as a share of the held-out weight."""
    total = stats.weights(sums).sum()
    tree.nodes["stranded_error"] = stats.errors(sums, tree, costs) / total
    stats.sum_upwards(tree, sums)
    tree.nodes["held_out_error"] = stats.errors(sums, tree, costs) / total
