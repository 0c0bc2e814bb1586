"""PMML's elements, and its arithmetic."""

import re
from xml.etree.ElementTree import Element, SubElement

from ..._errors import InputError
from ..._schema.columns import Value, value_text

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, *children: Element, **attributes: object) -> Element:
    texts = {name: _as_text(value) for name, value in attributes.items()}
    made = Element(tag, texts)
    made.extend(children)
    return made


def apply(function: str, *arguments: Element | float | str) -> Element:
    """An argument that is no element is a constant."""
    parts = (each if isinstance(each, Element) else _constant(each) for each in arguments)
    return element("Apply", *parts, function=function)


def field(name: str) -> Element:
    return element("FieldRef", field=name)


def figure(name: str, *expression: Element, **attributes: object) -> Element:
    """An output that only a later model reads."""
    return element(
        "OutputField",
        *expression,
        name=name,
        optype="continuous",
        dataType="double",
        isFinalResult=False,
        **attributes,
    )


def computed(name: str, expression: Element) -> Element:
    return figure(name, expression, feature="transformedValue")


def row(**cells: str) -> Element:
    """Of an InlineTable."""
    made = Element("row")
    for column, text in cells.items():
        SubElement(made, column).text = text
    return made


def _constant(value: float | str) -> Element:
    constant = element("Constant", dataType="string" if isinstance(value, str) else "double")
    constant.text = value if isinstance(value, str) else repr(float(value))
    return constant


def _as_text(value: object) -> str:
    text = value_text(value) if isinstance(value, Value) else str(value)
    if _NOT_IN_XML.search(text):
        raise InputError(
            f"PMML cannot hold {text!r}, since XML forbids one of its characters. Remove that "
            "character and train again, or use toONNX or toPython."
        )
    return text
