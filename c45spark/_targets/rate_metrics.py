"""How well rates were predicted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._algorithm.estimates import deviances
from .._algorithm.jit import Array
from .._schema.columns import Column
from .._schema.roles import EXPOSURE
from .sums import LabelledBlock, ScoredGroups, Sums, Terms, first_estimates, none_if_nan

_NOISE_OF_SKILL = 0.1  # Most deviance is chance that no model explains, so noise goes by the rest.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class RateSummary:
    """How a tree of rates did. `d2` is NaN if every row has the same rate.

    >>> rates.evaluate(policies).d2
    """

    rows: int
    deviance: float  # The mean Poisson deviance of a row.
    d2: float  # The share that it explains of the deviance around the table's own rate.
    exposure: float
    events: float
    expected: float  # The events that the model expected.
    weightCol: str | None = None  # The column that weighted the rows.

    def toDict(self) -> dict[str, Any]:
        """The figures as plain values for JSON.

        >>> rates.evaluate(policies).toDict()
        """
        return vars(self) | {"d2": none_if_nan(self.d2)}


def row_weights(block: LabelledBlock) -> Array:
    """Without the exposure. A row that has none has no weight."""
    exposures = block.roles[EXPOSURE]
    return np.asarray(block.rows.weights / np.where(exposures > 0, exposures, 1))


class RateSums(Sums):
    """Its `weight` is the exposure."""

    def __init__(self, label: Column, weight_name: str | None) -> None:
        super().__init__(label, weight_name)
        # The rows' weight, the events, the expected ones, the deviance, and that from a rate of 1.
        self._totals: Array = np.zeros(5)

    def merge(self, other: Self) -> Self:
        self._totals = self._totals + other._totals
        return super().merge(other)

    @property
    def _rate(self) -> float:
        return float(self._totals[1] / self.weight)

    @property
    def _null_deviance(self) -> float:
        """Around the table's own rate."""
        at_one = self._totals[-1]
        left = at_one - self.weight * deviances(np.array(self._rate), 1.0)
        return float(left) if left > _ROUNDING * at_one else 0.0

    def summary(self) -> RateSummary:
        row_weight, events, expected, deviance, _ = self._totals.tolist()
        return RateSummary(
            rows=self.rows,
            deviance=deviance / row_weight,
            d2=1 - deviance / self._null_deviance if self._null_deviance else np.nan,
            exposure=float(self.weight),
            events=events,
            expected=expected,
            weightCol=self.weight_name,
        )

    def terms(self, judge: Self) -> Terms:
        return _RateTerms(self._rate, self._null_deviance)

    def _add(self, block: LabelledBlock, scored: ScoredGroups) -> None:
        rates, exposures = block.rows.targets[scored.rows], block.rows.weights[scored.rows]
        predicted = scored.estimates[scored.groups, 0]
        by_row = [rates, predicted, deviances(rates, predicted), deviances(rates, 1.0)]
        self._totals[0] += row_weights(block)[scored.rows].sum()
        self._totals[1:] += np.array(by_row) @ exposures


class _RateTerms(Terms):
    def __init__(self, rate: float, null_deviance: float) -> None:
        self.metrics = {"d2": 1.0}
        self._rate, self._null_deviance = rate, null_deviance or np.inf

    def of_model(self, block: LabelledBlock, scored: Iterable[ScoredGroups]) -> Array:
        return self._terms(block, first_estimates(len(block.rows.targets), scored))

    def of_base_rate(self, block: LabelledBlock) -> Array:
        return self._terms(block, self._rate)

    def noise(self, metric: str, value: float) -> float:
        return _NOISE_OF_SKILL * min(abs(value), 1 - value)

    def _terms(self, block: LabelledBlock, predicted: Array | float) -> Array:
        return np.array([-deviances(block.rows.targets, predicted) / self._null_deviance])
