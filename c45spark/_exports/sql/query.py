"""The SELECT around a model's expressions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..._algorithm.jit import Array
from ..._errors import InputError
from ..._model.description import Description
from ..._schema.columns import Value
from ..._targets.target import Decision, Target
from ..limits import require_plain_columns
from ..names import free_prefix
from .databases import dialect_named
from .dialects import Dialect, Layer
from .estimates import estimates_of
from .layers import select

MAX_LEAVES = 10_000
MAX_TERMS = 60_000  # pairs of a leaf and a class that it may hold


def to_sql(
    description: Description, table: str, dialect_name: str, other_columns: Iterable[str] = ()
) -> str:
    """`other_columns` are those of the table that the schema does not name."""
    schema, dialect = description.schema, dialect_named(dialect_name)
    columns = [column.name for column in (*schema.features, schema.label)]
    known = {*columns, *schema.left_out, *other_columns}
    taken = {dialect.column_name(name).lower() for name in known}
    mark = "" if dialect.pack else _free_mark(taken)
    dialect = replace(dialect, prefix=free_prefix(taken), mark=mark, parts={})
    _check(description)
    _check_names(description, dialect, known)
    layers, explanations = estimates_of(description, dialect)
    names = _free_estimate_names(description.target, dialect, taken)
    outputs = {name: dialect.helper(f"p{column}") for column, name in enumerate(names)}
    if decision := description.target.decision:
        layer, label = _decided(decision, list(outputs.values()), schema.classes, dialect)
        layers.append({name: name for name in layers[-1]} | layer)
        outputs = {"predictedLabel": label} | outputs
    outputs = {
        dialect.identifier(_free_output(name, taken)): value
        for name, value in (outputs | explanations).items()
    }
    query = select(table, layers, outputs, dialect)
    _check_size(description, dialect, len(query.encode()), len(schema.features) + len(outputs))
    return query


def _decided(
    decision: Decision, estimates: list[str], classes: Iterable[Value], dialect: Dialect
) -> tuple[Layer, str]:
    """The merit that is enough to be chosen, and the first class that has it."""
    merits, enough = _merits(decision.merits, estimates, dialect), dialect.helper("enough")
    # GREATEST needs two arguments, and a model may have one class.
    best = f"GREATEST({dialect.joined([*merits, merits[0]], ', ', 'GREATEST({})')})"
    choices = [
        (f"{merit} >= {enough}", dialect.literal(value))
        for merit, value in zip(merits, classes, strict=True)
    ]
    return {enough: f"{best} - {dialect.number(decision.tie)}"}, dialect.case(choices)


def _free_mark(taken: set[str]) -> str:
    """No name starts with it. It is short, since the query has it at every test."""
    return "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in taken))


def _free_output(name: str, taken: set[str]) -> str:
    """`taken` is in lower case, since most databases ignore it."""
    while name.lower() in taken:
        name += "_"
    return name


def _free_estimate_names(target: Target, dialect: Dialect, taken: set[str]) -> list[str]:
    """The underscore goes before a class, where it cannot make another class's name."""
    prefix = target.estimate_prefix
    while True:
        names = list(map(dialect.column_name, target.estimate_names(prefix, dialect.longest_name)))
        if len(set(map(str.lower, names))) < len(names):
            names = target.estimate_names(prefix, most_bytes=0)
        if not target.decision or taken.isdisjoint(map(str.lower, names)):
            return names
        prefix += "_"


def _check_names(description: Description, dialect: Dialect, known: set[str]) -> None:
    """Of two columns that are one to the database, the query might read the wrong one."""
    if not dialect.ignores_case:
        return
    names = [column.name for column in description.schema.features]
    counts = Counter(dialect.column_name(name).lower() for name in names)
    others = {name.lower() for name in known}
    for name in (names[each] for each in description.inputs):
        spelled = dialect.column_name(name).lower()
        if counts[spelled] > 1 or (spelled != name.lower() and spelled in others):
            marks = " or punctuation" if dialect.name_marks else ""
            raise InputError(
                f"{dialect.title} cannot tell {name!r} from the column that differs from it only "
                f"in case{marks}. Rename one, and train again."
            )


def _check_size(description: Description, dialect: Dialect, length: int, columns: int) -> None:
    if columns > dialect.most_columns:
        raise InputError(
            f"The result would have {columns:,} columns, and the limit of {dialect.title} is "
            f"{dialect.most_columns:,}. Train on fewer columns, or use transform."
        )
    if length > dialect.longest_query:
        leaves = int(0.9 * description.leaf_count * dialect.longest_query / length)
        raise InputError(
            f"The model is too large for {dialect.title}: its query has {length:,} bytes, and the "
            f"limit is {dialect.longest_query:,}. Train with maxLeaves, maxCategories or fewer "
            f"trees, cut one tree back with model.prune(maxLeaves={max(leaves, 1)}), or use "
            "transform."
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


def _merits(matrix: Array | None, estimates: list[str], dialect: Dialect) -> list[str]:
    if matrix is None:
        return estimates
    merits = []
    for column in matrix.T.tolist():
        terms = [
            f"{estimate} * {dialect.number(merit)}"
            for estimate, merit in zip(estimates, column, strict=True)
            if merit
        ]
        merits.append(dialect.short(f"({' + '.join(terms) or 0})"))
    return merits
