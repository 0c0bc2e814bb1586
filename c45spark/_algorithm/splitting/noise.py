"""What a test of a number pays for the noise in it.

Each side is judged by its own variance, so that one outlier is no evidence. A test that is z
standard errors clear keeps 1 - price/z² of the squared error that it saves. The *price* is the z²
that the best of so many tests reaches by chance.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, Record, helper
from ..settings import CHI_SQUARED_PER_BIT, Settings
from .entries import KNOWN_SUMS, Workspace, case_of


class CaseSums(NamedTuple):
    """Sums over some cases."""

    weight: float
    total: float  # Of their standardised targets.
    squares: float
    squared_weight: float


@helper
def note_scale(mean: float, variance: float, totals: Record, settings: Settings) -> None:
    """Of a node whose targets are standardised.

    One event in a tiny exposure makes a huge rate, and so a variance that overstates the noise.
    The spread of the events themselves bounds that.
    """
    totals.mean = mean / np.sqrt(variance) if variance > 0 else 0.0
    is_bounded = settings.most_dispersion > 0 and variance > 0
    totals.most_noise = settings.most_dispersion * mean / variance if is_bounded else np.inf


@helper
def no_cases() -> CaseSums:
    return CaseSums(0.0, 0.0, 0.0, 0.0)


@helper
def with_case(side: CaseSums, case: Record) -> CaseSums:
    squares = case.amount**2 / case.weight + case.error
    return joined(side, CaseSums(case.weight, case.amount, squares, case.weight * case.single))


@helper
def joined(one: CaseSums, other: CaseSums) -> CaseSums:
    return CaseSums(
        one.weight + other.weight,
        one.total + other.total,
        one.squares + other.squares,
        one.squared_weight + other.squared_weight,
    )


@helper
def sums_of(entries: Array, cases: Array) -> CaseSums:
    side = no_cases()
    for index in range(len(entries)):
        side = with_case(side, cases[case_of(entries[index])])
    return side


@helper
def sums_of_group(index: int, work: Workspace) -> CaseSums:
    group = work.groups[index]
    return CaseSums(group.weight, work.group_sums[index, 0], group.squares, group.squared_weight)


@helper
def noise_of_cut(low: CaseSums, work: Workspace) -> float:
    """The squared error that parting it from the other known cases saves by chance."""
    totals = work.totals[0]
    high = CaseSums(
        totals.known - low.weight,
        work.sums[KNOWN_SUMS, 0] - low.total,
        totals.squares - low.squares,
        totals.squared_weight - low.squared_weight,
    )
    # Uneven weights are worth fewer rows, by Kish's factor.
    low_factor = high.weight / totals.known * low.squared_weight / low.weight
    high_factor = low.weight / totals.known * high.squared_weight / high.weight
    own = low_factor * _error(low) / low.weight + high_factor * _error(high) / high.weight
    pooled = (low_factor + high_factor) * (_error(low) + _error(high)) / totals.known
    return float(min(max(own, pooled), totals.most_noise))


@helper
def noise_of_groups(count: int, work: Workspace) -> float:
    """As `noise_of_cut`, for each branch but one of a test that gives each group its own."""
    known, own, factors, error = work.totals[0].known, 0.0, 0.0, 0.0
    for index in range(count):
        side = sums_of_group(index, work)
        factor = (1 - side.weight / known) * side.squared_weight / side.weight / (count - 1)
        own += factor * _error(side) / side.weight
        factors += factor
        error += _error(side)
    return float(min(max(own, factors * error / known), work.totals[0].most_noise))


@helper
def _error(side: CaseSums) -> float:
    return max(side.squares - side.total**2 / side.weight, 0.0)


@helper
def price_of_cuts(tries: int, settings: Settings) -> float:
    return float(2 * np.log(tries * settings.feature_count))


@helper
def price_of_categories(count: int, settings: Settings) -> float:
    bits = settings.category_cost * (count - 1) + np.log2(settings.feature_count)
    return float(CHI_SQUARED_PER_BIT * bits)
