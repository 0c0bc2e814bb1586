"""The entries of a store's ledger, and what follows from them."""

from datetime import datetime
from typing import Any

PROMOTED, REJECTED, ROLLED_BACK = "promoted", "rejected", "rolled back"
TRIM, TRIMMED = "trim", "trimmed"  # Such an entry is no decision. It lists its `versions`.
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
    def trimmed(self) -> set[str]:
        trims = (entry for entry in self.entries if entry["action"] == TRIMMED)
        return {version for entry in trims for version in entry["versions"]}

    @property
    def just_withdrawn(self) -> Entry | None:
        """The run whose version was last rolled back, unless one has been promoted since."""
        changes = [entry for entry in self.entries if entry["action"] in (PROMOTED, ROLLED_BACK)]
        if not changes or changes[-1]["action"] == PROMOTED:
            return None
        return self.run_of(changes[-1]["version"])

    @property
    def last_sound_rejection(self) -> str | None:
        """The latest version since the current one whose feed showed no sign of damage."""
        trimmed = self.trimmed
        for entry in reversed(self.entries):
            if entry["action"] in (PROMOTED, ROLLED_BACK):
                break
            if entry.get("hasSoundFeed") and entry["version"] not in trimmed:
                return str(entry["version"])
        return None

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

    def was_withdrawn(self, version: str) -> bool:
        """Whether it was promoted once, and then rolled back."""
        return self.was_promoted(version) and version not in self.promoted

    def run(self, command: str, run_id: str, checksum: str | None = None) -> Entry | None:
        """The latest with that id, and on the rows of that `checksum` if both are known.

        Each command has run ids of its own, since the tasks of one DAG run share theirs.
        """
        for entry in reversed(self.entries):
            is_same_run = (entry["command"], entry.get("runId")) == (command, run_id)
            if is_same_run and (checksum is None or entry.get("checksum", checksum) == checksum):
                return entry
        return None

    def run_of(self, version: str) -> Entry:
        return next(entry for entry in self.entries if entry.get("version") == version)

    def can_take(self, entry: Entry) -> bool:
        """Whether the entry is whole, and can follow those so far."""
        action, version = entry.get("action"), entry.get("version")
        if action == TRIMMED:
            return isinstance(entry.get("versions"), list)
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
