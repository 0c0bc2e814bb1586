"""A model that scores rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple, Self, TypedDict, TypeVar

import numpy as np

from .._algorithm.contributions import Explanation
from .._algorithm.jit import Array
from .._algorithm.routing import row_runs
from .._schema.columns import Schema
from .._schema.spellings import KEEP, MATCH, REFUSE
from .._targets.sums import ScoredGroups
from .._targets.target import LabelMean, Target
from .branches import NO_EXCLUSIONS, Exclusions
from .calibration import Calibration
from .description import Description
from .drift import Distribution
from .kept_estimates import KeptEstimates
from .missing_codes import Reading, with_missing_codes
from .origin import Origin
from .rare_values import profile_without_rare_values, schema_without_rare_values
from .wording import Names

_NO_NODES = np.empty(0, np.int32)


class Scores(NamedTuple):
    estimates: Array  # (rows, classes) probabilities, or (rows, 1) means
    node_ids: Array = _NO_NODES  # The node that got most of each row, or the rule that fired.


class ModelFields(TypedDict):
    """Those fields of `Fitted` that every fit sets."""

    schema: Schema
    target: Target
    profile: list[Distribution] | None
    display_names: Mapping[str, str] | None
    class_factors: Array | None
    origin: Origin


class TreeFields(ModelFields):
    """Those of `FittedFromTrees`."""

    criterion: int
    shrinkage: float | None
    directions: tuple[int, ...]
    has_held_out_errors: bool
    exclusions: Exclusions


@dataclass(frozen=True, kw_only=True)
class Fitted(ABC):
    """A tree, a rule set or an ensemble."""

    schema: Schema
    target: Target
    class_factors: Array | None = None  # What the counts of each class were multiplied by.
    origin: Origin = field(default_factory=Origin)
    directions: tuple[int, ...] = ()  # How the last estimate must move with each feature.
    calibration: Calibration | None = None
    kept: KeptEstimates | None = None
    handle_invalid: str = MATCH  # What becomes of a near miss.
    profile: list[Distribution] | None = None  # Of each feature. Format 1 has none.
    display_names: Mapping[str, str] | None = None
    reading: Reading | None = None

    @cached_property
    @abstractmethod
    def used_features(self) -> list[int]:
        """The features that some test reads."""

    @cached_property
    @abstractmethod
    def importances(self) -> Array:
        """Each feature's share of the model's work."""

    @property
    @abstractmethod
    def class_totals(self) -> Array: ...

    @property
    @abstractmethod
    def leaf_count(self) -> int:
        """Of all its trees. A rule counts as a leaf."""

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def score(self, values: Array) -> Scores:
        """Score (features, rows) values, of which only the used features are read."""

    @abstractmethod
    def explain(self, values: Array, columns: Array) -> Explanation:
        """`columns` names, for each row, the column of the estimates to explain."""

    def score_groups(self, values: Array) -> Iterator[ScoredGroups]:
        """The estimates in parts of bounded size, however many rows and classes there are."""
        return self._score_singly(values, np.arange(values.shape[1]))

    @property
    def costs(self) -> Array | None:
        """(actual, predicted), if it chooses the cheapest class."""
        return self.target.decision.costs if self.target.decision else None

    @cached_property
    def is_smoothed(self) -> bool:
        """Whether the target gives weight even to a node that has no rows."""
        target = self.target.grown_as
        return bool(target.estimates(np.zeros((1, target.width)), np.zeros(1))[1][0])

    @property
    def is_calibrated(self) -> bool:
        """Whether its probabilities were matched to rows that it did not train on."""
        return self.calibration is not None

    def calibrated(self, calibration: Calibration | None) -> Self:
        return replace(self, calibration=calibration)

    def without_refusals(self) -> Self:
        """A near miss that it would refuse is unseen."""
        return replace(self, handle_invalid=KEEP) if self.handle_invalid == REFUSE else self

    def with_reading(self, reading: Reading | None) -> Self:
        return replace(self, reading=reading, schema=with_missing_codes(self.schema, reading))

    def showing_class_of(self, other: "Fitted") -> Self:
        return replace(self, target=self.target.showing_class_of(other.target))

    def observed(self, counts: Array) -> Array:
        """Training weights by class, without the class weights."""
        return counts if self.class_factors is None else counts / self.class_factors

    @property
    def observed_total(self) -> float:
        """The weight of all training rows, without the class weights."""
        return float(self.observed(self.class_totals).sum())

    @property
    def label_means(self) -> dict[str, LabelMean]:
        """Of the label in the training rows."""
        totals = self.observed(self.class_totals)
        return self.target.label_means(totals, self.observed_total)

    def reason_columns(self, estimates: Array) -> Array:
        """For each row, the column that reasons explain."""
        return self.target.columns(estimates, self.target.explained_column)

    def shown_columns(self, estimates: Array) -> Array:
        """For each row, the column that views show."""
        return self.target.columns(estimates, self.target.shown_column)

    @property
    def names(self) -> Names:
        return Names(self.schema, self.display_names or {})

    def without_rare_values(self) -> Self:
        """The model as it may be saved or shown. It scores as before."""
        profile = self.profile and profile_without_rare_values(
            self.schema, self.profile, self.used_features
        )
        return replace(self, schema=self.shown_schema, profile=profile)

    @property
    def shown_schema(self) -> Schema:
        return schema_without_rare_values(self.schema, self.profile, self.used_features)

    def __getstate__(self) -> dict[str, object]:
        """Cached properties are worked out again, rather than sent to every task."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def _description(self) -> Description:
        """All but the trees or rules."""
        return Description(
            schema=self.shown_schema,
            inputs=self.used_features,
            target=self.target,
            leaf_count=self.leaf_count,
            directions=self.directions or (0,) * len(self.schema.features),
            matches_near_misses=self.handle_invalid == MATCH,
        )

    def _score_singly(self, values: Array, rows: Array) -> Iterator[ScoredGroups]:
        for run in row_runs(len(rows), len(self.schema.classes)):
            own = rows[run]
            is_all = len(own) == values.shape[1]
            estimates = self.score(values if is_all else values.take(own, axis=1)).estimates
            yield ScoredGroups(own, np.arange(len(own)), estimates, self.target.choices(estimates))


@dataclass(frozen=True, kw_only=True)
class FittedFromTrees(Fitted):
    """A tree or an ensemble."""

    criterion: int
    shrinkage: float | None = 0.0  # With None, a number's noise decides.
    has_held_out_errors: bool = False
    exclusions: Exclusions = NO_EXCLUSIONS


AnyFitted = TypeVar("AnyFitted", bound=Fitted)
