"""A fitted rule set."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.rules.matching import ABOVE, AT_MOST, NOT_AMONG, Rules, first_match
from .conditions import Condition, merge_conditions
from .fitted import Scores
from .fitted_leaves import FittedLeaves, misclassified

_RULE_FAVOUR = 1e-7  # of a rule's weight, added to its class so that it wins a tie


@dataclass(frozen=True, kw_only=True)
class FittedRules(FittedLeaves):
    """Rules in the order in which they are tried. The last one is the default."""

    rules: Rules
    covered: Array  # (rules, classes): the rows that match; for the default, that match no other
    totals: Array  # the weight of each class

    @cached_property
    def used_features(self) -> list[int]:
        return [int(feature) for feature in np.unique(self.rules.tests["feature"])]

    @cached_property
    def uncalibrated(self) -> Array:
        counts = np.where(self.covered.any(axis=1, keepdims=True), self.covered, self.totals)
        counts[np.arange(len(counts)), self.rules.labels] += _RULE_FAVOUR * counts.sum(axis=1)
        return self._probabilities(counts)

    @cached_property
    def labels(self) -> Array:
        return self.decide(self.estimates)

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.covered.sum(axis=1))

    @cached_property
    def errors(self) -> Array:
        return misclassified(self.covered, self.labels)

    @cached_property
    def importances(self) -> Array:
        """Each feature's share of the rows that the conditions on it cover."""
        totals = np.zeros(len(self.schema.features))
        for weight, conditions in zip(self.weights, self.conditions_of(self.leaf_ids), strict=True):
            totals[[condition.feature for condition in conditions]] += weight
        return totals / (totals.sum() or 1)

    @property
    def class_weights(self) -> Array:
        return self.covered

    @property
    def class_totals(self) -> Array:
        return self.totals

    @property
    def leaf_ids(self) -> Array:
        return np.arange(len(self.covered))

    def conditions_of(self, node_ids: Iterable[int]) -> Iterator[list[Condition]]:
        return map(self.conditions, node_ids)

    def conditions(self, rule: int) -> list[Condition]:
        conditions = []
        for feature, operator, first, end, threshold in self.rules.tests[
            self.rules.starts[rule] : self.rules.starts[rule + 1]
        ].tolist():
            if operator == AT_MOST:
                conditions.append(Condition(feature, up_to=threshold))
            elif operator == ABOVE:
                conditions.append(Condition(feature, above=threshold))
            else:
                codes = frozenset(self.rules.codes[first:end].tolist())
                conditions.append(Condition(feature, codes=codes, negated=operator == NOT_AMONG))
        return merge_conditions(conditions)

    def node_of_each(self, values: Array) -> Array:
        return first_match(self.rules, values)

    def score(self, values: Array) -> Scores:
        fired = self.node_of_each(values)
        return Scores(self.estimates[fired], fired)
