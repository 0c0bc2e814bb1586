"""Features and conditions in SQL. A condition is NULL where the value is unknown."""

from ..._model.conditions import Condition
from ..._model.schema import CODE, NUMBER, TEXT, Column, Schema
from ..._model.times import last_microsecond
from .dialects import Dialect


def encoded_feature(schema: Schema, feature: int, dialect: Dialect) -> str:
    column = schema.features[feature]
    source = f"c45spark_source.{dialect.identifier(column.name)}"
    if column.kind == NUMBER or has_fractions(column):
        source = dialect.without_nan(source)
    if column.kind == TEXT:
        source = dialect.exact_text.format(source)
    if column.is_categorical:
        lists = (
            ", ".join(map(dialect.literal, column.values_of(code)))
            for code in range(column.code_count)
        )
        cases = (f"WHEN {source} IN ({values}) THEN {code}" for code, values in enumerate(lists))
        source = f"CASE {' '.join(cases)} END"
    return f"{source} AS f{feature}"


def condition_sql(schema: Schema, condition: Condition, dialect: Dialect) -> str:
    name = f"f{condition.feature}"
    if condition.codes is not None:
        codes = ", ".join(map(str, sorted(condition.codes) or [-1]))
        return f"{name} {'NOT IN' if condition.negated else 'IN'} ({codes})"
    comparisons = []
    for operator, threshold in ((">", condition.above), ("<=", condition.up_to)):
        if threshold is not None:
            bound = threshold_sql(schema, condition.feature, threshold, dialect)
            comparisons.append(f"{name} {operator} {bound}")
    return " AND ".join(comparisons)


def threshold_sql(schema: Schema, feature: int, threshold: float, dialect: Dialect) -> str:
    kind = schema.features[feature].kind
    if kind == NUMBER:
        return dialect.number(threshold)
    return dialect.moment(schema.decode(feature, last_microsecond(threshold)), kind)


def has_fractions(column: Column) -> bool:
    return column.kind == CODE and isinstance(column.values_of(0)[0], float)
