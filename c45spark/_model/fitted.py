"""A model that scores rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from .._algorithm.boosting import likeliest
from .._algorithm.contributions import Explanation
from .._algorithm.jit import Array
from .._algorithm.routing import row_runs
from .calibration import Calibration
from .drift import Distribution
from .rare_values import without_rare_categories, without_rare_counts
from .schema import Schema
from .unseen import Unseen

if TYPE_CHECKING:
    from .fitted_tree import FittedTree

_LEAST_THRESHOLD = 1e-100  # As in MLlib, a class whose threshold is 0 wins wherever it is possible.
_NO_NODES = np.empty(0, np.int32)


class Scores(NamedTuple):
    estimates: Array  # (rows, classes) probabilities, or (rows, 1) means
    node_ids: Array = _NO_NODES  # The node that got most of each row, or the rule that fired.


class ScoredGroups(NamedTuple):
    """Some rows, in groups that have the same estimates."""

    rows: Array
    groups: Array  # Of each row.
    estimates: Array  # (groups, classes) probabilities, or (groups, 1) means


@dataclass(frozen=True, kw_only=True)
class Fitted(ABC):
    """A tree, a rule set or an ensemble."""

    schema: Schema
    smoothing: float = 0.0
    costs: Array | None = None  # (actual, predicted)
    thresholds: Array | None = None
    positive: int | None = None  # The class whose rate views show.
    calibration: Calibration | None = None
    keeps_near_misses: bool = False  # They count as unseen, and are not refused.
    profile: list[Distribution] | None = None  # Of each feature. Format 1 has none.
    display_names: Mapping[str, str] | None = None
    reading: Mapping[str, Any] | None = None  # How a command read the training file.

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
    def score(self, values: Array) -> Scores:
        """Score (features, rows) values, of which only the used features are read."""

    def score_groups(self, values: Array) -> Iterator[ScoredGroups]:
        """The estimates in parts of bounded size, however many rows and classes there are."""
        return self._score_singly(values, np.arange(values.shape[1]))

    def _score_singly(self, values: Array, rows: Array) -> Iterator[ScoredGroups]:
        for run in row_runs(len(rows), len(self.schema.classes)):
            own = values if len(rows[run]) == values.shape[1] else values.take(rows[run], axis=1)
            yield ScoredGroups(rows[run], np.arange(own.shape[1]), self.score(own).estimates)

    def without_rare_values(self) -> Self:
        """The model as it may be saved or shown. It scores as before."""
        features, tested = list(self.schema.features), set(self.used_features)
        profile = self.profile and list(self.profile)
        for index, column in enumerate(self.schema.features):
            if index not in tested:
                features[index] = without_rare_categories(
                    column, profile[index] if profile else None
                )
                if profile:
                    profile[index] = without_rare_counts(column, profile[index])
        return replace(self, schema=replace(self.schema, features=tuple(features)), profile=profile)

    def __getstate__(self) -> dict[str, Any]:
        """Cached properties are worked out again, rather than sent to every task."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def count_unseen(self) -> Unseen:
        """An empty count for the tested columns."""
        return Unseen([self.schema.features[feature] for feature in self.used_features])

    @cached_property
    def merits(self) -> Array | None:
        """What turns probabilities into the figures of which the greatest decides."""
        if self.costs is not None:
            return np.asarray(-self.costs / (self.costs.max() or 1))
        if self.thresholds is not None:
            return np.diag(1 / self.thresholds.clip(_LEAST_THRESHOLD))
        return None

    def shown_columns(self, estimates: Array) -> Array:
        """For each row, the column that views show: the positive or the predicted class."""
        if self.positive is None and not self.schema.regression:
            return self.decide(estimates)
        return np.full(len(estimates), self.positive or 0)

    def decide(self, probabilities: Array) -> Array:
        """Each row's likeliest or cheapest class. The earliest wins a tie."""
        merits = probabilities if self.merits is None else probabilities @ self.merits
        return likeliest(merits)


@dataclass(frozen=True, kw_only=True)
class FittedFromTrees(Fitted):
    """A tree or an ensemble. Its estimates can be put down to its features."""

    criterion: int
    shrinkage: float = 0.0
    directions: tuple[int, ...] = ()  # How the last estimate must move with each feature.
    has_held_out_errors: bool = False

    @property
    @abstractmethod
    def members(self) -> Sequence["FittedTree"]:
        """The trees. An explanation numbers their nodes through, from the first to the last."""

    @abstractmethod
    def explain(self, values: Array, columns: Array) -> Explanation:
        """`columns` names, for each row, the column of the estimates to explain."""
