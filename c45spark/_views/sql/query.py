"""The SELECT around a model's expressions."""

import numpy as np

from ..._algorithm.settings import TIE
from ..._errors import InputError
from ..._model.fitted import Fitted
from ..._model.fitted_rules import FittedRules
from ..._model.fitted_tree import FittedTree
from ..._model.schema import probability_names
from .dialects import ROW, Dialect, dialect_named
from .features import condition_sql, encoded_feature
from .trees import TreeSql

_MOST_COMPILED_LEAVES = 50
MAX_LEAVES = 10_000
MAX_TERMS = 60_000  # pairs of a leaf and a class that it may hold


def to_sql(fitted: Fitted, table: str, dialect_name: str) -> str:
    dialect, schema = dialect_named(dialect_name), fitted.schema
    _check(fitted)
    features = [encoded_feature(schema, feature, dialect) for feature in fitted.used_features]
    innermost = _listed([f"{dialect.pack} AS {ROW}", *features])
    query = f"SELECT {innermost}\nFROM {dialect.table(table)} AS c45spark_source"

    def wrap(columns: list[str], name: str) -> str:
        return f"SELECT {_listed(columns)}\nFROM ({query}{dialect.fence}) AS {name}"

    if isinstance(fitted, FittedTree):
        tree = TreeSql(fitted, dialect)
        estimates = [tree.estimate(column) for column in range(fitted.estimates.shape[1])]
        if len(fitted.leaf_ids) > _MOST_COMPILED_LEAVES:
            estimates = list(map(dialect.large.format, estimates))
    elif isinstance(fitted, FittedRules):
        query = wrap([ROW, f"{_fired_rule(fitted, dialect)} AS fired"], "encoded")
        estimates = [_by_rule(column, dialect) for column in fitted.estimates.T.tolist()]
    query = wrap(
        [ROW, *(f"{text} AS p{column}" for column, text in enumerate(estimates))], "tested"
    )
    if schema.regression:
        return wrap([dialect.unpack, "p0 AS prediction"], "scored")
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
        ],
        "decided",
    )


def _check(fitted: Fitted) -> None:
    if fitted.schema.vector:
        raise InputError(
            "SQL cannot read an MLlib vector. Train on the raw columns in node_id of featuresCol."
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


def _by_rule(estimates: list[float], dialect: Dialect) -> str:
    cases = (f"WHEN {rule} THEN {dialect.number(value)}" for rule, value in enumerate(estimates))
    return f"CASE fired {' '.join(cases)} END"


def _merits(fitted: Fitted, dialect: Dialect) -> list[str]:
    """As in `Fitted.decide`."""
    if fitted.costs is None:
        return [f"p{column}" for column in range(len(fitted.schema.classes))]
    return [
        "("
        + " + ".join(f"p{actual} * {dialect.number(-cost)}" for actual, cost in enumerate(costs))
        + ")"
        for costs in (fitted.costs / (fitted.costs.max() or 1)).T.tolist()
    ]


def _listed(columns: list[str]) -> str:
    return ",\n  ".join(columns)
