"""A reason in words: the condition of a step that raised a row's estimate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._algorithm.steps import rise_into, steps_of
from .conditions import Condition, merge_conditions
from .description import Description

_MOST_VALUES = 5  # Of a larger set, a reason names only the row's own value.


class Step(NamedTuple):
    tree: int
    node: int  # The step leads into it.
    column: int  # Of the estimates.


class ReasonWords:
    def __init__(self, description: Description) -> None:
        self._trees, self._features = description.trees, description.schema.features
        directions = np.array(description.directions)
        self.steps = [
            steps_of(tree.branches.tree, tree.outcomes.estimates, directions)
            for tree in self._trees
        ]

    def rise(self, step: Step, is_known: bool) -> float:
        parent = self._trees[step.tree].branches.parents[step.node]
        return rise_into(self.steps[step.tree], parent, step.node, step.column, is_known)

    def of_step(self, step: Step, is_merged: bool) -> str | None:
        """None if the reason is the row's own category.

        With `is_merged`, the feature's earlier steps that raised the estimate join in.
        """
        tree = self._trees[step.tree]
        condition = tree.branches.into(step.node).condition
        if is_merged:
            [condition] = merge_conditions(self._raising_steps(step, condition.feature))
        column = self._features[condition.feature]
        if condition.codes is not None and not column.ordered:
            count = len(condition.codes)
            count = column.code_count - count if condition.negated else count
            if _MOST_VALUES < count < column.code_count:
                return None
            if count < column.code_count:
                allowed = frozenset(condition.allowed(column.code_count))
                condition = Condition(condition.feature, codes=allowed)
        return tree.wording.condition(condition._replace(missing=None))

    def of_category(self, feature: int, code: int) -> str:
        return self._trees[0].wording.condition(Condition(feature, codes=frozenset([code])))

    def _raising_steps(self, step: Step, feature: int) -> Iterator[Condition]:
        branches, node = self._trees[step.tree].branches, step.node
        while node > 0:
            parent, _, condition, _ = branches.into(node)
            if condition.feature == feature and self.rise(step._replace(node=node), True):
                yield condition
            node = parent
