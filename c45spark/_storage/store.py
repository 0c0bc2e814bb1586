"""A folder of immutable model versions, and a ledger of what became of each.

    versions/NAME/model        a saved model
    versions/NAME/report.json  its params, schema, metrics and changes
    ledger/00000001.json       one entry for each decision
    ledger/up-to-00000008.json a copy of the entries so far, so that a reader opens few files

A version counts only once the ledger names it. Entries appear whole and never change, and
of two writers only one can take the next number. So a run may die or race at any point.
"""

import json
import re
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from .._errors import InputError
from .._targets import target_with
from .ballots import create_once
from .file_system import DRAFT, Files
from .ledger import RETRAIN, TRIM, TRIMMED, Entry, History
from .migration import upgraded_entry, upgraded_report
from .ownership import delete_ours
from .saved import holds_model, is_model_file

STORE_VERSION = 3
_ENTRIES_BETWEEN_COPIES = 8
_COPY = re.compile(r"up-to-([0-9]{8})\.json")
DECISION_FIELDS = (
    *("time", "runId", "version", "action", "reason", "metric", "value", "asOf", "current"),
)


class StoreFolder:
    def __init__(self, files: Files, path: str) -> None:
        self.files, self.path = files, path.rstrip("/")

    def exists(self) -> bool:
        return bool({"ledger", "versions"} & set(self.files.names(self.path)))

    def for_writing(self) -> "StoreFolder":
        """Itself, unless the folder is a model's."""
        if "metadata" in self.files.names(self.path):
            raise InputError(f"{self.path} holds a model, not a store. Name another folder.")
        return self

    def history(self) -> History:
        names = self.files.names(f"{self.path}/ledger")
        numbers = {int(name[:8]) for name in names if re.fullmatch(r"[0-9]{8}\.json", name)}
        history, copied = History(), self._copied_entries(names)
        for number in range(1, max(numbers, default=0) + 1):
            name, is_copied = _entry_name(number), number in numbers and number <= len(copied)
            entry = copied[number - 1] if is_copied else self._read_json(name)
            if isinstance(entry.get("storeVersion"), int) and entry["storeVersion"] > STORE_VERSION:
                raise InputError(
                    f"A newer c45spark wrote the store at {self.path}. Upgrade c45spark."
                )
            if not history.can_take(entry):
                raise self._damaged(f"{name} is not a valid entry")
            history.add(upgraded_entry(entry))
        return history

    def append(self, history: History, entry: Entry) -> bool:
        """Returns False if the ledger has grown since `history` was read."""
        stamp = {
            "storeVersion": STORE_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        self._copy_entries(history)
        folder, _, name = f"{self.path}/{_entry_name(len(history.entries) + 1)}".rpartition("/")
        return create_once(self.files, folder, name, _as_json(entry | stamp))

    def trim(self, keep: int) -> list[str]:
        """Delete all versions but the latest, and those that a rollback or a run would need."""
        while True:
            history = self.history()
            kept = {*history.versions[::-1][:keep], *history.promoted[-2:], *history.trimmed}
            if withdrawn := history.just_withdrawn:
                kept.add(withdrawn["version"])
            versions = [version for version in history.versions if version not in kept]
            # The entry comes first, so that nobody can promote what is being deleted. It keeps
            # what older entries left to their reports.
            older = (history.run_of(version) for version in versions)
            figures = {own["version"]: self._figures(own) for own in older if "metric" not in own}
            entry = {"command": TRIM, "action": TRIMMED, "versions": versions, "figures": figures}
            if not versions or self.append(history, entry | {"current": history.current}):
                break
        left = set(self.files.names(f"{self.path}/versions"))
        for version in left & {*versions, *history.trimmed}:
            self.discard(version)
        return versions

    def _copied_entries(self, names: list[str]) -> list[Entry]:
        """A copy only saves time. If it has just been replaced, the entries themselves are read."""
        with suppress(OSError, ValueError):
            latest = max(filter(_COPY.fullmatch, names))
            return list(json.loads(self.files.read(f"{self.path}/ledger/{latest}")))
        return []

    def _copy_entries(self, history: History) -> None:
        folder, count = f"{self.path}/ledger", len(history.entries)
        copies = map(_COPY.fullmatch, self.files.names(folder))
        if (
            count - max((int(each[1]) for each in copies if each), default=0)
            >= _ENTRIES_BETWEEN_COPIES
        ):
            name = f"up-to-{count:08}.json"
            self.files.create(f"{folder}/{name}", json.dumps(self._complete(history)).encode())
            with suppress(OSError):  # They do no harm, and a user may lack the right to delete.
                delete_ours(
                    self.files, folder, lambda other: _COPY.fullmatch(other) and other < name
                )

    def _complete(self, history: History) -> list[Entry]:
        """The entries. Each run's has its figures, which before version 3 only its report had."""
        trims = (entry["figures"] for entry in history.entries if entry["action"] == TRIMMED)
        of_trimmed = {version: own for figures in trims for version, own in figures.items()}
        return [
            self._with_figures(of_trimmed.get(entry.get("version"), {}) | entry)
            for entry in history.entries
        ]

    def _with_figures(self, entry: Entry) -> Entry:
        lacks_them = entry.get("command") == RETRAIN and "metric" not in entry
        return entry | self._figures(entry) if lacks_them else entry

    def _figures(self, entry: Entry) -> Entry:
        return figures_of(upgraded_report(self.read_report(entry["version"])))

    def current_version(self) -> str:
        current = self.history().current
        if current is None:
            raise InputError(
                f"The store at {self.path} has no promoted model yet. Run retrain first."
            )
        return current

    def model_path(self, version: str) -> str:
        return f"{self.path}/versions/{version}/model"

    def new_version(self, run_id: str, checksum: str) -> str:
        return f"{_folder_name(run_id)}-{checksum[:2]}{uuid.uuid4().hex[:6]}"

    def write_report(self, version: str, report: dict[str, Any]) -> None:
        self.files.add(f"{self.path}/versions/{version}/report.json", _as_json(report))

    def read_report(self, version: str) -> dict[str, Any]:
        """As it was written, perhaps by an earlier release."""
        return self._read_json(f"versions/{version}/report.json")

    def decisions(self) -> list[dict[str, Any]]:
        """Each has the figures of its version's run."""
        entries = [each for each in self._complete(self.history()) if each["action"] != TRIMMED]
        runs = {entry["version"]: entry for entry in entries if entry["command"] == RETRAIN}
        decisions = []
        for entry in entries:
            of_run = {name: runs[entry["version"]][name] for name in ("metric", "value", "asOf")}
            decisions.append({name: (entry | of_run).get(name) for name in DECISION_FIELDS})
        return decisions

    def discard(self, version: str) -> None:
        """Remove a version that the ledger does not name, or that it names as trimmed."""

        def is_ours(name: str) -> object:
            if name.startswith("model/") and name != "model/":
                return is_model_file(self.files, self.model_path(version), name[len("model/") :])
            return re.fullmatch(rf"report\.json|model/|{DRAFT}", name)

        delete_ours(self.files, f"{self.path}/versions/{version}", is_ours)

    def discard_attempts(self, decided: str, history: History) -> None:
        """Remove what earlier tries of a run on those rows left behind, once it is decided."""
        attempt = re.compile(re.escape(decided[:-6]) + "[0-9a-f]{6}")
        for name in filter(attempt.fullmatch, self.files.names(f"{self.path}/versions")):
            if name not in history.versions:
                self.discard(name)

    def _read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self.files.read(f"{self.path}/{name}")))
        except FileNotFoundError:
            raise self._damaged(f"{name} is missing") from None
        except (TypeError, ValueError):
            raise self._damaged(f"{name} cannot be read") from None

    def _damaged(self, reason: str) -> InputError:
        return InputError(f"The store at {self.path} is damaged: {reason}. Restore it from a copy.")


class ModelLocation(NamedTuple):
    path: str
    version: str | None = None  # Its name, if a store keeps it.


def locate_model(files: Files, path: str) -> ModelLocation:
    """A store stands for its current model, and a version's folder for its own."""
    store = StoreFolder(files, path)
    if store.exists():
        version = store.current_version()
        return ModelLocation(store.model_path(version), version)
    is_version = "report.json" in files.names(path) and not holds_model(files, path)
    model_path = f"{store.path}/model" if is_version else path
    if is_version and not files.names(model_path):
        raise InputError(f"The version at {path} has no model: its run had too few rows to train.")
    place = re.fullmatch("(.+)/versions/([^/]+)/model/?", files.uri(model_path))
    is_stored = place and holds_store(files, place[1])
    return ModelLocation(model_path, place[2] if place and is_stored else None)


def holds_store(files: Files, path: str) -> bool:
    """Whether the folder has a ledger with its first entry."""
    ledger, _, first = _entry_name(1).partition("/")
    return first in files.names(f"{path}/{ledger}")


def _entry_name(number: int) -> str:
    return f"ledger/{number:08}.json"


def _folder_name(run_id: str) -> str:
    """Safe on every file system, and different for different run ids."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", run_id.lower()).strip("_")[:60] or "run"
    return safe if safe == run_id else f"{safe}.{uuid.uuid5(uuid.NAMESPACE_OID, run_id).hex[:8]}"


def _as_json(content: dict[str, Any]) -> bytes:
    return json.dumps(content, indent=2, ensure_ascii=False).encode() + b"\n"


def figures_of(report: dict[str, Any]) -> Entry:
    """What a run's entry repeats of its report."""
    metric, value = _main_metric(report)
    return {"reason": report["reason"], "metric": metric, "value": value, "asOf": report["asOf"]}


def _main_metric(report: dict[str, Any]) -> tuple[str | None, float | None]:
    """The one by which `tune` would choose."""
    figures = report["metrics"]["candidate"]
    if not figures:
        return None, None
    name = target_with(figures).usual_metric(has_costs=bool(report["params"].get("costMatrix")))
    return name, figures[name]
