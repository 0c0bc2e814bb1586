"""A model's probabilities or mean, as layers of columns."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._model.calibration import Calibration
from ..._model.description import DescribedRules, DescribedTree, Description, Outcomes, Votes
from .dialects import Dialect, Layer
from .features import condition_sql, encoded_feature, missing_flag, plain_feature
from .trees import TreeSql, leaf_case

_MOST_COMPILED_LEAVES = 50


class Estimates(NamedTuple):
    layers: list[Layer]  # The last ends with the estimates: p0, p1...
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
        dialect, leaf = self._dialect, self._dialect.helper("leaf")
        values = self._named("p", map(self._interpreted, self._tree_values(tree, leaf)))
        if not _has_one_leaf(tree):
            placed = sorted(set(tree.branches.features[tree.branches.placing_tests].tolist()))
            flags = {
                dialect.helper(f"m{feature}"): missing_flag(self._schema, feature, dialect)
                for feature in placed
            }
            return Estimates([self._encoded_inputs() | flags, values], {})
        layers = [self._plain_inputs(), {leaf: self._leaf(tree)}, {leaf: leaf} | values]
        return Estimates(layers, {"leaf": leaf, "conditions": self._leaf_in_words(tree, leaf)})

    def rules(self, rules: DescribedRules) -> Estimates:
        default, leaf, whens = len(rules.conditions) - 1, self._dialect.helper("leaf"), []
        for rule, conditions in enumerate(rules.conditions[:default]):
            tests = (condition_sql(self._schema, each, self._dialect) for each in conditions)
            whens.append((" AND ".join(tests), str(rule)))
        fired = self._dialect.case(whens, str(default)) if whens else "0"
        values = self._named("p", self._leaf_values(rules.outcomes, leaf))
        return Estimates([self._encoded_inputs(), {leaf: fired}, values], {})

    def ensemble(self, trees: list[DescribedTree], votes: Votes) -> Estimates:
        dialect = self._dialect
        by_leaf = {dialect.helper(f"leaf{number}"): tree for number, tree in enumerate(trees)}
        if any(tree.branches.shares_rows for tree in trees):  # Then every tree with a test does.
            layers = [self._encoded_inputs()]
        else:
            leaves = {
                name: self._leaf(tree) for name, tree in by_leaf.items() if _has_one_leaf(tree)
            }
            layers = [self._plain_inputs(), leaves]
        by_tree = [self._tree_values(tree, name) for name, tree in by_leaf.items()]
        shares, sums = list(map(dialect.number, votes.shares)), []
        for values in zip(*by_tree, strict=True):
            terms = [
                f"{share} * {dialect.brackets.format(value)}"
                for share, value in zip(shares, values, strict=True)
            ]
            sums.append(self._interpreted(dialect.joined(terms, " + ")))
        layers.append(self._named("score" if votes.calibration else "p", sums))
        if votes.calibration:
            layers += self._calibrated(list(layers[-1]), votes.calibration)
        return Estimates(layers, {})

    def _leaf(self, tree: DescribedTree) -> str:
        return self._interpreted(leaf_case(self._schema, tree.branches, self._dialect))

    def _leaf_in_words(self, tree: DescribedTree, leaf: str) -> str:
        leaves, wording = tree.outcomes.leaf_ids, tree.wording.brief()
        whens = [
            (str(each), self._dialect.literal(wording.all_of(conditions)))
            for each, conditions in zip(leaves, tree.branches.conditions_of(leaves), strict=True)
        ]
        return self._interpreted(self._dialect.case(whens, key=leaf, line="\n  "))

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
            whens = [(str(ids[each]), number(column[each])) for each in listed]
            other = number(0) if len(listed) < len(ids) else ""
            cases.append(self._dialect.case(whens, other, leaf) if whens else other)
        return cases

    def _calibrated(self, names: list[str], calibration: Calibration) -> list[Layer]:
        """As `Calibration.apply`, on the columns of those names."""
        number, cases = self._dialect.number, []
        for name, scores, own_rates in zip(
            names, calibration.scores, calibration.rates, strict=True
        ):
            whens = [
                (
                    f"{name} <= {number(end)}",
                    f"{number(low)} + ({name} - {number(start)}) * "
                    f"{number((high - low) / (end - start))}",
                )
                for (start, low), (end, high) in pairwise(zip(scores, own_rates, strict=True))
            ]
            cases.append(self._dialect.case(whens, number(own_rates[-1])))
        rates = self._named("rate", cases)
        if len(rates) == 2:
            [_, second] = rates
            shares = [f"1 - {second}", second]
        else:
            total = self._dialect.short(self._dialect.joined(list(rates), " + "))
            shares = [f"{name} / ({total})" for name in rates]
        return [rates, self._named("p", shares)]

    def _encoded_inputs(self) -> Layer:
        dialect = self._dialect
        return {
            dialect.helper(f"f{feature}"): encoded_feature(self._description, feature, dialect)
            for feature in self._inputs
        }

    def _plain_inputs(self) -> Layer:
        dialect, columns = self._dialect, self._schema.features
        return {
            dialect.stand_in(columns[each].name): plain_feature(self._description, each, dialect)
            for each in self._inputs
        }

    def _named(self, stem: str, values: Iterable[str]) -> Layer:
        return {self._dialect.helper(f"{stem}{place}"): each for place, each in enumerate(values)}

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
