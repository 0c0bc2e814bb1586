"""Trees and rules as one table of states.

A state reads a column, and the value's *cell* decides which state comes next. A number's cell
is 0 up to the threshold and 1 above it, and a category's is its code. A state that leads to
itself is an end, and has estimates. A state that shares a row has two successors.
"""

from dataclasses import dataclass, field

import numpy as np

from ..._algorithm.jit import Array
from ..._algorithm.single_precision import last_double_up_to
from ..._model.conditions import Condition
from ..._model.description import DescribedRules, DescribedTree, Description

MISSING_CELL, UNSEEN_CELL, LOW_CELL, HIGH_CELL = -2, -1, 0, 1
NO_STATE = -1


@dataclass(slots=True)
class State:
    other: int  # Where a cell with no route leads.
    column: int = 0  # Its place among the inputs.
    threshold: float = np.inf  # NaN if the column holds categories.
    routes: dict[int, int] = field(default_factory=dict)  # By cell.
    factor: float = 1.0  # The part of the row that goes on.
    second: int = NO_STATE  # Where another part of it goes.
    second_factor: float = 0.0
    outcome: int = 0  # At an end, the row of the estimates.


class States:
    def __init__(self, description: Description) -> None:
        self._schema = description.schema
        self._places = {feature: place for place, feature in enumerate(description.inputs)}
        self.all: list[State] = []
        self.estimates: Array = np.concatenate([each.estimates for each in description.outcomes])
        if description.rules:
            self.starts = [self._add_rules(description.rules)]
            return
        self.starts, first_outcome = [], 0
        for tree in description.trees:
            self.starts.append(self._add_tree(tree, first_outcome))
            first_outcome += len(tree.outcomes.estimates)

    def _add(self, state: State) -> int:
        self.all.append(state)
        return len(self.all) - 1

    def _add_end(self, outcome: int) -> int:
        return self._add(State(other=len(self.all), outcome=outcome))

    def _add_tree(self, tree: DescribedTree, first_outcome: int) -> int:
        """A node's state has the number of the root's, plus its id."""
        root, count = len(self.all), len(tree.branches.features)
        for node_id in range(count):
            self._add_end(first_outcome + node_id)
        for node_id in np.flatnonzero(tree.branches.features >= 0).tolist():
            ways = tree.branches.ways(node_id)
            routes = {
                code: root + child for code, child in ways.by_code.items() if child != ways.other
            }
            if ways.cuts:
                routes[LOW_CELL] = root + min(ways.shares)
            if ways.missing is None:
                shares = [(root + child, share) for child, share in ways.shares.items() if share]
                routes[MISSING_CELL] = routes[UNSEEN_CELL] = self._add_sharing(shares)[0]
            else:
                routes[MISSING_CELL] = root + ways.missing
            is_stranded = ways.other == node_id
            other = self._add_end(first_outcome + node_id) if is_stranded else root + ways.other
            for band in reversed(range(1, len(ways.cuts))):
                to_band = {LOW_CELL: routes[LOW_CELL] + band}
                other = self._add(self._test(ways.feature, ways.cuts[band], to_band, other))
            threshold = ways.cuts[0] if ways.cuts else None
            self.all[root + node_id] = self._test(ways.feature, threshold, routes, other)
        return root

    def _add_sharing(self, shares: list[tuple[int, float]]) -> tuple[int, float]:
        """The state that gives each of those its share, and what part of a row must enter it."""
        if len(shares) == 1:
            return shares[0]
        half = len(shares) // 2
        first, factor = self._add_sharing(shares[:half])
        second, second_factor = self._add_sharing(shares[half:])
        sharing = State(first, factor=factor, second=second, second_factor=second_factor)
        return self._add(sharing), 1.0

    def _add_rules(self, rules: DescribedRules) -> int:
        """From the default up, so that each rule knows where a row goes that fails it."""
        failed = NO_STATE
        for rule, conditions in reversed(list(enumerate(rules.conditions))):
            passed = self._add_end(rule)
            for condition in reversed(conditions):
                passed = self._add_condition(condition, passed, failed)
            failed = passed
        return failed

    def _add_condition(self, condition: Condition, passed: int, failed: int) -> int:
        feature = condition.feature
        if condition.codes is not None and condition.negated:
            routes = dict.fromkeys([*condition.codes, UNSEEN_CELL, MISSING_CELL], failed)
            return self._add(self._test(feature, None, routes, passed))
        if condition.codes is not None:
            return self._add(
                self._test(feature, None, dict.fromkeys(condition.codes, passed), failed)
            )
        for threshold, cell in ((condition.up_to, LOW_CELL), (condition.above, HIGH_CELL)):
            if threshold is not None:
                passed = self._add(self._test(feature, threshold, {cell: passed}, failed))
        return passed

    def _test(
        self, feature: int, threshold: float | None, routes: dict[int, int], other: int
    ) -> State:
        if threshold is not None and self._schema.features[feature].is_single:
            threshold = last_double_up_to(threshold)
        return State(
            other, self._places[feature], np.nan if threshold is None else threshold, routes
        )
