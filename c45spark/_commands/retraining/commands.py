"""The retrain command."""

import shlex
from typing import NamedTuple

from ..._errors import InputError, warn
from ..._ml.persistence import save
from ..._storage.ledger import PROMOTED, REJECTED, RETRAIN, Entry, History
from ..._storage.store import StoreFolder, locate_model
from ..job import Job
from ..messages import redact
from ..models import new_estimator, open_model
from ..options import Options
from ..printing import print_json
from ..starting import Start
from ..versions import open_store
from .candidate import CandidateModel
from .gates import Gates
from .holdout import Holdout, holdout_of
from .report import Report, judge, report_text


class _Basis(NamedTuple):
    """What a candidate takes from a store. It may change while the candidate is trained."""

    start: str | None  # The path of the model that it is made from, unless it is a new fit.
    holdout: Holdout | None  # The current model's.


class _Attempt(NamedTuple):
    basis: _Basis
    candidate: CandidateModel
    gates: Gates


def retrain(job: Job) -> None:
    options = job.options
    run_id, is_dry = options.get("run_id", ""), options.get("dry_run", False)
    if not (run_id or is_dry):
        raise InputError("retrain needs --run-id, so that a retry cannot decide twice.")
    store = open_store(job)
    if decided := store.history().run(RETRAIN, run_id):
        report = store.read_report(decided["version"])
    else:
        report = _decide(job, store, run_id)
        for note in report["notes"]:
            warn(note)
    if not is_dry:
        store.discard_attempts(run_id, report["version"])
    report |= {"current": store.history().current, "repeated": decided is not None}
    if options.get("json"):
        print_json(report)
    else:
        print(report_text(report) + _how_to_overrule(report, options))


def _decide(job: Job, store: StoreFolder, run_id: str) -> Report:
    """Decide as a run would that took no time: on the store as it is at that very moment."""
    attempt: _Attempt | None = None
    while True:
        history = store.history()
        if decided := history.run(RETRAIN, run_id):
            return store.read_report(decided["version"])
        basis = _basis(job, store, history)
        if attempt is None or attempt.basis != basis:
            if attempt:
                job.notices.append(
                    "the current version changed meanwhile, so training starts again"
                )
            attempt = _train(job, basis)
            continue
        verdict = judge(attempt.candidate, attempt.gates, store, history, job.options)
        if job.options.get("dry_run"):
            return {"runId": run_id or None, "version": None} | verdict
        report = {"runId": run_id, "version": store.new_version(run_id)} | verdict
        _keep(store, attempt.candidate, report)
        # The ledger refuses an entry if it has grown, but --start-from may name another store.
        is_up_to_date = _basis(job, store, history) == basis
        if not (is_up_to_date and store.append(history, _entry(report, history))):
            store.discard(report["version"])


def _basis(job: Job, store: StoreFolder, history: History) -> _Basis:
    options, start = job.options, None
    if "start_from" in options:
        start = locate_model(job.files(options["start_from"]), options["start_from"]).path
    elif options.get("refit"):
        if history.current is None:
            raise InputError(
                f"--refit needs a current model, and the store at {store.path} has none. Run "
                "retrain once without --refit, or name a saved model in --start-from."
            )
        start = store.model_path(history.current)
    holdout = holdout_of(store.read_report(history.current)) if history.current else None
    return _Basis(start, holdout)


def _train(job: Job, basis: _Basis) -> _Attempt:
    options = job.options
    learner = (
        Start(open_model(job, basis.start), options) if basis.start else new_estimator(options)
    )
    params = learner.model if isinstance(learner, Start) else learner
    gates = Gates(options.get("gates", {}), params._target)
    return _Attempt(basis, CandidateModel(job, learner, gates, basis.holdout), gates)


def _keep(store: StoreFolder, candidate: CandidateModel, report: Report) -> None:
    version = report["version"]
    try:
        if candidate.model:
            save(candidate.model, store.files, store.model_path(version), overwrite=False)
        store.write_report(version, report)
    except OSError:
        # A twin of this run may have decided, and then it has cleared the folder.
        if not store.history().run(RETRAIN, report["runId"]):
            raise


def _entry(report: Report, history: History) -> Entry:
    return {
        "command": RETRAIN,
        "action": PROMOTED if report["promoted"] else REJECTED,
        "runId": report["runId"],
        "version": report["version"],
        "current": report["version"] if report["promoted"] else history.current,
        "asOf": report["asOf"],
    }


def _how_to_overrule(report: Report, options: Options) -> str:
    is_stored = report["version"] and "model" in report
    if report["promoted"] or not is_stored or report["version"] == report["current"]:
        return ""
    store = shlex.quote(redact(options["store"], options))
    return f"\n\nTo overrule: c45spark promote --store {store} --version {report['version']}"
