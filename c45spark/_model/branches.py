"""A tree's branches, each with the condition that a row must meet to take it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._algorithm.assembly import parents
from .._algorithm.jit import Array
from .._algorithm.splitting.thresholds import shown_threshold
from .._algorithm.tree import (
    UNKNOWN,
    UNLISTED,
    Tree,
    continuous_tests,
    cuts_at,
    later_bands,
    routes_of,
)
from .conditions import Condition, branch_conditions, merge_conditions

# The sets of features that growth may not test, as the nodes number them. The first is empty.
Exclusions = tuple[tuple[int, ...], ...]
NO_EXCLUSIONS: Exclusions = ((),)


class Branch(NamedTuple):
    parent: int
    child: int
    condition: Condition
    share: float  # The part that it gets of a row that is shared.


class ChosenTest(NamedTuple):
    """A node's test, and why it was chosen."""

    feature: int
    gain: float
    split_info: float
    runner_up: int | None
    runner_up_ratio: float


class Ways(NamedTuple):
    """Where each kind of value goes at a test, as node ids."""

    feature: int
    cuts: list[float]  # A number passes one child for each that it exceeds. Empty for categories.
    by_code: dict[int, int]
    other: int  # For any other value that training had. It is the test itself if the row ends.
    unseen: int | None  # None if the row is shared.
    missing: int | None
    shares: dict[int, float]  # By child.


class Branches:
    """Of a finished tree. A node's branches are worked out when they are first asked for."""

    def __init__(self, tree: Tree, exclusions: Exclusions = NO_EXCLUSIONS) -> None:
        self.tree, self._exclusions = tree, exclusions
        self.features: Array = tree.nodes["feature"]  # Negative at a leaf.
        self.depths: Array = tree.nodes["depth"]
        self._into: dict[int, Branch] = {}

    @cached_property
    def parents(self) -> Array:
        return parents(self.tree)

    @property
    def shares(self) -> Array:
        """The part that each node gets of a row that its parent shares."""
        return self.tree.nodes["share"]

    @cached_property
    def shares_rows(self) -> bool:
        """Whether a row with a missing value may reach several leaves."""
        return bool(((self.features >= 0) & (self.tree.nodes["missing"] == UNKNOWN)).any())

    @cached_property
    def placing_tests(self) -> Array:
        """True at each test that sends a missing value down one branch."""
        return np.asarray((self.features >= 0) & (self.tree.nodes["missing"] != UNKNOWN))

    @cached_property
    def places_gaps(self) -> frozenset[int]:
        """The features whose missing values some test sends where a reader would not assume."""
        nodes, tests = self.tree.nodes, np.flatnonzero(self.placing_tests)
        if self.shares_rows:
            return frozenset(self.features[tests].tolist())
        heaviest = np.zeros(len(nodes))
        np.maximum.at(heaviest, self.parents[1:], nodes["weight"][1:])
        taken = nodes["weight"][nodes["first_child"][tests] + nodes["missing"][tests]]
        return frozenset(self.features[tests[taken < heaviest[tests]]].tolist())

    def is_forced(self, node_id: int) -> bool:
        """Whether a person chose the node's test, or made it a leaf."""
        return bool(self.tree.nodes["forced"][node_id])

    @cached_property
    def excluded(self) -> dict[int, list[int]]:
        """By node, the features that a person has kept from growth there and below."""
        numbers, sets = self.tree.nodes["exclusion"], self._exclusions
        above = np.append(0, numbers[self.parents[1:]])
        return {
            node: sorted({*sets[numbers[node]]} - {*sets[above[node]]})
            for node in np.flatnonzero(numbers != above).tolist()
        }

    @cached_property
    def steered(self) -> list[int]:
        """The nodes at which a person has forced or excluded something."""
        return sorted({*np.flatnonzero(self.tree.nodes["forced"]).tolist(), *self.excluded})

    def is_leaf(self, node_id: int) -> bool:
        return bool(self.features[node_id] < 0)

    def test_at(self, node_id: int) -> ChosenTest:
        node = self.tree.nodes[node_id]
        return ChosenTest(
            feature=int(node["feature"]),
            gain=node["gain"],
            split_info=node["split_info"],
            runner_up=int(node["runner_up"]) if node["runner_up"] >= 0 else None,
            runner_up_ratio=node["runner_up_ratio"],
        )

    def children(self, node_id: int) -> range:
        node = self.tree.nodes[node_id]
        return range(node["first_child"], node["first_child"] + node["child_count"])

    def out_of(self, test: int) -> list[Branch]:
        conditions, shares = branch_conditions(self.tree, test), self.shares
        return [
            Branch(test, child, condition, float(shares[child]))
            for child, condition in zip(self.children(test), conditions, strict=True)
        ]

    def ways(self, test: int) -> Ways:
        """The same as `out_of`, for a reader that looks a value up."""
        node, children = self.tree.nodes[test], self.children(test)
        by_code = {code: children[branch] for code, branch in routes_of(self.tree, test).tolist()}
        other = children[-1]
        if by_code:
            other = test if node["rest"] == UNLISTED else children[node["rest"]]
        is_shared = node["missing"] == UNKNOWN
        return Ways(
            feature=int(node["feature"]),
            cuts=[] if by_code else cuts_at(self.tree, test),
            by_code=by_code,
            other=other,
            unseen=None if is_shared else other,
            missing=None if is_shared else children[node["missing"]],
            shares=dict(zip(children, self.shares[children].tolist(), strict=True)),
        )

    def into(self, node_id: int) -> Branch:
        if node_id not in self._into:
            for branch in self.out_of(int(self.parents[node_id])):
                self._into[branch.child] = branch
        return self._into[node_id]

    def otherwise(self, test: int) -> int:
        """Where no row is shared, the child for a row that meets no other child's condition."""
        node = self.tree.nodes[test]
        branch = node["rest"] if node["route_count"] else node["missing"]
        return int(node["first_child"] + branch)

    def stranded(self, test: int, code_count: int) -> Condition | None:
        """The known categories that no branch takes. A row with one of them ends at the test."""
        node = self.tree.nodes[test]
        if node["rest"] != UNLISTED or not 0 < node["route_count"] < code_count:
            return None
        listed = frozenset(routes_of(self.tree, test)["category"].tolist())
        return Condition(int(node["feature"]), codes=listed, negated=True)

    def leaves_below(self, node_id: int) -> list[int]:
        below, waiting = [], deque([node_id])
        while waiting:
            below.append(waiting.popleft())
            waiting += self.children(below[-1])
        return list(filter(self.is_leaf, below))

    def path_to(self, node_id: int) -> list[Condition]:
        """The condition of each branch from the root to the node."""
        path = []
        while node_id > 0:
            branch = self.into(node_id)
            path.append(branch.condition)
            node_id = branch.parent
        return path[::-1]

    def conditions_of(self, node_ids: Iterable[int]) -> Iterator[list[Condition]]:
        """What a row must meet to get to each node, merged by feature."""
        return map(self.conditions_from(0), node_ids)

    def condition_on(self, feature: int, node_id: int) -> Condition | None:
        """What the whole path to the node demands of one feature."""
        [merged] = self.conditions_of([node_id])
        return next((each for each in merged if each.feature == feature), None)

    def conditions_from(self, top: int) -> Callable[[int], list[Condition]]:
        """A function for the merged conditions on the way from `top` to a node below it.

        It remembers each node's, from which those of its children follow in one step.
        """
        merged: dict[int, list[Condition]] = {top: []}

        def conditions(node_id: int) -> list[Condition]:
            waiting, index = [], int(node_id)
            while index not in merged:
                waiting.append(self.into(index))
                index = waiting[-1].parent
            for branch in reversed(waiting):
                merged[branch.child] = merge_conditions([*merged[branch.parent], branch.condition])
            return merged[node_id]

        return conditions

    def short_threshold(self, feature: int, threshold: float) -> float:
        """The threshold with fewer digits, if it then still divides the training rows alike."""
        return shown_threshold(threshold, *self._neighbours[feature, threshold])

    @cached_property
    def _neighbours(self) -> dict[tuple[int, float], tuple[float, float]]:
        """For each feature and threshold, the nearest training values at any node that has it."""
        found: dict[tuple[int, float], tuple[float, float]] = {}
        tests = self.tree.nodes[self.features >= 0][["feature", "threshold", "below", "above"]]
        for feature, threshold, below, above in tests.tolist():
            low, high = found.get((feature, threshold), (below, above))
            found[feature, threshold] = (
                float(np.maximum(low, below)),
                float(np.minimum(high, above)),
            )
        for feature, own in continuous_tests(self.tree).items():
            for start in self.tree.nodes["band_start"][later_bands(self.tree, own)].tolist():
                found[feature, start] = np.nan, np.nan
        return found
