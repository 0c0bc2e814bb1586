"""A model with one leaf for each row."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._algorithm.jit import Array
from .._targets.sums import ScoredGroups
from .._targets.target import Detail
from .conditions import Condition
from .description import Outcomes
from .fitted import Fitted
from .wording import Wording


class FittedLeaves(Fitted):
    """A tree or a rule set. A rule counts as a node, and as a leaf."""

    unconditional: ClassVar[str]  # The word for a leaf that has no conditions.

    @property
    def leaf_count(self) -> int:
        return len(self.leaf_ids)

    @cached_property
    @abstractmethod
    def uncalibrated(self) -> Array:
        """Each node's probabilities or mean, from the training rows alone."""

    @cached_property
    def estimates(self) -> Array:
        return self.calibration.apply(self.uncalibrated) if self.calibration else self.uncalibrated

    @property
    @abstractmethod
    def stats(self) -> Array:
        """What each node holds of its training rows."""

    @property
    def labels(self) -> Array:
        return self.outcomes.labels

    @cached_property
    @abstractmethod
    def weights(self) -> Array:
        """Each node's training weight."""

    @cached_property
    def errors(self) -> Array:
        return self.target.errors(self.stats, self.weights, self.estimates)

    @property
    @abstractmethod
    def leaf_ids(self) -> Array:
        """The leaves, or all rules."""

    @property
    @abstractmethod
    def wording(self) -> Wording:
        """A new one, which remembers the texts that it has made."""

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.target, self.estimates, self.weights, self.errors, self.leaf_ids)

    @abstractmethod
    def conditions_of(self, node_ids: Iterable[int]) -> Iterator[list[Condition]]:
        """What a row must meet to get to each node, merged by feature."""

    @abstractmethod
    def node_of_each(self, values: Array) -> Array:
        """Where each row ends, or -1 if it is shared among several nodes."""

    def main_nodes(self, values: Array) -> Array:
        """Where most of each row ends."""
        return self.node_of_each(values)

    def score_groups(self, values: Array) -> Iterator[ScoredGroups]:
        nodes = self.node_of_each(values)
        whole = np.flatnonzero(nodes >= 0)
        reached, groups = np.unique(nodes[whole], return_inverse=True)
        estimates = self.estimates[reached]
        yield ScoredGroups(whole, groups, estimates, self.target.choices(estimates))
        yield from self._score_singly(values, np.flatnonzero(nodes < 0))

    @cached_property
    def rates(self) -> Array:
        """Each node's probability of its shown class, or its mean."""
        columns = self.shown_columns(self.estimates)
        return np.asarray(self.estimates[np.arange(len(columns)), columns])

    @cached_property
    def observed_rows(self) -> Array:
        """Each node's training weight, without the class weights."""
        if self.class_factors is None:
            return self.weights
        return np.asarray(self.observed(self.stats).sum(axis=1))

    @cached_property
    def observed_errors(self) -> Array:
        if self.class_factors is None:
            return self.errors
        return self.target.errors(self.observed(self.stats), self.observed_rows, self.estimates)

    @cached_property
    def observed_rates(self) -> Array:
        """Each node's share of its shown class among its training rows, or their mean."""
        columns = self.shown_columns(self.estimates)
        return self.target.observed_rates(self.observed(self.stats), self.observed_rows, columns)

    def detail(self, node_id: int) -> Detail:
        """A leaf that is not renewed has none, since its rows did not give its estimate."""
        if not self.is_renewed[node_id]:
            return Detail()
        decimals = self.outcomes.decimals
        return self.target.detail(self.stats[node_id], self.estimates[node_id], decimals)

    @property
    def is_estimated(self) -> bool:
        """Whether a node's estimates may differ from the rates of its training rows."""
        is_changed = bool(self.calibration or self.kept)
        return self.is_smoothed or is_changed or self.class_factors is not None

    @cached_property
    def is_renewed(self) -> Array:
        """For each node, whether its estimate comes from the rows that it counts."""
        return ~np.isin(np.arange(len(self.weights)), self.kept.leaves if self.kept else [])

    @cached_property
    def constraints(self) -> dict[int, list[int]]:
        """For each leaf whose estimate a monotone constraint has moved, the features of those."""
        return {}

    def _with_kept(self, estimates: Array) -> Array:
        if self.kept:
            estimates = estimates.copy()
            estimates[self.kept.leaves] = self.kept.estimates
        return estimates
