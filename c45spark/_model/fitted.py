"""What fitted trees and rule sets have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.settings import TIE
from .calibration import Calibration
from .conditions import Condition
from .drift import Distribution
from .schema import Schema
from .unseen import Unseen

_LEAST_THRESHOLD = 1e-100  # As in MLlib, a class whose threshold is 0 wins wherever it is possible.


class Scores(NamedTuple):
    estimates: Array  # (rows, classes) probabilities, or (rows, 1) means
    weights: Array  # the training weight behind each row's estimates
    node_ids: Array  # the node that got most of each row, or the rule that fired


@dataclass(frozen=True, kw_only=True)
class Fitted(ABC):
    """A tree or a rule set. A rule counts as a node, and as a leaf."""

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

    @cached_property
    @abstractmethod
    def uncalibrated(self) -> Array:
        """Each node's probabilities or mean, from the training rows alone."""

    @cached_property
    def estimates(self) -> Array:
        return self.calibration.apply(self.uncalibrated) if self.calibration else self.uncalibrated

    @property
    @abstractmethod
    def class_weights(self) -> Array:
        """The (nodes, classes) training weights."""

    @cached_property
    @abstractmethod
    def labels(self) -> Array:
        """Each node's class."""

    @cached_property
    @abstractmethod
    def weights(self) -> Array:
        """Each node's training weight."""

    @cached_property
    @abstractmethod
    def errors(self) -> Array:
        """Each node's misclassified weight, or squared error."""

    @property
    @abstractmethod
    def class_totals(self) -> Array: ...

    @property
    @abstractmethod
    def leaf_ids(self) -> Array:
        """The leaves, or all rules."""

    @abstractmethod
    def conditions_of(self, node_ids: Iterable[int]) -> Iterator[list[Condition]]:
        """What a row must meet to get to each node, merged by feature."""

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

    @cached_property
    def rates(self) -> Array:
        """Each node's probability of its shown class, or its mean."""
        return np.asarray(
            self.estimates[np.arange(len(self.estimates)), self.shown_columns(self.estimates)]
        )

    def shown_threshold(self, feature: int, threshold: float) -> float:
        return threshold

    def decide(self, probabilities: Array) -> Array:
        """Each row's likeliest or cheapest class. The earliest wins a tie."""
        merits = probabilities if self.merits is None else probabilities @ self.merits
        return np.asarray((merits >= merits.max(axis=1, keepdims=True) - TIE).argmax(axis=1))

    def _probabilities(self, counts: Array) -> Array:
        smoothed = counts + self.smoothing
        return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))


def misclassified(counts: Array, labels: Array) -> Array:
    return np.asarray(counts.sum(axis=1) - counts[np.arange(len(counts)), labels])
