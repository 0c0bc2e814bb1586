"""What a node estimates: its probabilities or mean, and its class."""

from collections.abc import Iterator

import numpy as np

from .assembly import parents
from .jit import Array, FloatTable, Int64s, kernel
from .settings import TIE
from .tree import MEAN, SQUARES, Tree


def shrunk(tree: Tree, own: Array, weights: Array, shrinkage: float) -> Array:
    """`own` is (nodes, classes) or (nodes, 1): the estimates from each node's own rows alone."""
    above, estimates = parents(tree), own.copy()
    for level in levels_below_root(tree):
        prior = (shrinkage / (weights[level] + shrinkage))[:, None]
        estimates[level] += prior * (estimates[above[level]] - estimates[level])
    return estimates


def shrunk_by_noise(tree: Tree, own: Array) -> Array:
    """A mean that is z standard errors from its siblings keeps z²/(z² + 2) of its step."""
    above, estimates = parents(tree), own.copy()
    weights, means, errors = tree.nodes["weight"], tree.stats[:, MEAN], tree.stats[:, SQUARES]
    for level in levels_below_root(tree):
        parent, weight = above[level], weights[level]
        others = weights[parent] - weight
        with np.errstate(divide="ignore", invalid="ignore"):  # A side may have no rows.
            saved = (means[level] - means[parent]) ** 2 * weight * weights[parent] / others
            others_error = (errors[parent] - errors[level] - saved).clip(0)
            apart = errors[level] / weight * others + others_error / others * weight
            noise = np.maximum(apart, errors[level] + others_error) / weights[parent]
            kept = np.nan_to_num(saved / (saved + 2 * noise))
        estimates[level] += (1 - kept)[:, None] * (estimates[parent] - estimates[level])
    return estimates


def from_parents_where_empty(tree: Tree, values: Array) -> Array:
    """A copy of each node's values, in which a node that has no rows takes its parent's."""
    above, values = parents(tree), values.copy()
    for level in levels_below_root(tree):
        empty = level[tree.nodes["weight"][level] == 0]
        values[empty] = values[above[empty]]
    return values


def heaviest_classes(tree: Tree) -> Array:
    """Each node's class, by its counts alone."""
    counts = from_parents_where_empty(tree, tree.stats)
    return likeliest(counts / counts.sum(axis=1, keepdims=True))


def likeliest(probabilities: Array) -> Array:
    """The earliest class wins a tie."""
    classes = np.empty(len(probabilities), np.int64)
    _find_likeliest(np.ascontiguousarray(probabilities, float), classes)
    return classes


@kernel
def _find_likeliest(probabilities: FloatTable, classes: Int64s) -> None:
    for row in range(len(classes)):
        own, greatest, best = probabilities[row], -np.inf, 0
        for label in range(len(own)):
            greatest = max(greatest, own[label])
        for label in range(len(own) - 1, -1, -1):
            best = label if own[label] >= greatest - TIE else best
        classes[row] = best


def levels_below_root(tree: Tree) -> Iterator[Array]:
    depths = tree.nodes["depth"]
    ends = np.cumsum(np.bincount(depths))[:-1]
    return iter(np.split(np.argsort(depths, kind="stable"), ends)[1:])


def deviances(rates: Array, predicted: Array | float) -> Array:
    """Poisson's, for one unit of exposure."""
    with np.errstate(divide="ignore", invalid="ignore"):
        log_terms = np.where(rates > 0, rates * np.log(rates / predicted), 0)
    return np.asarray(2 * (log_terms - rates + predicted))
