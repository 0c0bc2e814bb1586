"""One run: train a candidate, judge it, and record the decision in the store."""

import pickle
from typing import NamedTuple

from .._errors import InputError, warn
from .._ml.estimator import C45Estimator
from .._ml.model import FittedModel
from .._ml.persistence import save
from .._storage.ledger import PROMOTED, REJECTED, RETRAIN, Entry, History
from .._storage.store import StoreFolder, figures_of
from .candidate import CandidateModel, Version
from .report import judge
from .safeguards import Report
from .settings import Feed, NamedLearner, RunSettings
from .starting import Start, estimator_for


class _Basis(NamedTuple):
    """What a candidate takes from stores. It may change while the candidate is trained."""

    start: FittedModel | None  # The model that it is made from, unless it is a new fit.
    current: Version | None

    def serves_as(self, other: "_Basis", learner: NamedLearner) -> bool:
        return self._parts(learner) == other._parts(learner)

    def _parts(self, learner: NamedLearner) -> tuple[object, ...]:
        start, inherited = self.start and pickle.dumps(self.start), None
        if self.current and not (learner.kind or self.start):
            inherited = self.current.model._fitted.origin.learner, self.current.model._values()
        return start, self.current and self.current.holdout, inherited


def run_once(
    store: StoreFolder, learner: NamedLearner, feed: Feed, settings: RunSettings
) -> Report:
    """A run id that was decided before on the same rows only gives its report again."""
    if not settings.dry_run:
        store.files.require_single_files(store.path)
    report, is_repeated = _decide(store, learner, feed, settings)
    history, version = store.history(), report["version"]
    if not is_repeated:
        for note in report["notes"]:
            warn(note)
    if not settings.dry_run:
        store.discard_attempts(version, history)
    if report["promoted"] and history.was_withdrawn(version):
        report |= {"promoted": False, "reason": "it was promoted, and then rolled back"}
    elif not report["promoted"] and version and version == history.current:
        report |= {"reason": "its run did not promote it, but a person has since"}
    return report | {"current": history.current, "repeated": is_repeated}


def _decide(
    store: StoreFolder, learner: NamedLearner, feed: Feed, settings: RunSettings
) -> tuple[Report, bool]:
    """Decide as a run would that took no time: on the store as it is at that very moment.

    Also returns whether the decision was there before.
    """
    run_id, candidate, trained_on = settings.run_id, None, None
    while True:
        history = store.history()
        try:
            basis = _basis(store, history, feed, settings)
            is_stale = not (trained_on and basis.serves_as(trained_on, learner))
            if candidate is None or is_stale:
                candidate = CandidateModel(
                    feed, settings, _recipe(basis, learner, settings), basis.current
                )
        except InputError as error:  # A retry may come when its input has gone.
            if not (decided := history.run(RETRAIN, run_id)):
                raise
            feed.notify(f"the run's decision stands, since it cannot be tried again: {error}")
            return _report_of(store, history, decided), True
        checksum = candidate.summary.checksum_text
        if decided := history.run(RETRAIN, run_id, checksum):
            return _report_of(store, history, decided), trained_on is None
        if is_stale:
            if trained_on:
                feed.notify("the current version changed meanwhile, so training starts again")
            candidate.train()
            trained_on = basis
            continue
        is_asked = bool(learner.kind or feed.start)
        verdict = judge(candidate, basis.current, store, history, settings, is_asked)
        if settings.dry_run:
            return {"runId": run_id or None, "version": None} | verdict, False
        report = {"runId": run_id, "version": store.new_version(run_id, checksum)} | verdict
        _keep(store, candidate, report)
        # The ledger refuses an entry if it has grown, but the start may lie in another store.
        is_up_to_date = not feed.start or basis._replace(start=feed.start()).serves_as(
            basis, learner
        )
        if is_up_to_date and store.append(history, _entry(report, history, checksum)):
            return report, False
        store.discard(report["version"])


def _basis(store: StoreFolder, history: History, feed: Feed, settings: RunSettings) -> _Basis:
    current = Version.read(store, history.current) if history.current else None
    if feed.start or not settings.refit:
        return _Basis(feed.start() if feed.start else None, current)
    if current is None:
        raise InputError(
            f"--refit needs a current model, and the store at {store.path} has none. Run "
            "retrain once without --refit, or name a saved model in --start-from."
        )
    return _Basis(current.model, current)


def _recipe(
    basis: _Basis, learner: NamedLearner, settings: RunSettings
) -> C45Estimator[FittedModel] | Start:
    if basis.start:
        return Start(basis.start, learner, settings.refit)
    return estimator_for(learner, basis.current.model if basis.current else None)


def _report_of(store: StoreFolder, history: History, decided: Entry) -> Report:
    """Of a version that was trimmed, only the ledger's entry is left."""
    if decided["version"] not in history.trimmed:
        return store.read_report(decided["version"])
    known = {name: decided.get(name) for name in ("runId", "version", "reason", "asOf")}
    metrics = {"candidate": None, "current": None}
    return known | {"promoted": decided["action"] == PROMOTED, "metrics": metrics, "notes": []}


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


def _entry(report: Report, history: History, checksum: str) -> Entry:
    return {
        "command": RETRAIN,
        "action": PROMOTED if report["promoted"] else REJECTED,
        "runId": report["runId"],
        "version": report["version"],
        "current": report["version"] if report["promoted"] else history.current,
        "checksum": checksum,
        "hasSoundFeed": "model" in report and not report["held"],
        **figures_of(report),
    }
