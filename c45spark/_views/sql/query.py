"""The SELECT around a model's expressions."""

from collections.abc import Iterable

import numpy as np

from ..._algorithm.settings import TIE
from ..._errors import InputError
from ..._model.fitted import Fitted
from ..._model.fitted_rules import FittedRules
from ..._model.fitted_tree import FittedTree
from ..._model.schema import probability_names
from ..tables import rule_table
from .cases import leaf_case
from .dialects import ROW, Dialect, dialect_named
from .features import condition_sql, encoded_feature
from .trees import TreeSql

_MOST_COMPILED_LEAVES = 50
MAX_LEAVES = 10_000
MAX_TERMS = 60_000  # pairs of a leaf and a class that it may hold


def to_sql(fitted: Fitted, table: str, dialect_name: str) -> str:
    dialect, schema = dialect_named(dialect_name), fitted.schema
    _check(fitted)
    source, kept = f"{dialect.table(table)} AS c45spark_source", [ROW]
    has_one_leaf = (
        isinstance(fitted, FittedTree) and fitted.leaf_count > 1 and not fitted.shares_rows
    )

    def wrap(columns: list[str], name: str) -> str:
        return f"SELECT {_listed(columns)}\nFROM ({query}{dialect.fence}) AS {name}"

    def interpreted(expression: str) -> str:
        is_large = isinstance(fitted, FittedTree) and fitted.leaf_count > _MOST_COMPILED_LEAVES
        return dialect.large.format(expression) if is_large else expression

    if isinstance(fitted, FittedTree) and has_one_leaf:
        columns, kept = [f"{interpreted(leaf_case(fitted, dialect))} AS leaf"], [ROW, "leaf"]
    else:
        columns = [encoded_feature(schema, feature, dialect) for feature in fitted.used_features]
    query = f"SELECT {_listed([f'{dialect.pack} AS {ROW}', *columns])}\nFROM {source}"
    if isinstance(fitted, FittedTree) and not has_one_leaf:
        tree = TreeSql(fitted, dialect)
        estimates = [tree.estimate(column) for column in range(fitted.estimates.shape[1])]
    else:
        if isinstance(fitted, FittedRules):
            query = wrap([ROW, f"{_fired_rule(fitted, dialect)} AS leaf"], "encoded")
        leaves = fitted.leaf_ids
        estimates = [
            _by_leaf(leaves, map(dialect.number, column)) for column in fitted.estimates[leaves].T
        ]
    query = wrap(
        [*kept, *(f"{interpreted(text)} AS p{column}" for column, text in enumerate(estimates))],
        "tested",
    )
    explanations = []
    if has_one_leaf:
        conditions = rule_table(fitted, brief=True)["conditions"]
        described = interpreted(
            _by_leaf(fitted.leaf_ids, map(dialect.literal, conditions), "\n    ")
        )
        explanations = ["leaf", f"{described} AS conditions"]
    if schema.regression:
        return wrap([dialect.unpack, "p0 AS prediction", *explanations], "scored")
    merits = _merits(fitted, dialect)
    query = wrap(
        ["*", f"GREATEST({', '.join(merits)}, {merits[0]}) - {dialect.number(TIE)} AS enough"],
        "scored",
    )
    choices = (
        f"WHEN {merit} >= enough THEN {dialect.literal(value)}"
        for merit, value in zip(merits, schema.classes, strict=True)
    )
    names = probability_names(schema.classes, dialect.longest_name)
    outputs = [f"p{column} AS {dialect.identifier(name)}" for column, name in enumerate(names)]
    return wrap(
        [
            dialect.unpack,
            f"CASE {' '.join(choices)} END AS {dialect.identifier('predictedLabel')}",
            *outputs,
            *explanations,
        ],
        "decided",
    )


def _check(fitted: Fitted) -> None:
    if fitted.schema.vector:
        raise InputError(
            "SQL cannot read an MLlib vector. Train on the raw columns in place of featuresCol."
        )
    node_ids = fitted.leaf_ids
    terms = np.count_nonzero(fitted.estimates[node_ids])
    if len(node_ids) > MAX_LEAVES or terms > MAX_TERMS:
        raise InputError(
            f"The model is too large for SQL: it has {len(node_ids):,} leaves with {terms:,} class "
            f"probabilities, and the limits are {MAX_LEAVES:,} and {MAX_TERMS:,}. Cut it back "
            "with model.prune(maxLeaves=2000), train with maxLeaves, or score with transform."
        )


def _fired_rule(fitted: FittedRules, dialect: Dialect) -> str:
    default = len(fitted.labels) - 1
    cases = []
    for rule in range(default):
        tests = (condition_sql(fitted.schema, each, dialect) for each in fitted.conditions(rule))
        cases.append(f"WHEN {' AND '.join(tests)} THEN {rule}")
    return f"CASE {' '.join(cases)} ELSE {default} END" if cases else "0"


def _by_leaf(leaves: Iterable[int], values: Iterable[str], gap: str = " ") -> str:
    cases = (f"WHEN {leaf} THEN {value}" for leaf, value in zip(leaves, values, strict=True))
    return f"CASE leaf{gap}{gap.join(cases)} END"


def _merits(fitted: Fitted, dialect: Dialect) -> list[str]:
    """As in `Fitted.decide`."""
    if fitted.merits is None:
        return [f"p{column}" for column in range(len(fitted.schema.classes))]
    sums = (
        " + ".join(
            f"p{actual} * {dialect.number(merit)}" for actual, merit in enumerate(column) if merit
        )
        for column in fitted.merits.T.tolist()
    )
    return [f"({text or 0})" for text in sums]


def _listed(columns: list[str]) -> str:
    return ",\n  ".join(columns)
