"""Sharing a row whose value is unknown among the branches of a test.

C4.5 gives every branch its share, so a row's fragments multiply with depth. With a least
fragment f, a branch that is due less than f of the row gets f or nothing, by systematic
sampling. Every expected weight stays the same, and a row is in about 1/f nodes of a level.
"""

from typing import Annotated

import numpy as np

from .jit import Array, ArrayOf, Record, helper, inlined
from .tree import children, hashed

# A fragment's node, its part of the whole row, and its part of the fragment that it came from.
FRAGMENT = np.dtype([("node", "i8"), ("part", "f8"), ("factor", "f8")])
Fragments = Annotated[Array, ArrayOf(FRAGMENT)]


@helper
def set_shares(nodes: Array, working: Array, node: Record) -> None:
    """Turn the children's known weights, held in `share`, into shares."""
    known, so_far = 0.0, 0.0
    for child in children(node):
        known += nodes[child].share
    for child in children(node):
        so_far += nodes[child].share
        nodes[child].share /= known
        working[child].share_end = so_far / known


@inlined
def share_row(
    nodes: Array,
    working: Array,
    index: int,
    among: range,
    part: float,
    key: np.uint64,
    least: float,
    fragments: Array,
) -> int:
    """List what a node's children `among` get of a row's `part`. Returns how many get some.

    The draw comes from the row's `key` and the node's path, so it is the same in every pass.
    """
    count, child = 0, among.start
    draw = 0.0
    if least > 0:
        draw = (hashed(key ^ working[index].path) >> np.uint64(11)) / 2.0**53
    while child < among.stop:
        if least > 0:
            child = _next_drawn(working, nodes[index], child, among.stop, part / least, draw)
        if child < among.stop and nodes[child].share > 0:
            share, fragment = nodes[child].share, fragments[count]
            fragment.node, fragment.part = child, max(part * share, least)
            fragment.factor = share if part * share >= least else least / part
            count += 1
        child += 1
    return count


@helper
def _next_drawn(
    working: Array, node: Record, low: int, high: int, points: float, draw: float
) -> int:
    """The first child from `low` whose stretch of [0, 1) holds one of the spaced points."""
    start = working[low - 1].share_end if low > node.first_child else 0.0
    next_point = np.floor(points * start + draw) + 1
    while low < high:
        middle = (low + high) >> 1
        if points * working[middle].share_end + draw < next_point:
            low = middle + 1
        else:
            high = middle
    return low
