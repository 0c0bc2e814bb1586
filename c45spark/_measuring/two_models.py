"""Two models on the same rows: where each puts them, and whether one is clearly better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._backends.interface import add_each
from .._errors import InputError
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.moves import MoveCounts
from .._schema.columns import Column
from .._schema.roles import EXPOSURE
from .._targets.sums import Sums
from .metrics import MetricSums
from .one_pass import Accumulator, TableBatch, TableRows

_KEYS = ["otherLeaf", "leaf", "otherChoice", "choice"]
_SAME_NUMBER = 1e-9  # Of a prediction's size. Two that differ by less are the same.
_BUCKETS = 4096  # Groups are summed in so many, which bounds what a task returns.


class _Placed(NamedTuple):
    """Where a model puts each row."""

    leaves: Array  # -1 in an ensemble.
    choices: Array  # The index of a class, or 0 if the target has no decision.
    numbers: Array  # What such a target predicts.


class Moves(Accumulator[TableBatch, pd.DataFrame]):
    """From the second side to the first. Its total has the `pairs` of `MoveCounts`."""

    def __init__(self, rows: TableRows) -> None:
        self._sides, first = rows.sides[:2], rows.sides[0]
        exposure = first.fitted.target.roles.get(EXPOSURE) if first.label else None
        self._weight_name = " and ".join(filter(None, (rows.weight_name, exposure))) or None

    def count(self, batch: TableBatch) -> pd.DataFrame:
        own, other = (_place(self._sides[side].fitted, batch.values(side)) for side in (0, 1))
        weights, change = batch.weights, abs(own.numbers - other.numbers)
        differs = change > _SAME_NUMBER * np.maximum(abs(own.numbers), abs(other.numbers))
        amounts, labelled = np.zeros(len(weights)), np.zeros(len(weights))
        # An effect needs the two arms' means, which these sums cannot give.
        if self._sides[0].label and not self._sides[0].fitted.target.compared_arms:
            chosen = batch.has_label
            labelled[chosen] = weights[chosen]
            amounts[chosen] = weights[chosen] * self._outcomes(batch, own.choices[chosen])
        rows = pd.DataFrame(
            {
                "otherLeaf": other.leaves,
                "leaf": own.leaves,
                "otherChoice": other.choices,
                "choice": own.choices,
                "rows": weights,
                "labelled": labelled,
                "amount": amounts,
                "differing": np.where(differs, weights, 0),
                "change": weights * change,
                "number": weights * own.numbers,
                "otherNumber": weights * other.numbers,
            }
        )
        return rows[weights > 0].groupby(_KEYS).sum()

    def merge(self, one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([one, other]).groupby(level=_KEYS).sum()

    def counts(self) -> MoveCounts:
        if self.total is None or not self.total["rows"].sum():
            raise InputError("The table is empty, or all its weights are 0. Check the input.")
        return MoveCounts(self.total.reset_index(), [], self._weight_name)

    def _outcomes(self, batch: TableBatch, choices: Array) -> Array:
        """What a rate averages: the label, or whether it is the positive or predicted class."""
        target, shown = self._sides[0].fitted.target, self._sides[0].fitted.target.shown_column
        columns = choices if shown is None else np.full(len(choices), shown)
        return target.outcomes(batch.labelled(0), columns)


def count_moves(rows: TableRows) -> MoveCounts:
    """With the metrics of both sides, if the rows have labels."""
    sides, moves = enumerate(rows.sides), Moves(rows)
    metrics = [MetricSums(rows, side.fitted, number) for number, side in sides if side.label]
    rows.measure(moves, *metrics)
    counts = moves.counts()
    rows.warn_of_unseen()
    measured = [each for each in metrics if each.sums.weight]
    if measured:
        measured[0].warn_of_unlabelled()
    return counts._replace(summaries=[each.sums.summary() for each in measured])


class Gain(NamedTuple):
    """How much better one side does in a metric."""

    size: float
    error: float  # The standard error of the size.

    @property
    def in_errors(self) -> float:
        return self.size / self.error if self.error else 0.0


class Gains(NamedTuple):
    """By metric, for those that have terms."""

    over_base_rate: dict[str, Gain]
    over_rival: dict[str, Gain]  # Empty if there is none.


class PairedTest(Accumulator[TableBatch, list[Array]]):
    """Whether the first side is better than the base rate, and than the second if `sums` has two.

    The standard error of a difference comes from the squares of the rows' own differences, as in
    McNemar's test. So a few rows never make a difference clear, however large it is on them.
    Rows that share their number in `group`, or else their groupCol, count as one.
    """

    def __init__(self, rows: TableRows, sums: Sequence[Sums], group: Column | None) -> None:
        self._sides, self._group = rows.sides, group
        self.terms = [own.terms(judge=sums[0]) for own in sums]

    def count(self, batch: TableBatch) -> list[Array]:
        own, *others = (self._terms_of(batch, side) for side in range(len(self.terms)))
        block = batch.labelled(0)
        differences = own - np.array([self.terms[0].of_base_rate(block), *others])
        groups = batch.column(self._group)[batch.has_label] if self._group else block.groups
        if groups is None:
            return [
                (differences @ block.rows.weights)[..., None],
                differences**2 @ block.squared_weights,
            ]
        differences *= block.rows.weights
        buckets = (pd.util.hash_array(groups) % _BUCKETS).astype(np.intp)
        sums = np.apply_along_axis(lambda own: np.bincount(buckets, own, _BUCKETS), 2, differences)
        return [sums, np.zeros(1)]

    def merge(self, one: list[Array], other: list[Array]) -> list[Array]:
        return add_each(one, other)

    def gains(self) -> Gains:
        assert self.total
        (sums, squares), metrics = self.total, self.terms[0].metrics
        errors = np.sqrt((sums**2).sum(axis=2) if sums.shape[2] > 1 else squares)
        over_base_rate, *over_rival = (
            {
                name: Gain(float(size) * metrics[name], float(error))
                for name, size, error in zip(metrics, sizes, own_errors, strict=True)
            }
            for sizes, own_errors in zip(sums.sum(axis=2), errors, strict=True)
        )
        return Gains(over_base_rate, over_rival[0] if over_rival else {})

    def _terms_of(self, batch: TableBatch, side: int) -> Array:
        block = batch.labelled(side)
        scored = self._sides[side].fitted.score_groups(block.rows.values)
        return self.terms[side].of_model(block, scored)


def _place(fitted: Fitted, values: Array) -> _Placed:
    count = values.shape[1]
    leaves = fitted.main_nodes(values) if isinstance(fitted, FittedLeaves) else np.full(count, -1)
    choices, numbers = np.zeros(count, int), np.zeros(count)
    for scored in fitted.score_groups(values):
        if fitted.target.decision:
            choices[scored.rows] = scored.choices[scored.groups]
        else:
            numbers[scored.rows] = scored.estimates[scored.groups, 0]
    return _Placed(leaves, choices, numbers)
