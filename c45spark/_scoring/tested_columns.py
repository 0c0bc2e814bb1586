"""The state of the columns that a model tests, in a table that it is about to meet."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._backends.interface import Backend, add_each, merger_of
from .._data.blocks import Cells
from .._model.drift import Distribution, stability_index, unit_factor, unseen_share
from .._model.fitted import Fitted
from .._schema.columns import NUMBER, Column
from .._schema.unseen import Unseen
from .._targets.sums import rounded_coarsely
from .encoding import ScoringEncoder

_LEAST_LOSS = 0.4  # Of all rows: how many more than in training must lack a usable value.
_PSI_OF_ANOTHER_UNIT = 1.0  # Only columns that have moved this far are read again.


class ColumnState(NamedTuple):
    column: Column
    missing: float  # Shares of the rows.
    unseen: float
    psi: float | None  # A model of format 1 has no profile to measure it by.
    unit_factor: float | None = None  # If the values are training's, multiplied by it.

    def loss(self, counts_missing: bool = True, counts_unseen: bool = True) -> str | None:
        """In words, if training had the column filled and most of it is now of no use."""
        missing, unseen = self.missing if counts_missing else 0, self.unseen if counts_unseen else 0
        if missing + unseen <= max(0.5, self.column.missing_rate + _LEAST_LOSS):
            return None
        shares = {"missing": missing, "unseen": unseen}
        now = " and ".join(
            f"{share:.0%} {name}" for name, share in shares.items() if share >= 0.005
        )
        return (
            f"{self.column.name!r} is {now}, where training had "
            f"{self.column.missing_rate:.0%} missing"
        )

    def other_unit(self) -> str | None:
        """In words, if the column seems to have changed its unit."""
        if self.unit_factor is None:
            return None
        return (
            f"{self.column.name!r} seems to be in another unit: its values are about "
            f"{float(f'{self.unit_factor:.2g}'):,g} times those of training"
        )


class ColumnCheck(NamedTuple):
    rows: int
    states: list[ColumnState]
    unseen: Unseen


_Counts = tuple[list[Array], Unseen]
_ValueCounts: TypeAlias = "pd.Series[float]"


def check_tested_columns(backend: Backend, fitted: Fitted) -> ColumnCheck:
    """One pass, and a second over any numbers that have moved far."""
    tested = fitted.used_features
    encoder, profile = ScoringEncoder(backend.fields, fitted, tested), _profile_of(fitted)

    def count(parts: Iterator[Cells]) -> _Counts | None:
        unseen = encoder.new_unseen()

        def histograms(cells: Cells) -> list[Array]:
            values = encoder.values(cells, unseen)
            own = (profile[feature].histogram(values[feature]) for feature in tested)
            return [np.array(values.shape[1]), *own]

        counts = merger_of(map(histograms, parts), add_each)
        return (counts, unseen) if counts else None

    def merge(one: _Counts, other: _Counts) -> _Counts:
        return add_each(one[0], other[0]), one[1].merge(other[1])

    counted = backend.sum(encoder.layout, count, merge)
    if counted is None or counted[0][0] == 0:
        return ColumnCheck(0, [], encoder.new_unseen())
    (rows, *histograms), unseen = counted
    states = {}
    for feature, found in zip(tested, histograms, strict=True):
        column, training = fitted.schema.features[feature], profile[feature]
        psi = stability_index(column, training, found) if fitted.profile else None
        missing = float(found[-1] / rows)
        states[feature] = ColumnState(column, missing, unseen_share(column, training, found), psi)
    moved = [feature for feature, state in states.items() if _may_have_another_unit(state)]
    for feature, values in zip(moved, _value_counts(backend, fitted, moved), strict=True):
        factor = unit_factor(profile[feature], values.index.to_numpy(), values.to_numpy())
        states[feature] = states[feature]._replace(unit_factor=factor)
    return ColumnCheck(int(rows), list(states.values()), unseen)


def _profile_of(fitted: Fitted) -> list[Distribution]:
    """Where the model has none, one that only tells known values from unseen and missing ones."""
    return fitted.profile or [
        Distribution([], [0] * column.code_count)
        if column.is_categorical
        else Distribution([np.inf], [0, 0])
        for column in fitted.schema.features
    ]


def _may_have_another_unit(state: ColumnState) -> bool:
    has_moved = (state.psi or 0) >= _PSI_OF_ANOTHER_UNIT
    return state.column.kind == NUMBER and has_moved and not state.loss()


def _value_counts(backend: Backend, fitted: Fitted, features: list[int]) -> list[_ValueCounts]:
    """Of each feature's rounded values, the lowest first."""
    if not features:
        return []
    encoder = ScoringEncoder(backend.fields, fitted, features)

    def count(cells: Cells) -> list[_ValueCounts]:
        columns = encoder.values(cells)[features]
        return [pd.Series(rounded_coarsely(own)).value_counts().astype(float) for own in columns]

    def merge(one: list[_ValueCounts], other: list[_ValueCounts]) -> list[_ValueCounts]:
        return [first.add(second, fill_value=0) for first, second in zip(one, other, strict=True)]

    counts = backend.sum(encoder.layout, lambda parts: merger_of(map(count, parts), merge), merge)
    return [each.sort_index() for each in counts or []]
