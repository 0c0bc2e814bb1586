"""The public Store: what a person does with the versions that retraining keeps."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import pandas as pd

from .._backends.choosing import is_spark
from .._data.arrow_table import ArrowTable
from .._data.fields import AnyTable
from .._errors import InputError, masked, suggestion
from .._files.typed import Input
from .._ml.checks import FRACTION, MOMENT, whole
from .._ml.estimator import C45Estimator
from .._ml.loading import load_model
from .._ml.model import FittedModel
from .._ml.persistence import files_for_reading
from .._storage.ledger import PROMOTE, PROMOTED, ROLLBACK, ROLLED_BACK, Entry, History
from .._storage.store import DECISION_FIELDS, StoreFolder
from .run import run_once
from .settings import Feed, NamedLearner, RunSettings


@dataclass(frozen=True)
class RetrainResult:
    """What `Store.retrain` decided. `version` is None after a dry run.

    >>> store.retrain(learner, loans, dryRun=True).reason
    """

    promoted: bool
    reason: str
    version: str | None
    report: dict[str, Any] = field(repr=False)


class Store:
    """A folder of model versions, of which one is current.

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

    def retrain(
        self,
        estimator: C45Estimator[Any] | FittedModel | None,
        table: AnyTable,
        runId: str | None = None,
        *,
        refit: bool = False,
        gates: Mapping[str, float] | None = None,
        holdoutKey: str | Sequence[str] = (),
        holdoutFraction: float = RunSettings.holdout_fraction,
        validation: AnyTable | None = None,
        asOf: date | str | None = None,
        dryRun: bool = False,
    ) -> RetrainResult:
        """Train a candidate, and promote it if it passes the gates.

        Args:
            estimator: A learner. None stands for the current model's, with its params. A fitted
                model is grown on, or with `refit` counted again.
            table: Labelled rows, on Spark or in memory.
            runId: Names this run. The same one on the same rows only repeats its decision.
            refit: Keep the current model's tests, and take only the counts from the table.
            gates: Conditions of your own, such as {"min_auc": 0.7}.
            holdoutKey: The columns whose hash decides which rows are held out.
            holdoutFraction: The share of the rows that is held out.
            validation: Separate rows to judge on, in place of held-out ones.
            asOf: Up to when the data goes. Older data than the current model's is not promoted.
            dryRun: Decide, and store nothing.

        >>> store.retrain(None, next_month, runId="2026-02").promoted
        """
        if not (runId or dryRun):
            raise InputError("retrain needs a runId, so that a retry cannot decide twice.")
        if not isinstance(estimator, C45Estimator | FittedModel | None):
            raise InputError(f"retrain takes a learner first, not {type(estimator).__name__}.")
        settings = RunSettings(
            run_id=str(runId or ""),
            gates=gates or {},
            holdout_fraction=FRACTION.checked(holdoutFraction, "holdoutFraction"),
            holdout_key=[holdoutKey] if isinstance(holdoutKey, str) else list(holdoutKey or ()),
            as_of=None if asOf is None else MOMENT.checked(asOf, "asOf"),
            refit=refit,
            dry_run=dryRun,
        )
        rows, judging = _own_kind(table), None if validation is None else _own_kind(validation)

        def read(recipe: FittedModel | C45Estimator[FittedModel]) -> Input:
            return Input(rows, recipe.getLabelCol())

        feed = Feed(read, None if judging is None else lambda _: judging)
        learner = NamedLearner(None, lambda _: {})
        if isinstance(estimator, FittedModel):
            feed = feed._replace(start=lambda: estimator)
        elif estimator is not None:
            given = {
                name: value for name, value in estimator._values().items() if estimator.isSet(name)
            }
            learner = NamedLearner(type(estimator), lambda _: given)
        report = run_once(self._folder.for_writing(), learner, feed, settings)
        return RetrainResult(report["promoted"], report["reason"], report["version"], report)

    def trim(self, keep: int) -> list[str]:
        """Delete the files of all but the latest versions. Returns the names of those deleted.

        The current version stays, as do the one that `rollback` would return to, one that was
        just rolled back, and the `history`.

        Args:
            keep: How many of the latest versions stay.

        >>> store.trim(keep=12)
        """
        return self._folder.trim(whole(0).checked(keep, "keep"))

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


def _own_kind(table: AnyTable) -> AnyTable:
    """Each engine has one."""
    return table if is_spark(table) else ArrowTable(table).to_arrow()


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
    history = folder.history()
    known = history.versions
    if version in history.trimmed:
        raise InputError(f"The version {version} was trimmed, so its files are gone.")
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
