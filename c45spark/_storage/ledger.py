"""The entries of a store's ledger, and what follows from them."""

from datetime import datetime
from typing import Any

PROMOTED, REJECTED, ROLLED_BACK = "promoted", "rejected", "rolled back"
RETRAIN, PROMOTE, ROLLBACK = "retrain", "promote", "rollback"  # The commands that write entries.

Entry = dict[str, Any]


class History:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        # The versions that were promoted and not rolled back. The last is current.
        self.promoted: list[str] = []

    @property
    def current(self) -> str | None:
        return self.promoted[-1] if self.promoted else None

    @property
    def versions(self) -> list[str]:
        return [entry["version"] for entry in self.entries if entry["command"] == RETRAIN]

    @property
    def current_as_of(self) -> datetime | None:
        """How recent the current model's data is. One that does not say is taken as no older."""
        known = {entry["version"]: entry["asOf"] for entry in self.entries if entry.get("asOf")}
        times = [known[version] for version in self.promoted if version in known]
        return datetime.fromisoformat(times[-1]) if times else None

    def was_promoted(self, version: str) -> bool:
        return any(
            each["action"] == PROMOTED and each["version"] == version for each in self.entries
        )

    def run(self, command: str, run_id: str) -> Entry | None:
        """Each command has run ids of its own, since the tasks of one DAG run share theirs."""
        own = (entry for entry in self.entries if entry["command"] == command)
        return next((entry for entry in own if entry.get("runId") == run_id), None)

    def can_take(self, entry: Entry) -> bool:
        """Whether the entry is whole, and can follow those so far."""
        action, version = entry.get("action"), entry.get("version")
        if not (isinstance(version, str) and isinstance(entry.get("storeVersion"), int)):
            return False
        if action == ROLLED_BACK:
            return self.current == version and self.was_promoted(entry.get("current", ""))
        return action in (PROMOTED, REJECTED) and "runId" in entry

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if entry["action"] == PROMOTED and entry["version"] != self.current:
            self.promoted.append(entry["version"])
        elif entry["action"] == ROLLED_BACK:
            self._return_to(entry["current"])

    def _return_to(self, version: str) -> None:
        if version not in self.promoted:  # It was withdrawn before.
            self.promoted[-1] = version
        while self.current != version:
            self.promoted.pop()


def as_of_text(time: datetime) -> str:
    """Midnight shows as its date."""
    return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
