"""What a branch, or a part of a rule, demands of one feature."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from .._algorithm.tree import UNKNOWN, UNLISTED, Tree, cuts_at, routes_of


class Condition(NamedTuple):
    """`above < value <= up_to`, or a set of category codes to be in or, if negated, out of.

    `missing` says whether a missing value meets it. It is None where such a row is shared.
    """

    feature: int
    above: float | None = None
    up_to: float | None = None
    codes: frozenset[int] | None = None
    negated: bool = False
    missing: bool | None = None

    @property
    def takes_every_value(self) -> bool:
        return self.codes is None and self.above is None and self.up_to is None

    @property
    def takes_no_value(self) -> bool:
        return self.above == math.inf or (self.codes == frozenset() and not self.negated)

    def allowed(self, code_count: int) -> list[int]:
        codes = self.codes or frozenset()
        return sorted(set(range(code_count)) - codes if self.negated else codes)


def branch_conditions(tree: Tree, index: int) -> list[Condition]:
    """The condition of each branch of a test."""
    conditions, missing = _on_known_values(tree, index), tree.nodes["missing"][index]
    if missing == UNKNOWN:
        return conditions
    return [
        each._replace(missing=bool(branch == missing)) for branch, each in enumerate(conditions)
    ]


def _on_known_values(tree: Tree, index: int) -> list[Condition]:
    node = tree.nodes[index]
    feature = int(node["feature"])
    if node["route_count"] == 0:
        ends = [None, *cuts_at(tree, index), math.inf]
        return [
            Condition(feature, above, up_to if up_to != math.inf else None)
            for above, up_to in pairwise(ends)
        ]
    routes = routes_of(tree, index).tolist()
    groups: list[list[int]] = [[] for _ in range(node["child_count"])]
    for category, branch in routes:
        groups[branch].append(category)
    conditions = [Condition(feature, codes=frozenset(group)) for group in groups]
    if node["rest"] != UNLISTED:
        listed = frozenset(category for category, branch in routes if branch != node["rest"])
        conditions[node["rest"]] = Condition(feature, codes=listed, negated=True)
    return conditions


def merge_conditions(conditions: Iterable[Condition]) -> list[Condition]:
    """One range or set for each feature, in the order of their first mention."""
    merged: dict[int, Condition] = {}
    for condition in conditions:
        earlier = merged.get(condition.feature)
        merged[condition.feature] = condition
        if earlier:
            missing = earlier.missing and condition.missing
            merged[condition.feature] = _both(earlier, condition)._replace(missing=missing)
    return list(merged.values())


def _both(one: Condition, other: Condition) -> Condition:
    if one.codes is None or other.codes is None:
        lows = [part.above for part in (one, other) if part.above is not None]
        highs = [part.up_to for part in (one, other) if part.up_to is not None]
        low, high = max(lows, default=None), min(highs, default=None)
        is_empty = low is not None and high is not None and low >= high
        return Condition(one.feature, math.inf) if is_empty else Condition(one.feature, low, high)
    if one.negated and other.negated:
        return one._replace(codes=one.codes | other.codes)
    if one.negated:
        return other._replace(codes=other.codes - one.codes)
    if other.negated:
        return one._replace(codes=one.codes - other.codes)
    return one._replace(codes=one.codes & other.codes)
