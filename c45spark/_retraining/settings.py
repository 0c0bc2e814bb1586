"""What a run is told, and where it gets its learner and its rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from .._data.fields import AnyTable
from .._errors import InputError, warn
from .._files.typed import Input
from .._ml.estimator import C45Estimator
from .._ml.model import FittedModel
from .starting import Start


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    run_id: str = ""
    gates: Mapping[str, str | float] = field(default_factory=dict)
    holdout_fraction: float = 0.2
    holdout_key: Sequence[str] = ()
    group_col: str | None = None  # It stands in for a `holdout_key`.
    as_of: datetime | None = None
    refit: bool = False
    dry_run: bool = False
    source: Mapping[str, str] = field(default_factory=dict)  # For the report: what was read.
    source_name: str = ""  # The same, for the model.

    def __post_init__(self) -> None:
        if not (self.run_id or self.dry_run):
            raise InputError("retrain needs --run-id, so that a retry cannot decide twice.")


class Feed(NamedTuple):
    """These are functions, since a run starts again if the store changes under it."""

    learner: Callable[[str | None], C45Estimator[FittedModel] | Start]  # From a start's path.
    rows: Callable[[FittedModel | None], Input]  # As the model that it starts from reads them.
    validation: Callable[[FittedModel], AnyTable] | None = None  # Unset, rows are held out.
    start_path: Callable[[], str] | None = None  # Of a model other than the current one.
    notify: Callable[[str], None] = warn
