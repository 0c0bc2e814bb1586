"""How kernels read a histogram's cells: as counts for a node, and as cases for the split rule."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, Int64s, Record, as_int, helper
from ..settings import SQUARED_ERROR, Settings
from ..splitting.entries import (
    CASE,
    NODE_SUMS,
    RANK_SHIFT,
    UNKNOWN_RANK,
    Cases,
    Workspace,
    clear,
    new_workspace,
)
from ..tree import MEAN, SQUARES, Tree, open_if_splittable
from .bins import Bins
from .histograms import WEIGHT, Histogram

_ROUNDING = 1e-12  # Squared error below this share of the raw squares is noise.


class CellRoom(NamedTuple):
    """Room for one feature's cells as sorted cases."""

    entries: Int64s
    cases: Cases


class Scale(NamedTuple):
    """What standardises a regression's targets at a node."""

    offset: float  # The mean, less the centre that the histogram was counted around.
    variance: float  # It is also the unit of the gains, and 1 for classes.


def new_rooms(bins: Bins, width: int, settings: Settings) -> tuple[CellRoom, Workspace]:
    labels = 1 if settings.criterion == SQUARED_ERROR else width
    longest = int(np.diff(bins.offsets).max()) * labels
    room = CellRoom(np.empty(longest, np.int64), np.empty(longest, CASE))
    return room, new_workspace(bins.features, labels, 0, longest, settings)


@helper
def count_node(
    tree: Tree, index: int, total: Histogram, centre: float, work: Workspace, settings: Settings
) -> Scale:
    """Give a node the counts of its histogram's total, and hand them to the split rule."""
    node, stats = tree.nodes[index], tree.stats[index]
    tree.working[index].rows, node.weight = 0, 0.0
    clear(stats)
    add_cell(tree, index, total, as_int(0), 1.0, settings)
    offset = stats[MEAN] / node.weight
    finish_counting(node, stats, centre, True, settings)
    work.totals[0].weight = node.weight
    if settings.criterion == SQUARED_ERROR:
        work.sums[NODE_SUMS, 0] = 0.0
        return Scale(offset, stats[SQUARES] / node.weight)
    for label in range(len(stats)):
        work.sums[NODE_SUMS, label] = stats[label]
    return Scale(0.0, 1.0)


@helper
def add_cell(
    tree: Tree, index: int, histogram: Histogram, cell: int, share: float, settings: Settings
) -> None:
    sums = histogram.sums[cell]
    weight = sums[WEIGHT] if settings.criterion == SQUARED_ERROR else _sum(sums)
    tree.working[index].rows += rows_in(histogram, cell)
    tree.nodes[index].weight += weight * share
    for column in range(tree.stats.shape[1]):
        tree.stats[index, column] += sums[column] * share


@helper
def rows_in(histogram: Histogram, cell: int) -> int:
    return int(histogram.rows[cell] if len(histogram.rows) else _sum(histogram.sums[cell]))


@helper
def _sum(weights: Array) -> float:
    total = 0.0
    for label in range(len(weights)):
        total += weights[label]
    return total


@helper
def finish_counting(
    node: Record, stats: Array, centre: float, own_centre: bool, settings: Settings
) -> None:
    if settings.criterion == SQUARED_ERROR:
        offset, raw = stats[MEAN] / node.weight, stats[SQUARES]
        stats[MEAN], stats[SQUARES] = centre + offset, raw - node.weight * offset**2
        if stats[SQUARES] < _ROUNDING * raw:
            # Too small to tell from the parent's centre: stay open for a closer look.
            stats[SQUARES] = 0.0 if own_centre else np.finfo(np.float64).tiny
    open_if_splittable(node, stats, settings)


@helper
def as_entries(sums: Array, scale: Scale, room: CellRoom, settings: Settings) -> int:
    """Present the sums of a feature's cells as sorted cases. Returns how many."""
    regression, count = settings.criterion == SQUARED_ERROR, 0
    for cell in range(len(sums)):
        rank = UNKNOWN_RANK if cell == len(sums) - 1 else cell
        for label in range(1 if regression else sums.shape[1]):
            weight = amount = sums[cell, label]
            if regression:
                weight = sums[cell, WEIGHT]
                amount = (amount - weight * scale.offset) / np.sqrt(scale.variance)
            # An empty case is written over, which is quicker than a branch.
            case = room.cases[np.uint64(count)]
            case.weight, case.amount, case.label = weight, amount, label
            room.entries[np.uint64(count)] = rank << RANK_SHIFT | count
            count += weight > 0
    return count
