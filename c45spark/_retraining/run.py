"""One run: train a candidate, judge it, and record the decision in the store."""

from typing import NamedTuple

from .._errors import InputError, warn
from .._ml.loading import load_model
from .._ml.persistence import save
from .._storage.ledger import PROMOTED, REJECTED, RETRAIN, Entry, History
from .._storage.migration import upgraded_report
from .._storage.store import StoreFolder
from .candidate import CandidateModel
from .holdout import Holdout, holdout_of
from .report import Report, judge
from .settings import Feed, RunSettings


class _Basis(NamedTuple):
    """What a candidate takes from a store. It may change while the candidate is trained."""

    start: str | None  # The path of the model that it is made from, unless it is a new fit.
    holdout: Holdout | None  # The current model's.


def run_once(store: StoreFolder, feed: Feed, settings: RunSettings) -> Report:
    """A run id that was decided before only gives its report again."""
    if decided := store.history().run(RETRAIN, settings.run_id):
        report = store.read_report(decided["version"])
    else:
        report = _decide(store, feed, settings)
        for note in report["notes"]:
            warn(note)
    if not settings.dry_run:
        store.discard_attempts(settings.run_id, report["version"])
    return report | {"current": store.history().current, "repeated": decided is not None}


def _decide(store: StoreFolder, feed: Feed, settings: RunSettings) -> Report:
    """Decide as a run would that took no time: on the store as it is at that very moment."""
    run_id, candidate, trained_on = settings.run_id, None, None
    while True:
        history = store.history()
        if decided := history.run(RETRAIN, run_id):
            return store.read_report(decided["version"])
        basis = _basis(store, history, feed, settings)
        if candidate is None or trained_on != basis:
            if candidate:
                feed.notify("the current version changed meanwhile, so training starts again")
            path = history.current and store.model_path(history.current)
            current = load_model(store.files, path)._fitted if path else None
            candidate = CandidateModel(feed, settings, basis.start, current, basis.holdout)
            trained_on = basis
            continue
        verdict = judge(candidate, store, history, settings)
        if settings.dry_run:
            return {"runId": run_id or None, "version": None} | verdict
        report = {"runId": run_id, "version": store.new_version(run_id)} | verdict
        _keep(store, candidate, report)
        # The ledger refuses an entry if it has grown, but the start may lie in another store.
        is_up_to_date = _basis(store, history, feed, settings) == basis
        if not (is_up_to_date and store.append(history, _entry(report, history))):
            store.discard(report["version"])


def _basis(store: StoreFolder, history: History, feed: Feed, settings: RunSettings) -> _Basis:
    start = feed.start_path() if feed.start_path else None
    if start is None and settings.refit:
        if history.current is None:
            raise InputError(
                f"--refit needs a current model, and the store at {store.path} has none. Run "
                "retrain once without --refit, or name a saved model in --start-from."
            )
        start = store.model_path(history.current)
    if history.current is None:
        return _Basis(start, None)
    return _Basis(start, holdout_of(upgraded_report(store.read_report(history.current))))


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
