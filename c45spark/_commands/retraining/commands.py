"""The retrain and rollback commands."""

from ..._errors import InputError
from ..._ml.persistence import save
from ..._model.wording import plain
from ..._storage.store import PROMOTED, REJECTED, Entry, Store
from ..job import Job
from ..models import new_estimator
from ..printing import as_table, print_json
from .candidate import CandidateModel, Report
from .changes import change_lines
from .gates import Gates


def retrain(job: Job) -> None:
    options, estimator = job.options, new_estimator(job.options)
    gates = Gates(options.get("gates", {}), regression=estimator._is_regression)
    store, run_id = _open_store(job), options["run_id"]
    history = store.history()
    entry, repeated = history.run(run_id), history.run(run_id) is not None
    if entry is None:
        entry = _decide(
            store, run_id, CandidateModel(job, estimator, gates, store, history.current)
        )
    store.discard_attempts(run_id, entry["version"])
    report = store.read_report(entry["version"]) | {
        "current": store.history().current,
        "repeated": repeated,
    }
    if options.get("json"):
        print_json(report)
    else:
        print(_report_text(report, gates))


def rollback(job: Job) -> None:
    withdrawn, restored = _open_store(job).roll_back()
    if job.options.get("json"):
        print_json({"withdrawn": withdrawn, "current": restored})
    else:
        print(f"Rolled back from {withdrawn} to {restored}.")


def _open_store(job: Job) -> Store:
    path = job.options["store"]
    store = Store(job.files(path), path)
    if "metadata" in store.files.names(path):
        raise InputError(f"{path} holds a model, not a store. Name another folder with --store.")
    return store


def _decide(store: Store, run_id: str, candidate: CandidateModel) -> Entry:
    """Record a decision against the version that is current at that very moment."""
    while True:
        history = store.history()
        if decided := history.run(run_id):
            return decided
        version = store.new_version(run_id)
        report = {"runId": run_id, "version": version} | candidate.report(history.current)
        action = PROMOTED if report["promoted"] else REJECTED
        current = version if report["promoted"] else history.current
        try:
            if candidate.model:
                save(candidate.model, store.files, store.model_path(version), overwrite=False)
            store.write_report(version, report)
        except OSError:
            if not store.history().run(run_id):  # else a twin of this run cleared the folder
                raise
        if not store.append(
            history, {"action": action, "runId": run_id, "version": version, "current": current}
        ):
            store.discard(version)


def _report_text(report: Report, gates: Gates) -> str:
    verdict = "Promoted" if report["promoted"] else "Rejected"
    lines = [
        f"{verdict} {report['version']}: {report['reason']}.",
        f"The current version is {report['current'] or 'none'}.",
    ]
    if report["repeated"]:
        lines.insert(0, f"The run {report['runId']} was decided before. Nothing has changed.")
    sides = {side: figures for side, figures in report["metrics"].items() if figures}
    if sides:
        weight = report["metrics"]["candidate"].get("weightCol")  # Older reports name none.
        weighted = f" and weighted by {plain(weight)}" if weight else ""
        lines.append(
            f"{report['model']}; {report['rows']:,} rows trained on, "
            f"{report['heldOutRows']:,} held out{weighted}.\n"
        )
        rows = (
            [name, *(figures.get(name) for figures in sides.values())]
            for name in gates.metric_names
        )
        lines.append(as_table(rows, ["metric", *sides]))
    lines += [f"Note: {note}" for note in report["notes"]]
    if "changes" in report:
        lines += ["", *change_lines(report["changes"])]
    return "\n".join(lines)
