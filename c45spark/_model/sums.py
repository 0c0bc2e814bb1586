"""Sums over scored rows, which merge across tasks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._errors import InputError, warn
from .curves import Curve
from .metrics import ClassificationSummary, RegressionSummary, Summary
from .schema import Column
from .scores import ScoredGroups
from .unseen import UnseenValues

UNSEEN_LABEL = "(unseen)"  # stands for every label that the model was not trained on
_LEAST_PROBABILITY = 1e-15


class LabelledBlock(NamedTuple):
    rows: Rows  # Those that have a label. An unseen one has a negative target.
    unlabelled: int = 0  # How many others there were.
    unseen_labels: UnseenValues | None = None


class Sums(ABC):
    def __init__(self, label: Column) -> None:
        self.label, self.unseen = label, UnseenValues()
        self.rows = self.unlabelled = 0

    @property
    @abstractmethod
    def weight(self) -> float: ...

    def add(self, block: LabelledBlock, scored: Iterable[ScoredGroups]) -> None:
        """`scored` has each of the block's rows once."""
        self.rows += len(block.rows.weights)
        self.unlabelled += block.unlabelled
        if block.unseen_labels:
            self.unseen.merge(block.unseen_labels)
        for part in scored:
            self._add(block.rows.targets[part.rows], block.rows.weights[part.rows], part)

    def merge(self, other: Self) -> Self:
        self.rows += other.rows
        self.unlabelled += other.unlabelled
        self.unseen.merge(other.unseen)
        return self

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def _add(self, actual: Array, weights: Array, scored: ScoredGroups) -> None: ...


class ClassificationSums(Sums):
    def __init__(self, label: Column, positive: int | None) -> None:
        super().__init__(label)
        self.positive, self.classes = positive, label.categories
        self.squared_errors = np.zeros(len(self.classes))
        self.loss = 0.0
        self.confusion = np.zeros((len(self.classes) + 1, len(self.classes)))
        self.curves = [Curve()] * len(self.classes)

    @property
    def weight(self) -> float:
        return float(self.confusion.sum())

    def _add(self, actual: Array, weights: Array, scored: ScoredGroups) -> None:
        groups, probabilities = scored.groups, scored.estimates
        seen, count = actual >= 0, len(self.classes)
        labels = np.where(seen, actual, count).astype(np.intp)
        np.add.at(self.confusion, (labels, scored.choices[groups]), weights)
        given = np.where(seen, probabilities[groups, labels % count], 0)
        self.loss -= weights @ np.log(given.clip(_LEAST_PROBABILITY))
        size = len(probabilities)
        by_label = np.bincount(labels * size + groups, weights, (count + 1) * size)
        by_label = by_label.reshape(count + 1, size)
        totals = by_label.sum(axis=0)
        for label, column in enumerate(probabilities.T):
            own, others = by_label[label], totals - by_label[label]
            self.squared_errors[label] += own @ (1 - column) ** 2 + others @ column**2
            self.curves[label] = self.curves[label].with_weights(column, own, others)

    def merge(self, other: Self) -> Self:
        super().merge(other)
        self.loss += other.loss
        self.confusion += other.confusion
        self.squared_errors += other.squared_errors
        self.curves = list(map(Curve.merge, self.curves, other.curves))
        return self

    def summary(self) -> ClassificationSummary:
        self.check_labels()
        right = np.diag(self.confusion)
        support, predicted = self.confusion[:-1].sum(axis=1), self.confusion.sum(axis=0)
        figures = pd.DataFrame([curve.figures() for curve in self.curves])
        figures["recall"] = right / np.where(support > 0, support, np.nan)
        shown = list(range(len(self.classes))) if self.positive is None else [self.positive]
        curve = reduce(Curve.merge, (self.curves[label] for label in shown))
        per_class = {
            "precision": right / np.where(predicted > 0, predicted, 1),
            "recall": right / np.where(support > 0, support, 1),
            "f1": 2 * right / np.where(right > 0, support + predicted, 1),
            "auc": figures["auc"].to_numpy(),
            "support": whole_if_possible(support),
        }
        names = [*self.classes, UNSEEN_LABEL] if self.confusion[-1].any() else list(self.classes)
        matrix = whole_if_possible(self.confusion[: len(names)])
        return ClassificationSummary(
            rows=self.rows,
            accuracy=float(right.sum() / self.weight),
            logLoss=float(self.loss / self.weight),
            auc=float(figures["auc"].mean()),
            confusionMatrix=pd.DataFrame(
                matrix, pd.Index(names, name="actual"), pd.Index(self.classes, name="predicted")
            ),
            perClass=pd.DataFrame(per_class, pd.Index(self.classes, name="class")),
            brier=float(self.squared_errors[shown].sum() / self.weight),
            prAuc=float(figures["prAuc"].iloc[shown].mean()),
            ks=float(figures["ks"].iloc[shown].mean()),
            recall=float(figures["recall"].iloc[shown].mean()),
            reliability=curve.reliability(),
            roc=curve.roc(),
        )

    def check_labels(self) -> None:
        if not self.confusion[-1].any():
            return
        examples = self.unseen.describe(self.label)
        found = f": training had none like {examples}" if examples else ""
        if not self.confusion[:-1].any():
            raise InputError(
                f"Every label in {self.label.name!r} is unseen{found}. "
                "Spell the labels as in training."
            )
        share = self.confusion[-1].sum() / self.weight
        warn(f"{share:.1%} of the labels in {self.label.name!r} are unseen and count wrong{found}.")


class RegressionSums(Sums):
    def __init__(self, label: Column) -> None:
        super().__init__(label)
        self._weight = self._mean = 0.0
        self._spread = 0.0  # Around the mean, so that large labels lose no digits.
        self._squared_error = self._absolute_error = 0.0

    @property
    def weight(self) -> float:
        return self._weight

    def merge(self, other: Self) -> Self:
        super().merge(other)
        self._add_labels(other._weight, other._mean, other._spread)
        self._squared_error += other._squared_error
        self._absolute_error += other._absolute_error
        return self

    def summary(self) -> RegressionSummary:
        return RegressionSummary(
            rows=self.rows,
            rmse=float(np.sqrt(self._squared_error / self._weight)),
            mae=float(self._absolute_error / self._weight),
            r2=float(1 - self._squared_error / self._spread) if self._spread else np.nan,
        )

    def _add(self, actual: Array, weights: Array, scored: ScoredGroups) -> None:
        mean = weights @ actual / (weights.sum() or 1)
        self._add_labels(weights.sum(), mean, weights @ (actual - mean) ** 2)
        misses = np.abs(actual - scored.estimates[scored.groups, 0])
        self._squared_error += weights @ misses**2
        self._absolute_error += weights @ misses

    def _add_labels(self, weight: float, mean: float, spread: float) -> None:
        shift, share = mean - self._mean, weight / (self._weight + weight or 1)
        self._spread += spread + shift**2 * self._weight * share
        self._mean += shift * share
        self._weight += weight


def new_sums(label: Column, positive: int | None) -> Sums:
    return ClassificationSums(label, positive) if label.is_categorical else RegressionSums(label)


def whole_if_possible(counts: Array) -> Array:
    return counts.astype(np.int64) if (counts == np.rint(counts)).all() else counts
