"""The history, promote, rollback and trim commands."""

from datetime import datetime

from .._errors import InputError
from .._retraining.store import record
from .._schema.columns import plain
from .._storage.ledger import PROMOTE, ROLLBACK, ROLLED_BACK, Entry, as_of_text
from .._storage.store import StoreFolder
from .._words import counted
from .job import Job
from .printing import as_table, print_json, redact


def history(job: Job) -> None:
    store = _existing_store(job)
    decisions = store.decisions()
    if job.options.get("json"):
        print_json(decisions)
        return
    rows = [
        (
            f"{datetime.fromisoformat(each['time']):%Y-%m-%d %H:%M:%S}",
            each["asOf"] and as_of_text(datetime.fromisoformat(each["asOf"])),
            each["runId"] and plain(each["runId"]),
            each["version"],
            each["action"],
            each["metric"] and f"{each['metric']} {each['value']:.4f}",
            _reason_line(each),
        )
        for each in decisions
    ]
    header = ["time (UTC)", "data as of", "run id", "version", "action", "metric", "reason"]
    print(as_table(rows, header))
    job.notices.append(f"the current version is {store.history().current or 'none'}")


def promote(job: Job) -> None:
    entry = _record(job, PROMOTE, job.options["version"])
    _print_result(job, entry, {"version": entry["version"]}, f"Promoted {entry['version']}.")


def rollback(job: Job) -> None:
    entry = _record(job, ROLLBACK, job.options.get("to_version"))
    said = f"Rolled back from {entry['version']} to {entry['current']}."
    _print_result(job, entry, {"withdrawn": entry["version"]}, said)


def trim(job: Job) -> None:
    deleted = _existing_store(job).trim(job.options["keep"])
    if job.options.get("json"):
        print_json({"deleted": deleted})
    else:
        print(f"Deleted {counted(len(deleted), 'version')}.", *deleted, sep="\n")


def open_store(job: Job) -> StoreFolder:
    path = job.options["store"]
    return StoreFolder(job.files(path), path).for_writing()


def _existing_store(job: Job) -> StoreFolder:
    folder = open_store(job)
    if not folder.exists():
        raise InputError(
            f"There is no store at {folder.path}. Check --store, or run retrain first."
        )
    return folder


def _record(job: Job, command: str, version: str | None) -> Entry:
    reason = redact(job.options.get("reason", ""), job.options)
    return record(_existing_store(job), command, version, reason, job.options.get("run_id"))


def _print_result(job: Job, entry: Entry, result: dict[str, str], said: str) -> None:
    current = open_store(job).current_version()
    if job.options.get("json"):
        print_json(result | {"current": current, "repeated": entry["repeated"]})
    elif entry["repeated"]:
        print(f"The run {entry['runId']} was done before. The current version is still {current}.")
    else:
        print(said)


def _reason_line(decision: Entry) -> str:
    reason = " ".join((decision["reason"] or "").split())
    if decision["action"] != ROLLED_BACK:
        return reason
    return f"to {decision['current']}: {reason}".removesuffix(": ")
