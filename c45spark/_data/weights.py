"""The range of the rows' weights, and whether exact sums can hold it."""

from dataclasses import dataclass, field

import numpy as np

from .._algorithm.jit import Array
from .._errors import InputError

_SMALLEST, _LARGEST = 1e-100, 1e100  # Impurities square the sums of weights.
_LEAST_EXPONENT, _EXPONENTS = -1074, 2100
_LEAST_STEPS = 1024  # A weight of fewer weight steps is rounded by more than a part in 2,000.
_MOST_ROUNDED = 0.01  # Among many random weights, a few are always tiny.


@dataclass
class WeightRange:
    total: float = 0.0
    least: float = np.inf
    greatest: float = 0.0
    rows_by_exponent: Array = field(default_factory=lambda: np.zeros(_EXPONENTS, np.int64))
    are_whole: bool = True

    def add(self, weights: Array, counts: Array) -> None:
        """The weights must be above 0, and times the counts. The range is of single rows."""
        single = weights / counts
        rows = np.bincount(np.frexp(single)[1] - _LEAST_EXPONENT, minlength=_EXPONENTS)
        with np.errstate(over="ignore"):
            total, are_whole = float(weights.sum()), bool((single == np.rint(single)).all())
        self.merge(WeightRange(total, single.min(), single.max(), rows, are_whole))

    def merge(self, other: "WeightRange") -> None:
        self.total += other.total
        self.least, self.greatest = min(self.least, other.least), max(self.greatest, other.greatest)
        self.rows_by_exponent += other.rows_by_exponent
        self.are_whole &= other.are_whole

    def check_size(self, source: str) -> None:
        if self.least < _SMALLEST or not self.total < _LARGEST:
            raise InputError(
                f"The weights {source} run from {self.least:g} to {self.greatest:g}, which is too "
                f"small or too large to add up. Scale them to lie within {_SMALLEST:g} and "
                f"{_LARGEST:g}, or make the tiny ones 0."
            )

    def check_spread(self, step: float, source: str) -> None:
        """Refuse weights that a grid of that step would flatten."""
        lightest_kept = np.frexp(_LEAST_STEPS * step)[1] - _LEAST_EXPONENT
        rounded = self.rows_by_exponent[: max(lightest_kept, 0)].sum()
        if rounded > _MOST_ROUNDED * self.rows_by_exponent.sum():
            raise InputError(
                f"The weights {source} span too wide a range: beside their total, sums cannot "
                f"tell {rounded:,} of the lighter rows apart. Cap the largest weights, or make "
                "the smallest 0."
            )


def scale_for(total: float, rows: float, unit: float = 1.0) -> float:
    """What brings the mean weight to 1. Only rows are evidence, and they must add up to that.

    Weights that all equal the `unit` become exactly 1.
    """
    # The last bits of a sum depend on the order of the rows.
    return float(f"{rows / (total / unit):.11g}") / unit
