"""Figures of how well one class's probabilities rank and match its rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array

_SCORE_STEPS = 1 << 20  # Probabilities closer than one step count as tied.
_RELIABILITY_GROUPS, _MOST_ROC_POINTS = 10, 500
GAIN_SHARES = np.arange(101) / 100


class Curve(NamedTuple):
    steps: Array = np.empty(0, np.int64)  # The distinct probabilities, rising.
    own: Array = np.empty(0)  # The weight of the class's rows at each.
    others: Array = np.empty(0)

    def with_weights(self, probabilities: Array, own: Array, others: Array) -> "Curve":
        steps, has_rows = _steps_of(probabilities), own + others > 0
        return self.merge(Curve(steps[has_rows], own[has_rows], others[has_rows]))

    def merge(self, other: "Curve") -> "Curve":
        steps, indexes = np.unique(np.append(self.steps, other.steps), return_inverse=True)
        own = np.bincount(indexes, np.append(self.own, other.own), len(steps))
        others = np.bincount(indexes, np.append(self.others, other.others), len(steps))
        return Curve(steps, own, others)

    def scaled(self, factor: float) -> "Curve":
        return Curve(self.steps, self.own * factor, self.others * factor)

    def gains(self) -> Array:
        """The share of the class that is found among each of GAIN_SHARES of the rows.

        The likeliest rows come first.
        """
        own, rows = self.own[::-1], (self.own + self.others)[::-1]
        shares, found = np.append(0, np.cumsum(rows)), np.append(0, np.cumsum(own))
        return np.asarray(np.interp(GAIN_SHARES, shares / shares[-1], found / found[-1]))

    def figures(self) -> dict[str, float]:
        """AUC, average precision and Kolmogorov-Smirnov. They are NaN if a side has no rows."""
        if not (self.own.sum() and self.others.sum()):
            return dict.fromkeys(("auc", "prAuc", "ks"), np.nan)
        hits, alarms = np.cumsum(self.own[::-1]), np.cumsum(self.others[::-1])
        precisions = hits / np.maximum(hits + alarms, np.finfo(float).tiny)
        return {
            "auc": float(
                self.own @ (np.cumsum(self.others) - self.others / 2) / hits[-1] / alarms[-1]
            ),
            "prAuc": float(self.own[::-1] @ precisions / hits[-1]),
            "ks": float(np.abs(hits / hits[-1] - alarms / alarms[-1]).max()),
        }

    def auc_terms(self, probabilities: Array) -> tuple[Array, Array]:
        """What a row with each probability adds to AUC beyond chance: in the class, and not.

        That goes by the share of the other side's rows that it is ranked rightly against.
        """
        steps = _steps_of(probabilities)
        lower, higher = (np.searchsorted(self.steps, steps, side) for side in ("left", "right"))

        def share_below(weights: Array) -> Array:
            """Ties count half."""
            sums = np.append(0, np.cumsum(weights))
            return np.asarray((sums[lower] + sums[higher]) / 2 / sums[-1])

        as_own = (share_below(self.others) - 0.5) / self.own.sum()
        return as_own, (0.5 - share_below(self.own)) / self.others.sum()

    def roc(self) -> pd.DataFrame:
        rates = {
            name: np.append(0, np.cumsum(weights[::-1])) / (weights.sum() or 1)
            for name, weights in (
                ("falsePositiveRate", self.others),
                ("truePositiveRate", self.own),
            )
        }
        kept = np.unique(np.linspace(0, len(self.steps), _MOST_ROC_POINTS).round().astype(int))
        return pd.DataFrame(rates).iloc[kept].reset_index(drop=True)

    def cutoffs(self, costs: Array) -> pd.DataFrame:
        """`costs` are (actual, predicted), with the class itself first."""
        hits, alarms = np.cumsum(self.own[::-1]), np.cumsum(self.others[::-1])
        outcomes = np.array([hits, hits[-1] - hits, alarms, alarms[-1] - alarms])
        columns = {
            "threshold": (self.steps[::-1] - 0.5).clip(0) / _SCORE_STEPS,  # Each step's low end.
            "flagged": (hits + alarms) / (hits[-1] + alarms[-1]),
            "precision": hits / (hits + alarms),
            "recall": hits / (hits[-1] or np.nan),
            "cost": costs.ravel() @ outcomes / (hits[-1] + alarms[-1]),
        }
        return pd.DataFrame(columns)

    @property
    def mean_probability(self) -> float:
        return float(np.average(self.steps, weights=self.own + self.others) / _SCORE_STEPS)

    def reliability(self, most: int = _RELIABILITY_GROUPS, is_pooled: bool = False) -> pd.DataFrame:
        """Groups of about equal weight, by rising probability.

        Where classes are pooled, nearly all the weight lies at 0, so the groups are of equal width.
        """
        rows, scores = self.own + self.others, self.steps / _SCORE_STEPS
        middles = (np.cumsum(rows) - rows / 2) / rows.sum()
        places = scores if is_pooled else middles
        table = pd.DataFrame(
            {"score": scores, "rows": rows, "predicted": rows * scores, "observed": self.own}
        )
        groups = table[rows > 0].groupby((places[rows > 0] * most).astype(int).clip(max=most - 1))
        sums = groups.sum()
        columns = {
            "low": groups["score"].min(),
            "high": groups["score"].max(),
            "rows": sums["rows"],
        }
        columns |= {name: sums[name] / sums["rows"] for name in ("predicted", "observed")}
        return pd.DataFrame(columns).reset_index(drop=True)


def _steps_of(probabilities: Array) -> Array:
    return np.asarray(np.rint(probabilities * _SCORE_STEPS).astype(np.int64))
