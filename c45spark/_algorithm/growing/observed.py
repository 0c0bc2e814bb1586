"""Moving each threshold down to the greatest training value that does not exceed it."""

from collections import defaultdict

import numpy as np

from ..jit import Array
from ..tree import Tree, continuous_tests

Bounds = dict[int, Array]  # by feature, sorted


def threshold_bounds(trees: list[Tree]) -> Bounds:
    found = defaultdict(list)
    for tree in trees:
        for feature, nodes in continuous_tests(tree).items():
            found[feature].append(tree.nodes["threshold"][nodes])
    return {feature: np.unique(np.concatenate(parts)) for feature, parts in found.items()}


def nothing_seen(bounds: Bounds) -> Bounds:
    """For each bound, the greatest value up to it and, negated, the least value above it."""
    return {feature: np.full((2, len(limits)), -np.inf) for feature, limits in bounds.items()}


def note_values(bounds: Bounds, values: Array | dict[int, Array], nearest: Bounds) -> None:
    for feature, limits in bounds.items():
        column = np.sort(np.append(values[feature], [-np.inf, np.inf]))
        ends = np.searchsorted(column, limits, side="right")
        np.maximum(nearest[feature], [column[ends - 1], -column[ends]], out=nearest[feature])


def move_thresholds(trees: list[Tree], bounds: Bounds, nearest: Bounds) -> None:
    for tree in trees:
        for feature, nodes in continuous_tests(tree).items():
            indexes = np.searchsorted(bounds[feature], tree.nodes["threshold"][nodes])
            below, negated = nearest[feature][:, indexes]
            tree.nodes["threshold"][nodes] = tree.nodes["below"][nodes] = below
            tree.nodes["above"][nodes] = -negated
