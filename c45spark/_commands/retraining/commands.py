"""The retrain command."""

import shlex

from ..._errors import InputError, warn
from ..._ml.loading import load_model
from ..._ml.persistence import save
from ..._storage.ledger import PROMOTED, REJECTED, RETRAIN, Entry, History
from ..._storage.store import StoreFolder
from ..job import Job
from ..messages import redact
from ..models import new_estimator, open_model
from ..options import Options
from ..printing import print_json
from ..starting import Start
from ..versions import open_store
from .candidate import CandidateModel
from .gates import Gates
from .holdout import holdout_of
from .report import Report, judge, report_text


def retrain(job: Job) -> None:
    options = job.options
    run_id, is_dry = options.get("run_id", ""), options.get("dry_run", False)
    if not (run_id or is_dry):
        raise InputError("retrain needs --run-id, so that a retry cannot decide twice.")
    store = open_store(job)
    history = store.history()
    learner = _start(job, store, history) or new_estimator(options)
    params = learner.model if isinstance(learner, Start) else learner
    gates = Gates(options.get("gates", {}), regression=params._is_regression)
    if decided := history.run(RETRAIN, run_id):
        report = store.read_report(decided["version"])
    else:
        earlier = holdout_of(store.read_report(history.current)) if history.current else None
        candidate = CandidateModel(job, learner, gates, earlier)
        if is_dry:
            report = {"runId": run_id or None, "version": None}
            report |= judge(candidate, gates, store, history, options)
        else:
            report = store.read_report(_decide(store, candidate, gates, options)["version"])
        for note in report["notes"]:
            warn(note)
    if not is_dry:
        store.discard_attempts(run_id, report["version"])
    report |= {"current": store.history().current, "repeated": decided is not None}
    if options.get("json"):
        print_json(report)
    else:
        print(report_text(report, gates) + _how_to_overrule(report, options))


def _start(job: Job, store: StoreFolder, history: History) -> Start | None:
    """The model that the candidate is made from, unless it is a new fit."""
    options = job.options
    if "start_from" in options:
        return Start(open_model(job, options["start_from"]), options)
    if not options.get("refit"):
        return None
    if history.current is None:
        raise InputError(
            f"--refit needs a current model, and the store at {store.path} has none. Run retrain "
            "once without --refit, or name a saved model in --start-from."
        )
    return Start(load_model(store.files, store.model_path(history.current)), options)


def _decide(store: StoreFolder, candidate: CandidateModel, gates: Gates, options: Options) -> Entry:
    """Record a decision against the version that is current at that very moment."""
    run_id = options["run_id"]
    while True:
        history = store.history()
        if decided := history.run(RETRAIN, run_id):
            return decided
        version = store.new_version(run_id)
        report = {"runId": run_id, "version": version}
        report |= judge(candidate, gates, store, history, options)
        try:
            if candidate.model:
                save(candidate.model, store.files, store.model_path(version), overwrite=False)
            store.write_report(version, report)
        except OSError:
            # A twin of this run may have decided, and then it has cleared the folder.
            if not store.history().run(RETRAIN, run_id):
                raise
        entry = {
            "command": RETRAIN,
            "action": PROMOTED if report["promoted"] else REJECTED,
            "runId": run_id,
            "version": version,
            "current": version if report["promoted"] else history.current,
            "asOf": report["asOf"],
        }
        if not store.append(history, entry):
            store.discard(version)


def _how_to_overrule(report: Report, options: Options) -> str:
    is_stored = report["version"] and "model" in report
    if report["promoted"] or not is_stored or report["version"] == report["current"]:
        return ""
    store = shlex.quote(redact(options["store"], options))
    return f"\n\nTo overrule: c45spark promote --store {store} --version {report['version']}"
