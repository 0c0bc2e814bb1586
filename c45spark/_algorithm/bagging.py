"""A forest's draws. Each is a hash of a node's path, so it is the same in every pass and task."""

import math
from typing import Annotated

import numpy as np

from .jit import Array, ArrayOf, UInt64s, helper, kernel
from .settings import Settings
from .tree import hashed

# A Poisson variable with a mean of 1 is above k if a uniform 53-bit draw reaches the kth of these.
_POISSON_ENDS = (2.0**53 * np.cumsum([1 / math.e / math.factorial(k) for k in range(16)])).astype(
    np.uint64
)
_STRIDE = 0x9E3779B97F4A7C15


def features_per_node(strategy: str, features: int) -> int:
    """As in MLlib: a name, a count such as "3", or a share such as "0.5". 0 means all."""
    by_name = {"sqrt": math.sqrt(features), "log2": math.log2(features), "onethird": features / 3}
    if strategy == "all":
        return 0
    if strategy in by_name:
        count = by_name[strategy]
    else:
        count = int(strategy) if strategy.isdigit() else float(strategy) * features
    return max(1, math.ceil(count)) if count < features else 0


def bag_copies(keys: Array, path: int) -> Array:
    """How often the tree whose root has that path sees each row. The mean is 1."""
    copies = np.empty(len(keys), np.uint8)
    _draw_copies(keys, np.uint64(path), copies)
    return copies


@kernel
def _draw_copies(
    keys: UInt64s, path: np.uint64, copies: Annotated[Array, ArrayOf(np.uint8)]
) -> None:
    salt = hashed(~path)  # Fragments are drawn with the path itself.
    for row in range(len(keys)):
        draw, count = hashed(keys[row] ^ salt) >> np.uint64(11), 0
        for end in _POISSON_ENDS:
            count += draw >= end
        copies[row] = count


@helper
def next_feature(path: np.uint64, tried: int, order: Array, settings: Settings) -> int:
    """A forest's node tries them in its own random order, until enough have offered a test."""
    if settings.features_per_node:
        word = hashed(path ^ np.uint64(_STRIDE) * np.uint64(tried + 1))
        drawn = tried + np.int64(word % np.uint64(len(order) - tried))
        order[tried], order[drawn] = order[drawn], order[tried]
    return int(order[tried])
