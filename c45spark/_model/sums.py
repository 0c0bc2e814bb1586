"""Sums over scored rows, which merge across tasks."""

import operator
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._errors import InputError, warn
from .curves import GAIN_SHARES, Curve
from .metrics import ClassificationSummary, RegressionSummary, Summary, mean_cost
from .schema import Column, Value, value_text
from .scores import ScoredGroups
from .unseen import UnseenValues

UNSEEN_LABEL = "(unseen)"  # In the confusion matrix, for all labels that the model never saw.
_LEAST_PROBABILITY = 1e-15
_MOST_UNSEEN_CLASSES = 10_000
_MANTISSA_STEPS = 256


class LabelledBlock(NamedTuple):
    rows: Rows  # Those that have a label.
    unlabelled: int = 0  # How many others there were.
    unseen_classes: Sequence[Value] = ()  # Their targets follow those of the model's classes.


class NodeSums(NamedTuple):
    """Of the rows that end at each node.

    `sums` are (nodes, classes + 1) weights, the last of unseen labels. For regression they are
    (nodes, 3): the weighted sums of the powers 0, 1 and 2 of the label less the node's mean.
    """

    sums: Array
    squared_weights: Array
    negative_labels: int

    def merge(self, other: "NodeSums") -> "NodeSums":
        return NodeSums(*map(operator.add, self, other))


class Sums(ABC):
    def __init__(self, label: Column, weight_name: str | None) -> None:
        self.label, self.weight_name = label, weight_name
        self.rows = self.unlabelled = 0
        self.weight = self.squared_weights = 0.0

    def add(self, block: LabelledBlock, scored: Iterable[ScoredGroups]) -> None:
        """`scored` has each of the block's rows once."""
        self.rows += len(block.rows.weights)
        self.unlabelled += block.unlabelled
        for part in scored:
            weights = block.rows.weights[part.rows]
            self._add(block.rows.targets[part.rows], weights, part, block.unseen_classes)
            self.weight += weights.sum()
            self.squared_weights += weights @ weights

    def merge(self, other: Self) -> Self:
        self.rows += other.rows
        self.unlabelled += other.unlabelled
        self.weight += other.weight
        self.squared_weights += other.squared_weights
        return self

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def _add(
        self, actual: Array, weights: Array, scored: ScoredGroups, unseen: Sequence[Value]
    ) -> None: ...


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
        matrix = np.vstack([self.confusion, *(self._unseen[name] for name in unseen)])
        by_actual = _labelled_matrix(matrix, [*classes, *unseen], classes)
        figures = self._figures_by_class(matrix).set_axis(by_actual.index.rename("class"))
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
            cost=mean_cost(by_actual, classes, self.costs),
            reliability=curve.reliability(is_pooled=positive is None),
            roc=curve.roc(),
            gains=pd.DataFrame(gains, pd.Index(GAIN_SHARES, name="share")),
            positiveClass=None if positive is None else classes[positive],
            weightCol=self.weight_name,
            _by_actual=by_actual,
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

    def _add(
        self, actual: Array, weights: Array, scored: ScoredGroups, unseen: Sequence[Value]
    ) -> None:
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
        given = np.where(is_seen, probabilities[groups, labels % count], 0)
        self._loss -= weights @ np.log(given.clip(_LEAST_PROBABILITY))
        size = len(probabilities)
        cells = labels.clip(max=count) * size + groups
        by_label = np.bincount(cells, weights, (count + 1) * size).reshape(count + 1, size)
        totals = by_label.sum(axis=0)
        for label, column in enumerate(probabilities.T):
            own, rest = by_label[label], totals - by_label[label]
            self._squared_errors[label] += own @ (1 - column) ** 2 + rest @ column**2
            self.curves[label] = self.curves[label].with_weights(column, own, rest)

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


class RegressionSums(Sums):
    def __init__(self, label: Column, weight_name: str | None) -> None:
        super().__init__(label, weight_name)
        self.mean = 0.0
        self.spread = 0.0  # Around the mean, so that large labels lose no digits.
        self._squared_error = self._absolute_error = 0.0
        self._residuals: Array = np.empty(0)
        self._residual_weights: Array = np.empty(0)

    def merge(self, other: Self) -> Self:
        self._add_labels(other.weight, other.mean, other.spread)
        self._squared_error += other._squared_error
        self._absolute_error += other._absolute_error
        self._add_residuals(other._residuals, other._residual_weights)
        return super().merge(other)

    def summary(self) -> RegressionSummary:
        shares = self._residual_weights / self.weight
        return RegressionSummary(
            rows=self.rows,
            rmse=float(np.sqrt(self._squared_error / self.weight)),
            mae=float(self._absolute_error / self.weight),
            r2=float(1 - self._squared_error / self.spread) if self.spread else np.nan,
            weightCol=self.weight_name,
            residuals=pd.DataFrame({"residual": self._residuals, "share": shares}),
        )

    def _add(
        self, actual: Array, weights: Array, scored: ScoredGroups, unseen: Sequence[Value]
    ) -> None:
        mean = weights @ actual / (weights.sum() or 1)
        self._add_labels(weights.sum(), mean, weights @ (actual - mean) ** 2)
        residuals = actual - scored.estimates[scored.groups, 0]
        self._squared_error += weights @ residuals**2
        self._absolute_error += weights @ np.abs(residuals)
        self._add_residuals(rounded_coarsely(residuals[weights > 0]), weights[weights > 0])

    def _add_labels(self, weight: float, mean: float, spread: float) -> None:
        """It comes before `self.weight` takes in that weight."""
        shift, share = mean - self.mean, weight / (self.weight + weight or 1)
        self.spread += spread + shift**2 * self.weight * share
        self.mean += shift * share

    def _add_residuals(self, residuals: Array, weights: Array) -> None:
        indexes, self._residuals = pd.factorize(np.append(self._residuals, residuals), sort=True)
        self._residual_weights = np.bincount(indexes, np.append(self._residual_weights, weights))


def summary_over(folds: Sequence[Sums]) -> Summary:
    """Of the rows of all folds.

    Each fold has its own model, whose scores do not rank against another's. So a figure of
    ranking is the mean of the folds' own.
    """
    pooled = reduce(lambda total, fold: total.merge(fold), folds[1:], deepcopy(folds[0])).summary()
    if isinstance(pooled, RegressionSummary):
        return pooled
    own = cast(list[ClassificationSummary], [fold.summary() for fold in folds])
    means = pd.DataFrame([(each.auc, each.prAuc, each.ks) for each in own]).mean()
    by_class = pd.concat([each.perClass["auc"] for each in own], axis=1).mean(axis=1)
    auc, pr_auc, ks = means.tolist()
    return replace(
        pooled, auc=auc, prAuc=pr_auc, ks=ks, perClass=pooled.perClass.assign(auc=by_class)
    )


def rounded_coarsely(numbers: Array) -> Array:
    """To within 0.4%, which bounds how many different ones there are."""
    mantissas, exponents = np.frexp(numbers)
    return np.asarray(np.ldexp(np.rint(mantissas * _MANTISSA_STEPS) / _MANTISSA_STEPS, exponents))


def whole_if_possible(counts: Array) -> Array:
    is_whole = (counts == np.rint(counts)).all() and counts.max(initial=0) < 2**63
    return counts.astype(np.int64) if is_whole else counts


def _labelled_matrix(
    matrix: Array, actual: Sequence[Value], predicted: Sequence[Value]
) -> pd.DataFrame:
    return pd.DataFrame(
        whole_if_possible(matrix),
        pd.Index(list(actual), name="actual"),
        pd.Index(list(predicted), name="predicted"),
    )
