"""Paired tests: whether a model is better than another, or than the base rate, on the same rows.

A metric is a weighted sum of one term for each row, and for AUC that is DeLong's. The standard
error of a difference comes from the squares of the rows' own differences, as in McNemar's test.
So a few rows never make a difference clear, however large it is on them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._backends.interface import Backend, add_each, merger_of
from .._data.blocks import Cells, Layout, has_label
from .._data.fields import Fields
from .._data.roles import GROUP
from .._model.fitted import Fitted
from .._schema.columns import Value
from .._targets.class_metrics import ClassificationSums, cost_of_pairs
from .._targets.number_metrics import RegressionSums
from .._targets.sums import LabelledBlock, ScoredGroups, Sums
from .encoding import ScoringEncoder
from .joint_reader import JointReader

_BUCKETS = 4096  # Groups are summed in so many, which bounds what a task returns.


class Gain(NamedTuple):
    """How much better one side does in a metric."""

    size: float
    error: float  # The standard error of the size.

    @property
    def in_errors(self) -> float:
        return self.size / self.error if self.error else 0.0


class Gains(NamedTuple):
    """By metric. Those are `r2`, or else `auc` with `accuracy` or `cost`."""

    over_base_rate: dict[str, Gain]
    over_rival: dict[str, Gain]  # Empty if there is none.


class Measured(NamedTuple):
    """A model, and its sums on the very rows of the test."""

    fitted: Fitted
    sums: Sums
    lost: Sequence[int] = ()  # The features that the rows lack, which count as missing.

    def encoder(self, fields: Fields) -> ScoringEncoder:
        wanted = [feature for feature in self.fitted.used_features if feature not in self.lost]
        return ScoringEncoder(fields, self.fitted, wanted, self.sums.label, self.sums.weight_name)


def paired_gains(
    backend: Backend, model: Measured, rival: Measured | None, group: str | None
) -> Gains:
    """The model's costs judge both. Rows that share their number in `group` count as one."""
    sides = [model, rival] if rival else [model]
    encoders = [side.encoder(backend.fields) for side in sides]
    reader = JointReader(encoders, group)
    terms = [_terms_for(side, model.fitted) for side in sides]

    def sum_block(cells: Cells) -> list[Array]:
        blocks = [
            encoder.labelled(reader.cells_of(encoder, cells), encoder.new_unseen())
            for encoder in encoders
        ]
        for side, block in zip(sides, blocks, strict=True):
            block.rows.values[list(side.lost)] = np.nan
        own, *others = (each.of_model(block) for each, block in zip(terms, blocks, strict=True))
        differences = own - np.array([terms[0].of_base_rate(blocks[0]), *others])
        differences *= blocks[0].rows.weights
        if group:
            return [_by_bucket(differences, _buckets(cells, reader.layout)), np.zeros(1)]
        return [differences.sum(axis=2, keepdims=True), (differences**2).sum(axis=2)]

    totals = backend.sum(
        reader.layout, lambda parts: merger_of(map(sum_block, parts), add_each), add_each
    )
    assert totals is not None
    sums, squares = totals
    errors = np.sqrt((sums**2).sum(axis=2) if group else squares)
    gains = [
        {
            name: Gain(float(size) * _share_of_sum(name), float(error))
            for name, size, error in zip(terms[0].metrics, sizes, own_errors, strict=True)
        }
        for sizes, own_errors in zip(sums.sum(axis=2), errors, strict=True)
    ]
    return Gains(gains[0], gains[1] if rival else {})


def _share_of_sum(metric: str) -> float:
    """AUC's terms count each pair of rows from both of its sides."""
    return 0.5 if metric == "auc" else 1.0


def _by_bucket(differences: Array, buckets: Array) -> Array:
    return np.apply_along_axis(lambda own: np.bincount(buckets, own, _BUCKETS), 2, differences)


def _buckets(cells: Cells, layout: Layout) -> Array:
    """Of the rows that have a label."""
    groups = np.asarray(cells.roles[GROUP])[has_label(cells, layout)]
    return (pd.util.hash_array(groups) % _BUCKETS).astype(np.intp)


class _ClassTerms:
    """Each row's terms, as (metrics, rows), for a weight of 1. More is better."""

    def __init__(self, fitted: Fitted, sums: ClassificationSums, judge: Fitted) -> None:
        self._fitted, self._curves, self._weight = fitted, sums.curves, sums.weight
        self._judge_classes, self._costs = judge.schema.classes, judge.costs
        self.metrics = ["auc", "accuracy" if judge.costs is None else "cost"]
        support = sums.support()
        self._ranked_classes = sum(weight > 0 for weight in support.values())
        classes = list(support)
        costs = np.array(list(support.values())) @ self._costs_of(classes, classes)
        self._cheapest_class = classes[costs.argmin()]

    def of_model(self, block: LabelledBlock) -> Array:
        classes, labels = self._fitted.schema.classes, block.rows.targets.astype(np.intp)
        costs = self._costs_of([*classes, *block.unseen_classes], classes)
        terms = np.zeros((2, len(labels)))
        for scored in self._fitted.score_groups(block.rows.values):
            actual, predicted = labels[scored.rows], scored.choices[scored.groups]
            terms[0, scored.rows] = self._auc_terms(scored, actual)
            terms[1, scored.rows] = -costs[actual, predicted] / self._weight
        return terms

    def of_base_rate(self, block: LabelledBlock) -> Array:
        """Those of giving every row the one class that does best."""
        actual = [*self._fitted.schema.classes, *block.unseen_classes]
        costs = self._costs_of(actual, [self._cheapest_class])[:, 0]
        terms = -costs[block.rows.targets.astype(np.intp)] / self._weight
        return np.array([np.zeros(len(terms)), terms])

    def _auc_terms(self, scored: ScoredGroups, actual: Array) -> Array:
        """A class that the model never saw ties every row, which adds nothing."""
        terms = np.zeros(len(actual))
        for label, curve in enumerate(self._curves):
            if curve.own.any() and curve.others.any():
                as_own, as_other = curve.auc_terms(scored.estimates[:, label])
                terms += np.where(actual == label, as_own[scored.groups], as_other[scored.groups])
        return terms / self._ranked_classes

    def _costs_of(self, actual: Sequence[Value], predicted: Sequence[Value]) -> Array:
        return cost_of_pairs(actual, predicted, self._judge_classes, self._costs)


class _NumberTerms:
    """As `_ClassTerms`, for regression."""

    metrics = ("r2",)

    def __init__(self, fitted: Fitted, sums: RegressionSums) -> None:
        self._fitted, self._mean = fitted, sums.mean
        self._spread = sums.spread or math.inf  # A constant label shows no difference.

    def of_model(self, block: LabelledBlock) -> Array:
        return self._terms(block, self._fitted.score(block.rows.values).estimates[:, 0])

    def of_base_rate(self, block: LabelledBlock) -> Array:
        return self._terms(block, self._mean)

    def _terms(self, block: LabelledBlock, predicted: Array | float) -> Array:
        return np.array([-((block.rows.targets - predicted) ** 2) / self._spread])


def _terms_for(side: Measured, judge: Fitted) -> _ClassTerms | _NumberTerms:
    if isinstance(side.sums, RegressionSums):
        return _NumberTerms(side.fitted, side.sums)
    assert isinstance(side.sums, ClassificationSums)
    return _ClassTerms(side.fitted, side.sums, judge)
