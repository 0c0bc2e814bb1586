"""Columns and conditions in PMML. A condition on a missing value is unknown, and so not met."""

import math
import re
import sys
from xml.etree.ElementTree import Element

from ..._algorithm.single_precision import last_double_up_to
from ..._model.conditions import Condition
from ..._model.description import Description
from ..._schema.columns import BOOLEAN, CODE, NUMBER, Column, Schema, Value, folded, value_text
from ..names import free_prefix, matches_of, spellings
from .expressions import element
from .texts import PmmlFormula, folded_field

_SAFE_IN_ARRAY = re.compile(r"[\w.+/-]+( [\w.+/-]+)*")  # Evaluators read escapes differently.
_LARGEST_INTEGER = 2**31 - 1


def own_prefix(schema: Schema) -> str:
    return free_prefix([column.name for column in (*schema.features, schema.label)])


def data_field(column: Column) -> Element:
    """It lists no categories, so that an unseen one is valid."""
    kind = data_type(column)
    codes = [""] if _comes_as_text(column) else spellings(column, column.missing_codes)
    if kind == "double":
        codes.append("NaN")
    gaps = (element("Value", value=code, property="missing") for code in codes)
    optype = "continuous" if column.kind == NUMBER and not column.from_text else "categorical"
    return element("DataField", *gaps, name=column.name, optype=optype, dataType=kind)


def derived_fields(description: Description, feature: int) -> list[Element]:
    schema, column = description.schema, description.schema.features[feature]
    if _comes_as_text(column):
        return PmmlFormula(column, _tested(schema, feature)).derived_fields()
    return (
        [folded_field(column, _folded(schema, feature))] if matches_of(description, feature) else []
    )


def _comes_as_text(column: Column) -> bool:
    """Of numbers and dates."""
    return not column.is_categorical and (column.kind != NUMBER or column.from_text)


def _tested(schema: Schema, feature: int) -> str:
    """The name of the field that the feature's conditions read."""
    column = schema.features[feature]
    return f"{own_prefix(schema)}value{feature}" if _comes_as_text(column) else column.name


def _folded(schema: Schema, feature: int) -> str:
    return f"{own_prefix(schema)}folded{feature}"


def label_field(label: Column) -> Element:
    if not label.is_categorical:
        return element("DataField", name=label.name, optype="continuous", dataType="double")
    classes = (element("Value", value=value) for value in label.categories)
    return element(
        "DataField", *classes, name=label.name, optype="categorical", dataType=label_type(label)
    )


def data_type(column: Column) -> str:
    if column.from_text:
        return "string"
    if column.kind == CODE:  # Numbers that a double cannot hold are known by their digits.
        return "double" if column.fits_doubles else "string"
    return {BOOLEAN: "boolean", NUMBER: "double"}.get(column.kind, "string")


def label_type(label: Column) -> str:
    are_integers = all(
        type(value) is int and abs(value) <= _LARGEST_INTEGER for value in label.categories
    )
    return "integer" if label.kind == CODE and are_integers else data_type(label)


def all_of(description: Description, conditions: list[Condition], *more: Element) -> Element:
    return _joined("and", [*more, *(predicate(description, each) for each in conditions)])


def known_flag(schema: Schema, feature: int) -> str | None:
    """If a category can be unseen, the field that is 1 for a known one, and otherwise 0."""
    column = schema.features[feature]
    can_be_unseen = column.is_categorical and column.other is None
    return f"{own_prefix(schema)}known{feature}" if can_be_unseen else None


def known(schema: Schema, feature: int, is_known: bool = True) -> Element:
    """Whether the value is neither missing nor unseen."""
    if flag := known_flag(schema, feature):
        return element("SimplePredicate", field=flag, operator="equal", value=int(is_known))
    operator = "isNotMissing" if is_known else "isMissing"
    return element("SimplePredicate", field=_tested(schema, feature), operator=operator)


def or_unknown(description: Description, condition: Condition) -> Element:
    unknown = known(description.schema, condition.feature, is_known=False)
    return _joined("or", [unknown, predicate(description, condition._replace(missing=False))])


def predicate(description: Description, condition: Condition) -> Element:
    name = _tested(description.schema, condition.feature)
    ways = [] if condition.takes_no_value else [_on_values(description, condition)]
    if condition.missing:
        ways.append(element("SimplePredicate", field=name, operator="isMissing"))
    return _joined("or", ways)


def _on_values(description: Description, condition: Condition) -> Element:
    schema, feature = description.schema, condition.feature
    column, codes, is_negated = schema.features[feature], condition.codes, condition.negated
    if codes is not None and column.other is not None:
        # Only the listed values can be named, so the branch with all others names those it lacks.
        allowed = set(condition.allowed(column.code_count))
        is_negated = column.other_code in allowed
        codes = frozenset(set(range(column.code_count)) - allowed if is_negated else allowed)
    elif codes is not None and is_negated and condition.missing is None:
        # In a rule, an unseen category meets no condition.
        return _on_categories(description, feature, condition.allowed(column.code_count), False)
    if codes or (codes is not None and not is_negated):
        return _on_categories(description, feature, sorted(codes), is_negated)
    bounds = (("greaterThan", condition.above), ("lessOrEqual", condition.up_to))
    comparisons = [
        _comparison(schema, feature, operator, threshold)
        for operator, threshold in bounds
        if threshold is not None and threshold < math.inf
    ]
    filled = element("SimplePredicate", field=_tested(schema, feature), operator="isNotMissing")
    return _joined("and", comparisons or [filled])


def _on_categories(
    description: Description, feature: int, codes: list[int], is_negated: bool
) -> Element:
    column, matches = description.schema.features[feature], matches_of(description, feature)
    values = column.values_of(codes)
    parts = _among(column, column.name, spellings(column, values), is_negated)
    keys: list[Value] = [key for value in values if (key := folded(str(value))) and key in matches]
    parts += _among(column, _folded(description.schema, feature), keys, is_negated)
    return _joined("and" if is_negated else "or", parts)


def _among(column: Column, name: str, values: list[Value], is_negated: bool) -> list[Element]:
    """Tests of the field of that name, which has the column's type."""
    texts, is_text = list(map(value_text, values)), data_type(column) == "string"
    listed = [text for text in texts if _SAFE_IN_ARRAY.fullmatch(text) and column.kind != BOOLEAN]
    if is_text and len(listed) == 1:  # PMML4S finds a numeric category only in a set.
        listed = []
    operator = "notEqual" if is_negated else "equal"
    parts = [
        element("SimplePredicate", field=name, operator=operator, value=text)
        for text in sorted(set(texts) - set(listed))
    ]
    if listed:
        array = element("Array", n=len(listed), type="string" if is_text else "real")
        array.text = " ".join(f'"{text}"' if " " in text else text for text in listed)
        membership = "isNotIn" if is_negated else "isIn"
        parts.append(element("SimpleSetPredicate", array, field=name, booleanOperator=membership))
    return parts


def _comparison(schema: Schema, feature: int, operator: str, threshold: float) -> Element:
    column = schema.features[feature]
    bound = last_double_up_to(threshold) if column.is_single else threshold
    if threshold == -math.inf:  # Not every evaluator reads an infinite number.
        operator = "lessThan" if operator == "lessOrEqual" else "greaterOrEqual"
        bound = -sys.float_info.max
    return element(
        "SimplePredicate", field=_tested(schema, feature), operator=operator, value=bound
    )


def _joined(operator: str, parts: list[Element]) -> Element:
    if not parts:
        return element("True" if operator == "and" else "False")
    return (
        parts[0]
        if len(parts) == 1
        else element("CompoundPredicate", *parts, booleanOperator=operator)
    )
