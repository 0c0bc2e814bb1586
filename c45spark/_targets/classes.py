"""A label of classes: a leaf estimates their probabilities, and a decision picks one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.node_stats import ClassCounts
from .._algorithm.settings import COUNTS
from .._errors import InputError
from .._schema.columns import Column, Value, plain, value_text
from .._words import counted, percent
from .class_metrics import ClassificationSums
from .class_params import cost_table, positive_index, threshold_list
from .sums import LabelledBlock, whole_if_possible
from .target import Z_95, Decision, LabelMean, Target


@dataclass(frozen=True, eq=False)
class Classes(Target):
    smoothing: float = 0.0
    costs: Array | None = None  # (actual, predicted)
    thresholds: Array | None = None
    positive: int | None = None  # The class whose rate views show.
    positive_is_named: bool = False  # The user chose that class.

    name, stats_kind, estimate_prefix = "classes", COUNTS, "probability"
    params = ("smoothing", "costMatrix", "thresholds", "positiveClass")
    metrics: ClassVar[Mapping[str, bool]] = {
        **dict.fromkeys(("accuracy", "auc", "prAuc", "ks", "macroF1", "recall", "precision"), True),
        **dict.fromkeys(("cost", "logLoss", "brier"), False),
    }
    gated_metrics: ClassVar[Mapping[str, str]] = {
        "accuracy": "accuracy",
        "auc": "auc",
        "f1": "macroF1",
        "recall": "recall",
        "precision": "precision",
        "cost": "cost",
        "log_loss": "logLoss",
        "brier": "brier",
    }
    ranking_metric, purpose, figure, has_decision = "auc", "classification", "rate", True

    @property
    def width(self) -> int:
        return len(self.label.categories)

    def estimates(self, stats: Array, weights: Array) -> tuple[Array, Array]:
        smoothed = stats + self.smoothing
        totals = smoothed.sum(axis=1, keepdims=True)
        return smoothed / np.where(totals > 0, totals, 1), weights + self.smoothing * self.width

    def ordered(self, estimates: Array, in_order: Callable[[Array], Array]) -> Array:
        last = in_order(estimates[:, -1])
        return np.column_stack([1 - last, last])

    def monotone_sign(self) -> int:
        if self.width != 2:
            raise InputError(
                f"monotone needs two classes or a number, but {self.label.name!r} has "
                f"{self.width:,} classes."
            )
        if not self.positive_is_named and positive_index(None, self.label, None) is None:
            choices = " or ".join(map(repr, self.label.categories))
            raise InputError(
                f"monotone must know whose probability it orders. Set positiveClass to {choices}."
            )
        return 1 if self.positive else -1

    @cached_property
    def decision(self) -> Decision:
        return Decision(self.costs, self.thresholds)

    def predictions(self, estimates: Array) -> Array:
        return self.label.class_values(self.choices(estimates))

    def errors(self, stats: Array, weights: Array, estimates: Array) -> Array:
        return np.asarray(stats.sum(axis=1) - stats[np.arange(len(stats)), self.choices(estimates)])

    def variances(self, stats: Array, weights: Array, estimates: Array) -> Array:
        return np.asarray(1 - (estimates**2).sum(axis=1))

    def estimate_names(self, prefix: str, most_bytes: float = np.inf) -> list[str]:
        """With the classes' numbers, where a database would confuse their names."""
        names = [f"{prefix}_{value_text(value)}" for value in self.label.categories]
        too_long = any(len(name.encode()) > most_bytes for name in names)
        if too_long or len({name.lower() for name in names}) < len(names):
            return [f"{prefix}_{index}" for index in range(len(names))]
        return names

    @property
    def shown_column(self) -> int | None:
        return self.positive

    @property
    def explained_column(self) -> int | None:
        return self.positive if self.positive_is_named else None

    def with_params(
        self, params: Mapping[str, Any], totals: Array, earlier: Sequence[Value] = ()
    ) -> Self:
        """costMatrix and thresholds come together, since only one of them may be set."""
        target = replace(self, smoothing=params.get("smoothing", self.smoothing) or 0.0)
        if "costMatrix" in params:
            costs = cost_table(params["costMatrix"], self.label, earlier)
            thresholds = threshold_list(params["thresholds"], self.label, costs, earlier)
            target = replace(target, costs=costs, thresholds=thresholds)
        if "positiveClass" in params:
            name = params["positiveClass"]
            positive = positive_index(name, self.label, totals)
            target = replace(target, positive=positive, positive_is_named=name is not None)
        return target

    def showing_class_of(self, other: Target) -> Self:
        classes, shown = self.label.categories, other.shown_column
        name = None if shown is None else other.label.categories[shown]
        positive = classes.index(name) if name in classes else None
        return replace(
            self, positive=positive, positive_is_named=other.explained_column is not None
        )

    def to_dict(self) -> dict[str, Any]:
        """Only the unusual costs are listed, since with many classes all would be too many."""
        costs = None
        if self.costs is not None:
            pairs = np.argwhere(self.costs != 1 - np.eye(self.width)).tolist()
            costs = [[*pair, float(self.costs[*pair])] for pair in pairs]
        return super().to_dict() | {
            "smoothing": self.smoothing,
            "costs": costs,
            "thresholds": None if self.thresholds is None else self.thresholds.tolist(),
            "positive": self.positive,
            "positiveIsNamed": self.positive_is_named,
        }

    @classmethod
    def from_dict(cls, label: Column, fields: Mapping[str, Any]) -> Self:
        costs = None
        if fields["costs"] is not None:
            costs = 1 - np.eye(len(label.categories))
            for actual, predicted, cost in fields["costs"]:
                costs[actual, predicted] = cost
        thresholds = None if fields["thresholds"] is None else np.array(fields["thresholds"])
        positive, is_named = fields["positive"], fields["positiveIsNamed"]
        return cls(label, fields["smoothing"], costs, thresholds, positive, is_named)

    @classmethod
    def usual_metric(cls, has_costs: bool) -> str:
        return "cost" if has_costs else "accuracy"

    @classmethod
    def strength(cls, ranking_value: float) -> float:
        return max(cls.skill(ranking_value), 0)

    @classmethod
    def skill(cls, ranking_value: float) -> float:
        return 2 * ranking_value - 1

    def label_means(self, totals: Array, weight: float) -> dict[str, LabelMean]:
        return {
            f"the share of {self.label.class_text(label)!r}": LabelMean(
                share, np.sqrt(share * (1 - share))
            )
            for label, share in enumerate(totals / totals.sum())
        }

    def new_sums(self, label: Column, weight_name: str | None) -> ClassificationSums:
        return ClassificationSums(
            label, weight_name, self.positive, self.positive_is_named, self.costs
        )

    def node_sums(self, nodes: Array, block: LabelledBlock, stats: Array) -> Array:
        """The odd labels are those that the model never saw."""
        rows = block.rows
        sums = np.zeros((len(stats), self.width + 1))
        ClassCounts().add(sums, nodes, rows.targets.clip(max=self.width), rows.weights, stats)
        return sums

    def outcomes(self, block: LabelledBlock, columns: Array) -> Array:
        return np.asarray(block.rows.targets == columns, float)

    def segments(
        self, sums: Array, effective_rows: Array, stats: Array, columns: Array
    ) -> pd.DataFrame:
        rows, found = sums.sum(axis=1), sums[np.arange(len(sums)), columns]
        rates, totals = found / rows, sums.sum(axis=0)[columns]
        low, high = _wilson_interval(rates, effective_rows)
        figures = {
            "rows": whole_if_possible(rows),
            "share": rows / rows.sum(),
            "rate": rates,
            "low": low,
            "high": high,
            "lift": rates / (totals / rows.sum()),
            "capture": pd.Series(found).groupby(columns).cumsum() / totals,
        }
        return pd.DataFrame(figures)

    def observed_rates(self, stats: Array, weights: Array, columns: Array) -> Array:
        found = stats[np.arange(len(columns)), columns]
        return np.asarray(found / np.where(weights > 0, weights, np.nan))

    @property
    def task(self) -> str:
        return counted(self.width, "class", "classes")

    def shown(self, name: str) -> str:
        if self.positive is None:
            return f"the predicted {name}"
        return f"how often {name} is {self.label.class_text(self.positive)}"

    def subject(self, name: str) -> str:
        if self.positive is None:
            return "the predicted class"
        return f"rows where {name} is {self.label.class_text(self.positive)}"

    def rate_text(self, rate: float, decimals: int) -> str:
        return percent(rate)

    def prediction_text(self, prediction: Any, decimals: int) -> str:
        return plain(self.label.shown(prediction))


def _wilson_interval(rates: Array, rows: Array) -> tuple[Array, Array]:
    """It holds for few rows, and for rates near 0 or 1."""
    centre = (rates * rows + Z_95**2 / 2) / (rows + Z_95**2)
    margin = Z_95 * np.sqrt(rates * (1 - rates) * rows + Z_95**2 / 4) / (rows + Z_95**2)
    return (centre - margin).clip(0, rates), (centre + margin).clip(rates, 1)
