"""A model's probabilities or mean, as queries around one another."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._model.calibration import Calibration
from ..._model.description import DescribedRules, DescribedTree, Description, Outcomes, Votes
from .dialects import Dialect, joined
from .features import condition_sql, encoded_feature, missing_flag, plain_feature
from .trees import TreeSql, leaf_case

_MOST_COMPILED_LEAVES = 50


class Estimates(NamedTuple):
    layers: list[list[str]]  # The columns of each query, the innermost first. The last: p0, p1...
    explanations: dict[str, str]  # Further columns of the result, by name.


def estimates_of(description: Description, dialect: Dialect) -> Estimates:
    sql = _EstimatesSql(description, dialect)
    if description.rules:
        return sql.rules(description.rules)
    if description.votes:
        return sql.ensemble(description.trees, description.votes)
    return sql.tree(description.trees[0])


class _EstimatesSql:
    def __init__(self, description: Description, dialect: Dialect) -> None:
        self._schema, self._inputs, self._dialect = description.schema, description.inputs, dialect
        self._description = description
        self._is_large = description.leaf_count > _MOST_COMPILED_LEAVES

    def tree(self, tree: DescribedTree) -> Estimates:
        values = _named(map(self._interpreted, self._tree_values(tree, "leaf")))
        if not _has_one_leaf(tree):
            placed = sorted(set(tree.branches.features[tree.branches.placing_tests].tolist()))
            flags = [missing_flag(self._schema, feature, self._dialect) for feature in placed]
            return Estimates([self._encoded_inputs() + flags, values], {})
        layers = [self._plain_inputs(), [self._leaf(tree, "leaf")], ["leaf", *values]]
        return Estimates(layers, {"leaf": "leaf", "conditions": self._leaf_in_words(tree)})

    def rules(self, rules: DescribedRules) -> Estimates:
        default, cases = len(rules.conditions) - 1, []
        for rule, conditions in enumerate(rules.conditions[:default]):
            tests = (condition_sql(self._schema, each, self._dialect) for each in conditions)
            cases.append(f"WHEN {' AND '.join(tests)} THEN {rule}")
        fired = f"CASE {' '.join(cases)} ELSE {default} END" if cases else "0"
        values = _named(self._leaf_values(rules.outcomes, "leaf"))
        return Estimates([self._encoded_inputs(), [f"{fired} AS leaf"], values], {})

    def ensemble(self, trees: list[DescribedTree], votes: Votes) -> Estimates:
        by_leaf = {f"leaf{number}": tree for number, tree in enumerate(trees)}
        if any(tree.branches.shares_rows for tree in trees):  # Then every tree with a test does.
            layers = [self._encoded_inputs()]
        else:
            leaves = [
                self._leaf(tree, name) for name, tree in by_leaf.items() if _has_one_leaf(tree)
            ]
            layers = [self._plain_inputs(), leaves]
        by_tree = [self._tree_values(tree, name) for name, tree in by_leaf.items()]
        shares, sums = list(map(self._dialect.number, votes.shares)), []
        for values in zip(*by_tree, strict=True):
            terms = [
                f"{share} * COALESCE({value})" for share, value in zip(shares, values, strict=True)
            ]
            sums.append(self._interpreted(joined(terms, " + ")))
        layers.append(_named(sums))
        if votes.calibration:
            layers += self._calibrated(votes.calibration)
        return Estimates(layers, {})

    def _leaf(self, tree: DescribedTree, name: str) -> str:
        return (
            f"{self._interpreted(leaf_case(self._schema, tree.branches, self._dialect))} AS {name}"
        )

    def _leaf_in_words(self, tree: DescribedTree) -> str:
        leaves, wording, lines = tree.outcomes.leaf_ids, tree.wording.brief(), ["CASE leaf"]
        for leaf, conditions in zip(leaves, tree.branches.conditions_of(leaves), strict=True):
            lines.append(f"WHEN {leaf} THEN {self._dialect.literal(wording.all_of(conditions))}")
        return self._interpreted("\n    ".join(lines) + " END")

    def _tree_values(self, tree: DescribedTree, leaf: str) -> list[str]:
        if _has_one_leaf(tree):
            return self._leaf_values(tree.outcomes, leaf)
        return list(
            map(
                TreeSql(self._schema, tree.branches, self._dialect).estimate,
                tree.outcomes.estimates.T,
            )
        )

    def _leaf_values(self, outcomes: Outcomes, leaf: str) -> list[str]:
        """For each class, a CASE that lists only the leaves that have it."""
        ids, number, cases = outcomes.leaf_ids, self._dialect.number, []
        for column in outcomes.estimates[ids].T:
            listed = np.flatnonzero(column)
            whens = [f"WHEN {ids[each]} THEN {number(column[each])}" for each in listed]
            if len(listed) < len(ids):
                whens.append(f"ELSE {number(0)}")
            cases.append(f"CASE {leaf} {' '.join(whens)} END" if len(listed) else number(0))
        return cases

    def _calibrated(self, calibration: Calibration) -> list[list[str]]:
        """As `Calibration.apply`."""
        number, rates = self._dialect.number, []
        names = [f"p{column}" for column in range(len(calibration.rates))]
        for name, scores, own_rates in zip(
            names, calibration.scores, calibration.rates, strict=True
        ):
            lines = [
                f"WHEN {name} <= {number(end)} THEN {number(low)} + "
                f"({name} - {number(start)}) * {number((high - low) / (end - start))}"
                for (start, low), (end, high) in pairwise(zip(scores, own_rates, strict=True))
            ]
            rates.append(f"CASE {' '.join(lines)} ELSE {number(own_rates[-1])} END")
        if len(names) == 2:
            shares = ["1 - p1", "p1"]
        else:
            shares = [f"{name} / ({' + '.join(names)})" for name in names]
        return [_named(rates), _named(shares)]

    def _encoded_inputs(self) -> list[str]:
        return [
            encoded_feature(self._description, feature, self._dialect) for feature in self._inputs
        ]

    def _plain_inputs(self) -> list[str]:
        return [
            plain_feature(self._description, feature, self._dialect) for feature in self._inputs
        ]

    def _interpreted(self, expression: str) -> str:
        dialect = self._dialect
        return (
            dialect.large.format(expression, prefix=dialect.prefix)
            if self._is_large
            else expression
        )


def _has_one_leaf(tree: DescribedTree) -> bool:
    """Whether a CASE can find each row's leaf."""
    return not (tree.branches.is_leaf(0) or tree.branches.shares_rows)


def _named(values: Iterable[str]) -> list[str]:
    return [f"{text} AS p{column}" for column, text in enumerate(values)]
