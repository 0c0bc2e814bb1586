"""How well classes were predicted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._errors import InputError, warn
from .._schema.columns import Column, Value, value_text
from .._schema.unseen import UnseenValues
from .curves import GAIN_SHARES, Curve
from .sums import (
    NOISE_OF_ERROR,
    LabelledBlock,
    ScoredGroups,
    Sums,
    Terms,
    none_if_nan,
    whole_if_possible,
)

UNSEEN_LABEL = "(unseen)"  # In the confusion matrix, for all labels that the model never saw.
_LEAST_PROBABILITY = 1e-15
_MOST_UNSEEN_CLASSES = 10_000
_NOISE_OF_AUC = 0.1  # Of its lead. It varies more than the error, since pruning does not aim at it.
_NOISE_OF_LOG_LOSS, _MOST_NOISE = 0.25, 0.15  # Of its lead likewise, and at most of its value.


@dataclass(frozen=True, repr=False, eq=False)
class ClassificationSummary:
    """How a classifier did. The matrix has actual classes as rows, and predicted as columns.

    `brier`, `prAuc`, `ks`, `recall` and `precision` are of `positiveClass`. Without one, `brier` is
    summed over the table's classes, the other figures are their means, and `reliability` and `roc`
    pool them. A class that the model never saw is one of them.

    With two classes, `cutoffs` says what each `threshold` on the probability of `positiveClass`
    would do: the share of the rows `flagged` from there up, their `precision` and `recall`, and
    the mean `cost` of a row.

    >>> model.evaluate(next_month).confusionMatrix
    """

    rows: int
    accuracy: float
    logLoss: float
    auc: float  # the mean over classes of one against the rest; NaN if the rows have one class
    confusionMatrix: pd.DataFrame
    perClass: pd.DataFrame
    brier: float = np.nan
    prAuc: float = np.nan
    ks: float = np.nan
    recall: float = np.nan
    reliability: pd.DataFrame = field(default_factory=pd.DataFrame)
    roc: pd.DataFrame = field(default_factory=pd.DataFrame)
    precision: float = np.nan
    cost: float = np.nan  # The mean cost of a row. Without a costMatrix, a mistake costs 1.
    gains: pd.DataFrame = field(default_factory=pd.DataFrame)
    positiveClass: Value | None = None
    weightCol: str | None = None  # The column that weighted the rows.
    cutoffs: pd.DataFrame = field(default_factory=pd.DataFrame)

    def toDict(self) -> dict[str, Any]:
        """The figures as plain values for JSON.

        >>> model.evaluate(next_month).toDict()["macroF1"]
        """
        names = [value_text(value) for value in self.perClass.index]
        per_class = self.perClass.set_axis(names).map(none_if_nan).astype(object)
        return {
            "rows": self.rows,
            "weightCol": self.weightCol,
            "accuracy": self.accuracy,
            "logLoss": self.logLoss,
            "auc": none_if_nan(self.auc),
            "macroF1": float(self.perClass["f1"][self.perClass["support"] > 0].mean()),
            **{
                name: none_if_nan(getattr(self, name))
                for name in ("brier", "prAuc", "ks", "recall", "precision", "cost")
            },
            "reliability": self.reliability.to_dict("records"),
            "classes": names[: self.confusionMatrix.shape[1]],
            "confusionMatrix": self.confusionMatrix.to_numpy().tolist(),
            "perClass": per_class.where(per_class.notna(), None).to_dict("index"),
        }

    def __repr__(self) -> str:
        figures = f"rows={self.rows}, accuracy={self.accuracy:.4f}, auc={self.auc:.4f}"
        weighted = f", weightCol={self.weightCol!r}" if self.weightCol else ""
        return f"ClassificationSummary({figures}{weighted})"


def _cost_of_pairs(
    actual: Sequence[Value],
    predicted: Sequence[Value],
    classes: Sequence[Value],
    costs: Array | None,
) -> Array:
    """As (actual, predicted). `costs` are among `classes`, and any other mistake costs 1."""
    table = np.not_equal.outer(np.array(actual, object), np.array(predicted, object)).astype(float)
    if costs is None:
        return np.asarray(table)
    places = {value: place for place, value in enumerate(classes)}
    rows = np.array([places.get(value, -1) for value in actual])
    columns = np.array([places.get(value, -1) for value in predicted])
    are_known = np.logical_and.outer(rows >= 0, columns >= 0)
    return np.asarray(np.where(are_known, costs[np.ix_(rows, columns)], table))


def _log_likelihoods(labels: Array, scored: ScoredGroups, least: float) -> Array:
    """A class that the model never saw has no probability."""
    count = scored.estimates.shape[1]
    given = np.where(labels < count, scored.estimates[scored.groups, labels % count], 0)
    return np.asarray(np.log(given.clip(least)))


class ClassificationSums(Sums):
    def __init__(
        self,
        label: Column,
        weight_name: str | None,
        positive: int | None,
        positive_is_named: bool,
        costs: Array | None,
    ) -> None:
        super().__init__(label, weight_name)
        self._positive, self._positive_is_named, self.costs = positive, positive_is_named, costs
        count = len(label.categories)
        self.confusion = np.zeros((count, count))
        self.curves = [Curve()] * count
        self._unseen: dict[Value, Array] = {}  # Each unseen class's row of the confusion matrix.
        self._squared_errors, self._loss = np.zeros(count), 0.0

    def merge(self, other: Self) -> Self:
        self.confusion += other.confusion
        self.curves = list(map(Curve.merge, self.curves, other.curves))
        for name, predicted in other._unseen.items():
            self._add_unseen(name, predicted)
        self._squared_errors += other._squared_errors
        self._loss += other._loss
        return super().merge(other)

    def summary(self) -> ClassificationSummary:
        self.check_labels()
        classes, unseen = self.label.categories, sorted(self._unseen)
        matrix = self._by_actual()
        figures = self._figures_by_class(matrix).set_axis(
            pd.Index([*classes, *unseen], name="class")
        )
        # The rarer of two classes is no positive one in a table that has more.
        positive = self._positive if self._positive_is_named or not unseen else None
        shown = list(range(len(classes))) if positive is None else [positive]
        counted = figures if positive is None else figures.iloc[shown]
        means = counted[counted["support"] > 0].mean()
        curve = reduce(Curve.merge, (self.curves[label] for label in shown))
        gains = {
            classes[label]: self.curves[label].gains() for label in shown if matrix[label].any()
        }
        return ClassificationSummary(
            rows=self.rows,
            accuracy=float(np.trace(self.confusion) / self.weight),
            logLoss=float(self._loss / self.weight),
            auc=float(figures["auc"].mean()),
            confusionMatrix=self._shown_matrix(),
            perClass=figures[["precision", "recall", "f1", "auc", "support"]],
            brier=float(counted["squares"].sum() / self.weight),
            prAuc=float(means["prAuc"]),
            ks=float(means["ks"]),
            recall=float(means["recall"]),
            precision=float(means["precision"]),
            cost=self._mean_cost(self),
            reliability=curve.reliability(is_pooled=positive is None),
            roc=curve.roc(),
            gains=pd.DataFrame(gains, pd.Index(GAIN_SHARES, name="share")),
            positiveClass=None if positive is None else classes[positive],
            weightCol=self.weight_name,
            cutoffs=self._cutoffs(positive),
        )

    def figures(self) -> dict[str, float]:
        figures, positive = super().figures(), self._positive
        if positive is None or not self.confusion.any():
            return figures
        flagged, actual = self._by_actual()[:, positive], self.confusion[positive].sum()
        others = self.weight - actual
        return figures | {
            "rate": actual / self.weight,
            "estimate": self.curves[positive].mean_probability,
            "flagged": flagged.sum() / self.weight,
            "falsePositiveRate": (flagged.sum() - flagged[positive]) / (others or np.nan),
        }

    def summary_beside(self, judge: Self) -> ClassificationSummary | None:
        if not self.confusion.any():
            return None
        return replace(self.summary(), cost=self._mean_cost(judge))

    def terms(self, judge: Self) -> Terms:
        return _ClassTerms(self, judge)

    @classmethod
    def summary_over(cls, folds: Sequence[Self]) -> ClassificationSummary:
        """Each fold has its own model, whose scores do not rank against another's.

        So a figure of ranking is the mean of the folds' own.
        """
        pooled = cast(ClassificationSummary, super().summary_over(folds))
        own = [fold.summary() for fold in folds]
        auc, pr_auc, ks = pd.DataFrame([(each.auc, each.prAuc, each.ks) for each in own]).mean()
        by_class = pd.concat([each.perClass["auc"] for each in own], axis=1).mean(axis=1)
        return replace(
            pooled, auc=auc, prAuc=pr_auc, ks=ks, perClass=pooled.perClass.assign(auc=by_class)
        )

    def support(self) -> dict[Value, float]:
        """The weight of each class, seen or not."""
        seen = dict(zip(self.label.categories, self.confusion.sum(axis=1).tolist(), strict=True))
        return seen | {name: float(self._unseen[name].sum()) for name in sorted(self._unseen)}

    def check_labels(self) -> None:
        if not self._unseen:
            return
        ranks = sorted(self._unseen, key=lambda name: (self._unseen[name].sum(), str(name)))
        examples = UnseenValues(
            examples=Counter({value_text(name): rank for rank, name in enumerate(ranks)})
        )
        found = f"training had none like {examples.describe(self.label)}"
        if not self.confusion.any():
            raise InputError(
                f"Every label in {self.label.name!r} is unseen: {found}. "
                "Spell the labels as in training."
            )
        share = 1 - self.confusion.sum() / self.weight
        warn(
            f"{share:.1%} of the labels in {self.label.name!r} are unseen and count wrong: {found}."
        )

    def _add(self, block: LabelledBlock, scored: ScoredGroups) -> None:
        actual, weights = block.rows.targets[scored.rows], block.rows.weights[scored.rows]
        unseen = block.unseen_classes
        groups, probabilities, count = scored.groups, scored.estimates, len(self.curves)
        labels, predicted = actual.astype(np.intp), scored.choices[groups]
        is_seen = labels < count
        np.add.at(self.confusion, (labels[is_seen], predicted[is_seen]), weights[is_seen])
        if unseen:
            self._check_unseen_count(len(unseen))
            others = np.zeros((len(unseen), count))
            np.add.at(others, (labels[~is_seen] - count, predicted[~is_seen]), weights[~is_seen])
            for index in np.flatnonzero(others.any(axis=1)).tolist():
                self._add_unseen(unseen[index], others[index])
        self._loss -= weights @ _log_likelihoods(labels, scored, _LEAST_PROBABILITY)
        size = len(probabilities)
        cells = labels.clip(max=count) * size + groups
        by_label = np.bincount(cells, weights, (count + 1) * size).reshape(count + 1, size)
        totals = by_label.sum(axis=0)
        for label, column in enumerate(probabilities.T):
            own, rest = by_label[label], totals - by_label[label]
            self._squared_errors[label] += own @ (1 - column) ** 2 + rest @ column**2
            self.curves[label] = self.curves[label].with_weights(column, own, rest)

    def _cutoffs(self, positive: int | None) -> pd.DataFrame:
        classes = self.label.categories
        if positive is None or len(classes) != 2:
            return pd.DataFrame()
        in_order = classes[positive], classes[1 - positive]
        return self.curves[positive].cutoffs(
            _cost_of_pairs(in_order, in_order, classes, self.costs)
        )

    def _by_actual(self) -> Array:
        """The confusion matrix, with a row for each unseen class."""
        return np.vstack([self.confusion, *(self._unseen[name] for name in sorted(self._unseen))])

    def _mean_cost(self, judge: Self) -> float:
        actual, weights = list(self.support()), self._by_actual()
        costs = _cost_of_pairs(actual, self.label.categories, judge.label.categories, judge.costs)
        return float((costs * weights).sum() / weights.sum())

    def _add_unseen(self, name: Value, predicted: Array) -> None:
        self._unseen[name] = self._unseen.get(name, 0) + predicted
        self._check_unseen_count(len(self._unseen))

    def _check_unseen_count(self, count: int) -> None:
        if count > _MOST_UNSEEN_CLASSES:
            raise InputError(
                f"{self.label.name!r} has more than {_MOST_UNSEEN_CLASSES:,} labels that are "
                "unseen. Check labelCol."
            )

    def _figures_by_class(self, matrix: Array) -> pd.DataFrame:
        """`matrix` has a row for each unseen class too. The model gives those no probability."""
        support, known = matrix.sum(axis=1), len(self.curves)
        right, predicted = np.zeros(len(matrix)), np.zeros(len(matrix))
        right[:known], predicted[:known] = np.diag(self.confusion), matrix.sum(axis=0)
        unseen = [
            Curve(np.zeros(1, np.int64), np.array([own]), np.array([self.weight - own]))
            for own in support[known:]
        ]
        return pd.DataFrame([curve.figures() for curve in [*self.curves, *unseen]]).assign(
            precision=right / np.where(predicted > 0, predicted, 1),
            recall=right / np.where(support > 0, support, 1),
            f1=2 * right / np.where(right > 0, support + predicted, 1),
            support=whole_if_possible(support),
            squares=np.append(self._squared_errors, support[known:]),
        )

    def _shown_matrix(self) -> pd.DataFrame:
        classes = self.label.categories
        if not self._unseen:
            return _labelled_matrix(self.confusion, classes, classes)
        matrix = np.vstack([self.confusion, sum(self._unseen.values())])
        return _labelled_matrix(matrix, [*classes, UNSEEN_LABEL], classes)


class _ClassTerms(Terms):
    """AUC's are DeLong's, which count each pair of rows from both of its sides."""

    def __init__(self, sums: ClassificationSums, judge: ClassificationSums) -> None:
        self._classes, self._curves, self._weight = sums.label.categories, sums.curves, sums.weight
        self._judge_classes, self._costs = judge.label.categories, judge.costs
        self.metrics = {
            "auc": 0.5,
            "accuracy" if judge.costs is None else "cost": 1.0,
            "logLoss": 1.0,
        }
        # The rows cannot tell smaller probabilities apart, and a few pure leaves would decide all.
        self._least = 1 / (sums.rows + 1)
        support = sums.support()
        self._ranked_classes = sum(weight > 0 for weight in support.values())
        self._support, classes = support, list(support)
        costs = np.array(list(support.values())) @ self._costs_of(classes, classes)
        self._cheapest_class = classes[costs.argmin()]

    def of_model(self, block: LabelledBlock, scored: Iterable[ScoredGroups]) -> Array:
        labels = block.rows.targets.astype(np.intp)
        costs = self._costs_of([*self._classes, *block.unseen_classes], self._classes)
        terms = np.zeros((3, len(labels)))
        for part in scored:
            actual, predicted = labels[part.rows], part.choices[part.groups]
            terms[0, part.rows] = self._auc_terms(part, actual)
            terms[1, part.rows] = -costs[actual, predicted] / self._weight
            terms[2, part.rows] = _log_likelihoods(actual, part, self._least) / self._weight
        return terms

    def of_base_rate(self, block: LabelledBlock) -> Array:
        actual = [*self._classes, *block.unseen_classes]
        costs = self._costs_of(actual, [self._cheapest_class])[:, 0]
        shares = np.array([self._support[name] for name in actual]) / self._weight
        by_class = np.array([np.zeros(len(actual)), -costs, np.log(shares.clip(self._least))])
        return np.asarray(by_class[:, block.rows.targets.astype(np.intp)] / self._weight)

    def noise(self, metric: str, value: float) -> float:
        if metric == "auc":
            return _NOISE_OF_AUC * (value - 0.5)
        if metric == "logLoss":
            shares = (
                np.array([weight for weight in self._support.values() if weight]) / self._weight
            )
            of_lead = _NOISE_OF_LOG_LOSS * (-shares @ np.log(shares) - value)
            return float(np.clip(of_lead, NOISE_OF_ERROR * value, _MOST_NOISE * value))
        return NOISE_OF_ERROR * (1 - value if metric == "accuracy" else value)

    def _auc_terms(self, scored: ScoredGroups, actual: Array) -> Array:
        """A class that the model never saw ties every row, which adds nothing."""
        terms = np.zeros(len(actual))
        for label, curve in enumerate(self._curves):
            if curve.own.any() and curve.others.any():
                as_own, as_other = curve.auc_terms(scored.estimates[:, label])
                terms += np.where(actual == label, as_own[scored.groups], as_other[scored.groups])
        return terms / self._ranked_classes

    def _costs_of(self, actual: Sequence[Value], predicted: Sequence[Value]) -> Array:
        return _cost_of_pairs(actual, predicted, self._judge_classes, self._costs)


def _labelled_matrix(
    matrix: Array, actual: Sequence[Value], predicted: Sequence[Value]
) -> pd.DataFrame:
    return pd.DataFrame(
        whole_if_possible(matrix),
        pd.Index(list(actual), name="actual"),
        pd.Index(list(predicted), name="predicted"),
    )
