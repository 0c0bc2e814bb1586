"""A fitted rule set."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._algorithm.contributions import Explanation
from .._algorithm.jit import Array
from .._algorithm.rules.matching import ABOVE, AT_MOST, NOT_AMONG, Rules, first_match
from .._errors import InputError
from .conditions import Condition, merge_conditions
from .description import DescribedRules, Description
from .fitted import Scores
from .fitted_leaves import FittedLeaves
from .wording import DEFAULT_RULE, Wording

_RULE_FAVOUR = 1e-7  # of a rule's weight, added to its class so that it wins a tie


@dataclass(frozen=True, kw_only=True)
class FittedRules(FittedLeaves):
    """Rules in the order in which they are tried. The last one is the default."""

    rules: Rules
    covered: Array  # (rules, classes): the rows that each decides. Up to format 2, that it matches.
    totals: Array  # the weight of each class
    unconditional: ClassVar[str] = DEFAULT_RULE

    @property
    def default_rule(self) -> int:
        """Its id, which is also the number of other rules."""
        return len(self.covered) - 1

    @property
    def wording(self) -> Wording:
        return Wording(self.names, self.profile)

    def describe(self) -> Description:
        conditions = list(self.conditions_of(self.leaf_ids))
        return replace(
            self._description(), rules=DescribedRules(conditions, self.outcomes, self.wording)
        )

    def explain(self, values: Array, columns: Array) -> Explanation:
        raise InputError(
            "A rule set has no contributions. Set pathCol for the rule that each row met."
        )

    @cached_property
    def used_features(self) -> list[int]:
        return [int(feature) for feature in np.unique(self.rules.tests["feature"])]

    @cached_property
    def uncalibrated(self) -> Array:
        counts = np.where(self.covered.any(axis=1, keepdims=True), self.covered, self.totals)
        counts[np.arange(len(counts)), self.rules.labels] += _RULE_FAVOUR * counts.sum(axis=1)
        return self._with_kept(self.target.estimates(counts, self.weights)[0])

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.covered.sum(axis=1))

    @cached_property
    def importances(self) -> Array:
        """Each feature's share of the rows that the conditions on it cover."""
        totals = np.zeros(len(self.schema.features))
        for weight, conditions in zip(self.weights, self.conditions_of(self.leaf_ids), strict=True):
            totals[[condition.feature for condition in conditions]] += weight
        return totals / (totals.sum() or 1)

    @property
    def stats(self) -> Array:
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
        tests = self.rules.tests[self.rules.starts[rule] : self.rules.starts[rule + 1]]
        conditions = []
        for feature, operator, first, end, threshold in tests.tolist():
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
