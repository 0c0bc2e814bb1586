"""A tree in which every row has one leaf, as one nested CASE in the table's own names."""

from collections.abc import Iterator

from ..._model.conditions import Condition, branch_conditions
from ..._model.fitted_tree import FittedTree
from .dialects import Dialect
from .features import threshold_sql

MOST_NESTED = 40  # Parsers recurse, so below this depth a subtree's leaves are listed flat.


def leaf_case(fitted: FittedTree, dialect: Dialect) -> str:
    """An expression over `plain_feature`s, whose value is the id of the row's leaf."""
    return "\n  ".join(_LeafCase(fitted, dialect).lines(0, ""))


class _LeafCase:
    def __init__(self, fitted: FittedTree, dialect: Dialect) -> None:
        self._fitted, self._dialect, self._nodes = fitted, dialect, fitted.tree.nodes

    def lines(self, index: int, lead: str) -> Iterator[str]:
        node = self._nodes[index]
        indent = "  " * int(node["depth"])
        if node["feature"] < 0:
            yield f"{indent}{lead}{index}"
            return
        yield f"{indent}{lead}CASE"
        if node["depth"] < MOST_NESTED:
            branches = list(
                enumerate(branch_conditions(self._fitted.tree, index), node["first_child"])
            )
            # ELSE takes what no list names, and then missing values need no word of their own.
            last = node["rest"] if node["route_count"] else node["missing"]
            otherwise = branches.pop(last)[0]
            for child, condition in branches:
                yield from self.lines(child, f"WHEN {self._test(condition)} THEN ")
            yield from self.lines(otherwise, "ELSE ")
        else:
            leaves = self._leaves_below(index)
            for leaf, conditions in zip(leaves, self._fitted.conditions_of(leaves), strict=True):
                tests = " AND ".join(f"({self._test(each)})" for each in conditions)
                yield f"{indent}  WHEN {tests} THEN {leaf}"
        yield f"{indent}END"

    def _leaves_below(self, index: int) -> list[int]:
        below = [index]
        for node in map(self._nodes.__getitem__, below):
            below += range(node["first_child"], node["first_child"] + node["child_count"])
        return [node_id for node_id in below if self._nodes["feature"][node_id] < 0]

    def _test(self, condition: Condition) -> str:
        """True where the condition is met, and otherwise false or NULL."""
        schema, dialect = self._fitted.schema, self._dialect
        column = schema.features[condition.feature]
        value = dialect.identifier(column.name)
        tests = []
        if condition.codes:
            listed = (each for code in sorted(condition.codes) for each in column.values_of(code))
            operator = "NOT IN" if condition.negated else "IN"
            tests.append(f"{value} {operator} ({', '.join(map(dialect.literal, listed))})")
        for operator, threshold in ((">", condition.above), ("<=", condition.up_to)):
            if threshold is not None and not condition.takes_no_value:
                bound = threshold_sql(schema, condition.feature, threshold, dialect)
                tests.append(f"{value} {operator} {bound}")
        known = [" AND ".join(tests) or f"{value} IS NOT NULL"] * (not condition.takes_no_value)
        return " OR ".join(known + [f"{value} IS NULL"] * bool(condition.missing)) or "FALSE"
