"""Features and conditions in SQL. A condition is NULL where the value is unknown."""

import math

from ..._algorithm.single_precision import last_double_up_to
from ..._model.conditions import Condition
from ..._schema.columns import (
    BOOLEAN,
    CODE,
    DATE,
    DURATION,
    LOCAL_TIMESTAMP,
    NUMBER,
    TEXT,
    TIMESTAMP,
    Column,
    Schema,
    is_whole_type,
)
from ..._schema.times import last_microsecond
from ..names import spellings
from .dialects import Dialect


def plain_feature(schema: Schema, feature: int, dialect: Dialect) -> str:
    """The column under its own name, as tests compare it."""
    column = schema.features[feature]
    return f"{_value(schema, feature, dialect)} AS {dialect.identifier(column.name)}"


def _value(schema: Schema, feature: int, dialect: Dialect) -> str:
    """It is NULL for a missing value."""
    column = schema.features[feature]
    value = _converted(column, dialect)
    if not column.missing_codes:
        return value
    if column.is_categorical or column.kind == NUMBER:
        is_code = f"{value} IN ({dialect.literals(spellings(column, column.missing_codes))})"
    else:
        ranges = (_moments(schema, feature, float(code), dialect) for code in column.missing_codes)
        is_code = " OR ".join(f"{value} BETWEEN {first} AND {last}" for first, last in ranges)
    return f"CASE WHEN {is_code} THEN NULL ELSE {value} END"


def _converted(column: Column, dialect: Dialect) -> str:
    source = f"{dialect.source}.{dialect.identifier(column.name)}"
    if column.kind == TEXT:
        return dialect.exact_text.format(source)
    if column.kind in (TIMESTAMP, LOCAL_TIMESTAMP):
        return dialect.whole_microseconds.format(source, dialect.time_type(column.kind))
    if column.kind in (BOOLEAN, DATE) or (column.kind == CODE and is_whole_type(column.type)):
        return source
    if column.type == DURATION:
        return dialect.without_nan(dialect.seconds.format(source))
    if column.type.startswith("decimal"):  # DuckDB's own cast to double does not round exactly.
        return dialect.without_nan(dialect.through_text(source))
    return dialect.as_decimal(source) if column.type == "double" else dialect.without_nan(source)


def _moments(schema: Schema, feature: int, number: float, dialect: Dialect) -> list[str]:
    """The first and the last that count as the number. Far from 1970, many share a double."""
    ends = last_microsecond(math.nextafter(number, -math.inf)) + 1, last_microsecond(number)
    return [
        dialect.moment(schema.decode(feature, end), schema.features[feature].kind) for end in ends
    ]


def encoded_feature(schema: Schema, feature: int, dialect: Dialect) -> str:
    column = schema.features[feature]
    source = _value(schema, feature, dialect)
    if column.is_categorical:
        cases = []
        for code in range(column.code_count):
            values = dialect.literals(spellings(column, column.values_of([code])))
            cases.append(f"WHEN {source} IN ({values}) THEN {code}")
        source = f"CASE {' '.join(cases)} END"
    return f"{source} AS f{feature}"


def missing_flag(schema: Schema, feature: int, dialect: Dialect) -> str:
    """An unseen category has no code either, and this tells the two apart."""
    return f"({_value(schema, feature, dialect)}) IS NULL AS m{feature}"


def condition_sql(schema: Schema, condition: Condition, dialect: Dialect) -> str:
    name = f"f{condition.feature}"
    if condition.codes is not None:
        codes = ", ".join(map(str, sorted(condition.codes) or [-1]))
        return f"{name} {'NOT IN' if condition.negated else 'IN'} ({codes})"
    if condition.takes_no_value:
        return f"{name} <> {name}"
    return range_sql(schema, condition, name, dialect) or f"{name} = {name}"


def range_sql(schema: Schema, condition: Condition, name: str, dialect: Dialect) -> str:
    """The condition's thresholds, on the column of that name."""
    comparisons = []
    for operator, threshold in ((">", condition.above), ("<=", condition.up_to)):
        if threshold is not None:
            bound = _threshold_sql(schema, condition.feature, threshold, dialect)
            comparisons.append(f"{name} {operator} {bound}")
    return " AND ".join(comparisons)


def _threshold_sql(schema: Schema, feature: int, threshold: float, dialect: Dialect) -> str:
    kind = schema.features[feature].kind
    if schema.features[feature].is_single:
        return dialect.number(last_double_up_to(threshold))
    if kind == NUMBER:
        return dialect.number(threshold)
    return dialect.moment(schema.decode(feature, last_microsecond(threshold)), kind)
