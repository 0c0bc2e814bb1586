"""How well effects were ranked: the Qini curve, and its area."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._schema.columns import Column
from .._schema.roles import PROPENSITY, TREATMENT, Role
from .sums import (
    LabelledBlock,
    ScoredGroups,
    Sums,
    Terms,
    added_by_key,
    first_estimates,
    none_if_nan,
)

_ROWS, _SUM, _SQUARES, _CONTROLS, _CONTROL_SUM, _TREATED, _TREATED_SUM = range(7)
_NOISE_OF_AREA = 0.2  # Of the area. Fits on equally good rows differ by about so much.


@dataclass(frozen=True)
class UpliftSummary:
    """How a tree of effects did. The figures are NaN if the table lacks an arm.

    `gains` is the Qini curve. Its rows treat all whose `prediction` is at least so high: their
    `share` and number of `people`, the extra outcomes for each person of the table as `gain`, and
    in all as `extra`.

    >>> effects.evaluate(campaign).gains
    """

    rows: int
    qini: float  # The area between that curve and the line of random targeting.
    scaledQini: float  # The same, in standard deviations of the label.
    averageEffect: float
    weightCol: str | None = None  # The column that weighted the rows.
    gains: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False, compare=False)

    def toDict(self) -> dict[str, Any]:
        """The figures as plain values for JSON.

        >>> effects.evaluate(campaign).toDict()
        """
        figures = {name: getattr(self, name) for name in ("qini", "scaledQini", "averageEffect")}
        plain = {name: none_if_nan(value) for name, value in figures.items()}
        return {"rows": self.rows, "weightCol": self.weightCol} | plain


def arm_weights(roles: Mapping[Role, Array]) -> Array:
    """The inverse of each row's chance of its own arm, or 1 if all had the same chances."""
    if PROPENSITY not in roles:
        return np.ones(len(roles[TREATMENT]))
    return np.asarray(1 / np.where(roles[TREATMENT], roles[PROPENSITY], 1 - roles[PROPENSITY]))


def transformed(centred: Array, roles: Mapping[Role, Array], treated_share: float) -> Array:
    """Outcomes whose mean, among any rows, is the effect on those."""
    chances = roles.get(PROPENSITY, treated_share)
    return np.asarray(centred * (roles[TREATMENT] - chances) / (chances * (1 - chances)))


class UpliftSums(Sums):
    """By the predicted effect."""

    def __init__(
        self, label: Column, weight_name: str | None, centred: Callable[[Array], Array]
    ) -> None:
        super().__init__(label, weight_name)
        self._centred = centred
        self._predictions: Array = np.empty(0)
        self._sums: Array = np.empty((0, _TREATED_SUM + 1))

    def merge(self, other: Self) -> Self:
        self._take(other._predictions, other._sums)
        return super().merge(other)

    def summary(self) -> UpliftSummary:
        so_far = self._sums[::-1].cumsum(axis=0).T
        shares = so_far[_ROWS] / so_far[_ROWS, -1]
        with np.errstate(divide="ignore", invalid="ignore"):
            effects = (
                so_far[_TREATED_SUM] / so_far[_TREATED] - so_far[_CONTROL_SUM] / so_far[_CONTROLS]
            )
        gains = shares * np.where(np.isnan(effects), effects[-1], effects)
        above_random = np.append(0, gains - shares * effects[-1])
        area = float(np.diff(shares, prepend=0) @ (above_random[1:] + above_random[:-1]) / 2)
        curve = {
            "prediction": self._predictions[::-1],
            "share": shares,
            "people": shares * self.rows,
        }
        return UpliftSummary(
            rows=self.rows,
            qini=area,
            scaledQini=area / self._spread,
            averageEffect=float(effects[-1]),
            weightCol=self.weight_name,
            gains=pd.DataFrame(curve | {"gain": gains, "extra": gains * self.rows}),
        )

    @property
    def _spread(self) -> float:
        """Of the label. A constant one shows no difference."""
        mean, square = self._sums[:, [_SUM, _SQUARES]].sum(axis=0) / self.weight
        return float(np.sqrt(max(square - mean**2, 0))) or np.inf

    def terms(self, judge: Self) -> Terms:
        totals, shares = self._sums.sum(axis=0), self._sums[:, _ROWS] / self.weight
        mean, spread = totals[_SUM] / self.weight, self._spread
        treated_share = totals[_TREATED] / (totals[_TREATED] + totals[_CONTROLS])

        def scaled(block: LabelledBlock) -> Array:
            if not 0 < treated_share < 1:
                return np.zeros(len(block.rows.targets))
            outcomes = self._centred(block.rows.targets) - mean
            return transformed(outcomes, block.roles, treated_share) / (spread * self.weight)

        return _QiniTerms(scaled, self._predictions, shares.cumsum() - shares / 2)

    def _add(self, block: LabelledBlock, scored: ScoredGroups) -> None:
        has_weight = block.rows.weights[scored.rows] > 0
        rows, predicted = scored.rows[has_weight], scored.estimates[scored.groups[has_weight], 0]
        weights, outcomes = block.rows.weights[rows], self._centred(block.rows.targets[rows])
        in_arm, arms = weights * arm_weights(block.roles)[rows], block.roles[TREATMENT][rows]
        controls, treated = in_arm * (1 - arms), in_arm * arms
        columns = [weights, weights * outcomes, weights * outcomes**2]
        columns += [controls, controls * outcomes, treated, treated * outcomes]
        self._take(predicted, np.column_stack(columns))

    def _take(self, predictions: Array, sums: Array) -> None:
        self._predictions, self._sums = added_by_key(
            np.append(self._predictions, predictions), np.vstack([self._sums, sums])
        )


class _QiniTerms(Terms):
    """The area is the covariance of the transformed outcome with the rank of the prediction."""

    def __init__(
        self, scaled: Callable[[LabelledBlock], Array], predictions: Array, ranks: Array
    ) -> None:
        self.metrics = {"scaledQini": 1.0}
        self._scaled, self._predictions, self._ranks = scaled, predictions, ranks

    def of_model(self, block: LabelledBlock, scored: Iterable[ScoredGroups]) -> Array:
        predicted = first_estimates(len(block.rows.targets), scored)
        ranks = np.interp(predicted, self._predictions, self._ranks)
        return np.array([self._scaled(block) * (ranks - 0.5)])

    def of_base_rate(self, block: LabelledBlock) -> Array:
        return np.zeros((1, len(block.rows.targets)))

    def noise(self, metric: str, value: float) -> float:
        return _NOISE_OF_AREA * abs(value)
