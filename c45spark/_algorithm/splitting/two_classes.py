"""Quicker scans for the commonest task: entropy between two classes.

Each returns the best cut, the weight below it, the impurity after it, and how many were tried.
"""

import math
from typing import NamedTuple

import numpy as np

from ..jit import Array, helper, inlined
from ..settings import TIE, WEIGHT_SLACK, reaches
from .entries import KNOWN_SUMS, Workspace, case_of, rank_of, sum_two_classes
from .impurity import xlogx

_NATS_PER_BIT = math.log(2)
_RUN = 16


class _Node(NamedTuple):
    """The rows whose value is known."""

    weight: float
    positives: float
    rate: float
    before: float  # Their impurity.
    margin: float  # By how much a cut must beat an earlier one.
    first_cut: int  # The first entry after which the low side is heavy enough.


class _Cut(NamedTuple):
    entry: int
    low: float  # The weight below it.
    after: float  # The impurity that it leaves.
    nats: float  # The gain that a later cut must exceed to be of interest.


@inlined
def cut_whole_rows(
    entries: Array, cases: Array, work: Workspace, least: float
) -> tuple[int, float, float, int]:
    """Each row weighs 1, so counts index the table of logs."""
    logs, margin, count = work.logs, TIE * work.totals[0].weight, len(entries)
    positives, side = int(work.sums[KNOWN_SUMS, 1]), max(1, int(np.ceil(least - WEIGHT_SLACK)))
    low_positives, tries, best, best_low = 0, 0, np.inf, 0
    for low in range(1, count - side + 1):
        entry = entries[np.uint64(low - 1)]
        low_positives += cases[case_of(entry)].label
        if low >= side and rank_of(entry) != rank_of(entries[np.uint64(low)]):
            tries += 1
            after = _whole_impurity(low, low_positives, logs)
            after += _whole_impurity(count - low, positives - low_positives, logs)
            if after < best - margin:
                best, best_low = after, low
    return best_low - 1, float(best_low), best, tries


@helper
def _whole_impurity(rows: int, positives: int, logs: Array) -> float:
    terms = logs[np.uint64(positives)] + logs[np.uint64(rows - positives)]
    return float(logs[np.uint64(rows)] - terms)


@inlined
def cut_weighted_rows(
    entries: Array, cases: Array, work: Workspace, least: float, before: float, must_pay: bool
) -> tuple[int, float, float, int]:
    """Logarithms of fractions are slow, so they are taken only where a cut might be the best.

    With `must_pay`, a cut that cannot earn the threshold cost is of no interest. Whole runs of
    entries are ruled out from their sums.
    """
    known, positives = work.totals[0].known, work.sums[KNOWN_SUMS, 1]
    first, end = _admissible_range(entries, cases, least)
    tries = 0
    for index in range(first, end):
        tries += rank_of(entries[np.uint64(index)]) != rank_of(entries[np.uint64(index + 1)])
    if tries == 0:
        return 0, 0.0, np.inf, 0
    node = _Node(known, positives, positives / known, before, TIE * work.totals[0].weight, first)
    best = _Cut(0, 0.0, np.inf, np.log(float(tries)) if must_pay else -1.0)
    low, low_positives = 0.0, 0.0
    for start in range(0, end, _RUN):
        run = range(start, min(start + _RUN, end))
        weight, more = sum_two_classes(entries[run.start : run.stop], cases)
        # No cut in the run has a greater excess than if either class came first.
        excess = low_positives - low * node.rate
        extreme = max(excess + more * (1 - node.rate), (weight - more) * node.rate - excess)
        if not _gains_less(best.nats, extreme, low, known - low - weight, node.rate):
            best = _best_in_run(entries, cases, run, low, low_positives, node, best, work.logs)
        low, low_positives = low + weight, low_positives + more
    return best.entry, best.low, best.after, tries if best.after < np.inf else 0


@inlined
def _best_in_run(
    entries: Array,
    cases: Array,
    run: range,
    low: float,
    low_positives: float,
    node: _Node,
    best: _Cut,
    logs: Array,
) -> _Cut:
    """`low` and `low_positives` are the sums of the entries before the run."""
    for index in run:
        entry = entries[np.uint64(index)]
        case = cases[case_of(entry)]
        low += case.weight
        low_positives += case.weight * case.label
        high = node.weight - low
        if _gains_less(best.nats, abs(low_positives - low * node.rate), low, high, node.rate):
            continue
        if index < node.first_cut or rank_of(entry) == rank_of(entries[np.uint64(index + 1)]):
            continue
        after = _two_class_impurity(low, low_positives, logs)
        after += _two_class_impurity(high, node.positives - low_positives, logs)
        if after < best.after - node.margin:
            best = _Cut(index, low, after, max(best.nats, (node.before - after) * _NATS_PER_BIT))
    return best


@helper
def _admissible_range(entries: Array, cases: Array, least: float) -> tuple[int, int]:
    """The entries after which a cut leaves the least weight on both sides."""
    first, low = 0, cases[case_of(entries[0])].weight
    end, high = len(entries) - 1, cases[case_of(entries[-1])].weight
    while first < end and not reaches(low, least):
        first += 1
        low += cases[case_of(entries[first])].weight
    while first < end and not reaches(high, least):
        end -= 1
        high += cases[case_of(entries[end])].weight
    return first, end


@helper
def _gains_less(nats: float, excess: float, low: float, high: float, rate: float) -> bool:
    """True only if a cut gains less, given the excess of one class on its low side.

    A side of weight w gains at most excess² / 2(w·variance - excess), by Taylor's theorem.
    """
    variance = rate * (1 - rate)
    one, other = low * variance - excess, high * variance - excess
    return (min(one, other) > 0) & (excess * excess * (one + other) < 2 * nats * one * other)


@helper
def _two_class_impurity(weight: float, positives: float, logs: Array) -> float:
    return xlogx(weight, logs) - xlogx(positives, logs) - xlogx(weight - positives, logs)
