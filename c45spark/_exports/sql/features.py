"""Features and conditions in SQL. A condition is NULL where the value is unknown."""

import math

from ..._algorithm.single_precision import last_double_up_to
from ..._errors import InputError
from ..._model.conditions import Condition
from ..._model.description import Description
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
from ..names import matches_of, spellings
from .dialects import Dialect
from .texts import SqlFormula

_SECONDS_A_DAY = 86_400


def plain_feature(description: Description, feature: int, dialect: Dialect) -> str:
    """The column in its own values, as tests compare it."""
    column, matches = description.schema.features[feature], matches_of(description, feature)
    value = _value(description.schema, feature, dialect)
    if matches or column.other is not None:
        listed = dialect.literals(spellings(column, column.categories + column.pooled))
        other = value if column.other is None else dialect.literal(column.other)
        by_key = {key: dialect.literal(text) for key, text in matches.items()}
        unlisted = _near_miss(column, by_key, other, dialect)
        return dialect.case([(f"{value} IS NULL OR {value} IN ({listed})", value)], unlisted)
    return value


def _near_miss(column: Column, by_key: dict[str, str], other: str, dialect: Dialect) -> str:
    """What a text that is not listed stands for."""
    if not by_key:
        return other
    whens = [(dialect.literal(key), own) for key, own in by_key.items()]
    key, name = dialect.folded(_source(column, dialect)), f"{dialect.prefix}key"
    if not dialect.with_key:
        return dialect.case(whens, other, key)
    return dialect.with_key.format(key=key, name=name, case=dialect.case(whens, other, name))


def _source(column: Column, dialect: Dialect) -> str:
    return f"{dialect.source}.{dialect.identifier(column.name)}"


def _value(schema: Schema, feature: int, dialect: Dialect) -> str:
    """It is NULL for a missing value."""
    column = schema.features[feature]
    value = dialect.short(_converted(column, dialect))
    if not column.missing_codes:
        return value
    if column.is_categorical or column.kind == NUMBER or column.from_text:
        is_code = f"{value} IN ({dialect.literals(spellings(column, column.missing_codes))})"
    else:
        ranges = (_moments(schema, feature, float(code), dialect) for code in column.missing_codes)
        is_code = " OR ".join(f"{value} BETWEEN {first} AND {last}" for first, last in ranges)
    return f"CASE WHEN {is_code} THEN NULL ELSE {value} END"


def _converted(column: Column, dialect: Dialect) -> str:
    source = _source(column, dialect)
    if column.from_text:
        return SqlFormula(column, source, dialect).checked_value()
    if column.kind == TEXT:
        return dialect.exact_text.format(source)
    if column.kind in (TIMESTAMP, LOCAL_TIMESTAMP):
        return dialect.whole_microseconds.format(source, dialect.time_type(column.kind))
    if column.kind in (BOOLEAN, DATE) or (column.kind == CODE and is_whole_type(column.type)):
        return source
    if column.type == DURATION:
        return dialect.without_nan(dialect.seconds.format(source))
    if column.type.startswith("decimal"):  # DuckDB's own cast to double does not round exactly.
        return dialect.without_nan(dialect.through_text.format(source))
    return dialect.as_decimal(source) if column.type == "double" else dialect.without_nan(source)


def _moments(schema: Schema, feature: int, number: float, dialect: Dialect) -> list[str]:
    """The first and the last that count as the number. Far from 1970, many share a double."""
    ends = last_microsecond(math.nextafter(number, -math.inf)) + 1, last_microsecond(number)
    first, last = (schema.decode(feature, end) for end in ends)
    kind = schema.features[feature].kind
    return [dialect.moment(first, kind, at_end=False), dialect.moment(last, kind)]


def encoded_feature(description: Description, feature: int, dialect: Dialect) -> str:
    column = description.schema.features[feature]
    value = _value(description.schema, feature, dialect)
    if column.is_categorical:
        whens = []
        for code in range(column.code_count):
            values = dialect.literals(spellings(column, column.values_of([code])))
            whens.append((f"{value} IN ({values})", str(code)))
        matches = matches_of(description, feature)
        by_key = {key: str(column.code_of(text)) for key, text in matches.items()}
        other = "NULL" if column.other is None else str(column.other_code)
        unlisted = _near_miss(column, by_key, other, dialect)
        return dialect.case([*whens, (f"{value} IS NOT NULL", unlisted)])
    return value


def missing_flag(schema: Schema, feature: int, dialect: Dialect) -> str:
    """An unseen category has no code either, and this tells the two apart."""
    return f"({_value(schema, feature, dialect)}) IS NULL"


def condition_sql(schema: Schema, condition: Condition, dialect: Dialect) -> str:
    name = dialect.helper(f"f{condition.feature}")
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
    column = schema.features[feature]
    is_duration = column.type == DURATION and not column.from_text
    if is_duration and not (dialect.has_durations or 0 <= threshold < _SECONDS_A_DAY):
        raise InputError(
            f"{dialect.title} has no column type for the durations in {column.name!r}. Make them "
            "a number of seconds, and train again."
        )
    if column.is_single:
        return dialect.number(last_double_up_to(threshold))
    if column.kind == NUMBER or column.from_text:
        return dialect.number(threshold)
    return dialect.moment(schema.decode(feature, last_microsecond(threshold)), column.kind)
