"""C4.5's value grouping: merge groups of categories greedily while the merit rises.

In `Workspace.groups`, the fields `category` and `branch` stay in place and describe one
category. The other fields, and the sums, describe the group at that index.
"""

import numpy as np

from ..jit import Array, Record, helper
from ..settings import (
    EPSILON,
    GAIN_RATIO,
    TIE,
    Settings,
    least_branch_weight,
    reaches,
)
from .categorical import score_groups
from .entries import Workspace
from .impurity import Measure, joint_impurity, measure_of, xlogx

SET_ASIDE = -1
_LEAST_LISTED_WEIGHT = 0.5
_PURITY_MARGIN = 0.1
_LEAST_IMPROVEMENT = 1e-5


@helper
def score_grouping(count: int, work: Workspace, settings: Settings, candidate: Record) -> None:
    """Leaves each category's group, or SET_ASIDE, in its `branch` field."""
    score_groups(count, work, settings, candidate)
    info = candidate.split_info
    merit = _merit(candidate.gain, info, settings)
    gain = candidate.gain
    listed = _set_light_aside(count, work.groups, work.group_sums)
    group_count = _merge_pure(count, listed, work.groups, work.group_sums)
    score_groups(group_count, work, settings, candidate)
    if group_count < listed:
        gain, info = candidate.gain, candidate.split_info
        merit = _partition_merit(
            gain, info, _count_reaching(work.groups[:group_count], 1.0), settings
        )
    for index in range(group_count):
        work.groups[index].floor, work.groups[index].key = -np.inf, 0.0
    while group_count > 2:
        heavy = _count_reaching(work.groups[:group_count], least_branch_weight(settings))
        first, second, best = _best_pair(group_count, heavy, gain / 2, work, settings, candidate)
        may_stop = settings.criterion == GAIN_RATIO and heavy >= 2
        if first < 0 or (may_stop and best < merit + _LEAST_IMPROVEMENT):
            break
        _merge(first, second, count, group_count, work.groups, work.group_sums)
        group_count -= 1
        score_groups(group_count, work, settings, candidate)
        _lower_floors(first, second, group_count, work, settings)
        merit, info = best, candidate.split_info
    candidate.split_info = info
    candidate.valid = candidate.valid and merit > TIE


@helper
def _merit(gain: float, info: float, settings: Settings) -> float:
    if settings.criterion != GAIN_RATIO:
        return gain
    return gain / info if gain > -TIE and info > EPSILON else -EPSILON


@helper
def _partition_merit(gain: float, info: float, whole_groups: int, settings: Settings) -> float:
    return _merit(gain, info, settings) if whole_groups >= 2 else -EPSILON


@helper
def _count_reaching(groups: Array, limit: float) -> int:
    count = 0
    for index in range(len(groups)):
        count += reaches(groups[index].weight, limit)
    return count


@helper
def _move(source: int, target: int, groups: Array, sums: Array) -> None:
    groups[target].weight = groups[source].weight
    for label in range(sums.shape[1]):
        sums[target, label] = sums[source, label]


@helper
def _set_light_aside(count: int, groups: Array, sums: Array) -> int:
    listed = 0
    for index in range(count):
        groups[index].branch = SET_ASIDE
        if not reaches(_LEAST_LISTED_WEIGHT, groups[index].weight):
            groups[index].branch = listed
            _move(index, listed, groups, sums)
            listed += 1
    return listed


@helper
def _merge(
    first: int, second: int, count: int, group_count: int, groups: Array, sums: Array
) -> None:
    """The union takes the first position, and the last group takes the second."""
    groups[first].weight += groups[second].weight
    for label in range(sums.shape[1]):
        sums[first, label] += sums[second, label]
    _move(group_count - 1, second, groups, sums)
    for index in range(count):
        if groups[index].branch == second:
            groups[index].branch = first
        elif groups[index].branch == group_count - 1:
            groups[index].branch = second


@helper
def _merge_pure(count: int, group_count: int, groups: Array, sums: Array) -> int:
    """Merge the groups that hold one and the same class."""
    first = 0
    while first < group_count:
        label = 0
        while label < sums.shape[1] - 1 and sums[first, label] < _PURITY_MARGIN:
            label += 1
        second = first + 1
        pure = groups[first].weight - sums[first, label] < _PURITY_MARGIN
        while pure and second < group_count:
            if groups[second].weight - sums[second, label] < _PURITY_MARGIN:
                _merge(first, second, count, group_count, groups, sums)
                group_count -= 1
            else:
                second += 1
        first += 1
    return group_count


@helper
def _merge_effect(
    first: int, second: int, groups: Array, sums: Array, logs: Array, measure: Measure
) -> tuple[float, float]:
    """The gain lost and the split information saved, both times the node's weight."""
    one, other = groups[first], groups[second]
    weight = one.weight + other.weight
    merged = joint_impurity(weight, sums[first], 1.0, sums[second], measure, logs)
    saving = xlogx(weight, logs) - xlogx(one.weight, logs) - xlogx(other.weight, logs)
    return merged - one.impurity - other.impurity, saving


@helper
def _best_pair(
    group_count: int, heavy: int, fair_gain: float, work: Workspace, settings: Settings, now: Record
) -> tuple[int, int, float]:
    """Scan the pairs in order, skipping each group whose pairs cannot match the best.

    A pair has merit m or more if `loss - m * saving <= gain - m * info`. A group's `floor`
    bounds the left side over its pairs at m = `key`, and its `saving` bounds their savings.
    """
    groups, weight = work.groups, work.totals[0].weight
    by_ratio, measure = settings.criterion == GAIN_RATIO, measure_of(work, settings)
    whole, barred = _count_reaching(groups[:group_count], 1.0), _barred(groups[:group_count], heavy)
    best_first, best_second, best, best_gain = -1, -1, 0.0, -EPSILON
    for first in range(group_count - 1):
        one, price = groups[first], max(best, 0.0) if by_ratio else 0.0
        allowance = now.gain - (price * now.split_info if by_ratio else best)
        floor = one.floor - max(0.0, price - one.key) * one.saving
        if best_gain >= fair_gain and best > 0 and floor > (allowance + 100 * TIE) * weight:
            continue
        one.floor, one.key, one.saving = np.inf, price, 0.0
        for second in range(first + 1, group_count):
            loss, saving = _merge_effect(first, second, groups, work.group_sums, work.logs, measure)
            one.floor, one.saving = min(one.floor, loss - price * saving), max(one.saving, saving)
            if first == barred or second == barred:
                continue
            other = groups[second].weight
            left = whole - reaches(one.weight, 1.0) - reaches(other, 1.0)
            left += reaches(one.weight + other, 1.0)
            gain = now.gain - loss / weight if left >= 2 else -EPSILON
            merit = _partition_merit(gain, now.split_info - saving / weight, left, settings)
            forced = best_first < 0 and (heavy < 2 or not by_ratio)
            if merit >= best - TIE or gain >= fair_gain > best_gain or forced:
                best_first, best_second, best, best_gain = first, second, merit, gain
    return best_first, best_second, best


@helper
def _barred(groups: Array, heavy: int) -> int:
    """With fewer than three heavy groups, the heaviest may not merge."""
    if heavy >= 3:
        return -1
    heaviest = 0
    for index in range(len(groups)):
        if not reaches(groups[heaviest].weight, groups[index].weight):
            heaviest = index
    return heaviest


@helper
def _lower_floors(
    first: int, second: int, group_count: int, work: Workspace, settings: Settings
) -> None:
    """Keep the bounds of `_best_pair` true after two positions got new groups."""
    groups, measure = work.groups, measure_of(work, settings)
    for changed in (first, min(second, group_count - 1)):
        groups[changed].floor = -np.inf
        for index in range(changed):
            loss, saving = _merge_effect(
                index, changed, groups, work.group_sums, work.logs, measure
            )
            group = groups[index]
            group.floor = min(group.floor, loss - group.key * saving)
            group.saving = max(group.saving, saving)
