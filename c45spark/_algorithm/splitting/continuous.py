"""The best threshold of a continuous feature."""

import numpy as np

from ..jit import Array, Record, helper, inlined
from ..settings import (
    TIE,
    WEIGHT_SLACK,
    Settings,
    least_branch_weight,
    reaches,
    weighs_noise,
)
from .entries import (
    KNOWN_SUMS,
    LOW_SUMS,
    RANK_SHIFT,
    SPARE_SUMS,
    UNKNOWN_RANK,
    Workspace,
    admissible_range,
    case_of,
    count_cuts,
    rank_of,
)
from .impurity import (
    Measure,
    joint_impurity,
    measure_of,
    number_impurity,
    split_info,
    weighted_impurity,
    xlogx,
)
from .noise import no_cases, noise_of_cut, price_of_cuts, with_case
from .two_classes import cut_weighted_rows, cut_whole_rows

_MOST_CASES_NEEDED = 25.0
_FIRST_UNKNOWN = UNKNOWN_RANK << RANK_SHIFT


@inlined
def score_thresholds(
    entries: Array,
    cases: Array,
    direction: int,
    work: Workspace,
    settings: Settings,
    candidate: Record,
) -> None:
    weight, known = work.totals[0].weight, work.totals[0].known
    if not reaches(known, 2 * least_branch_weight(settings)):
        return
    least = _least_side_weight(known, work.sums.shape[1], settings)
    measure = measure_of(work, settings)
    before = weighted_impurity(known, work.sums[KNOWN_SUMS], measure, work.logs)
    must_pay = settings.threshold_cost and settings.cuts_must_gain
    if weighs_noise(settings):
        cut, low, after, tries = _clearest_cut(entries, cases, direction, work, least, settings)
    elif direction or not measure.is_entropy or work.sums.shape[1] != 2:
        cut, low, after, tries = _best_cut(entries, cases, direction, work, least, measure)
    elif work.totals[0].whole_rows:
        cut, low, after, tries = cut_whole_rows(entries, work, least, before, must_pay)
    else:
        cut, low, after, tries = cut_weighted_rows(entries, cases, work, least, before, must_pay)
    if tries == 0 or after == np.inf:
        return
    gain = before - after
    if settings.threshold_cost and not weighs_noise(settings):
        gain -= np.log2(float(tries))
    sides = xlogx(low, work.logs) + xlogx(known - low, work.logs)
    candidate.gain = gain / weight
    candidate.split_info = split_info(sides, known, weight, work.logs)
    candidate.cut = cut
    candidate.valid = candidate.gain > TIE or not settings.cuts_must_gain


@helper
def score_unknown_low(
    entries: Array,
    known: int,
    cases: Array,
    direction: int,
    work: Workspace,
    settings: Settings,
    candidate: Record,
) -> None:
    """Try the unknown entries on the low side, and keep the better test in the candidate."""
    unknown, rotated = len(entries) - known, work.rotated[: len(entries)]
    for index in range(unknown):
        rotated[index] = entries[known + index]
    for index in range(known):
        rotated[unknown + index] = entries[index]
    valid, gain, info, cut = candidate.valid, candidate.gain, candidate.split_info, candidate.cut
    candidate.valid = False
    score_thresholds(rotated, cases, direction, work, settings, candidate)
    is_better = not valid or candidate.gain > gain + TIE
    if candidate.valid and candidate.cut >= unknown and is_better:
        candidate.cut -= unknown
        candidate.missing = 0
    else:
        candidate.valid, candidate.cut = valid, cut
        candidate.gain, candidate.split_info = gain, info


@helper
def _least_side_weight(known: float, classes: int, settings: Settings) -> float:
    least, tenth = settings.min_cases, 0.1 * known / classes
    if settings.scale_min_cases and tenth > least + WEIGHT_SLACK:
        least = min(tenth, _MOST_CASES_NEEDED)
    return max(least, settings.min_branch_weight)


@inlined
def breaks_order(direction: int, low_sum: float, low: float, high_sum: float, high: float) -> bool:
    """Whether the mean amount moves against the direction, from the low side to the high."""
    return direction * (high_sum * low - low_sum * high) < 0


@helper
def _best_cut(
    entries: Array, cases: Array, direction: int, work: Workspace, least: float, measure: Measure
) -> tuple[int, float, float, int]:
    """The best cut, the weight below it, the impurity after it, and how many were tried.

    Entropy is kept up to date class by class, so a step costs the same for any number
    of classes. A run of one class within one value needs only one update.
    """
    known, margin, logs = work.totals[0].known, TIE * work.totals[0].weight, work.logs
    sums, low_sums, terms = work.sums[KNOWN_SUMS], work.sums[LOW_SUMS], work.sums[SPARE_SUMS]
    class_terms = 0.0
    for label in range(len(sums)):
        low_sums[label] = 0.0
        terms[label] = xlogx(sums[label], logs) if measure.is_entropy else 0.0
        class_terms += terms[label]
    low, tries, best, best_cut, best_low = 0.0, 0, np.inf, 0, 0.0
    for index in range(len(entries) - 1):
        case = cases[case_of(entries[index])]
        slot = np.uint32(case.label)
        low += case.weight
        moved = low_sums[slot] + case.amount
        low_sums[slot] = moved
        is_tied = rank_of(entries[index]) == rank_of(entries[index + 1])
        if measure.is_entropy and not (
            is_tied and cases[case_of(entries[index + 1])].label == case.label
        ):
            term = xlogx(moved, logs) + xlogx(sums[slot] - moved, logs)
            class_terms += term - terms[slot]
            terms[slot] = term
        if is_tied:
            continue
        high = known - low
        if not reaches(min(low, high), least):
            continue
        tries += 1
        is_between_known = max(entries[index], entries[index + 1]) < _FIRST_UNKNOWN
        if (
            breaks_order(direction, low_sums[-1], low, sums[-1] - low_sums[-1], high)
            and is_between_known
        ):
            continue
        if measure.is_entropy:
            after = xlogx(low, logs) + xlogx(high, logs) - class_terms
        else:
            after = weighted_impurity(low, low_sums, measure, logs)
            after += joint_impurity(high, sums, -1.0, low_sums, measure, logs)
        if after < best - margin:
            best, best_cut, best_low = after, index, low
    return best_cut, best_low, best, tries


@helper
def _clearest_cut(
    entries: Array, cases: Array, direction: int, work: Workspace, least: float, settings: Settings
) -> tuple[int, float, float, int]:
    """As `_best_cut`, for a number. The impurity after a cut includes what it pays for noise."""
    first, end = admissible_range(entries, cases, least)
    tries = count_cuts(entries, first, end)
    known, total, margin = (
        work.totals[0].known,
        work.sums[KNOWN_SUMS, 0],
        TIE * work.totals[0].weight,
    )
    price, measure = price_of_cuts(max(tries, 1), settings), measure_of(work, settings)
    low, best, best_cut, best_low = no_cases(), np.inf, 0, 0.0
    for index in range(end):
        low = with_case(low, cases[case_of(entries[index])])
        if index < first or rank_of(entries[index]) == rank_of(entries[index + 1]):
            continue
        high, high_sum = known - low.weight, total - low.total
        is_between_known = max(entries[index], entries[index + 1]) < _FIRST_UNKNOWN
        if breaks_order(direction, low.total, low.weight, high_sum, high) and is_between_known:
            continue
        after = number_impurity(low.weight, low.total, measure)
        after += number_impurity(high, high_sum, measure)
        if after < best:  # Otherwise its noise cannot matter.
            after += price * noise_of_cut(low, work)
        if after < best - margin:
            best, best_cut, best_low = after, index, low.weight
    return best_cut, best_low, best, tries
