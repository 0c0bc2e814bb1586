"""What a run measures: its candidate, the current model, and how their data differs."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._backends.choosing import backend_for, fields_of
from ..._data.fields import AnyTable
from ..._errors import InputError, without_warnings
from ..._ml.model import FittedModel
from ..._model.drift import STRONG_PSI
from ..._scoring.encoding import weight_for
from ..._scoring.matching import check_kind
from ..._scoring.measuring import measure, warn_of_unlabelled
from ..._scoring.moves import Side, count_moves
from ..._scoring.paired import Gains, Measured, paired_gains
from ..._scoring.tested_columns import ColumnState, check_tested_columns
from ..._targets.class_metrics import ClassificationSummary, ClassificationSums, mean_cost
from .candidate import CandidateModel, JudgingRows
from .gates import Figures
from .holdout import holdout_of
from .tables import with_nulls


@dataclass
class Measurements:
    held_out_rows: int = 0
    candidate: Figures | None = None  # The metrics of each, if they could be measured fairly.
    current: Figures | None = None
    changed: float | None = None  # The share of the held-out rows whose prediction differs.
    gains: Gains = field(default_factory=lambda: Gains({}, {}))
    why_unfair: str | None = None  # Why the current model's hold-out cannot be found again.
    drift: pd.DataFrame | None = None
    tested: list[ColumnState] = field(default_factory=list)  # The current model's columns.
    constant: list[str] = field(default_factory=list)  # Those of them that now have one value.
    notes: list[str] = field(default_factory=list)


def compare(
    candidate: CandidateModel, current: FittedModel | None, its_report: dict[str, Any]
) -> Measurements:
    assert candidate.model
    found, model = Measurements(), candidate.model
    if current is None:
        _measure(found, candidate.own_rows(), model, None)
        return found
    _check_same_task(current, model)
    # A new spelling counts as unseen here: it is a reason to retrain, and not to stop.
    current = current.setLabelCol(candidate.data.label).setHandleInvalid("keep")
    current._fitted = current._fitted.showing_class_of(model._fitted)
    _measure_columns(found, candidate.data.table, current, model)
    rows = candidate.rows_new_to_both(holdout_of(its_report))
    found.why_unfair = rows.why_unfair
    found.notes += [rows.note] if rows.note else []
    _measure(found, rows, model, None if rows.why_unfair else current)
    if found.candidate:
        found.changed = _share_changed(rows.table, model, current)
    return found


def _share_changed(table: AnyTable, model: FittedModel, current: FittedModel) -> float:
    own = model.copy().setHandleInvalid("keep")._fitted
    other = Side(current._fitted, None, _lost_features(table, current))
    with backend_for(table) as backend, without_warnings():  # Measuring has given them.
        weight = weight_for(backend.fields, None, model.getWeightCol())
        counts = count_moves(backend, Side(own, None), other, weight)
    return counts.changed_share(own.target, other.fitted.target)


def _measure(
    found: Measurements, rows: JudgingRows, model: FittedModel, current: FittedModel | None
) -> None:
    """Both are judged with the candidate's weights and costs."""
    weight = weight_for(fields_of(rows.table), None, model.getWeightCol()) or ""
    own = _measured(model.copy().setHandleInvalid("keep"), rows.table, weight)
    found.held_out_rows, found.candidate = own.sums.rows, _metrics(own, model)
    warn_of_unlabelled(own.sums)
    if found.candidate is None:
        return
    rival = None
    if current:
        rival = _measured(current, _adapted(rows.table, current, found.notes), weight)
        found.current = _metrics(rival, model)
    lost = _lost_features(rows.table, current) if current else []
    with backend_for(rows.table) as backend:
        found.gains = paired_gains(backend, own, rival and rival._replace(lost=lost), rows.group)


def _measured(model: FittedModel, table: AnyTable, weight: str) -> Measured:
    with model._rows(table, weight) as rows:
        [sums] = measure(rows, [model._fitted])
    return Measured(model._fitted, sums)


def _metrics(measured: Measured, candidate: FittedModel) -> Figures | None:
    """None if no row has a label that the model knows."""
    sums, judge = measured.sums, candidate._fitted
    if not (sums.confusion.any() if isinstance(sums, ClassificationSums) else sums.weight):
        return None
    summary = sums.summary()
    if isinstance(summary, ClassificationSummary):
        cost = mean_cost(summary._by_actual, judge.schema.classes, judge.costs)
        summary = replace(summary, cost=cost)
    return dict(summary.toDict())


def _measure_columns(
    found: Measurements, table: AnyTable, current: FittedModel, candidate: FittedModel
) -> None:
    """Of the new data against the current model's training data."""
    table, fitted = _adapted(table, current, []), current._fitted
    with backend_for(table) as backend:
        found.tested = check_tested_columns(backend, fitted).states
    profile = zip(candidate.featureNames, candidate._fitted.profile or [], strict=True)
    constant = {
        name for name, own in profile if np.count_nonzero(own.counts) == 1 and not own.rare_rows
    }
    found.constant = [each.column.name for each in found.tested if each.column.name in constant]
    if fitted.profile is None:
        found.notes.append(
            "The current model was saved in format 1, and has no profile of its training "
            "columns. Drift is not measured, and its gates pass, until the next promotion."
        )
        return
    found.drift = drift = current.drift(table)
    for name, psi in drift[drift["psi"] >= STRONG_PSI][["feature", "psi"]].to_numpy():
        found.notes.append(
            f"Strong drift in {name!r} since the current model: its PSI is {psi:.2f}."
        )


def _check_same_task(current: FittedModel, candidate: FittedModel) -> None:
    before, after = current._fitted.schema, candidate._fitted.schema
    if before.label.kind != after.label.kind:
        raise InputError(
            f"The store's current model predicts a {before.label.kind} label, and the candidate a "
            f"{after.label.kind} label. They cannot be compared: use a new --store."
        )
    if before.vector and after.vector and before.vector.lower() != after.vector.lower():
        raise InputError(
            f"The store's current model reads the vector {before.vector!r}, and the candidate "
            f"{after.vector!r}. They cannot be compared: use a new --store."
        )


def _lost_features(table: AnyTable, model: FittedModel) -> list[int]:
    """Those that are gone, or have become another kind."""
    fields, schema, lost = fields_of(table), model._fitted.schema, []
    for feature, column in enumerate(() if schema.vector else schema.features):
        try:
            check_kind(fields.find(column.name, "The current model"), column)
        except InputError:
            lost.append(feature)
    return lost


def _adapted(table: AnyTable, model: FittedModel, notes: list[str]) -> AnyTable:
    """The table, in which a lost feature is unknown to the model."""
    for feature in _lost_features(table, model):
        name = model.featureNames[feature]
        notes.append(
            f"The current model was scored without {name!r}, which is gone or has changed its kind."
        )
        table = with_nulls(table, name)
    return table
