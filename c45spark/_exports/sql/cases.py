"""A tree in which every row has one leaf, as one nested CASE in the table's own names."""

from collections.abc import Iterator

from ..._model.branches import Branches
from ..._model.conditions import Condition
from ..._model.schema import Schema
from ..spellings import spellings
from .dialects import Dialect
from .features import range_sql

MOST_NESTED = 40  # Parsers recurse, so below this depth a subtree's leaves are listed flat.


def leaf_case(schema: Schema, branches: Branches, dialect: Dialect) -> str:
    """An expression over `plain_feature`s, whose value is the id of the row's leaf."""
    return "\n  ".join(_LeafCase(schema, branches, dialect).lines(0, ""))


class _LeafCase:
    def __init__(self, schema: Schema, branches: Branches, dialect: Dialect) -> None:
        self._schema, self._branches, self._dialect = schema, branches, dialect

    def lines(self, node_id: int, lead: str) -> Iterator[str]:
        branches = self._branches
        depth = int(branches.depths[node_id])
        indent = "  " * depth
        if branches.is_leaf(node_id):
            yield f"{indent}{lead}{node_id}"
            return
        yield f"{indent}{lead}CASE"
        if depth < MOST_NESTED:
            # ELSE takes what no list names, and then missing values need no word of their own.
            otherwise = branches.otherwise(node_id)
            for branch in branches.out_of(node_id):
                if branch.child != otherwise:
                    yield from self.lines(
                        branch.child, f"WHEN {self._test(branch.condition)} THEN "
                    )
            yield from self.lines(otherwise, "ELSE ")
        else:
            leaves = branches.leaves_below(node_id)
            for leaf, conditions in zip(leaves, branches.conditions_of(leaves), strict=True):
                tests = " AND ".join(f"({self._test(each)})" for each in conditions)
                yield f"{indent}  WHEN {tests} THEN {leaf}"
        yield f"{indent}END"

    def _test(self, condition: Condition) -> str:
        """True where the condition is met, and otherwise false or NULL."""
        name = self._dialect.identifier(self._schema.features[condition.feature].name)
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
