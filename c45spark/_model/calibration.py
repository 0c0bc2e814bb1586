"""A rising map from a model's probabilities to the rates that new rows show.

Each distinct probability gets the rate of its rows, shrunk toward a logistic curve through all
of them (Platt's). So well-filled leaves keep their own rates, and thin ones follow the curve.
Neighbours that are then out of order are pooled, as in isotonic regression.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._targets.curves import Curve

_PRIOR_ROWS, _GROUPS = 50.0, 30
_LEAST = 1e-6
_LEAST_SCORE = 1e-3  # A pure leaf's score is moved this far from 0 or 1, to have a logit.
_ODDS = np.exp(np.linspace(-8, 8, 65))  # The middle one is even, where a vote turns.
_SCORES = np.concatenate([[0], _ODDS / (1 + _ODDS), [1]])


class Calibration(NamedTuple):
    scores: list[list[float]]  # For each class, in rising order.
    rates: list[list[float]]

    @staticmethod
    def fit(probabilities: Array, counts: Array) -> "Calibration":
        """Both are (nodes, classes): the model's, and those of the rows that ended there."""
        rows = counts.sum(axis=1)
        return Calibration._of(
            _fit_class(*pair, rows) for pair in zip(probabilities.T, counts.T, strict=True)
        )

    @staticmethod
    def fit_curves(curves: Iterable[Curve]) -> "Calibration":
        """For a model with no leaves, groups of rows with near probabilities stand in for them."""
        tables = (curve.reliability(_GROUPS) for curve in curves)
        # The two empty groups at the ends keep the order of rows beyond the outermost means.
        return Calibration._of(
            _fit_class(
                np.append(table["predicted"], [0, 1]),
                np.append(table["observed"] * table["rows"], [0, 0]),
                np.append(table["rows"], [0, 0]),
            )
            for table in tables
        )

    @staticmethod
    def without_class_factors(factors: Array) -> "Calibration":
        """The map that divides each class's probability by its factor."""
        if len(factors) > 2:  # `apply` scales the rates to add up to 1.
            ends = np.array([0.0, 1.0])
            return Calibration._of((ends, ends * factors.min() / factor) for factor in factors)
        ratios = factors / factors[::-1]
        return Calibration._of((_SCORES, _odds_divided(_SCORES, ratio)) for ratio in ratios)

    def widened(self) -> "Calibration":
        """For scores beyond those that it was fitted on, which take the nearest odds ratio."""
        return Calibration._of(map(_widened, self.scores, self.rates))

    def for_classes(self, own: Sequence[object], wanted: Sequence[object]) -> "Calibration":
        """A class that is new to it keeps its probabilities."""
        curves = dict(zip(own, zip(self.scores, self.rates, strict=True), strict=True))
        unchanged = [0.0, 1.0], [_LEAST, 1 - _LEAST]
        scores, rates = zip(*(curves.get(name, unchanged) for name in wanted), strict=True)
        return Calibration(list(scores), list(rates))

    @staticmethod
    def _of(curves: Iterable[tuple[Array, Array]]) -> "Calibration":
        scores, rates = zip(*curves, strict=True)
        return Calibration([each.tolist() for each in scores], [each.tolist() for each in rates])

    def scores_of(self, rates: Array) -> Array:
        """The reverse of `apply`."""
        scores = np.column_stack(list(map(np.interp, rates.T, self.rates, self.scores)))
        return np.column_stack([1 - scores[:, 1], scores[:, 1]]) if rates.shape[1] == 2 else scores

    def apply(self, probabilities: Array) -> Array:
        rates = np.column_stack(list(map(np.interp, probabilities.T, self.scores, self.rates)))
        if rates.shape[1] == 2:  # A quotient could break a monotone order in its last bit.
            return np.column_stack([1 - rates[:, 1], rates[:, 1]])
        return np.asarray(rates / rates.sum(axis=1, keepdims=True))


def _odds_divided(scores: Array, ratio: float) -> Array:
    return np.asarray(scores / (scores + (1 - scores) * ratio))


def _widened(scores: list[float], rates: list[float]) -> tuple[Array, Array]:
    def beyond(end: int, others: Array) -> Array:
        score, rate = np.clip([scores[end], rates[end]], _LEAST, 1 - _LEAST)
        return _odds_divided(others, score * (1 - rate) / (rate * (1 - score))).clip(
            _LEAST, 1 - _LEAST
        )

    below, above = _SCORES[scores[0] > _SCORES], _SCORES[scores[-1] < _SCORES]
    wider = np.concatenate([beyond(0, below), rates, beyond(-1, above)])
    return np.concatenate([below, scores, above]), wider


def _fit_class(probabilities: Array, positives: Array, rows: Array) -> tuple[Array, Array]:
    if not positives.any():  # Rows without a rare class tell nothing about it.
        return np.array([0.0, 1.0]), np.array([_LEAST, 1 - _LEAST])
    scores, indexes = np.unique(probabilities.round(12), return_inverse=True)
    positives, rows = np.bincount(indexes, positives), np.bincount(indexes, rows)
    curve = _logistic_curve(scores, positives, rows)
    rates = (positives + _PRIOR_ROWS * curve) / (rows + _PRIOR_ROWS)
    return scores, _pooled(rates, rows + _LEAST).clip(_LEAST, 1 - _LEAST)


def _logistic_curve(scores: Array, positives: Array, rows: Array) -> Array:
    """Newton's method, on targets that are moved off 0 and 1 so that the fit stays finite."""
    clipped, negatives = scores.clip(_LEAST_SCORE, 1 - _LEAST_SCORE), rows - positives
    inputs = np.column_stack([np.ones(len(scores)), np.log(clipped / (1 - clipped))])
    targets = positives * (1 - 1 / (positives.sum() + 2)) + negatives / (negatives.sum() + 2)
    ridge, coefficients = np.diag([_LEAST, 1.0]), np.zeros(2)
    for _ in range(50):
        curve = 1 / (1 + np.exp(-inputs @ coefficients))
        slope = inputs.T @ (targets - rows * curve) - ridge @ coefficients
        step = np.linalg.solve((inputs.T * rows * curve * (1 - curve)) @ inputs + ridge, slope)
        coefficients += step / max(1.0, np.abs(step).max())
    return np.asarray(curve)


def _pooled(values: Array, weights: Array) -> Array:
    pools: list[tuple[float, float, int]] = []
    for value, weight in zip(values.tolist(), weights.tolist(), strict=True):
        size = 1
        while pools and pools[-1][0] > value:
            last, last_weight, last_size = pools.pop()
            value = (value * weight + last * last_weight) / (weight + last_weight)
            weight, size = weight + last_weight, size + last_size
        pools.append((value, weight, size))
    return np.repeat([pool[0] for pool in pools], [pool[2] for pool in pools])
