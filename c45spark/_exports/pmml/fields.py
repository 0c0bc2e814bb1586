"""Columns and conditions in PMML. A condition on a missing value is unknown, and so not met."""

import math
import re
import sys
from datetime import UTC, datetime
from xml.etree.ElementTree import Element

import numpy as np

from ..._algorithm.single_precision import last_double_up_to
from ..._errors import InputError
from ..._model.conditions import Condition
from ..._model.schema import (
    BOOLEAN,
    CODE,
    DATE,
    NUMBER,
    SINGLE,
    TEXT,
    Column,
    Schema,
    Value,
    value_text,
)
from ..._model.times import last_microsecond

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SAFE_IN_ARRAY = re.compile(r"[\w.+/-]+( [\w.+/-]+)*")  # Evaluators read escapes differently.
_LARGEST_INTEGER = 2**31 - 1


def element(tag: str, *children: Element, **attributes: object) -> Element:
    texts = {name: _as_text(value) for name, value in attributes.items()}
    made = Element(tag, texts)
    made.extend(children)
    return made


def data_field(column: Column) -> Element:
    """It lists no categories, so that an unseen one is valid."""
    kind = data_type(column)
    gaps = [element("Value", value="NaN", property="missing")] if kind == "double" else []
    optype = "categorical" if column.is_categorical else "continuous"
    optype = "ordinal" if kind in ("date", "dateTime") else optype
    return element("DataField", *gaps, name=column.name, optype=optype, dataType=kind)


def label_field(label: Column) -> Element:
    if not label.is_categorical:
        return element("DataField", name=label.name, optype="continuous", dataType="double")
    classes = (element("Value", value=value) for value in label.categories)
    return element(
        "DataField", *classes, name=label.name, optype="categorical", dataType=label_type(label)
    )


def data_type(column: Column) -> str:
    if column.kind == CODE:  # Numbers that a double cannot hold are known by their digits.
        return "double" if column.fits_doubles else "string"
    return {TEXT: "string", BOOLEAN: "boolean", NUMBER: "double", DATE: "date"}.get(
        column.kind, "dateTime"
    )


def label_type(label: Column) -> str:
    are_integers = all(
        type(value) is int and abs(value) <= _LARGEST_INTEGER for value in label.categories
    )
    return "integer" if label.kind == CODE and are_integers else data_type(label)


def all_of(schema: Schema, conditions: list[Condition]) -> Element:
    return _joined("and", [predicate(schema, condition) for condition in conditions])


def predicate(schema: Schema, condition: Condition) -> Element:
    name = schema.features[condition.feature].name
    ways = [] if condition.takes_no_value else [_on_values(schema, condition)]
    if condition.missing:
        ways.append(element("SimplePredicate", field=name, operator="isMissing"))
    return _joined("or", ways)


def _on_values(schema: Schema, condition: Condition) -> Element:
    column = schema.features[condition.feature]
    if condition.codes is not None and condition.negated and condition.missing is None:
        # In a rule, an unseen category meets no condition.
        return _among(column, column.values_of(condition.allowed(column.code_count)), False)
    if condition.codes:
        return _among(column, column.values_of(sorted(condition.codes)), condition.negated)
    bounds = (("greaterThan", condition.above), ("lessOrEqual", condition.up_to))
    comparisons = [
        _comparison(schema, condition.feature, operator, threshold)
        for operator, threshold in bounds
        if threshold is not None and threshold < math.inf
    ]
    known = element("SimplePredicate", field=column.name, operator="isNotMissing")
    return _joined("and", comparisons or [known])


def _among(column: Column, values: list[Value], is_negated: bool) -> Element:
    texts = list(map(value_text, values))
    if column.type == SINGLE:  # Such a code may also come as its shortest decimal.
        texts = list(
            dict.fromkeys([*texts, *(value_text(float(str(np.float32(each)))) for each in values)])
        )
    is_text = data_type(column) == "string"
    listed = [text for text in texts if _SAFE_IN_ARRAY.fullmatch(text) and column.kind != BOOLEAN]
    if is_text and len(listed) == 1:  # PMML4S finds a numeric category only in a set.
        listed = []
    operator = "notEqual" if is_negated else "equal"
    parts = [
        element("SimplePredicate", field=column.name, operator=operator, value=text)
        for text in sorted(set(texts) - set(listed))
    ]
    if listed:
        array = element("Array", n=len(listed), type="string" if is_text else "real")
        array.text = " ".join(f'"{text}"' if " " in text else text for text in listed)
        membership = "isNotIn" if is_negated else "isIn"
        parts.append(
            element("SimpleSetPredicate", array, field=column.name, booleanOperator=membership)
        )
    return _joined("and" if is_negated else "or", parts)


def _comparison(schema: Schema, feature: int, operator: str, threshold: float) -> Element:
    column = schema.features[feature]
    bound: object = last_double_up_to(threshold) if column.is_single else threshold
    if threshold == -math.inf:  # Not every evaluator reads an infinite number.
        operator = "lessThan" if operator == "lessOrEqual" else "greaterOrEqual"
        bound = -sys.float_info.max
    elif column.kind != NUMBER:
        moment = schema.decode(feature, last_microsecond(threshold))
        if isinstance(moment, datetime) and moment.tzinfo:  # PMML's times have no zone.
            moment = moment.astimezone(UTC).replace(tzinfo=None)
        bound = str(moment).replace(" ", "T")
    return element("SimplePredicate", field=column.name, operator=operator, value=bound)


def _joined(operator: str, parts: list[Element]) -> Element:
    if not parts:
        return element("True" if operator == "and" else "False")
    return (
        parts[0]
        if len(parts) == 1
        else element("CompoundPredicate", *parts, booleanOperator=operator)
    )


def _as_text(value: object) -> str:
    text = value_text(value) if isinstance(value, Value) else str(value)
    if _NOT_IN_XML.search(text):
        raise InputError(
            f"PMML cannot hold {text!r}, since XML forbids one of its characters. Remove that "
            "character and train again, or use toONNX or toPython."
        )
    return text
