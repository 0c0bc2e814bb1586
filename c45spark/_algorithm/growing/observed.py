"""Moving each threshold down to the greatest training value that does not exceed it."""

from collections import defaultdict

import numpy as np

from ..jit import Array
from ..tree import Tree

Bounds = dict[int, Array]  # by feature, sorted


def threshold_bounds(trees: list[Tree]) -> Bounds:
    found = defaultdict(list)
    for tree in trees:
        for feature, nodes in _continuous_tests(tree).items():
            found[feature].append(tree.nodes["threshold"][nodes])
    return {feature: np.unique(np.concatenate(parts)) for feature, parts in found.items()}


def nothing_seen(bounds: Bounds) -> Bounds:
    return {feature: np.full(len(limits), -np.inf) for feature, limits in bounds.items()}


def note_values(bounds: Bounds, values: Array | dict[int, Array], greatest: Bounds) -> None:
    """Keep the greatest value seen up to each bound."""
    for feature, limits in bounds.items():
        column = np.sort(np.append(values[feature], np.nan))  # A view may leave a block empty.
        ends = np.searchsorted(column, limits, side="right")
        below = np.where(ends > 0, column[ends - 1], -np.inf)
        np.maximum(greatest[feature], below, out=greatest[feature])


def move_thresholds(trees: list[Tree], bounds: Bounds, greatest: Bounds) -> None:
    for tree in trees:
        for feature, nodes in _continuous_tests(tree).items():
            indexes = np.searchsorted(bounds[feature], tree.nodes["threshold"][nodes])
            tree.nodes["threshold"][nodes] = greatest[feature][indexes]


def _continuous_tests(tree: Tree) -> dict[int, Array]:
    tests = np.flatnonzero((tree.nodes["feature"] >= 0) & (tree.nodes["route_count"] == 0))
    tested = tree.nodes["feature"][tests]
    return {int(feature): tests[tested == feature] for feature in np.unique(tested)}
