"""What a run is told, and where it gets its learner and its rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from .._data.fields import AnyTable
from .._errors import InputError, warn
from .._files.typed import Input
from .._ml.checked_params import HasParams
from .._ml.estimator import C45Estimator
from .._ml.model import FittedModel


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    run_id: str = ""
    gates: Mapping[str, str | float] = field(default_factory=dict)
    holdout_fraction: float = 0.2
    holdout_key: Sequence[str] = ()
    as_of: datetime | None = None
    refit: bool = False
    dry_run: bool = False
    source: Mapping[str, str] = field(default_factory=dict)  # For the report: what was read.
    source_name: str = ""  # The same, for the model.

    def __post_init__(self) -> None:
        if not (self.run_id or self.dry_run):
            raise InputError("retrain needs --run-id, so that a retry cannot decide twice.")


class NamedLearner(NamedTuple):
    """What a run is told to fit. All else is as the current model has it."""

    kind: type[C45Estimator[Any]] | None
    params: Callable[[type[HasParams]], Mapping[str, Any]]  # For an estimator or a model.
    spelled: Callable[[str], str] = str  # A param's name as the user would write it.


class Feed(NamedTuple):
    """These are functions, since a run starts again if the store changes under it."""

    # As the model that it starts from reads them, or else as the learner needs them.
    rows: Callable[[FittedModel | C45Estimator[FittedModel]], Input]
    validation: Callable[[FittedModel], AnyTable] | None = None  # Unset, rows are held out.
    start: Callable[[], FittedModel] | None = None  # A model other than the current one.
    notify: Callable[[str], None] = warn
