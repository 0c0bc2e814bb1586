"""Whether the driver can hold the subtrees that finishing will send it."""

import math

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.settings import BINARY, least_branch_weight
from .._algorithm.tree import MAX_NODES, NODE, ROUTE, Tree
from .._data import memory
from .._errors import InputError
from .training_set import TrainingSet

# Each pruning's subtrees are held beside their tree, and one tree at a time is put together.
_COPIES_OF_EACH, _COPIES_OF_ONE = 2, 3
_SAMPLED_NODES, _LEAST_STRIDE, _MOST_STRIDE = 32, 8, 100


def most_nodes(training: TrainingSet, rows: float, weight: float) -> float:
    """Of the subtrees on those rows. A tree has at most two nodes for each row, and seldom one."""
    learner = training.learner
    most_tests = weight / least_branch_weight(learner.settings)
    most_branches = max(2, learner.features["categories"].max() + 1)
    if learner.settings.categorical_split == BINARY:
        most_branches = 2
    return float(min(2.0 * rows, most_tests * most_branches))


def node_bytes(training: TrainingSet) -> int:
    return NODE.itemsize + 8 * training.learner.width + ROUTE.itemsize


def fits_driver(training: TrainingSet, nodes: list[float]) -> bool:
    """There is a number of nodes for each pruning."""
    return max(nodes) <= MAX_NODES and _needed_bytes(training, nodes) <= memory.free_bytes()


def sample_of(top: Tree, nodes: Array) -> Array:
    """Some open nodes of all sizes."""
    stride = min(max(len(nodes) // _SAMPLED_NODES, _LEAST_STRIDE), _MOST_STRIDE)
    by_size = nodes[np.argsort(-top.working["rows"][nodes], kind="stable")]
    return np.sort(by_size[min(stride, len(nodes)) // 2 :: stride])


def check_size(training: TrainingSet, nodes: list[float]) -> None:
    """Refuse a tree that is expected to have those numbers of nodes, if they do not fit."""
    if fits_driver(training, nodes):
        return
    needed, free = _needed_bytes(training, nodes), memory.free_bytes()
    if needed > free:
        problem = f"need {needed / 1e9:,.1f} GB on the driver, where {free / 1e9:,.1f} GB are free"
    else:
        problem = f"exceed the limit of {MAX_NODES:,}"
    excess = max(needed / free, max(nodes) / MAX_NODES)
    least = math.ceil(4 * excess * least_branch_weight(training.learner.settings))
    about = float(f"{max(nodes):.2g}")
    raise InputError(
        f"Judging by its first subtrees, the tree would have about {about:,.0f} nodes, and "
        f"{problem}. Raise minInstancesPerNode to {least:,} or more, set maxDepth, or fit "
        "a compact tree."
    )


def _needed_bytes(training: TrainingSet, nodes: list[float]) -> float:
    return node_bytes(training) * (_COPIES_OF_EACH * sum(nodes) + _COPIES_OF_ONE * max(nodes))
