"""Moving each threshold down to the greatest training value that does not exceed it."""

from collections import defaultdict

import numpy as np

from ..jit import Array
from ..settings import FEATURE
from ..tree import Tree, grown_thresholds
from .bins import Bins

ByFeature = dict[int, Array]


def thresholds_of(trees: list[Tree]) -> ByFeature:
    """Each feature's are distinct and sorted."""
    found = defaultdict(list)
    for tree in trees:
        for feature, nodes in grown_thresholds(tree).items():
            found[feature].append(tree.nodes["threshold"][nodes])
    return {feature: np.unique(np.concatenate(parts)) for feature, parts in found.items()}


def bins_ending_at(thresholds: ByFeature) -> Bins:
    """Of just those features. The extremes of these bins are the thresholds' neighbours."""
    edges = [np.append(own, np.inf) for own in thresholds.values()]
    return Bins(np.zeros(len(edges), FEATURE), edges, np.zeros(len(edges), bool))


def move_thresholds(trees: list[Tree], values: Array | ByFeature) -> None:
    """The training `values` of a feature must include each threshold's neighbours."""
    in_order: ByFeature = {}
    for tree in trees:
        for feature, nodes in grown_thresholds(tree).items():
            if feature not in in_order:
                in_order[feature] = np.sort(np.append(values[feature], [-np.inf, np.inf]))
            column = in_order[feature]
            ends = np.searchsorted(column, tree.nodes["threshold"][nodes], side="right")
            tree.nodes["threshold"][nodes] = tree.nodes["below"][nodes] = column[ends - 1]
            tree.nodes["above"][nodes] = column[ends]
