"""Features and conditions in SQL. A condition is NULL where the value is unknown."""

from ..._algorithm.single_precision import last_double_up_to
from ..._model.conditions import Condition
from ..._model.schema import CODE, DURATION, NUMBER, TEXT, Column, Schema
from ..._model.times import last_microsecond
from .dialects import Dialect


def plain_feature(schema: Schema, feature: int, dialect: Dialect) -> str:
    """The column under its own name, as tests compare it."""
    column = schema.features[feature]
    return f"{_value(column, dialect)} AS {dialect.identifier(column.name)}"


def _value(column: Column, dialect: Dialect) -> str:
    source = f"c45spark_source.{dialect.identifier(column.name)}"
    if column.type == DURATION:
        return dialect.without_nan(dialect.seconds.format(source))
    if column.kind == NUMBER and column.type == "double":
        return dialect.as_decimal(source)
    if column.kind == NUMBER or _has_fractions(column):
        return dialect.without_nan(source)
    return dialect.exact_text.format(source) if column.kind == TEXT else source


def encoded_feature(schema: Schema, feature: int, dialect: Dialect) -> str:
    column = schema.features[feature]
    source = _value(column, dialect)
    if column.is_categorical:
        cases = []
        for code in range(column.code_count):
            values = ", ".join(map(dialect.literal, column.values_of([code])))
            cases.append(f"WHEN {source} IN ({values}) THEN {code}")
        source = f"CASE {' '.join(cases)} END"
    return f"{source} AS f{feature}"


def missing_flag(schema: Schema, feature: int, dialect: Dialect) -> str:
    """An unseen category has no code either, and this tells the two apart."""
    return f"({_value(schema.features[feature], dialect)}) IS NULL AS m{feature}"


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


def _has_fractions(column: Column) -> bool:
    return column.kind == CODE and isinstance(column.values_of([0])[0], float)
