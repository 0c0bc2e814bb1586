"""A categorical feature's table of sums, and its test with one branch per category."""

import numpy as np

from ..jit import Array, Record, as_int, helper, inlined
from ..settings import (
    CHI_SQUARED_PER_BIT,
    GINI,
    TIE,
    Settings,
    least_branch_weight,
    reaches,
    uses_entropy,
    weighs_noise,
)
from .entries import KNOWN_SUMS, LOW_SUMS, Workspace, case_of, clear, rank_of, sum_two_classes
from .impurity import (
    joint_impurity,
    measure_of,
    merit,
    split_info,
    weighted_impurity,
    xlogx,
)
from .noise import noise_of_cut, price_of_cuts, sums_of


@helper
def tabulate(entries: Array, cases: Array, work: Workspace, settings: Settings) -> int:
    """Make one group for each category at the node, and return how many."""
    count, start = 0, 0
    while start < len(entries):
        end = _category_end(entries, start)
        group = work.groups[count]
        group.category, group.branch = rank_of(entries[start]), count
        group.weight = _sum_by_label(entries[start:end], cases, work.group_sums[count])
        if weighs_noise(settings):
            side = sums_of(entries[start:end], cases)
            group.squares, group.squared_weight = side.squares, side.squared_weight
        count, start = count + 1, end
    return count


@inlined
def _category_end(entries: Array, start: int) -> int:
    """Where the next category's entries begin. The steps double, and then they halve."""
    category, last, step = rank_of(entries[np.uint64(start)]), start, 1
    is_doubling = True
    while step:
        ahead = last + step
        if ahead < len(entries) and rank_of(entries[np.uint64(ahead)]) == category:
            last = ahead
        else:
            is_doubling = False
        step = 2 * step if is_doubling else step // 2
    return last + 1


@inlined
def _sum_by_label(entries: Array, cases: Array, sums: Array) -> float:
    """Fill in the sums, and return the entries' weight."""
    if len(sums) == 2:
        weight, second_class = sum_two_classes(entries, cases)
        sums[0], sums[1] = weight - second_class, second_class
        return weight
    weight = 0.0
    clear(sums)
    for index in range(len(entries)):
        case = cases[case_of(entries[index])]
        weight += case.weight
        sums[np.uint32(case.label)] += case.amount
    return weight


@inlined
def score_groups(count: int, work: Workspace, settings: Settings, candidate: Record) -> None:
    """Score the test with one branch for each of the first `count` groups."""
    weight, known, measure = work.totals[0].weight, work.totals[0].known, measure_of(work, settings)
    gain = weighted_impurity(known, work.sums[KNOWN_SUMS], measure, work.logs)
    branch_terms, listed, heavy = 0.0, 0.0, 0
    for index in range(count):
        group = work.groups[index]
        group.impurity = weighted_impurity(group.weight, work.group_sums[index], measure, work.logs)
        gain -= group.impurity
        branch_terms += xlogx(group.weight, work.logs)
        listed += group.weight
        heavy += reaches(group.weight, least_branch_weight(settings))
    candidate.gain = gain / weight
    # Categories in no group count in no part of the split information.
    candidate.split_info = split_info(branch_terms, listed, listed + (weight - known), work.logs)
    candidate.split_info *= (listed + (weight - known)) / weight
    candidate.valid = heavy >= 2


@helper
def charge_categories(count: int, work: Workspace, settings: Settings, candidate: Record) -> None:
    """A test fits noise with each category that it may place, and must pay for that."""
    totals, cost = work.totals[0], settings.category_cost * (count - 1)
    if not uses_entropy(settings):  # A bit is worth this much Gini index, or variance, by chance.
        cost *= CHI_SQUARED_PER_BIT
    if settings.criterion == GINI:
        sums, classes = work.sums[KNOWN_SUMS], 0
        for label in range(len(sums)):
            classes += sums[label] > 0
        impurity = weighted_impurity(totals.known, sums, measure_of(work, settings), work.logs)
        cost *= impurity / totals.known / max(classes - 1, 1)
    candidate.gain -= cost / totals.weight
    candidate.valid = candidate.valid and candidate.gain > TIE


@helper
def score_known_against_unknown(
    unknown: Array, cases: Array, count: int, work: Workspace, settings: Settings, candidate: Record
) -> None:
    """Take that test in place of the candidate if it is better. Unknown is the last group."""
    weight, measure, logs = work.totals[0].weight, measure_of(work, settings), work.logs
    sums, own_sums, own = work.sums[KNOWN_SUMS], work.sums[LOW_SUMS], 0.0
    clear(own_sums)
    for index in range(len(unknown)):
        case = cases[case_of(unknown[index])]
        own += case.weight
        own_sums[case.label] += case.amount
    if not reaches(min(own, weight - own), least_branch_weight(settings)):
        return
    after = weighted_impurity(own, own_sums, measure, logs)
    after += joint_impurity(weight - own, sums, -1.0, own_sums, measure, logs)
    if weighs_noise(settings):
        noise = noise_of_cut(sums_of(unknown, cases), work)
        after += price_of_cuts(as_int(1), settings) * noise
    gain = (weighted_impurity(weight, sums, measure, logs) - after) / weight
    info = split_info(xlogx(own, logs) + xlogx(weight - own, logs), weight, weight, logs)
    to_beat = merit(candidate.gain, candidate.split_info, settings) if candidate.valid else 0.0
    if merit(gain, info, settings) > to_beat + TIE:
        candidate.gain, candidate.split_info, candidate.valid = gain, info, True
        for index in range(count):
            work.groups[index].branch = index == count - 1
