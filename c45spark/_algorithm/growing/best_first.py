"""Best-first growth: always split the leaf whose test saves the most weighted impurity."""

import heapq
from typing import NamedTuple

import numpy as np

from ..assembly import compact
from ..tree import LEAF, OPEN, Tree, with_leaves


class Plan(NamedTuple):
    tests: list[int]  # The nodes that are split.
    waiting: list[int]  # Open nodes that could still win a split. With none, the plan is final.


def plan_splits(tree: Tree, max_leaves: int, root: int, fixed: set[int]) -> Plan:
    """The `fixed` tests, and the best-first splits among the nodes whose tests are known so far.

    Open nodes are passed over, so the plan runs ahead and names more of them than the true
    order would need. A final plan does not depend on that. Of equal savings, the leftmost wins,
    and of tests that save nothing, the heaviest.
    """
    nodes, plan, leaves = tree.nodes, Plan([], []), 1
    candidates: list[tuple[float, float, tuple[int, ...], int]] = []

    def offer(index: int, path: tuple[int, ...]) -> None:
        if nodes["feature"][index] == OPEN:
            plan.waiting.append(index)
        elif nodes["feature"][index] != LEAF:
            saving = float(f"{nodes['gain'][index] * nodes['weight'][index]:.9g}")
            weight = 0.0 if saving else float(nodes["weight"][index])
            heapq.heappush(candidates, (-saving, -weight, path, index))

    given: list[tuple[int, tuple[int, ...]]] = [(root, ())]
    while given:
        index, path = given.pop()
        if index in fixed:
            first, count = int(nodes["first_child"][index]), int(nodes["child_count"][index])
            plan.tests.append(index)
            leaves += count - 1
            given += [(first + branch, (*path, branch)) for branch in range(count)]
        else:
            offer(index, path)
    while candidates and leaves < max_leaves:
        *_, path, index = heapq.heappop(candidates)
        first, count = int(nodes["first_child"][index]), int(nodes["child_count"][index])
        if leaves + count - 1 <= max_leaves:
            plan.tests.append(index)
            leaves += count - 1
            if leaves < max_leaves:
                for branch in range(count):
                    offer(first + branch, (*path, branch))
    return plan


def planned_tree(tree: Tree, plans: list[Plan]) -> Tree:
    """There is a plan for each root."""
    is_leaf = np.ones(tree.used[0], bool)
    is_leaf[[test for plan in plans for test in plan.tests]] = False
    return compact(with_leaves(tree, is_leaf), len(plans))
