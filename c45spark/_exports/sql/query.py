"""The SELECT around a model's expressions."""

import numpy as np

from ..._errors import InputError
from ..._model.description import Description
from ..._model.schema import probability_names
from ..limits import require_plain_columns
from .dialects import ROW, Dialect, dialect_named
from .estimates import estimates_of

MAX_LEAVES = 10_000
MAX_TERMS = 60_000  # pairs of a leaf and a class that it may hold


def to_sql(description: Description, table: str, dialect_name: str) -> str:
    dialect, schema = dialect_named(dialect_name), description.schema
    _check(description)
    [first, *layers], explanations = estimates_of(description, dialect)
    inputs = _listed([f"{dialect.pack} AS {ROW}", *first])
    query = f"SELECT {inputs}\nFROM {dialect.table(table)} AS c45spark_source"

    def wrap(columns: list[str], name: str) -> str:
        return f"SELECT {_listed(columns)}\nFROM ({query}{dialect.fence}) AS {name}"

    for columns in layers:
        query = wrap([ROW, *columns], "tested")
    if schema.regression:
        return wrap([dialect.unpack, "p0 AS prediction", *explanations], "scored")
    merits, tie = _merits(description, dialect), dialect.number(description.decision.tie)
    # GREATEST needs two arguments, and a model may have one class.
    query = wrap(["*", f"GREATEST({', '.join(merits)}, {merits[0]}) - {tie} AS enough"], "scored")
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


def _check(description: Description) -> None:
    require_plain_columns(description, "SQL")
    leaves, costs = description.leaf_count, description.decision.costs
    terms = leaves  # With too many leaves, they are not worth unpacking.
    if leaves <= MAX_LEAVES:
        terms = sum(
            int(np.count_nonzero(each.estimates[each.leaf_ids])) for each in description.outcomes
        )
    if costs is not None and np.count_nonzero(costs) > MAX_TERMS:
        raise InputError(
            f"The costMatrix is too large for SQL: the limit is {MAX_TERMS:,} costs above 0. "
            "Use thresholds in its place, or transform."
        )
    if leaves > MAX_LEAVES or terms > MAX_TERMS:
        raise InputError(
            f"The model is too large for SQL: it has {leaves:,} leaves with at least "
            f"{terms:,} class probabilities, and the limits are {MAX_LEAVES:,} and {MAX_TERMS:,}. "
            "Train with maxLeaves, cut one tree back with model.prune(maxLeaves=2000), or use "
            "transform."
        )


def _merits(description: Description, dialect: Dialect) -> list[str]:
    matrix = description.decision.merits
    if matrix is None:
        return [f"p{column}" for column in range(len(description.schema.classes))]
    merits = []
    for column in matrix.T.tolist():
        terms = [
            f"p{actual} * {dialect.number(merit)}" for actual, merit in enumerate(column) if merit
        ]
        merits.append(f"({' + '.join(terms) or 0})")
    return merits


def _listed(columns: list[str]) -> str:
    return ",\n  ".join(columns)
