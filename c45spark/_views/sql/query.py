"""The SELECT around a model's expressions."""

from typing import Any

import numpy as np

from ..._algorithm.settings import TIE
from ..._errors import InputError
from ..._model.fitted import Fitted, FittedFromTrees
from ..._model.schema import probability_names
from .dialects import ROW, Dialect, dialect_named
from .estimates import estimates_of

MAX_LEAVES = 10_000
MAX_TERMS = 60_000  # pairs of a leaf and a class that it may hold


def to_sql(fitted: Fitted, table: str, dialect_name: str) -> str:
    dialect, schema = dialect_named(dialect_name), fitted.schema
    _check(fitted)
    ([first, *layers], explanations), source = estimates_of(fitted, dialect), dialect.table(table)
    query = (
        f"SELECT {_listed([f'{dialect.pack} AS {ROW}', *first])}\nFROM {source} AS c45spark_source"
    )

    def wrap(columns: list[str], name: str) -> str:
        return f"SELECT {_listed(columns)}\nFROM ({query}{dialect.fence}) AS {name}"

    for columns in layers:
        query = wrap([ROW, *columns], "tested")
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
    terms = fitted.leaf_count  # With too many leaves, they are not worth unpacking.
    if fitted.leaf_count <= MAX_LEAVES:
        parts: Any = fitted.members if isinstance(fitted, FittedFromTrees) else [fitted]
        terms = sum(int(np.count_nonzero(part.estimates[part.leaf_ids])) for part in parts)
    if fitted.costs is not None and np.count_nonzero(fitted.costs) > MAX_TERMS:
        raise InputError(
            f"The costMatrix is too large for SQL: the limit is {MAX_TERMS:,} costs above 0. "
            "Use thresholds in its place, or transform."
        )
    if fitted.leaf_count > MAX_LEAVES or terms > MAX_TERMS:
        raise InputError(
            f"The model is too large for SQL: it has {fitted.leaf_count:,} leaves with at least "
            f"{terms:,} class probabilities, and the limits are {MAX_LEAVES:,} and {MAX_TERMS:,}. "
            "Train with maxLeaves, cut one tree back with model.prune(maxLeaves=2000), or use "
            "transform."
        )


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
