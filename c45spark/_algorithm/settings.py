"""What steers growth, in the form that kernels read, and the tolerances of the arithmetic."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from .jit import Array, ArrayOf, helper

GAIN_RATIO, GAIN, GINI, SQUARED_ERROR, POISSON = range(5)
COUNTS, MOMENTS = range(2)  # The kinds of stats: a weight for each class, or a number's.
MULTIWAY, SUBSET, BINARY = range(3)
CRITERIA = ("gain_ratio", "gain", "gini", "squared_error", "poisson")
SPLIT_STYLES = ("multiway", "subset", "binary")

EPSILON = 1e-3  # C4.5's own margin, in the average-gain filter and in collapse
TIE = 1e-9  # a score must be better by this much, so that the earliest of equals wins
WEIGHT_SLACK = 1e-6  # fractional weights this close to a limit reach it
CHI_SQUARED_PER_BIT = 2 * math.log(2)
NO_DEPTH_LIMIT = 2**31 - 1

FEATURE = np.dtype(
    [
        ("categories", "i4"),  # 0 for a feature that is cut by thresholds.
        ("codes", "i4"),  # If all values are whole numbers below this one, or else 0.
        ("averaged", "?"),  # The feature counts towards the mean gain.
        ("direction", "i1"),  # 1 or -1 if the last class, or the mean, must rise or fall with it.
        ("excluded_by", "u8"),  # A bit for each `exclusion` of nodes that may not test it.
    ],
    align=True,
)
Features = Annotated[Array, ArrayOf(FEATURE)]


class Settings(NamedTuple):
    """Defaults are C4.5's."""

    stats_kind: int = COUNTS
    criterion: int = GAIN_RATIO
    categorical_split: int = MULTIWAY
    min_cases: float = 2.0
    min_branch_weight: float = 0.0  # unlike min_cases, never lowered at large nodes
    max_depth: int = NO_DEPTH_LIMIT
    min_gain: float = 0.0
    min_gain_ratio: float = 0.0
    threshold_cost: bool = True
    scale_min_cases: bool = True  # large nodes need up to 25 cases on each side of a cut
    cuts_must_gain: bool = True
    midpoints: bool = False
    round_thresholds: bool = False
    learned_missing: bool = False  # No row is divided: each test sends missing values one way.
    min_fragment: float = 0.0  # The least part of a row that enters a branch.
    category_cost: float = 0.0  # In bits, for each category at the node but one.
    feature_count: int = 1  # The more there are, the better the best one fits a number's noise.
    most_dispersion: float = 0.0  # Of rates: the variance of weighted events, over their number.
    weight_step: float = 2.0**-32
    features_per_node: int = 0  # How many features a node draws. 0 tries all.
    bagged: bool = False  # Each root weighs each row by a Poisson draw.

    @property
    def observes_thresholds(self) -> bool:
        return not (self.midpoints or self.round_thresholds)


def weight_step_for(total_weight: float) -> float:
    """The finest grid of weights on which every sum up to `total_weight` is exact.

    Exact sums do not depend on their order, so neither does the tree. The odd factor
    leaves headroom and keeps round totals away from the step between two grids.
    """
    return math.ldexp(1.0, math.frexp(total_weight * 1.37)[1] - 53)


@helper
def on_grid(weight: float, weight_step: float) -> float:
    """The nearest positive multiple of the weight_step."""
    return float(max(np.rint(weight / weight_step), 1.0) * weight_step)


@helper
def reaches(weight: float, limit: float) -> bool:
    """The slack shrinks with a limit below 1, so that the unit of weights does not matter."""
    return weight >= limit - max(WEIGHT_SLACK * min(limit, 1.0), TIE * limit)


@helper
def least_branch_weight(settings: Settings) -> float:
    return max(settings.min_cases, settings.min_branch_weight)


@helper
def weighs_noise(settings: Settings) -> bool:
    """Whether a test of a number must save more squared error than its noise would."""
    return settings.stats_kind == MOMENTS and settings.threshold_cost


@helper
def learns_gaps(unknown_weight: float, settings: Settings) -> bool:
    """Whether so many missing values choose their own branch. Fewer join the heaviest."""
    return settings.learned_missing and reaches(unknown_weight, settings.min_cases)


@helper
def uses_entropy(settings: Settings) -> bool:
    return settings.criterion <= GAIN


@helper
def gain_unit_for(mean: float, variance: float, settings: Settings) -> float:
    """What the split rule counts as 1 at a number's node: that much squared error, or deviance."""
    return variance / mean if settings.criterion == POISSON and mean > 0 else variance
