"""Where two models put the same rows, and how each does on them, from one pass."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._backends.interface import Backend, merger_of
from .._data.blocks import Cells, has_label, row_weights
from .._errors import InputError
from .._model.comparison import MoveCounts
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._schema.columns import Column
from .._schema.unseen import Unseen
from .._targets.sums import LabelledBlock, Sums
from .encoding import ScoringEncoder, labelled_block
from .joint_reader import JointReader
from .matching import check_kind
from .measuring import warn_of_unlabelled

_KEYS = ["otherLeaf", "leaf", "otherChoice", "choice"]
_SAME_NUMBER = 1e-9  # Of a prediction's size. Two that differ by less are the same.


class Side(NamedTuple):
    """One of the two models."""

    fitted: Fitted
    label: Column | None  # None if the table has none, or if the models are not to be measured.
    lost: Sequence[int] = ()  # The features that the rows lack, which count as missing.


class _Moved(NamedTuple):
    pairs: pd.DataFrame
    sums: list[Sums]
    unseen: list[Unseen]

    def merge(self, other: "_Moved") -> "_Moved":
        pairs = pd.concat([self.pairs, other.pairs]).groupby(level=_KEYS).sum()
        sums = [one.merge(two) for one, two in zip(self.sums, other.sums, strict=True)]
        unseen = [one.merge(two) for one, two in zip(self.unseen, other.unseen, strict=True)]
        return _Moved(pairs, sums, unseen)


class _Placed(NamedTuple):
    """Where a model puts each row."""

    leaves: Array  # -1 in an ensemble.
    choices: Array  # The index of a class, or 0 for a number.
    numbers: Array  # What a regression predicts.


def count_moves(backend: Backend, own: Side, other: Side, weight: str | None) -> MoveCounts:
    counter = _MoveCounter(backend, [own, other], weight)

    def count(parts: Iterator[Cells]) -> _Moved | None:
        return merger_of(map(counter.count, parts), _Moved.merge)

    counted = backend.sum(counter.reader.layout, count, _Moved.merge)
    if counted is None or not counted.pairs["rows"].sum():
        raise InputError("The table is empty, or all its weights are 0. Check the input.")
    for unseen in counted.unseen:
        unseen.warn()
    measured = [sums for sums in counted.sums if sums.weight]
    if measured:
        warn_of_unlabelled(measured[0])
    return MoveCounts(counted.pairs.reset_index(), [sums.summary() for sums in measured], weight)


class _MoveCounter:
    def __init__(self, backend: Backend, sides: list[Side], weight: str | None) -> None:
        self._sides, self._weight, self._encoders = sides, weight, []
        for fitted, label, lost in sides:
            if label:
                check_kind(backend.fields.find(label.name, "labelCol"), label)
            wanted = [feature for feature in fitted.used_features if feature not in lost]
            self._encoders.append(ScoringEncoder(backend.fields, fitted, wanted, label, weight))
        self.reader = JointReader(self._encoders)

    def count(self, cells: Cells) -> _Moved:
        unseen = [encoder.new_unseen() for encoder in self._encoders]
        placed, blocks, sums = [], [], []
        for (fitted, label, lost), encoder, own_unseen in zip(
            self._sides, self._encoders, unseen, strict=True
        ):
            own = self.reader.cells_of(encoder, cells)
            values = encoder.values(own, own_unseen)
            values[list(lost)] = np.nan
            placed.append(_place(fitted, values))
            if label:
                blocks.append(labelled_block(values, own, encoder.layout, fitted.keeps_near_misses))
                sums.append(fitted.target.new_sums(label, self._weight))
                sums[-1].add(blocks[-1], fitted.score_groups(blocks[-1].rows.values))
        return _Moved(self._pairs(cells, placed, blocks), sums, unseen)

    def _pairs(
        self, cells: Cells, placed: list[_Placed], blocks: list[LabelledBlock]
    ) -> pd.DataFrame:
        own, other = placed
        weights = row_weights(cells, self.reader.layout).astype(float)
        change = abs(own.numbers - other.numbers)
        differs = change > _SAME_NUMBER * np.maximum(abs(own.numbers), abs(other.numbers))
        amounts, labelled = np.zeros(len(weights)), np.zeros(len(weights))
        if blocks:
            chosen = has_label(cells, self.reader.layout)
            labelled[chosen] = weights[chosen]
            amounts[chosen] = weights[chosen] * self._outcomes(blocks[0], own.choices[chosen])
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

    def _outcomes(self, block: LabelledBlock, choices: Array) -> Array:
        """What a rate averages: the label, or whether it is the positive or predicted class."""
        fitted, targets = self._sides[0].fitted, block.rows.targets
        if not fitted.target.decision:
            return targets
        counted_class = (
            choices if fitted.target.shown_column is None else fitted.target.shown_column
        )
        return np.asarray(targets == counted_class, float)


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
