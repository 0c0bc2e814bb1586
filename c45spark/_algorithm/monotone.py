"""Moving the leaves' values so that they rise or fall with the monotone features.

Growth admits only tests whose two sides are in order, but leaves further down may still not be.
In a small tree, only leaves that a change of one monotone value leads between are put in order,
with the least change. In a large one, the point between a test's two sides bounds all leaves on
either side, which is quick but moves many that need not move.
"""

import numpy as np

from .assembly import parents
from .estimates import levels_below_root
from .jit import Array, Floats, Int64Table, kernel
from .tree import UNSEEN, Tree, routes_of

MOST_LEAVES_PAIRED = 256
_EMPTY_LEAF = 0.01  # Of the lightest other leaf: the weight with which it resists a change.
_MOST_SWEEPS, _CONVERGED = 200, 1e-9


def in_monotone_order(tree: Tree, values: Array, directions: Array) -> Array:
    """`values` has one for each node, and `directions` 1, -1 or 0 for each feature."""
    leaves = np.flatnonzero(tree.nodes["feature"] < 0)
    if len(leaves) > MOST_LEAVES_PAIRED:
        return _clipped(tree, values.copy(), directions)
    ordered, pairs = values.copy(), _ordered_pairs(tree, leaves, directions)
    weights = tree.nodes["weight"][leaves]
    weights = np.where(weights > 0, weights, _EMPTY_LEAF * weights[weights > 0].min(initial=1))
    ordered[leaves] = _isotonic(values[leaves], weights, pairs)
    return ordered


def _clipped(tree: Tree, values: Array, directions: Array) -> Array:
    nodes, above = tree.nodes, parents(tree)
    low, high = np.full(len(nodes), -np.inf), np.full(len(nodes), np.inf)
    is_ordering = (nodes["feature"] >= 0) & (nodes["threshold"] < np.inf)
    rises = np.where(is_ordering, directions[nodes["feature"].clip(0)], 0)
    for level in levels_below_root(tree):
        low[level], high[level] = low[above[level]], high[above[level]]
        values[level] = values[level].clip(low[level], high[level])
        tests = np.unique(above[level][rises[above[level]] != 0])
        first = nodes["first_child"][tests]
        lower = np.where(rises[tests] > 0, first, first + 1)
        upper = np.where(rises[tests] > 0, first + 1, first)
        high[lower] = low[upper] = (values[lower] + values[upper]) / 2
        values[level] = values[level].clip(low[level], high[level])
    return values


def _ordered_pairs(tree: Tree, leaves: Array, directions: Array) -> Array:
    """The (2, pairs) indexes of leaves, of which the first may not exceed the second."""
    tested = np.unique(tree.nodes["feature"][tree.nodes["feature"] >= 0]).tolist()
    reaching = [_reaching(tree, feature)[leaves] for feature in tested]
    apart = [cells @ cells.T == 0 for cells in reaching]
    differences, must_rise = np.sum(apart, axis=0), np.zeros((len(leaves), len(leaves)), bool)
    for feature, cells, is_apart in zip(tested, reaching, apart, strict=True):
        known = cells[:, :-2]
        first = np.where(known.any(axis=1), directions[feature] * known.argmax(axis=1), np.nan)
        must_rise |= is_apart & (differences == 1) & (first[:, None] < first)
    return np.array(np.nonzero(must_rise))


def _reaching(tree: Tree, feature: int) -> Array:
    """(nodes, cells): 1 where the feature's values can reach the node.

    The cells are its ranges or categories in rising order, then unseen, and then missing.
    """
    nodes = tree.nodes
    tests = np.flatnonzero(nodes["feature"] == feature).tolist()
    known = np.append(np.unique(nodes["threshold"][tests]), np.inf)
    if nodes["route_count"][tests].any():
        known = np.unique(np.concatenate([routes_of(tree, test)["category"] for test in tests]))
    reaching = np.ones((len(nodes), len(known) + 2), np.float32)
    for index in tests:
        node = nodes[index]
        branches = np.append(known > node["threshold"], [UNSEEN, node["missing"]])
        if node["route_count"]:
            own = routes_of(tree, index)
            branches[:-1] = node["rest"]
            branches[np.searchsorted(known, own["category"])] = own["branch"]
        below = slice(node["first_child"], node["first_child"] + node["child_count"])
        reaching[below] = branches == np.arange(node["child_count"])[:, None]
    above = parents(tree)
    for level in levels_below_root(tree):
        reaching[level] *= reaching[above[level]]
    return reaching


def _isotonic(values: Array, weights: Array, pairs: Array) -> Array:
    """Weighted least squares under the pairs' order, by Hildreth's method."""
    fitted, pushes = values.astype(float), np.zeros(pairs.shape[1])
    enough = _CONVERGED * np.ptp(values)
    _push_apart(fitted, weights.copy(), np.ascontiguousarray(pairs), pushes, fitted.copy(), enough)
    # The method only nears its answer. Raising and lowering each give an exact order.
    near = np.clip(fitted, values.min(), values.max())
    return np.asarray((_raised(near, pairs) - _raised(-near, pairs[::-1])) / 2)


@kernel
def _push_apart(
    fitted: Floats, masses: Floats, pairs: Int64Table, pushes: Floats, before: Floats, enough: float
) -> None:
    """Sweep over the pairs until no value moves by more than `enough`."""
    for _ in range(_MOST_SWEEPS):
        for pair in range(len(pushes)):
            lower, upper = pairs[0, pair], pairs[1, pair]
            needed = (fitted[lower] - fitted[upper]) / (1 / masses[lower] + 1 / masses[upper])
            change = max(needed, -pushes[pair])
            pushes[pair] += change
            fitted[lower] -= change / masses[lower]
            fitted[upper] += change / masses[upper]
        moved = 0.0
        for leaf in range(len(fitted)):
            moved = max(moved, abs(fitted[leaf] - before[leaf]))
            before[leaf] = fitted[leaf]
        if moved <= enough:
            return


def _raised(values: Array, pairs: Array) -> Array:
    values = values.copy()
    while (values[pairs[0]] > values[pairs[1]]).any():
        np.maximum.at(values, pairs[1], values[pairs[0]])
    return values
