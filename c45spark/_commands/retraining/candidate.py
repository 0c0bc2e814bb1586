"""A candidate, and its comparison with whichever version is current."""

from dataclasses import replace
from typing import Any

from ..._backends.choosing import fields_of
from ..._data.columns import AnyTable
from ..._errors import InputError, warn
from ..._ml.dataset import ParamsOwner
from ..._ml.estimator import C45Estimator
from ..._ml.loading import load_model
from ..._ml.model import FittedModel
from ..._model.drift import STRONG_PSI
from ..._model.metrics import ClassificationSummary, mean_cost
from ..._scoring.encoding import weight_for
from ..._scoring.matching import check_kind
from ..._storage.store import Store
from ..job import Job
from ..reading import read_input, remember_reading, with_declarations
from ..training import describe_columns
from .changes import changes
from .gates import Gates
from .holdout import SCHEME, Holdout, choose_holdout, holdout_of
from .tables import count_labelled, is_empty, with_nulls

Report = dict[str, Any]


class CandidateModel:
    """`model` is None if the rows were too few to train on, which a gate has foreseen."""

    def __init__(
        self,
        job: Job,
        estimator: C45Estimator[FittedModel],
        gates: Gates,
        store: Store,
        current: str | None,
    ) -> None:
        self._job, self._gates, self._store = job, gates, store
        self._data = read_input(job)
        self._holdout: Holdout | None = None
        training = self._data.table
        if not job.options.keys() & {"validation_input", "validation_table"}:
            earlier = holdout_of(store.read_report(current)) if current else None
            self._holdout = choose_holdout(training, job.options, earlier)
            training = self._holdout.rows(training, held_out=False)
        self._rows = count_labelled(training, self._data.label)
        self.model: FittedModel | None = None
        too_few = self._gates.failures({"rows": self._rows}, None, None)
        if not too_few:
            estimator = with_declarations(_without_key(estimator, self._holdout), self._data)
            self.model = estimator.fit(training)
            remember_reading(self.model, self._data, job.options)

    def report(self, current: str | None) -> Report:
        report: Report = {
            "rows": self._rows,
            "comparedWith": current,
            "gates": self._gates.limits,
            "notes": [],
        }
        metrics: Report = {"candidate": None, "current": None}
        if self.model:
            fitted, held_out = self.model._fitted, self._held_out_rows(current, report["notes"])
            report["heldOutRows"] = count_labelled(held_out, self._data.label)
            report["leaves"] = fitted.leaf_count
            report["model"] = repr(self.model)
            report["params"] = {
                param.name: value
                for param, value in self.model.extractParamMap().items()
                if param.name != "scratchDir"
            }
            report["schema"] = describe_columns(self._data, self.model)
            report["holdout"] = self._holdout and self._holdout._asdict()
            if report["heldOutRows"]:
                metrics["candidate"] = _metrics(self.model, self.model, held_out)
            if current:
                rival = load_model(self._store.files, self._store.model_path(current))
                _check_same_task(rival, self.model)
                rival.setLabelCol(self._data.label)
                report |= _drift(rival, _adapted(self._data.table, rival, []), report["notes"])
            if current and report["heldOutRows"]:
                _judge_alike(rival, self.model)
                metrics["current"] = _metrics(
                    rival, self.model, _adapted(held_out, rival, report["notes"])
                )
                report["changes"] = changes(rival, self.model)
        reasons = self._gates.failures(report, metrics["candidate"], metrics["current"])
        if not reasons and not metrics["candidate"]:
            raise InputError(
                "No labelled row was held out. Raise --holdout-fraction, name a --holdout-key, "
                "or give --validation-input."
            )
        for note in report["notes"]:
            warn(note)
        return {
            "promoted": not reasons,
            "reason": "; ".join(reasons) or "it passed every gate",
            "metrics": metrics,
        } | report

    def _held_out_rows(self, current: str | None, notes: list[str]) -> AnyTable:
        """The rows that neither model has trained on."""
        if self._holdout is None:
            return read_input(self._job, self.model, "validation_").table
        rows = self._holdout.rows(self._data.table, held_out=True)
        earlier = holdout_of(self._store.read_report(current)) if current else self._holdout
        if earlier and earlier.can_split(rows):
            renewed = earlier._replace(scheme=SCHEME)
            if earlier != renewed and not is_empty(
                renewed.rows(earlier.rows(self._data.table, True), False)
            ):
                notes.append(_older_scheme(earlier.scheme))
            return rows if earlier == self._holdout else earlier.rows(rows, held_out=True)
        notes.append(
            "The current model's hold-out cannot be found again, so it may have trained on some "
            "of these rows, which favours it. A --holdout-key or --validation-input avoids that."
        )
        return rows


def _older_scheme(scheme: int) -> str:
    of_java = (
        "If one run used Java 19 or later and the other did not, the current model may have "
        "trained on some of them, and the two are not comparable. "
    )
    return (
        "The current model's hold-out used an older scheme, so the comparison has only the rows "
        f"that both schemes hold out. {of_java if scheme == 1 else ''}This ends with the next "
        "promotion."
    )


def _metrics(model: FittedModel, candidate: FittedModel, table: AnyTable) -> Report:
    """Every model is judged with the candidate's weights and costs.

    A new spelling counts as unseen here: it is a reason to retrain, and not to stop.
    """
    weight = weight_for(fields_of(table), None, candidate.getWeightCol())
    summary = model.copy().setHandleInvalid("keep")._summary(table, weight or "")
    if isinstance(summary, ClassificationSummary):
        judge = candidate._fitted
        summary = replace(
            summary, cost=mean_cost(summary._by_actual, judge.schema.classes, judge.costs)
        )
    return dict(summary.toDict())


def _without_key(estimator: ParamsOwner, holdout: Holdout | None) -> ParamsOwner:
    """A key names rows, so it is a feature only if featureCols asks for it."""
    if (
        holdout
        and holdout.keyed
        and estimator.getFeatureCols() is None
        and not estimator.getFeaturesCol()
    ):
        estimator.setExcludeCols(list(dict.fromkeys(estimator.getExcludeCols() + holdout.columns)))
    return estimator


def _drift(current: FittedModel, table: AnyTable, notes: list[str]) -> Report:
    """Of the new data against the current model's training data."""
    if current._fitted.profile is None:
        notes.append(
            "The current model was saved in format 1, and has no profile of its training "
            "columns. Drift is not measured, and its gates pass, until the next promotion."
        )
        return {}
    drift = current.drift(table)
    for name, psi in drift[drift["psi"] >= STRONG_PSI][["feature", "psi"]].to_numpy():
        notes.append(f"Strong drift in {name!r} since the current model: its PSI is {psi:.2f}.")
    return {
        "drift": drift.to_dict("records"),
        "worstPsi": float(drift["psi"].max()),
        "worstUnseen": float(drift["unseen"].max()),
    }


def _judge_alike(current: FittedModel, candidate: FittedModel) -> None:
    """Recall must be of one class in both, though another may have become the rarer."""
    positive, classes = candidate._fitted.positive, current._fitted.schema.classes
    name = None if positive is None else candidate.classes[positive]
    current._fitted = replace(
        current._fitted,
        positive=classes.index(name) if name in classes else None,
        positive_is_named=candidate._fitted.positive_is_named,
    )


def _check_same_task(current: FittedModel, candidate: FittedModel) -> None:
    before, after = current._fitted.schema.label, candidate._fitted.schema.label
    if before.kind != after.kind:
        raise InputError(
            f"The store's current model predicts a {before.kind} label, and the candidate a "
            f"{after.kind} label. They cannot be compared: use a new --store."
        )


def _adapted(table: AnyTable, model: FittedModel, notes: list[str]) -> AnyTable:
    """A column that is gone, or has become another kind, is unknown to the current model."""
    fields, schema = fields_of(table), model._fitted.schema
    if schema.vector:
        return table
    for column in schema.features:
        try:
            check_kind(fields.find(column.name, "The current model"), column)
        except InputError:
            notes.append(
                f"The current model was scored without {column.name!r}, "
                "which is gone or has changed its kind."
            )
            table = with_nulls(table, column.name)
    return table
