"""Quicker scans for the commonest task: entropy between two classes.

Each returns the best cut, the weight below it, the impurity after it, and how many were tried.
"""

import math
from typing import NamedTuple

import numpy as np

from ..jit import Array, helper, inlined
from ..settings import TIE, WEIGHT_SLACK
from .entries import (
    KNOWN_SUMS,
    Workspace,
    admissible_range,
    case_of,
    count_cuts,
    rank_of,
    sum_two_classes,
)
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
    entries: Array, work: Workspace, least: float, before: float, must_pay: bool
) -> tuple[int, float, float, int]:
    """Each row weighs 1, so counts index the table of logs. See `cut_weighted_rows`."""
    count, positives = len(entries), work.sums[KNOWN_SUMS, 1]
    side = max(1, int(np.ceil(least - WEIGHT_SLACK)))
    first, end = side - 1, count - side
    tries = count_cuts(entries, first, end)
    if tries == 0:
        return 0, 0.0, np.inf, 0
    margin = TIE * work.totals[0].weight
    node = _Node(float(count), positives, positives / count, before, margin, first)
    best, low_positives = _Cut(0, 0.0, np.inf, np.log(float(tries)) if must_pay else -1.0), 0
    for start in range(0, end, _RUN):
        run, more = range(start, min(start + _RUN, end)), 0
        for index in run:
            more += work.labels[case_of(entries[np.uint64(index)])]
        if _may_win(node, best, float(start), float(low_positives), float(len(run)), float(more)):
            best = _best_whole_in_run(entries, run, low_positives, node, best, work)
        low_positives += more
    return best.entry, best.low, best.after, tries if best.after < np.inf else 0


@inlined
def _best_whole_in_run(
    entries: Array, run: range, low_positives: int, node: _Node, best: _Cut, work: Workspace
) -> _Cut:
    for index in run:
        entry, low = entries[np.uint64(index)], index + 1
        low_positives += work.labels[case_of(entry)]
        if index >= node.first_cut and rank_of(entry) != rank_of(entries[np.uint64(low)]):
            high_positives = int(node.positives) - low_positives
            after = _whole_impurity(low, low_positives, work.logs)
            after += _whole_impurity(len(entries) - low, high_positives, work.logs)
            if after < best.after - node.margin:
                best = _better_cut(best, index, float(low), after, node)
    return best


@inlined
def _may_win(
    node: _Node, best: _Cut, low: float, low_positives: float, weight: float, positives: float
) -> bool:
    """Whether a cut may be of interest in a run of that `weight`, which follows the `low` rows."""
    # No cut in the run has a greater excess than if either class came first.
    excess = low_positives - low * node.rate
    extreme = max(excess + positives * (1 - node.rate), (weight - positives) * node.rate - excess)
    return not _gains_less(best.nats, extreme, low, node.weight - low - weight, node.rate)


@inlined
def _better_cut(best: _Cut, entry: int, low: float, after: float, node: _Node) -> _Cut:
    return _Cut(entry, low, after, max(best.nats, (node.before - after) * _NATS_PER_BIT))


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
    first, end = admissible_range(entries, cases, least)
    tries = count_cuts(entries, first, end)
    if tries == 0:
        return 0, 0.0, np.inf, 0
    node = _Node(known, positives, positives / known, before, TIE * work.totals[0].weight, first)
    best = _Cut(0, 0.0, np.inf, np.log(float(tries)) if must_pay else -1.0)
    low, low_positives = 0.0, 0.0
    for start in range(0, end, _RUN):
        run = range(start, min(start + _RUN, end))
        weight, more = sum_two_classes(entries[run.start : run.stop], cases)
        if _may_win(node, best, low, low_positives, weight, more):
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
            best = _better_cut(best, index, low, after, node)
    return best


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
