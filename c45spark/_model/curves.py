"""Figures of how well one class's probabilities rank and match its rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array

_SCORE_STEPS = 1 << 20  # Probabilities closer than one step count as tied.
_RELIABILITY_GROUPS, _MOST_ROC_POINTS = 10, 500


class Curve(NamedTuple):
    steps: Array = np.empty(0, np.int64)  # The distinct probabilities, rising.
    own: Array = np.empty(0)  # The weight of the class's rows at each.
    others: Array = np.empty(0)

    def with_weights(self, probabilities: Array, own: Array, others: Array) -> "Curve":
        steps = np.rint(probabilities * _SCORE_STEPS).astype(np.int64)
        return self.merge(Curve(steps, own, others))

    def merge(self, other: "Curve") -> "Curve":
        steps, indexes = np.unique(np.append(self.steps, other.steps), return_inverse=True)
        own = np.bincount(indexes, np.append(self.own, other.own), len(steps))
        others = np.bincount(indexes, np.append(self.others, other.others), len(steps))
        return Curve(steps, own, others)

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

    def reliability(self, most: int = _RELIABILITY_GROUPS) -> pd.DataFrame:
        """Groups of about equal weight, by rising probability."""
        rows, scores = self.own + self.others, self.steps / _SCORE_STEPS
        middles = (np.cumsum(rows) - rows / 2) / rows.sum()
        table = pd.DataFrame(
            {"score": scores, "rows": rows, "predicted": rows * scores, "observed": self.own}
        )
        groups = table[rows > 0].groupby((middles[rows > 0] * most).astype(int))
        sums = groups.sum()
        columns = {
            "low": groups["score"].min(),
            "high": groups["score"].max(),
            "rows": sums["rows"],
        }
        columns |= {name: sums[name] / sums["rows"] for name in ("predicted", "observed")}
        return pd.DataFrame(columns).reset_index(drop=True)
