"""C4.5's value grouping: merge blocks of categories greedily while the merit rises.

A block's `category` and `branch` stay in place and describe one category. Its other
fields, and its sums, describe the group at that position.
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
    uses_entropy,
)
from .categorical import score_blocks
from .entries import Workspace
from .impurity import joint_spread, xlogx

SET_ASIDE = -1
_LEAST_LISTED_WEIGHT = 0.5
_PURITY_MARGIN = 0.1
_LEAST_IMPROVEMENT = 1e-5


@helper
def score_groups(count: int, work: Workspace, settings: Settings, candidate: Record) -> None:
    """Leaves each category's group, or SET_ASIDE, in its block's branch."""
    score_blocks(count, work, settings, candidate)
    info = candidate.split_info
    merit = _merit(candidate.gain, info, settings)
    gain = candidate.gain
    listed = _set_light_aside(count, work.blocks, work.block_sums)
    groups = _merge_pure(count, listed, work.blocks, work.block_sums)
    score_blocks(groups, work, settings, candidate)
    if groups < listed:
        gain, info = candidate.gain, candidate.split_info
        merit = _partition_merit(gain, info, _count_reaching(work.blocks[:groups], 1.0), settings)
    for index in range(groups):
        work.blocks[index].floor, work.blocks[index].key = -np.inf, 0.0
    while groups > 2:
        heavy = _count_reaching(work.blocks[:groups], least_branch_weight(settings))
        first, second, best = _best_pair(groups, heavy, gain / 2, work, settings, candidate)
        may_stop = settings.criterion == GAIN_RATIO and heavy >= 2
        if first < 0 or (may_stop and best < merit + _LEAST_IMPROVEMENT):
            break
        _merge(first, second, count, groups, work.blocks, work.block_sums)
        groups -= 1
        score_blocks(groups, work, settings, candidate)
        _lower_floors(first, second, groups, work, settings)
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
def _count_reaching(blocks: Array, limit: float) -> int:
    count = 0
    for index in range(len(blocks)):
        count += reaches(blocks[index].weight, limit)
    return count


@helper
def _move(source: int, target: int, blocks: Array, sums: Array) -> None:
    blocks[target].weight = blocks[source].weight
    for label in range(sums.shape[1]):
        sums[target, label] = sums[source, label]


@helper
def _set_light_aside(count: int, blocks: Array, sums: Array) -> int:
    listed = 0
    for index in range(count):
        blocks[index].branch = SET_ASIDE
        if not reaches(_LEAST_LISTED_WEIGHT, blocks[index].weight):
            blocks[index].branch = listed
            _move(index, listed, blocks, sums)
            listed += 1
    return listed


@helper
def _merge(first: int, second: int, count: int, groups: int, blocks: Array, sums: Array) -> None:
    """The union takes the first place, and the last group takes the second."""
    blocks[first].weight += blocks[second].weight
    for label in range(sums.shape[1]):
        sums[first, label] += sums[second, label]
    _move(groups - 1, second, blocks, sums)
    for index in range(count):
        if blocks[index].branch == second:
            blocks[index].branch = first
        elif blocks[index].branch == groups - 1:
            blocks[index].branch = second


@helper
def _merge_pure(count: int, groups: int, blocks: Array, sums: Array) -> int:
    """Merge the groups that hold one and the same class."""
    first = 0
    while first < groups:
        label = 0
        while label < sums.shape[1] - 1 and sums[first, label] < _PURITY_MARGIN:
            label += 1
        second = first + 1
        pure = blocks[first].weight - sums[first, label] < _PURITY_MARGIN
        while pure and second < groups:
            if blocks[second].weight - sums[second, label] < _PURITY_MARGIN:
                _merge(first, second, count, groups, blocks, sums)
                groups -= 1
            else:
                second += 1
        first += 1
    return groups


@helper
def _merge_effect(
    first: int, second: int, blocks: Array, sums: Array, logs: Array, entropy: bool
) -> tuple[float, float]:
    """The gain lost and the split information saved, both times the node's weight."""
    one, other = blocks[first], blocks[second]
    weight = one.weight + other.weight
    merged = joint_spread(weight, sums[first], 1.0, sums[second], entropy, logs)
    saving = xlogx(weight, logs) - xlogx(one.weight, logs) - xlogx(other.weight, logs)
    return merged - one.spread - other.spread, saving


@helper
def _best_pair(
    groups: int, heavy: int, fair_gain: float, work: Workspace, settings: Settings, now: Record
) -> tuple[int, int, float]:
    """Scan the pairs in order, skipping each group whose pairs cannot match the best.

    A pair has merit m or more if `loss - m * saving <= gain - m * info`. A group's `floor`
    bounds the left side over its pairs at m = `key`, and its `saving` bounds their savings.
    """
    blocks, weight = work.blocks, work.totals[0].weight
    by_ratio, entropy = settings.criterion == GAIN_RATIO, uses_entropy(settings)
    whole, barred = _count_reaching(blocks[:groups], 1.0), _barred(blocks[:groups], heavy)
    best_first, best_second, best, best_gain = -1, -1, 0.0, -EPSILON
    for first in range(groups - 1):
        one, price = blocks[first], max(best, 0.0) if by_ratio else 0.0
        allowance = now.gain - (price * now.split_info if by_ratio else best)
        floor = one.floor - max(0.0, price - one.key) * one.saving
        if best_gain >= fair_gain and best > 0 and floor > (allowance + 100 * TIE) * weight:
            continue
        one.floor, one.key, one.saving = np.inf, price, 0.0
        for second in range(first + 1, groups):
            loss, saving = _merge_effect(first, second, blocks, work.block_sums, work.logs, entropy)
            one.floor, one.saving = min(one.floor, loss - price * saving), max(one.saving, saving)
            if first == barred or second == barred:
                continue
            other = blocks[second].weight
            left = whole - reaches(one.weight, 1.0) - reaches(other, 1.0)
            left += reaches(one.weight + other, 1.0)
            gain = now.gain - loss / weight if left >= 2 else -EPSILON
            merit = _partition_merit(gain, now.split_info - saving / weight, left, settings)
            forced = best_first < 0 and (heavy < 2 or not by_ratio)
            if merit >= best - TIE or gain >= fair_gain > best_gain or forced:
                best_first, best_second, best, best_gain = first, second, merit, gain
    return best_first, best_second, best


@helper
def _barred(blocks: Array, heavy: int) -> int:
    """With fewer than three heavy groups, the heaviest may not merge."""
    if heavy >= 3:
        return -1
    heaviest = 0
    for index in range(len(blocks)):
        if not reaches(blocks[heaviest].weight, blocks[index].weight):
            heaviest = index
    return heaviest


@helper
def _lower_floors(
    first: int, second: int, groups: int, work: Workspace, settings: Settings
) -> None:
    """Keep the bounds of `_best_pair` true after two places got new groups."""
    blocks, entropy = work.blocks, uses_entropy(settings)
    for changed in (first, min(second, groups - 1)):
        blocks[changed].floor = -np.inf
        for index in range(changed):
            loss, saving = _merge_effect(
                index, changed, blocks, work.block_sums, work.logs, entropy
            )
            block = blocks[index]
            block.floor = min(block.floor, loss - block.key * saving)
            block.saving = max(block.saving, saving)
