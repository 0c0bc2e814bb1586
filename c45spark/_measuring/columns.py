"""How a table's columns differ from a model's training rows: drift, and broken feeds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._backends.interface import Backend, add_each
from .._data.fields import ColumnSpec, Fields, role_columns
from .._errors import InputError
from .._model.drift import (
    Distribution,
    drift_table,
    no_profile,
    stability_index,
    unit_factor,
    unseen_share,
)
from .._model.fitted import Fitted
from .._schema.columns import BOOLEAN, NUMBER, TEXT, Column
from .._schema.roles import COUNT, MARK, WEIGHT
from .._scoring.encoding import present_features
from .._targets.sums import rounded_coarsely
from .one_pass import Accumulator, Side, TableBatch, TableRows, roles_in

_ENOUGH_ROWS = 100
_LEAST_LOSS = 0.4  # Of all rows: how many more than in training must lack a usable value.
_PSI_OF_ANOTHER_UNIT = 1.0  # Only a column that has moved this far may have changed its unit.

_Frequencies: TypeAlias = "dict[int, pd.Series[float]]"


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


class Histograms(Accumulator[TableBatch, list[Array]]):
    """Of some features, in the bins of training. `side` must be the pass's side at `number`."""

    def __init__(self, side: Side, features: Sequence[int], number: int = 0) -> None:
        self.side, self._features, self._number = side, features, number
        self._profile = _profile_of(side.fitted)

    def count(self, batch: TableBatch) -> list[Array]:
        """The rows, and each histogram: of all rows, above those that training would leave out."""
        values, are_left_out = batch.values(self._number), self._left_out(batch)
        rows = self._counts(batch)
        counts = [np.array([rows.sum(), rows[are_left_out].sum()])]
        for feature in self._features:
            histogram, own = self._profile[feature].histogram, values[feature]
            left_out = histogram(own[are_left_out], rows[are_left_out])
            counts.append(np.vstack([histogram(own, rows), left_out]))
        return counts

    def merge(self, one: list[Array], other: list[Array]) -> list[Array]:
        return add_each(one, other)

    @property
    def rows(self) -> int:
        return int(self.total[0][0]) if self.total else 0

    def states(self, frequencies: Callable[[list[int]], _Frequencies]) -> list[ColumnState]:
        """Of the tested columns. `frequencies` is asked only for numbers that have moved far."""
        if not (self.total and self.rows):
            return []
        fitted, states = self.side.fitted, {}
        counts = dict(zip(self._features, self.total[1:], strict=True))
        for feature in fitted.used_features:
            column, training = fitted.schema.features[feature], self._profile[feature]
            found = counts[feature][0]
            psi = stability_index(column, training, found) if fitted.profile else None
            unseen = unseen_share(column, training, found)
            states[feature] = ColumnState(column, float(found[-1] / self.rows), unseen, psi)
        if moved := [feature for feature in states if _may_have_another_unit(states[feature])]:
            by_feature = frequencies(moved)
            for feature in moved:
                own = by_feature[feature].sort_index()
                factor = unit_factor(self._profile[feature], own.index.to_numpy(), own.to_numpy())
                states[feature] = states[feature]._replace(unit_factor=factor)
        return list(states.values())

    def _left_out(self, batch: TableBatch) -> Array:
        return np.zeros(len(batch), bool)

    def _counts(self, batch: TableBatch) -> Array:
        """How many rows each stands for."""
        return np.ones(len(batch))


class Drift(Histograms):
    """Of all features. One that the model does not test may be absent, and is then missing."""

    def __init__(self, fields: Fields, side: Side, columns: ColumnSpec, number: int = 0) -> None:
        fitted, schema = side.fitted, side.fitted.schema
        if fitted.profile is None:
            raise no_profile()
        features = range(len(schema.features))
        absent = set(features) - {*present_features(fields, schema), *fitted.used_features}
        roles = role_columns(fields, roles_in(fields, columns.roles, {WEIGHT: None, COUNT: None}))
        self._weight, self._count = roles.get(WEIGHT), roles.get(COUNT)
        self._label = _label_in(fields, replace(schema.label, name=columns.label))
        self._mark = _mark_in(fields, columns.roles.get(MARK))
        own = Side(
            fitted.without_refusals(),
            lost=[*side.lost, *absent],
            features=features,
            others=list(filter(None, (self._weight, self._count, self._label, self._mark))),
            counts_unseen=False,
        )
        super().__init__(own, features, number)

    def table(self) -> pd.DataFrame:
        return drift_table(self.side.fitted.schema.features, self._profile, self.histograms())

    def histograms(self) -> list[Array]:
        """They count the rows that training would, unless that leaves only a few."""
        if self.total is None:
            raise InputError("The table is empty. Check the input.")
        (rows, left_out), *counts = self.total
        are_enough = rows - left_out >= min(_ENOUGH_ROWS, rows / 2)
        return [own[0] - own[1] if are_enough else own[0] for own in counts]

    def _left_out(self, batch: TableBatch) -> Array:
        are_left_out = super()._left_out(batch)
        if self._label:
            are_left_out |= np.isnan(batch.column(self._label))
        if self._weight:
            are_left_out |= batch.column(self._weight) == 0
        if self._mark:
            are_left_out |= batch.column(self._mark) == 0  # The code of its one category.
        return are_left_out

    def _counts(self, batch: TableBatch) -> Array:
        if self._count is None:
            return super()._counts(batch)
        return np.nan_to_num(batch.column(self._count), nan=1.0).clip(0)


class ValueCounts(Accumulator[TableBatch, _Frequencies]):
    """Of the rounded values of some of the first side's features."""

    def __init__(self, features: Sequence[int]) -> None:
        self._features = features

    def count(self, batch: TableBatch) -> _Frequencies:
        return {
            feature: pd.Series(rounded_coarsely(batch.values(0)[feature]))
            .value_counts(sort=False)
            .astype(float)
            for feature in self._features
        }

    def merge(self, one: _Frequencies, other: _Frequencies) -> _Frequencies:
        return {feature: own.add(other[feature], fill_value=0) for feature, own in one.items()}


class ColumnCheck(NamedTuple):
    rows: int
    states: list[ColumnState]
    warn_of_unseen: Callable[[], None]


def check_tested_columns(backend: Backend, fitted: Fitted) -> ColumnCheck:
    """One pass. Counting values would slow every scoring, so only a suspect column gets another."""

    def frequencies(features: list[int]) -> _Frequencies:
        counts = ValueCounts(features)
        TableRows(backend, [Side(fitted, features=features)]).measure(counts)
        return counts.total or {}

    histograms = Histograms(Side(fitted), fitted.used_features)
    rows = TableRows(backend, [histograms.side])
    rows.measure(histograms)
    return ColumnCheck(histograms.rows, histograms.states(frequencies), rows.warn_of_unseen)


def _mark_in(fields: Fields, name: str | None) -> Column | None:
    found = fields.find(name, "validationIndicatorCol") if name and name in fields else None
    if found is None or found.kind != BOOLEAN:
        return None
    return Column(found.name, BOOLEAN, found.type, (True,))


def _label_in(fields: Fields, label: Column) -> Column | None:
    """The label as the table has it, since only its gaps matter."""
    found = fields.find(label.name, "labelCol") if label.name in fields else None
    if found is None or found.kind not in (TEXT, BOOLEAN, NUMBER):
        return None
    codes = label.missing_codes if (found.kind == TEXT) == (label.kind == TEXT) else ()
    return Column(found.name, str(found.kind), found.type, missing_codes=codes)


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
