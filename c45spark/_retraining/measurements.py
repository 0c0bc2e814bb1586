"""What a run measures: its candidate, the current model, and how their data differs.

It makes one pass over the input, for the columns, and one over the rows that judge the two.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import pandas as pd

from .._algorithm.jit import Array
from .._backends.choosing import backend_for
from .._data.fields import AnyTable, Fields
from .._errors import InputError, without_warnings
from .._measuring.columns import ColumnState, Drift, Histograms, ValueCounts
from .._measuring.metrics import MetricSums
from .._measuring.one_pass import Side, TableRows
from .._measuring.two_models import Gains, Moves, PairedTest
from .._ml.model import FittedModel
from .._model.drift import STRONG_PSI
from .._model.fitted import Fitted
from .._schema.columns import NUMBER, TEXT, Column
from .._schema.roles import COUNT, WEIGHT
from .._scoring.encoding import can_read
from .._targets.sums import Sums
from .._targets.target import Target
from .candidate import CandidateModel, JudgingRows, Version
from .gates import Figures


@dataclass
class Measurements:
    target: type[Target]
    held_out_rows: int = 0
    candidate: Figures | None = None  # The metrics of each, if they could be measured fairly.
    current: Figures | None = None
    changed: float | None = None  # The share of the held-out rows whose prediction differs.
    gains: Gains = field(default_factory=lambda: Gains({}, {}))
    noise: dict[str, float] = field(default_factory=dict)  # Of fitting, for each gain over it.
    why_unfair: str | None = None  # Why the current model's hold-out cannot be found again.
    drift: pd.DataFrame | None = None
    tested: list[ColumnState] = field(default_factory=list)  # The current model's columns.
    histograms: list[Array] = field(default_factory=list)  # Of all its features.
    by_new_columns: Figures | None = None  # The metrics of those that a refit has left unused.
    notes: list[str] = field(default_factory=list)


def measure_candidate(candidate: CandidateModel, version: Version | None) -> Measurements:
    """`version` is the current one."""
    assert candidate.model
    model = candidate.model
    found = Measurements(model._target)
    if version is None:
        _measure_models(found, candidate.own_rows(), model, None)
        return found
    _check_same_task(version.model, model)
    current = _beside(version.model, model)
    _measure_columns(found, candidate.data.table, current, model)
    rows = candidate.rows_new_to_both(version)
    found.why_unfair = rows.why_unfair
    found.notes += [rows.note] if rows.note else []
    _measure_models(found, rows, model, current)
    if found.candidate and candidate.is_edited:
        probe = candidate.on_new_columns({each["name"] for each in version.report["schema"]})
        if probe:
            with without_warnings(), suppress(InputError):  # A validation input may lack them.
                found.by_new_columns = probe.evaluate(rows.table).toDict()
    return found


def measure_withdrawn(
    candidate: CandidateModel, withdrawn: FittedModel, current: Version
) -> Measurements:
    """The withdrawn model in the candidate's place, unless it cannot read the rows."""
    assert candidate.model
    found, rows = Measurements(withdrawn._target), candidate.rows_new_to_both(current)
    with without_warnings(), suppress(InputError):
        _measure_models(
            found, rows, *(_beside(each, candidate.model) for each in (withdrawn, current.model))
        )
    return found


def _beside(model: FittedModel, candidate: FittedModel) -> FittedModel:
    """A new spelling is a reason to retrain, and not to stop."""
    model = model.copy().setParams(labelCol=candidate.getLabelCol())
    model._fitted = model._fitted.without_refusals().showing_class_of(candidate._fitted)
    return model


def _measure_models(
    found: Measurements, judging: JudgingRows, model: FittedModel, current: FittedModel | None
) -> None:
    """Both are judged with the candidate's weights and costs."""
    group = Column(judging.group, NUMBER, "double") if judging.group else None
    own = model._fitted.without_refusals()
    sides = [Side(own, model._label, others=[group] if group else [])]
    with backend_for(judging.table) as backend:
        if current:
            is_fair, lost = not judging.why_unfair, _lost_features(backend.fields, current, model)
            label = current._label if is_fair else None
            sides.append(Side(current._fitted, label, lost, counts_unseen=is_fair))
        rows = TableRows(backend, sides, model._roles_on(backend, {WEIGHT: None, COUNT: None}))
        rows.keep()  # The paired test needs the sums first.
        labelled = [side for side in sides if side.label]
        metrics = [MetricSums(rows, side.fitted, number) for number, side in enumerate(labelled)]
        moves = [Moves(rows)] if current else []
        rows.measure(*metrics, *moves)
        rows.warn_of_unseen()
        sums = [each.sums for each in metrics]
        found.held_out_rows, found.candidate = sums[0].rows, _figures(sums[0], sums[0])
        metrics[0].warn_of_unlabelled()
        if found.candidate is None:
            return
        test = PairedTest(rows, sums, group)
        rows.measure(test)
    found.gains = test.gains()
    if current:
        found.changed = moves[0].counts().changed_share(own.target, current._fitted.target)
    if current and is_fair:
        found.current = _figures(sums[1], judge=sums[0])
        found.notes += (
            f"The current model was scored without {current.featureNames[feature]!r}, which is "
            "gone or has changed its kind."
            for feature in lost
        )
    if found.current:
        defined = (name for name in found.gains.over_rival if found.current[name] is not None)
        found.noise = {name: test.terms[0].noise(name, found.current[name]) for name in defined}


def _figures(sums: Sums, judge: Sums) -> Figures | None:
    summary = sums.summary_beside(judge)
    return summary.toDict() if summary else None


def _measure_columns(
    found: Measurements, table: AnyTable, current: FittedModel, candidate: FittedModel
) -> None:
    """Of the new data against the current model's training data."""
    fitted = _with_shared_codes(current._fitted, candidate._fitted)
    with backend_for(table) as backend:
        side = Side(fitted, lost=_lost_features(backend.fields, current, candidate))
        drift = Drift(backend.fields, side, current._roles) if fitted.profile else None
        histograms = drift or Histograms(side, fitted.used_features)
        kinds = {feature: fitted.schema.features[feature].kind for feature in fitted.used_features}
        values = ValueCounts([feature for feature, kind in kinds.items() if kind == NUMBER])
        TableRows(backend, [histograms.side]).measure(histograms, values)
    found.tested = histograms.states(lambda _: values.total or {})
    if drift is None:
        found.notes.append(
            "The current model was saved in format 1, and has no profile of its training "
            "columns. Drift is not measured, and its gates pass, until the next promotion."
        )
        return
    found.histograms = drift.histograms()
    found.drift = table = drift.table()
    for name, psi in table[table["psi"] >= STRONG_PSI][["feature", "psi"]].to_numpy():
        found.notes.append(
            f"Strong drift in {name!r} since the current model: its PSI is {psi:.2f}."
        )


def _with_shared_codes(current: Fitted, candidate: Fitted) -> Fitted:
    """A code for gaps that the candidate took for a value must show as drift."""
    theirs = {column.name.lower(): column.missing_codes for column in candidate.schema.features}

    def with_shared(column: Column) -> Column:
        shared = set(column.missing_codes) & set(theirs.get(column.name.lower(), ()))
        return replace(column, missing_codes=tuple(sorted(shared)))

    features = tuple(map(with_shared, current.schema.features))
    return replace(current, schema=replace(current.schema, features=features))


def _check_same_task(current: FittedModel, candidate: FittedModel) -> None:
    before, after = current._fitted.schema, candidate._fitted.schema
    if before.label.kind != after.label.kind:
        raise InputError(
            f"The store's current model predicts a {before.label.kind} label, and the candidate a "
            f"{after.label.kind} label. They cannot be compared: use a new --store."
        )
    if current._fitted.target.question != candidate._fitted.target.question:
        raise InputError(
            f"The store's current model predicts {current._fitted.target.task}, and the candidate "
            f"{candidate._fitted.target.task}. They cannot be compared: use a new --store."
        )
    if before.vector and after.vector and before.vector.lower() != after.vector.lower():
        raise InputError(
            f"The store's current model reads the vector {before.vector!r}, and the candidate "
            f"{after.vector!r}. They cannot be compared: use a new --store."
        )


def _lost_features(fields: Fields, current: FittedModel, candidate: FittedModel) -> list[int]:
    """Those that are gone, or have become another kind."""
    schema, theirs = current._fitted.schema, candidate._fitted.schema
    # Text can be read as numbers or dates, unless the candidate has found it to be words.
    texts = {*theirs.left_out, *(each.name for each in theirs.features if each.kind == TEXT)}

    def is_lost(column: Column) -> bool:
        if not can_read(fields, column):
            return True
        field = fields.find(column.name, "The current model")
        return field.kind == TEXT and field.name in texts and column.kind != TEXT

    features = () if schema.vector else schema.features
    return [feature for feature, column in enumerate(features) if is_lost(column)]
