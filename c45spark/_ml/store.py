"""The public Store: what a person does with the versions that retraining keeps."""

import os
from typing import Any

import pandas as pd

from .._errors import InputError, masked, suggestion
from .._storage.ledger import PROMOTE, PROMOTED, ROLLBACK, ROLLED_BACK, Entry, History
from .._storage.store import DECISION_FIELDS, StoreFolder
from .loading import load_model
from .model import FittedModel
from .persistence import files_for_reading


class Store:
    """The folder of versions that `c45spark retrain` writes.

    Args:
        path: The folder. A local one needs no JVM.

    >>> store = Store("loans-store")
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._folder = StoreFolder(files_for_reading(os.fspath(path)), os.fspath(path))

    @property
    def current(self) -> str | None:
        """The name of the version that scores, or None if none was promoted."""
        return self._folder.history().current

    def history(self) -> pd.DataFrame:
        """A row for each decision, the oldest first.

        `value` is the version's `metric` on the rows that were held out from it, and `current` is
        the version that was current afterwards.

        >>> store.history()[["version", "action", "reason"]]
        """
        table = pd.DataFrame(self._folder.decisions(), columns=list(DECISION_FIELDS))
        times = {
            name: pd.to_datetime(table[name], utc=True, format="ISO8601")
            for name in ("time", "asOf")
        }
        return table.assign(**times).astype({"value": float})

    def load(self, version: str | None = None) -> Any:
        """Open a version's model.

        Args:
            version: Its name, as `history` lists it. Unset, it is the current one.

        >>> store.load().toText()
        """
        return _load_version(self._folder, version)

    def promote(self, version: str, reason: str | None = None, runId: str | None = None) -> str:
        """Make any stored version current, also a rejected one. Returns the current version.

        Args:
            version: Its name, as `history` lists it.
            reason: Why, for the history.
            runId: Names this call. One that was used before does nothing more.

        >>> store.promote(store.history().version.iloc[-1], reason="The feed was checked.")
        """
        record(self._folder, PROMOTE, str(version), reason, runId)
        return self._folder.current_version()

    def rollback(
        self, to: str | None = None, reason: str | None = None, runId: str | None = None
    ) -> str:
        """Return to an earlier version. Returns the current version.

        Args:
            to: The version to return to. Unset, it is the one that was promoted before.
            reason: Why, for the history.
            runId: Names this call. One that was used before does nothing more.

        >>> store.rollback(reason="Too many complaints.")
        """
        record(self._folder, ROLLBACK, to, reason, runId)
        return self._folder.current_version()

    def __repr__(self) -> str:
        return f"Store({masked(self._folder.path)!r})"


def record(
    folder: StoreFolder, command: str, named: str | None, reason: str | None, run_id: str | None
) -> Entry:
    """The entry of a promotion or rollback. `repeated` says whether it was there before."""
    while True:
        history = folder.history()
        if earlier := run_id and history.run(command, run_id):
            return earlier | {"repeated": True}
        if command == ROLLBACK:
            # It is named from now on, so that a run which comes in between cannot change it.
            named = _rollback_target(folder, history, named)
        _load_version(folder, named)  # A version that cannot score must not become current.
        entry = {
            "command": command,
            "action": ROLLED_BACK if command == ROLLBACK else PROMOTED,
            "runId": run_id,
            "version": history.current if command == ROLLBACK else named,
            "current": named,
            "reason": masked(reason or f"{command} was run with no reason"),
        }
        if folder.append(history, entry):
            return entry | {"repeated": False}


def _load_version(folder: StoreFolder, version: str | None) -> FittedModel:
    if version is None:
        return load_model(folder.files, folder.model_path(folder.current_version()))
    known = folder.history().versions
    if version not in known:
        raise InputError(
            f"The store at {folder.path} has no version {version}.{suggestion(version, known)} "
            "Its history lists them all."
        )
    return load_model(folder.files, f"{folder.path}/versions/{version}")


def _rollback_target(folder: StoreFolder, history: History, named: str | None) -> str:
    if named is None:
        if len(history.promoted) < 2:
            raise InputError(
                f"The store at {folder.path} has no earlier promoted version to return to."
            )
        return history.promoted[-2]
    if named in history.versions and not history.was_promoted(named):
        raise InputError(f"{named} was never current. To make it so, use promote.")
    return named
