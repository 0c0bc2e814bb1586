"""A model that scores rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._algorithm.boosting import likeliest
from .._algorithm.contributions import Explanation
from .._algorithm.jit import Array
from .calibration import Calibration
from .drift import Distribution
from .schema import Schema
from .unseen import Unseen

if TYPE_CHECKING:
    from .fitted_tree import FittedTree

_LEAST_THRESHOLD = 1e-100  # As in MLlib, a class whose threshold is 0 wins wherever it is possible.
_NO_NODES = np.empty(0, np.int32)


class Scores(NamedTuple):
    estimates: Array  # (rows, classes) probabilities, or (rows, 1) means
    weights: Array  # the training weight behind each row's estimates
    node_ids: Array = _NO_NODES  # The node that got most of each row, or the rule that fired.


@dataclass(frozen=True, kw_only=True)
class Fitted(ABC):
    """A tree, a rule set or an ensemble."""

    schema: Schema
    smoothing: float = 0.0
    costs: Array | None = None  # (actual, predicted)
    thresholds: Array | None = None
    positive: int | None = None  # The class whose rate views show.
    calibration: Calibration | None = None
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


class FittedFromTrees(Fitted):
    """A tree or an ensemble. Its estimates can be put down to its features."""

    @property
    @abstractmethod
    def members(self) -> Sequence["FittedTree"]:
        """The trees. A witness counts their nodes one after another."""

    @abstractmethod
    def explain(self, values: Array, columns: Array) -> Explanation:
        """`columns` names, for each row, the column of the estimates to explain."""
