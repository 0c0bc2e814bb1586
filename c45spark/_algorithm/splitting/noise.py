"""What a test of a number pays for the noise in it.

Each side is judged by its own variance, so that one outlier is no evidence. A test that is z
standard errors clear keeps 1 - price/z² of the squared error that it saves. The *price* is the z²
that the best of so many tests reaches by chance.
"""

from typing import TypeVar

import numpy as np

from ..jit import Array, Record, helper
from ..settings import CHI_SQUARED_PER_BIT, Settings
from .entries import KNOWN_SUMS, Workspace, case_of

Amount = TypeVar("Amount", float, Array)


@helper
def noise_between(low: Amount, low_error: Amount, high: Amount, high_error: Amount) -> Amount:
    """The squared error that two sides of those weights and errors save by chance."""
    own = low_error / low * high + high_error / high * low
    return np.maximum(own, low_error + high_error) / (low + high)  # type: ignore[no-any-return]


@helper
def noise_of_cut(low: float, low_sum: float, low_squares: float, work: Workspace) -> float:
    """From the sums of the low side. The other known cases are on the high side."""
    totals = work.totals[0]
    high, high_sum = totals.known - low, work.sums[KNOWN_SUMS, 0] - low_sum
    low_error = max(low_squares - low_sum**2 / low, 0.0)
    high_error = max(totals.squares - low_squares - high_sum**2 / high, 0.0)
    return noise_between(low, low_error, high, high_error)


@helper
def noise_of_groups(count: int, work: Workspace) -> float:
    """As `noise_between`, for each branch but one of a test that gives each group its own."""
    known, own, pooled = work.totals[0].known, 0.0, 0.0
    for index in range(count):
        group = work.groups[index]
        error = max(group.squares - work.group_sums[index, 0] ** 2 / group.weight, 0.0)
        own += error / group.weight * (known - group.weight) / (count - 1)
        pooled += error
    return float(max(own, pooled) / known)


@helper
def price_of_cuts(tries: int, settings: Settings) -> float:
    return float(2 * np.log(tries * settings.feature_count))


@helper
def price_of_categories(count: int, settings: Settings) -> float:
    bits = settings.category_cost * (count - 1) + np.log2(settings.feature_count)
    return float(CHI_SQUARED_PER_BIT * bits)


@helper
def squares_of(case: Record) -> float:
    return float(case.amount**2 / case.weight + case.error)


@helper
def sum_squares(entries: Array, cases: Array) -> float:
    squares = 0.0
    for index in range(len(entries)):
        squares += squares_of(cases[case_of(entries[index])])
    return squares
