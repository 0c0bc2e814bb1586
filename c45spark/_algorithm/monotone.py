"""Moving the leaves' values so that they rise or fall with the monotone features.

Growth admits only tests whose two sides are in order, but leaves further down may still not be.
In a small tree, only leaves that a change of one monotone value leads between are put in order,
with the least change. In a large one, the point between a test's two sides bounds all leaves on
either side, which is quick but moves many that need not move.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .assembly import parents
from .estimates import levels_below_root
from .jit import Array, Floats, Int64s, Int64Table, kernel
from .packed import tested_features
from .tree import Tree, cuts_at, cuts_of, routes_of

MOST_LEAVES_PAIRED = 256
_EMPTY_LEAF = 0.01  # Of the lightest other leaf: the weight with which it resists a change.
_MOST_SWEEPS, _CONVERGED = 5000, 1e-9


class Separation(NamedTuple):
    """How one feature tells some leaves apart."""

    are_apart: Array  # (leaves, leaves): no value of it reaches both.
    lowest: Array  # Each leaf's first known cell, or NaN if it has none.

    @staticmethod
    def of(reaching: Array) -> "Separation":
        """From the leaves' `reaching_cells`."""
        known = reaching[:, :-2]
        lowest = np.where(known.any(axis=1), known.argmax(axis=1), np.nan)
        return Separation(reaching @ reaching.T == 0, lowest)

    def take(self, leaves: Array) -> "Separation":
        return Separation(self.are_apart.take(leaves, 0).take(leaves, 1), self.lowest[leaves])


def in_monotone_order(tree: Tree, values: Array, directions: Array) -> Array:
    """`values` has one for each node, and `directions` 1, -1 or 0 for each feature."""
    leaves = np.flatnonzero(tree.nodes["feature"] < 0)
    if len(leaves) > MOST_LEAVES_PAIRED:
        return _clipped(tree, values.copy(), directions)
    by_feature = {
        feature: Separation.of(reaching_cells(tree, feature, _told_apart(tree, feature))[leaves])
        for feature in tested_features([tree])
    }
    ordered, pairs = values.copy(), ordered_pairs(by_feature, len(leaves), directions)
    ordered[leaves] = pooled(values[leaves], tree.nodes["weight"][leaves], pairs)
    return ordered


def pooled(values: Array, weights: Array, pairs: Array) -> Array:
    """Some leaves' values, moved by weighted least squares until the pairs are in order."""
    if not (values[pairs[0]] > values[pairs[1]]).any():
        return values
    weights = np.where(weights > 0, weights, _EMPTY_LEAF * weights[weights > 0].min(initial=1))
    fitted, pushes = values.astype(float), np.zeros(pairs.shape[1])
    _push_apart(fitted, weights, pairs, pushes, fitted.copy(), _CONVERGED * np.ptp(values))
    # That only nears its answer, but tells which leaves it has pushed together.
    pools, must_join = np.arange(len(values)), pushes > 0
    while True:
        _join(pools, np.ascontiguousarray(pairs[:, must_join]))
        shares = weights / np.bincount(pools, weights)[pools]
        fitted = np.bincount(pools, shares * values)[pools].clip(values.min(), values.max())
        must_join = fitted[pairs[0]] > fitted[pairs[1]]
        if not must_join.any():
            return np.asarray(fitted)


def _clipped(tree: Tree, values: Array, directions: Array) -> Array:
    nodes, above = tree.nodes, parents(tree)
    low, high = np.full(len(nodes), -np.inf), np.full(len(nodes), np.inf)
    is_ordering = (nodes["feature"] >= 0) & (nodes["threshold"] < np.inf)
    rises = np.where(is_ordering, directions[nodes["feature"].clip(0)], 0)
    for level in levels_below_root(tree):
        low[level], high[level] = low[above[level]], high[above[level]]
        values[level] = values[level].clip(low[level], high[level])
        tests = np.unique(above[level][rises[above[level]] != 0])
        for cut in range(nodes["child_count"][tests].max(initial=1) - 1):
            tests = tests[nodes["child_count"][tests] > cut + 1]
            first = nodes["first_child"][tests] + cut
            lower = np.where(rises[tests] > 0, first, first + 1)
            upper = np.where(rises[tests] > 0, first + 1, first)
            middles = (values[lower] + values[upper]) / 2
            high[lower] = low[upper] = middles.clip(low[first], high[first])
        values[level] = values[level].clip(low[level], high[level])
    return values


def ordered_pairs(by_feature: Mapping[int, Separation], count: int, directions: Array) -> Array:
    """The (2, pairs) indexes of leaves, of which the first may not exceed the second."""
    differences, must_rise = np.zeros((count, count), np.int32), np.zeros((count, count), bool)
    for feature, (are_apart, lowest) in by_feature.items():
        differences += are_apart
        if directions[feature]:
            must_rise |= are_apart & (directions[feature] * (lowest - lowest[:, None]) > 0)
    return np.array(np.nonzero(must_rise & (differences == 1)))


def _told_apart(tree: Tree, feature: int) -> Array:
    """A value from each of the ranges or categories that the feature's tests tell apart."""
    tests = np.flatnonzero(tree.nodes["feature"] == feature)
    if tree.nodes["route_count"][tests].any():
        return np.unique(
            np.concatenate([routes_of(tree, test)["category"] for test in tests.tolist()])
        )
    return np.append(np.unique(cuts_of(tree, tests)), np.inf)


def reaching_cells(tree: Tree, feature: int, known: Array) -> Array:
    """(nodes, cells): 1 where a value of the feature can reach the node.

    The cells are the `known` values in rising order, then unseen, and then missing.
    """
    nodes = tree.nodes
    reaching = np.ones((len(nodes), len(known) + 2), np.float32)
    for index in np.flatnonzero(nodes["feature"] == feature).tolist():
        node = nodes[index]
        branches = np.append(np.full(len(known) + 1, node["rest"]), node["missing"])
        if node["route_count"]:
            own = routes_of(tree, index)
            branches[np.searchsorted(known, own["category"])] = own["branch"]
        else:
            branches[:-2] = np.searchsorted(cuts_at(tree, index), known)
        below = slice(node["first_child"], node["first_child"] + node["child_count"])
        reaching[below] = branches == np.arange(node["child_count"])[:, None]
    for index in np.flatnonzero(nodes["feature"] >= 0).tolist():
        first = nodes["first_child"][index]
        reaching[first : first + nodes["child_count"][index]] *= reaching[index]
    return reaching


@kernel
def _push_apart(
    fitted: Floats, masses: Floats, pairs: Int64Table, pushes: Floats, before: Floats, enough: float
) -> None:
    """Hildreth's method: sweep over the pairs until no value moves by more than `enough`."""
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


@kernel
def _join(pools: Int64s, pairs: Int64Table) -> None:
    """Put the two leaves of each pair, with all of their pools, in one."""
    for pair in range(pairs.shape[1]):
        kept, dissolved = pools[pairs[0, pair]], pools[pairs[1, pair]]
        for leaf in range(len(pools)):
            if pools[leaf] == dissolved:
                pools[leaf] = kept
