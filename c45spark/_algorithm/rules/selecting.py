"""For one class, the subset of its rules with the shortest description."""

import itertools
import math
from typing import Annotated, NamedTuple

import numpy as np

from ..jit import Array, ArrayOf, Flags, Floats, FloatTable, Int32s, Int64s, helper, kernel
from ..routing import Rows
from ..settings import TIE
from .matching import Rules

_MOST_TRIED_IN_FULL = 10
_STARTS = 11
_THEORY_WEIGHT = 0.5


class _Subsets(NamedTuple):
    bits: Floats  # of each rule
    rule_starts: Int64s  # where each rule's rows begin in `rule_rows`
    rule_rows: Int32s
    row_starts: Int64s  # and the other way round
    row_rules: Int32s
    row_weights: Floats
    row_sides: Int64s  # 1 for a row of the class
    totals: Floats  # the weight of the other rows, and of the class
    chosen: Flags
    cover_counts: Int64s  # how many chosen rules match each row
    covered: Floats  # as `totals`, of the rows that some chosen rule matches
    effects: FloatTable  # (rules, 2): the weight that adding a rule covers, or removing it uncovers


def rule_bits(rules: Rules, rows: Rows, features: Array) -> Array:
    """What each rule costs to write down."""
    bits = np.zeros(len(features))
    for feature, column in enumerate(rows.values):
        known = ~np.isnan(column)
        values, positions = np.unique(column[known], return_inverse=True)
        if features["categories"][feature]:
            bits[feature] = _entropy(np.bincount(positions, rows.weights[known]))
        elif len(values):
            bits[feature] = 1 + math.log2(len(values)) / 2
    running = np.concatenate([[0], np.cumsum(bits[rules.tests["feature"]] + _entropy(bits))])
    orders = [math.lgamma(size) / math.log(2) for size in np.diff(rules.starts)]  # lg c! - lg c
    return np.diff(running[rules.starts]) - orders


def select_rules(
    bits: Array, matches: list[Array], positive: Array, weights: Array, seed: int
) -> Array:
    """Which rules to keep, given the rows that each matches."""
    search = _new_search(bits, matches, positive, weights)
    if len(bits) <= _MOST_TRIED_IN_FULL:
        # Every subset. The first rule changes fastest, which decides among equal costs.
        starts = np.array(
            [each[::-1] for each in itertools.product((False, True), repeat=len(bits))]
        )
    else:
        order = np.random.default_rng(seed % 2**64).random((_STARTS, len(bits))).argsort(axis=1)
        starts = order < np.linspace(0, len(bits), _STARTS).round()[:, None]
    costs = np.empty(len(starts))
    _climb_from(starts, len(bits) > _MOST_TRIED_IN_FULL, search, costs)
    return np.asarray(starts[np.argmax(costs <= costs.min() + TIE)])


def _entropy(amounts: Array) -> float:
    shares = amounts[amounts > 0] / (amounts.sum() or 1)
    return float(-shares @ np.log2(shares))


def _new_search(bits: Array, matches: list[Array], positive: Array, weights: Array) -> _Subsets:
    sizes, rule_rows = list(map(len, matches)), np.concatenate(matches)
    sides = positive.astype(np.int64)
    rules = np.repeat(np.arange(len(bits), dtype=np.int32), sizes)
    rules_of_rows = np.bincount(rule_rows, minlength=len(weights))
    effects = np.zeros((len(bits), 2))
    for rule, matched in enumerate(matches):
        effects[rule] = np.bincount(sides[matched], weights[matched], 2)
    return _Subsets(
        bits=bits,
        rule_starts=np.cumsum([0, *sizes]),
        rule_rows=rule_rows,
        row_starts=np.concatenate([[0], np.cumsum(rules_of_rows)]),
        row_rules=rules[np.argsort(rule_rows, kind="stable")],
        row_weights=weights,
        row_sides=sides,
        totals=np.bincount(sides, weights, 2),
        chosen=np.zeros(len(bits), bool),
        cover_counts=np.zeros(len(weights), np.int64),
        covered=np.zeros(2),
        effects=effects,
    )


@kernel
def _climb_from(
    starts: Annotated[Array, ArrayOf(bool, 2)], climb: bool, search: _Subsets, costs: Floats
) -> None:
    """Replace each start by the best subset that single changes lead to."""
    for attempt in range(len(starts)):
        for rule in range(len(search.bits)):
            if search.chosen[rule] != starts[attempt, rule]:
                _toggle(rule, search)
        while True:
            rule, costs[attempt] = _best_change(search)
            if rule < 0 or not climb:
                break
            _toggle(rule, search)
            starts[attempt, rule] = search.chosen[rule]


@helper
def _toggle(rule: int, search: _Subsets) -> None:
    adding = not search.chosen[rule]
    search.chosen[rule] = adding
    for position in range(search.rule_starts[rule], search.rule_starts[rule + 1]):
        row = search.rule_rows[position]
        others = search.cover_counts[row] if adding else search.cover_counts[row] - 1
        search.cover_counts[row] += 1 if adding else -1
        if others > 1:
            continue
        side, change = search.row_sides[row], search.row_weights[row] * (1 if adding else -1)
        if others == 0:
            search.covered[side] += change
        # The row is no longer, or is again, theirs to gain or the one other rule's to lose.
        for entry in range(search.row_starts[row], search.row_starts[row + 1]):
            other = search.row_rules[entry]
            if other != rule and search.chosen[other] == (others == 1):
                search.effects[other, side] -= change


@helper
def _best_change(search: _Subsets) -> tuple[int, float]:
    """The rule whose addition or removal saves most, or -1, and the cost as things stand."""
    count, theory = 0, 0.0
    for rule in range(len(search.bits)):
        if search.chosen[rule]:
            count += 1
            theory += search.bits[rule] - np.log2(count)
    cost = _THEORY_WEIGHT * theory + _exception_bits(
        search.covered[0], search.covered[1], search.totals
    )
    best, best_cost = -1, cost
    for rule in range(len(search.bits)):
        sign = -1 if search.chosen[rule] else 1
        larger_count = count if search.chosen[rule] else count + 1
        changed = theory + sign * (search.bits[rule] - np.log2(larger_count))
        wrong = search.covered[0] + sign * search.effects[rule, 0]
        right = search.covered[1] + sign * search.effects[rule, 1]
        new_cost = _THEORY_WEIGHT * changed + _exception_bits(wrong, right, search.totals)
        if new_cost < best_cost - 1e-6:
            best, best_cost = rule, new_cost
    return best, cost


@helper
def _exception_bits(false_positives: float, true_positives: float, totals: Array) -> float:
    covered, false_negatives = false_positives + true_positives, totals[1] - true_positives
    uncovered, half = totals[0] + totals[1] - covered, (false_positives + false_negatives) / 2
    if covered > uncovered:
        expected_positives, expected_negatives = half, false_negatives
    else:
        expected_positives, expected_negatives = false_positives, half
    bits = _error_bits(covered, false_positives, expected_positives)
    return bits + _error_bits(uncovered, false_negatives, expected_negatives)


@helper
def _error_bits(weight: float, errors: float, expected: float) -> float:
    if not 0 < expected < weight:
        return 0.0
    rate = expected / weight
    return float(-errors * np.log2(rate) - (weight - errors) * np.log2(1 - rate))
