"""A tree's estimate as an expression that mentions each node once.

A node's value is the sum of its children's, each times 1, 0, or its share if the tested
value is unknown. A branch that the row does not take is not evaluated.
"""

import math
from collections import defaultdict

import numpy as np

from ..._algorithm.jit import Array
from ..._model.branches import Branch, Branches
from ..._model.conditions import Condition
from ..._schema.columns import Schema
from ..names import spellings
from .dialects import Dialect
from .features import condition_sql, range_sql

_NESTED_LEVELS = 12  # deeper trees are cut into pieces, because parsers recurse


class TreeSql:
    def __init__(self, schema: Schema, branches: Branches, dialect: Dialect) -> None:
        self._schema, self._branches, self._dialect = schema, branches, dialect
        self._piece_above = self._cut_into_pieces()

    def estimate(self, values: Array) -> str:
        """`values` are each node's probability of one class, or its mean."""
        if self._branches.is_leaf(0):
            return self._dialect.number(values[0])
        terms: dict[int, list[str]] = defaultdict(list)
        for index in self._on_the_way_to(np.flatnonzero(values)):
            branch = self._branches.into(index)
            if self._branches.is_leaf(index):
                terms[branch.parent].append(self._leaf(branch, values[index]))
            elif below := self._total(index, terms.pop(index, []), values[index]):
                above = self._piece_above.get(index, branch.parent)
                terms[above].append(self._reached(above, index, below))
        return self._total(0, terms[0], values[0]) or self._dialect.number(0)

    def _on_the_way_to(self, nodes: Array) -> list[int]:
        """The nodes and all above them but the root, the last first."""
        found = {0}
        for index in nodes.tolist():
            while index not in found:
                found.add(index)
                index = int(self._branches.parents[index])
        return sorted(found - {0}, reverse=True)

    def _total(self, index: int, terms: list[str], value: float) -> str:
        column = self._schema.features[self._branches.features[index]]
        if value and (stranded := self._branches.stranded(index, column.code_count)):
            terms.append(
                f"CASE WHEN {self._sql(stranded)} THEN {self._dialect.number(value)} ELSE 0 END"
            )
        return self._dialect.joined(terms, " + ")

    def _leaf(self, branch: Branch, value: float) -> str:
        condition, number = branch.condition, self._dialect.number
        unknown = f"WHEN {self._is_unknown(condition)} THEN {self._if_unknown(branch, value)}"
        return f"CASE WHEN {self._sql(condition)} THEN {number(value)} {unknown} ELSE 0 END"

    def _reached(self, above: int, index: int, value: str) -> str:
        """The value, times the part of a row at `above` that gets down to the node."""
        misses, shares = [], []
        while index != above:
            branch = self._branches.into(index)
            condition, share = branch.condition, self._if_unknown(branch, 1.0)
            misses.append((f"NOT ({self._sql(condition)})", "0"))
            shares.append(f"CASE WHEN {self._is_unknown(condition)} THEN {share} ELSE 1 END")
            index = branch.parent
        return f"{self._dialect.joined(shares, ' * ')} * {self._dialect.case(misses, value)}"

    def _is_unknown(self, condition: Condition) -> str:
        return f"{self._dialect.helper(f'f{condition.feature}')} IS NULL"

    def _if_unknown(self, branch: Branch, value: float) -> str:
        """The value, times the part that the branch gets of a row whose code or number is NULL."""
        condition, number = branch.condition, self._dialect.number
        if condition.missing is None:
            return number(value * branch.share)
        if_missing = number(value if condition.missing else 0)
        if condition.codes is None:
            return if_missing
        if_unseen = number(value if condition.negated else 0)
        is_missing = self._dialect.helper(f"m{condition.feature}")
        return f"CASE WHEN {is_missing} THEN {if_missing} ELSE {if_unseen} END"

    def _cut_into_pieces(self) -> dict[int, int]:
        """Hang each tall subtree, every so many levels, straight from the root of its piece."""
        depths, parents = self._branches.depths.tolist(), self._branches.parents.tolist()
        step = max(_NESTED_LEVELS, math.isqrt(max(depths)))
        heights = [0] * len(depths)
        for index in range(len(depths) - 1, 0, -1):
            heights[parents[index]] = max(heights[parents[index]], heights[index] + 1)
        piece_above = {}
        for index in range(1, len(depths)):
            if depths[index] % step == 0 and heights[index] >= step:
                above = index
                for _ in range(step):
                    above = parents[above]
                piece_above[index] = above
        return piece_above

    def _sql(self, condition: Condition) -> str:
        return condition_sql(self._schema, condition, self._dialect)


MOST_NESTED = 40  # Parsers recurse, so below this depth a subtree's leaves are listed flat.


def leaf_case(schema: Schema, branches: Branches, dialect: Dialect) -> str:
    """An expression over `plain_feature`s, whose value is the id of the row's leaf."""
    return _LeafCase(schema, branches, dialect).below(0)


class _LeafCase:
    def __init__(self, schema: Schema, branches: Branches, dialect: Dialect) -> None:
        self._schema, self._branches, self._dialect = schema, branches, dialect

    def below(self, node_id: int) -> str:
        branches = self._branches
        if branches.is_leaf(node_id):
            return str(node_id)
        depth = int(branches.depths[node_id])
        line = "\n  " + "  " * depth
        if depth < MOST_NESTED:
            # ELSE takes what no list names, and then missing values need no word of their own.
            otherwise = branches.otherwise(node_id)
            whens = [
                (self._test(branch.condition), self.below(branch.child))
                for branch in branches.out_of(node_id)
                if branch.child != otherwise
            ]
            return self._dialect.case(whens, self.below(otherwise), line=line)
        leaves = branches.leaves_below(node_id)
        whens = [
            (" AND ".join(f"({self._test(each)})" for each in conditions), str(leaf))
            for leaf, conditions in zip(leaves, branches.conditions_of(leaves), strict=True)
        ]
        return self._dialect.case(whens, line=line)

    def _test(self, condition: Condition) -> str:
        """True where the condition is met, and otherwise false or NULL."""
        name = self._dialect.stand_in(self._schema.features[condition.feature].name)
        ways = [] if condition.takes_no_value else [self._on_values(condition, name)]
        if condition.missing:
            ways.append(f"{name} IS NULL")
        return " OR ".join(ways) or "FALSE"

    def _on_values(self, condition: Condition, name: str) -> str:
        if condition.codes:
            column = self._schema.features[condition.feature]
            values = spellings(column, column.values_of(sorted(condition.codes)))
            operator = "NOT IN" if condition.negated else "IN"
            return f"{name} {operator} ({self._dialect.literals(values)})"
        return range_sql(self._schema, condition, name, self._dialect) or f"{name} IS NOT NULL"
