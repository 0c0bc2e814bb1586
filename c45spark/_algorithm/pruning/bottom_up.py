"""Prunings that need only the nodes' counts. Each works in place, from the last node up.

All that is above a given node is given too, so they pass over such nodes.
"""

import numpy as np

from ..jit import Array, Flags, FloatTable, Record, helper, kernel
from ..settings import EPSILON, TIE
from ..tree import Tree, children, make_leaf
from .leaf_errors import Confidence, estimated_cost, leaf_cost, prefers


@helper
def _errors_below(working: Array, node: Record) -> float:
    total = 0.0
    for child in children(node):
        total += working[child].errors
    return total


@helper
def _settle(node: Record, working: Record, as_leaf: float, below: float, cut: bool) -> None:
    if node.feature < 0 or cut:
        make_leaf(node)
    working.errors = as_leaf if node.feature < 0 else below


@kernel
def collapse(tree: Tree, counted: Flags, costs: FloatTable) -> None:
    """Undo tests that save no training errors, or no costs. Subtrees marked `counted` are done."""
    for index in range(tree.used[0] - 1, -1, -1):
        if not (counted[index] or tree.nodes[index].given):
            node = tree.nodes[index]
            as_leaf = leaf_cost(tree.stats[index], node.weight, costs)[0]
            below = _errors_below(tree.working, node)
            _settle(node, tree.working[index], as_leaf, below, below >= as_leaf - EPSILON)


@kernel
def prune_pessimistically(tree: Tree, costs: FloatTable, confidence: Confidence) -> None:
    """C4.5's pruning without raising. It leaves alone what was pruned with raising."""
    for index in range(tree.used[0] - 1, -1, -1):
        node = tree.nodes[index]
        if node.given:
            continue
        as_leaf = estimated_cost(tree.stats[index], node.weight, costs, confidence)
        below = _errors_below(tree.working, node)
        _settle(node, tree.working[index], as_leaf, below, prefers(as_leaf, below))


@kernel
def prune_by_standard_error(tree: Tree, costs: FloatTable, penalty: float) -> None:
    """Quinlan's 1987 rule: a subtree must beat its leaf by one standard error."""
    for index in range(tree.used[0] - 1, -1, -1):
        node = tree.nodes[index]
        if node.given:
            continue
        cost, _, cost_of_one = leaf_cost(tree.stats[index], node.weight, costs)
        as_leaf = cost + penalty * cost_of_one
        below = _errors_below(tree.working, node)
        deviation = np.sqrt(max(below * (cost_of_one * node.weight - below) / node.weight, 0.0))
        _settle(node, tree.working[index], as_leaf, below, as_leaf <= below + deviation + TIE)


@kernel
def prune_by_held_out_error(tree: Tree) -> None:
    """Reduced-error pruning: a subtree must beat its leaf on the held-out rows."""
    for index in range(tree.used[0] - 1, -1, -1):
        node = tree.nodes[index]
        if node.given:
            continue
        below = node.stranded_error + _errors_below(tree.working, node)
        _settle(
            node,
            tree.working[index],
            node.held_out_error,
            below,
            node.held_out_error <= below * (1 + TIE),
        )
