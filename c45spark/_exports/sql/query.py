"""The SELECT around a model's expressions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..._algorithm.jit import Array
from ..._errors import InputError
from ..._model.description import Description
from ..._targets.target import Target
from ..limits import require_plain_columns
from ..names import free_prefix
from .dialects import Dialect, dialect_named
from .estimates import estimates_of

MAX_LEAVES = 10_000
MAX_TERMS = 60_000  # pairs of a leaf and a class that it may hold


def to_sql(
    description: Description, table: str, dialect_name: str, other_columns: Iterable[str] = ()
) -> str:
    """`other_columns` are those of the table that the schema does not name."""
    schema = description.schema
    columns = [column.name for column in (*schema.features, schema.label)]
    taken = {name.lower() for name in (*columns, *schema.left_out, *other_columns)}
    dialect = replace(dialect_named(dialect_name), prefix=free_prefix(taken))
    _check(description)
    _check_cases(description, dialect)
    [first, *layers], explanations = estimates_of(description, dialect)
    row = f"{dialect.prefix}row"
    inputs = _listed([f"{dialect.pack.format(dialect.source)} AS {row}", *first])
    query = f"SELECT {inputs}\nFROM {dialect.table(table)} AS {dialect.source}"

    def wrap(columns: list[str], name: str) -> str:
        return f"SELECT {_listed(columns)}\nFROM ({query}{dialect.fence}) AS {name}"

    def result(outputs: dict[str, str], name: str) -> str:
        named = (
            f"{value} AS {dialect.identifier(_free_output(output, taken))}"
            for output, value in (outputs | explanations).items()
        )
        return wrap([dialect.unpack.format(row), *named], name)

    for columns in layers:
        query = wrap([row, *columns], "tested")
    names = _free_estimate_names(description.target, dialect, taken)
    estimates = {name: f"p{column}" for column, name in enumerate(names)}
    if not (decision := description.target.decision):
        return result(estimates, "scored")
    merits, tie = _merits(decision.merits, len(names), dialect), dialect.number(decision.tie)
    # GREATEST needs two arguments, and a model may have one class.
    query = wrap(["*", f"GREATEST({', '.join(merits)}, {merits[0]}) - {tie} AS enough"], "scored")
    choices = (
        f"WHEN {merit} >= enough THEN {dialect.literal(value)}"
        for merit, value in zip(merits, schema.classes, strict=True)
    )
    return result({"predictedLabel": f"CASE {' '.join(choices)} END"} | estimates, "decided")


def _free_output(name: str, taken: set[str]) -> str:
    """`taken` is in lower case, since most databases ignore it."""
    while name.lower() in taken:
        name += "_"
    return name


def _free_estimate_names(target: Target, dialect: Dialect, taken: set[str]) -> list[str]:
    """The underscore goes before a class, where it cannot make another class's name."""
    prefix = target.estimate_prefix
    while True:
        names = target.estimate_names(prefix, dialect.longest_name)
        if not target.decision or taken.isdisjoint(map(str.lower, names)):
            return names
        prefix += "_"


def _check_cases(description: Description, dialect: Dialect) -> None:
    """DuckDB renames the second such column as it reads a table, and takes the first for both."""
    names = [column.name for column in description.schema.features]
    counts = Counter(map(str.lower, names))
    twins = [names[each] for each in description.inputs if counts[names[each].lower()] > 1]
    if twins and dialect.name == "duckdb":
        raise InputError(
            f"DuckDB cannot tell {twins[0]!r} from the column that differs from it only in case. "
            "Rename one, and train again."
        )


def _check(description: Description) -> None:
    require_plain_columns(description, "SQL")
    leaves, decision = description.leaf_count, description.target.decision
    costs = decision.costs if decision else None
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


def _merits(matrix: Array | None, count: int, dialect: Dialect) -> list[str]:
    if matrix is None:
        return [f"p{column}" for column in range(count)]
    merits = []
    for column in matrix.T.tolist():
        terms = [
            f"p{actual} * {dialect.number(merit)}" for actual, merit in enumerate(column) if merit
        ]
        merits.append(f"({' + '.join(terms) or 0})")
    return merits


def _listed(columns: list[str]) -> str:
    return ",\n  ".join(columns)
