"""Cost-complexity pruning: the nested trees that minimise impurity + alpha * leaves."""

from typing import Annotated, NamedTuple

import numpy as np

from ..assembly import without_cut_nodes
from ..estimates import deviances
from ..jit import Array, ArrayOf, Floats, as_int, helper, kernel
from ..settings import GINI, POISSON, SQUARED_ERROR, TIE
from ..tree import MEAN, SQUARES, Nodes, Tree, children, with_leaves

# What cutting a test changes, once the tests below it with a lower alpha are gone.
# `left` and `right` link the steps into heaps, with the highest alpha on top.
_STEP = np.dtype(
    [("alpha", "f8"), ("impurity", "f8"), ("held_out", "f8")]
    + [(name, "i8") for name in ("leaves", "heap", "left", "right")]
)
_NONE = -1
_ROUNDING = 1e-14


class PruningPath(NamedTuple):
    """One row per tree, from the whole tree at alpha 0 to the root alone, or to the given tree."""

    alphas: Array
    leaves: Array
    impurities: Array
    held_out_errors: Array
    cut_at: Array  # for each node, the first row in which it is no longer a test

    def as_table(self) -> Array:
        return np.column_stack([self.alphas, self.leaves, self.impurities, self.held_out_errors])


def node_impurities(tree: Tree, criterion: int) -> Array:
    """Each node's impurity, times its share of the total weight."""
    weights = tree.nodes["weight"]
    if criterion == POISSON:  # The stats tell deviance only up to a constant, so the root's is 0.
        rates = tree.stats[:, MEAN]
        return np.asarray(-weights / weights[0] * deviances(rates, rates[0]))
    return np.asarray(weighted_impurities(tree.stats, criterion) / weights[0])


def weighted_impurities(stats: Array, criterion: int) -> Array:
    """Of each line of stats, times its weight."""
    if criterion == SQUARED_ERROR:
        return stats[:, SQUARES]
    weights = stats.sum(axis=1, keepdims=True)
    shares = stats / np.where(weights > 0, weights, 1)
    terms = 1 - shares if criterion == GINI else -np.log2(np.where(shares > 0, shares, 1))
    return np.asarray((stats * terms).sum(axis=1))


def pruning_path(tree: Tree, criterion: int) -> PruningPath:
    """The weakest-link sequence of a compact tree."""
    nodes, impurities = tree.nodes, node_impurities(tree, criterion)
    steps = np.zeros(len(nodes), _STEP)
    _find_steps(nodes, impurities, steps)
    own = np.flatnonzero(steps["leaves"] > 0)
    own = own[np.lexsort((-own, steps["alpha"][own]))]  # of equals, the deepest goes first
    cut_at = np.full(len(nodes), len(own), np.int64)
    cut_at[own] = 1 + np.arange(len(own))
    cut_at[nodes["given"]] = len(own) + 1
    leaves = nodes["feature"] < 0
    held_out = nodes["held_out_error"][leaves].sum() + nodes["stranded_error"][~leaves].sum()

    def running(start: float, changes: Array) -> Array:
        return np.cumsum(np.concatenate([[start], changes]))

    return PruningPath(
        np.concatenate([[0.0], steps["alpha"][own]]),
        running(leaves.sum(), -steps["leaves"][own]),
        running(impurities[leaves].sum(), steps["impurity"][own]),
        running(held_out, steps["held_out"][own]),
        cut_at,
    )


def cut_back(
    tree: Tree, path: PruningPath, alpha: float = 0.0, max_leaves: int | None = None
) -> Tree:
    """The tree that is best at `alpha`, cut on to at most `max_leaves`. Alpha 0 cuts nothing."""
    row = np.searchsorted(path.alphas, alpha * (1 + TIE), side="right") - 1 if alpha > 0 else 0
    if max_leaves is not None:
        row = max(row, np.argmax(_is_allowed(path, max_leaves)))
    return tree_at(tree, path, int(row))


def best_on_held_out(path: PruningPath, max_leaves: int | None) -> int:
    """The row of the smallest tree with the least held-out error, among those allowed."""
    errors = np.where(_is_allowed(path, max_leaves or np.inf), path.held_out_errors, np.inf)
    # Each error is a running sum, so it has the rounding of the greatest before it.
    noise = _ROUNDING * np.maximum.accumulate(path.held_out_errors)
    return int(np.flatnonzero(errors <= errors.min() + TIE * abs(errors.min()) + noise)[-1])


def tree_at(tree: Tree, path: PruningPath, row: int) -> Tree:
    return without_cut_nodes(with_leaves(tree, path.cut_at <= row))


def _is_allowed(path: PruningPath, max_leaves: float) -> Array:
    """A given tree may itself have more leaves than the limit."""
    return np.asarray(path.leaves <= max(max_leaves, path.leaves[-1]))


@kernel
def _find_steps(nodes: Nodes, impurities: Floats, steps: Annotated[Array, ArrayOf(_STEP)]) -> None:
    """A test takes with it every step below that would come later; those get no leaves."""
    for index in range(len(nodes) - 1, -1, -1):
        node, step = nodes[index], steps[index]
        step.heap = step.left = step.right = _NONE
        if node.feature < 0 or node.given:
            continue
        step.impurity, step.leaves = impurities[index], node.child_count - 1
        step.held_out = node.held_out_error - node.stranded_error
        heap = as_int(_NONE)
        for child in children(node):
            step.impurity -= impurities[child]
            step.held_out -= nodes[child].held_out_error
            heap = _meld(steps, heap, steps[child].heap)
        while heap != _NONE and steps[heap].alpha > max(step.impurity, 0.0) / step.leaves:
            later = steps[heap]
            step.impurity += later.impurity
            step.held_out += later.held_out
            step.leaves += later.leaves
            later.leaves = 0
            heap = _meld(steps, later.left, later.right)
        step.alpha = max(step.impurity, 0.0) / step.leaves
        step.heap, step.left = index, heap


@helper
def _meld(steps: Array, first: int, second: int) -> int:
    """Join two skew heaps."""
    top = last = _NONE
    while first != _NONE or second != _NONE:
        if first == _NONE or (second != _NONE and steps[second].alpha > steps[first].alpha):
            first, second = second, first
        if last == _NONE:
            top = first
        else:
            steps[last].left = first
        if second == _NONE:
            break
        last, first = first, steps[first].right
        steps[last].right, steps[last].left = steps[last].left, _NONE
    return top
