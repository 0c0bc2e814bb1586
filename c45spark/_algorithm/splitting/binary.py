"""The best division of a feature's categories into two sets.

With two classes or a numeric target, the best one is a cut through the categories sorted
by their mean. With more classes, all divisions of a few categories are tried; past that,
the cuts through each class's order.
"""

import numpy as np

from ..jit import Array, Record, helper
from ..settings import TIE, Settings, least_branch_weight, reaches, weighs_noise
from .entries import KNOWN_SUMS, LOW_SUMS, Workspace, clear
from .impurity import (
    joint_impurity,
    measure_of,
    split_info,
    weighted_impurity,
    xlogx,
)
from .noise import joined, no_cases, noise_of_cut, price_of_categories, sums_of_group

_MOST_TRIED_IN_FULL = 10
_PRIOR_WEIGHT = 10.0  # With a category cost, a category's rate is shrunk by this many rows.


@helper
def score_two_sets(count: int, work: Workspace, settings: Settings, candidate: Record) -> None:
    """Leaves branch 0 on the groups of the lighter set, and 1 on the others."""
    weight, known, labels = work.totals[0].weight, work.totals[0].known, work.sums.shape[1]
    best = np.inf
    if labels > 2 and count <= _MOST_TRIED_IN_FULL:
        best = _try_all(count, work, settings)
    else:
        for label in range(labels if labels > 2 else 1):
            if labels <= 2 or work.sums[KNOWN_SUMS, label] > 0:
                best = _try_cuts(count, label, best, work, settings)
    candidate.valid = best < np.inf
    if candidate.valid:
        low = _put_lighter_first(work.groups[:count], known)
        before = weighted_impurity(
            known, work.sums[KNOWN_SUMS], measure_of(work, settings), work.logs
        )
        sides = xlogx(low, work.logs) + xlogx(known - low, work.logs)
        candidate.gain = (before - best) / weight
        candidate.split_info = split_info(sides, known, weight, work.logs)


@helper
def _impurity_after(low: float, work: Workspace, settings: Settings) -> float:
    high, measure = work.totals[0].known - low, measure_of(work, settings)
    if not reaches(min(low, high), least_branch_weight(settings)):
        return np.inf
    sums, low_sums = work.sums[KNOWN_SUMS], work.sums[LOW_SUMS]
    after = weighted_impurity(low, low_sums, measure, work.logs)
    return after + joint_impurity(high, sums, -1.0, low_sums, measure, work.logs)


@helper
def _move_low(index: int, work: Workspace) -> float:
    for label in range(work.sums.shape[1]):
        work.sums[LOW_SUMS, label] += work.group_sums[index, label]
    return float(work.groups[index].weight)


@helper
def _try_all(count: int, work: Workspace, settings: Settings) -> float:
    best, best_members = np.inf, 0
    for members in range(1, 1 << (count - 1)):
        clear(work.sums[LOW_SUMS])
        low = 0.0
        for index in range(count):
            if members >> index & 1:
                low += _move_low(index, work)
        after = _impurity_after(low, work, settings)
        if after < best - TIE * work.totals[0].weight:
            best, best_members = after, members
    for index in range(count):
        work.groups[index].branch = 1 - (best_members >> index & 1)
    return best


@helper
def _try_cuts(count: int, label: int, best: float, work: Workspace, settings: Settings) -> float:
    groups = work.groups[:count]
    prior = _PRIOR_WEIGHT if settings.category_cost else 0.0
    node_rate = work.sums[KNOWN_SUMS, label] / work.totals[0].known
    for index in range(count):
        rate = (work.group_sums[index, label] + prior * node_rate) / (groups[index].weight + prior)
        # Rounded, so that equal rates keep the categories' order whatever the sums' last bits.
        groups[index].key = np.rint(rate / TIE)
        groups[index].order = index
    _sort_by_key(groups)
    clear(work.sums[LOW_SUMS])
    low, low_side, best_cut = 0.0, no_cases(), -1
    price = price_of_categories(count, settings) if weighs_noise(settings) else 0.0
    for position in range(count - 1):
        low += _move_low(groups[position].order, work)
        after = _impurity_after(low, work, settings)
        if price:
            low_side = joined(low_side, sums_of_group(groups[position].order, work))
            after += price * noise_of_cut(low_side, work)
        if after < best - TIE * work.totals[0].weight:
            best, best_cut = after, position
    if best_cut >= 0:
        for position in range(count):
            groups[groups[position].order].branch = position > best_cut
    return best


@helper
def _sort_by_key(groups: Array) -> None:
    """Shell-sort the `order` field, which needs no memory."""
    gap = len(groups)
    while gap > 1:
        gap = max(1, gap * 4 // 9)
        for start in range(gap, len(groups)):
            moving, position = groups[start].order, start
            while position >= gap:
                other = groups[position - gap].order
                difference = groups[other].key - groups[moving].key
                if difference < 0 or (difference == 0 and other < moving):
                    break
                groups[position].order = other
                position -= gap
            groups[position].order = moving


@helper
def _put_lighter_first(groups: Array, known: float) -> float:
    low = 0.0
    for index in range(len(groups)):
        if groups[index].branch == 0:
            low += groups[index].weight
    if 2 * low > known or (2 * low == known and groups[0].branch == 1):
        for index in range(len(groups)):
            groups[index].branch = 1 - groups[index].branch
    return low
