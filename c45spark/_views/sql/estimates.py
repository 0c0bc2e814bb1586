"""Each kind of model's probabilities or mean, as queries around one another."""

from collections.abc import Iterable
from functools import singledispatch
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._model.calibration import Calibration
from ..._model.fitted import Fitted
from ..._model.fitted_ensemble import FittedEnsemble
from ..._model.fitted_leaves import FittedLeaves
from ..._model.fitted_rules import FittedRules
from ..._model.fitted_tree import FittedTree
from ..tables import rule_table
from .cases import leaf_case
from .dialects import Dialect
from .features import condition_sql, encoded_feature, plain_feature
from .trees import TreeSql, joined

_MOST_COMPILED_LEAVES = 50


class Estimates(NamedTuple):
    layers: list[list[str]]  # The columns of each query, the innermost first. The last: p0, p1...
    explanations: list[str]  # Further columns of the result.


@singledispatch
def estimates_of(fitted: Fitted, dialect: Dialect) -> Estimates:
    raise TypeError(type(fitted))


@estimates_of.register
def _of_tree(fitted: FittedTree, dialect: Dialect) -> Estimates:
    values = [_interpreted(text, fitted, dialect) for text in _tree_values(fitted, "leaf", dialect)]
    if not _has_one_leaf(fitted):
        return Estimates([_features(fitted, dialect), _named(values)], [])
    leaf = _interpreted(leaf_case(fitted, dialect), fitted, dialect)
    conditions = map(dialect.literal, rule_table(fitted, brief=True)["conditions"])
    described = _interpreted(
        _by_leaf("leaf", fitted.leaf_ids, conditions, "\n    "), fitted, dialect
    )
    return Estimates(
        [_plain_features(fitted, dialect), [f"{leaf} AS leaf"], ["leaf", *_named(values)]],
        ["leaf", f"{described} AS conditions"],
    )


@estimates_of.register
def _of_rules(fitted: FittedRules, dialect: Dialect) -> Estimates:
    default, cases = len(fitted.labels) - 1, []
    for rule in range(default):
        tests = (condition_sql(fitted.schema, each, dialect) for each in fitted.conditions(rule))
        cases.append(f"WHEN {' AND '.join(tests)} THEN {rule}")
    fired = f"CASE {' '.join(cases)} ELSE {default} END" if cases else "0"
    values = _named(_leaf_values(fitted, "leaf", dialect))
    return Estimates([_features(fitted, dialect), [f"{fired} AS leaf"], values], [])


@estimates_of.register
def _of_ensemble(fitted: FittedEnsemble, dialect: Dialect) -> Estimates:
    trees = {f"leaf{number}": tree for number, tree in enumerate(fitted.members)}
    inner = [
        f"{_interpreted(leaf_case(tree, dialect), fitted, dialect)} AS {leaf}"
        for leaf, tree in trees.items()
        if _has_one_leaf(tree)
    ]
    layers = [_plain_features(fitted, dialect), inner]
    if any(tree.shares_rows for tree in fitted.members):  # Then every tree with a test does.
        layers = [_features(fitted, dialect)]
    by_tree = [_tree_values(tree, leaf, dialect) for leaf, tree in trees.items()]
    votes = (
        joined(
            [
                f"{dialect.number(share)} * COALESCE({value})"
                for share, value in zip(fitted.shares, values, strict=True)
            ],
            " + ",
        )
        for values in zip(*by_tree, strict=True)
    )
    layers.append(_named(_interpreted(text, fitted, dialect) for text in votes))
    return Estimates(layers + _calibrated(fitted.calibration, dialect), [])


def _has_one_leaf(tree: FittedTree) -> bool:
    return tree.leaf_count > 1 and not tree.shares_rows


def _tree_values(tree: FittedTree, leaf: str, dialect: Dialect) -> list[str]:
    if _has_one_leaf(tree):
        return _leaf_values(tree, leaf, dialect)
    return list(map(TreeSql(tree, dialect).estimate, range(tree.estimates.shape[1])))


def _leaf_values(fitted: FittedLeaves, leaf: str, dialect: Dialect) -> list[str]:
    """For each class, a CASE that lists only the leaves that have it."""
    ids, cases = fitted.leaf_ids, []
    for column in fitted.estimates[ids].T:
        listed = np.flatnonzero(column)
        whens = [f"WHEN {ids[each]} THEN {dialect.number(column[each])}" for each in listed]
        if len(listed) < len(ids):
            whens.append(f"ELSE {dialect.number(0)}")
        cases.append(f"CASE {leaf} {' '.join(whens)} END" if len(listed) else dialect.number(0))
    return cases


def _calibrated(calibration: Calibration | None, dialect: Dialect) -> list[list[str]]:
    """As `Calibration.apply`."""
    if calibration is None:
        return []
    rates, number = [], dialect.number
    for column, points in enumerate(map(zip, *calibration)):
        lines = [
            f"WHEN p{column} <= {number(end)} THEN {number(low)} + "
            f"(p{column} - {number(start)}) * {number((high - low) / (end - start))}"
            for (start, low), (end, high) in pairwise(points)
        ]
        rates.append(f"CASE {' '.join(lines)} ELSE {number(calibration.rates[column][-1])} END")
    names = [f"p{column}" for column in range(len(rates))]
    shares = (
        ["1 - p1", "p1"]
        if len(rates) == 2
        else [f"{name} / ({' + '.join(names)})" for name in names]
    )
    return [_named(rates), _named(shares)]


def _features(fitted: Fitted, dialect: Dialect) -> list[str]:
    return [encoded_feature(fitted.schema, feature, dialect) for feature in fitted.used_features]


def _plain_features(fitted: Fitted, dialect: Dialect) -> list[str]:
    return [plain_feature(fitted.schema, feature, dialect) for feature in fitted.used_features]


def _interpreted(expression: str, fitted: Fitted, dialect: Dialect) -> str:
    is_large = fitted.leaf_count > _MOST_COMPILED_LEAVES
    return dialect.large.format(expression) if is_large else expression


def _named(values: Iterable[str]) -> list[str]:
    return [f"{text} AS p{column}" for column, text in enumerate(values)]


def _by_leaf(name: str, leaves: Iterable[int], values: Iterable[str], gap: str = " ") -> str:
    cases = (f"WHEN {leaf} THEN {value}" for leaf, value in zip(leaves, values, strict=True))
    return f"CASE {name}{gap}{gap.join(cases)} END"
