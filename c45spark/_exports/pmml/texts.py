"""Fields that are derived from text: numbers, dates, and what all spellings of a value share.

PMML has types and functions for dates, but PMML4S reads every such value as missing, and the
functions drop the fraction of a second. So a date always comes as text.
"""

import re
from xml.etree.ElementTree import Element

from ..._schema.columns import DATE, Column
from ..._schema.times import MICROSECONDS_A_DAY
from ..texts import TextFormula
from .expressions import apply, element, field

# pypmml sends pandas' times as milliseconds. Those of a date end in zeros, unlike 20240305.
_MILLISECONDS, _MILLISECONDS_OF_DAYS = r"-?\d+", r"0|-?\d+00000"


class PmmlFormula(TextFormula[Element]):
    """`name` is that of the last derived field, and starts the others'."""

    def __init__(self, column: Column, name: str) -> None:
        super().__init__(column)
        self._name, self._fields = name, dict[str, Element]()

    def derived_fields(self) -> list[Element]:
        column, trimmed = self.column, apply("trimBlanks", field(self.column.name))
        is_value = apply("isNotIn", apply("lowercase", trimmed), *filter(None, self.gaps))
        is_filled = apply("notEqual", apply("stringLength", trimmed), 0)
        # With no third argument, "if" gives a missing value.
        text = apply("if", apply("and", is_value, is_filled), trimmed)
        text = apply("if", apply("isNotMissing", field(column.name)), text)
        first = _derived(f"{self._name}_text", text, "string")
        value = apply("if", self.matches(self.pattern), self.value(), self._other_text())
        number = self.kept("number", value)
        for code in column.missing_codes:
            number = apply("if", apply("notEqual", self._part("number"), float(code)), number)
        steps = {f"{self._name}_{part}": step for part, step in self._fields.items()}
        has_text = apply("isNotMissing", self._part("text"))
        fields = (steps | {self._name: number}).items()
        return [
            first,
            *(_derived(name, apply("if", has_text, step), "double") for name, step in fields),
        ]

    def apply(self, function: str, *arguments: Element | float) -> Element:
        return apply(function, *arguments)

    def matches(self, pattern: str) -> Element:
        return apply("matches", self._lower(), _without_brackets(f"^(?:{pattern})$"))

    def part(self, name: str) -> Element:
        pattern = _without_brackets(f"^(?:{self.capturing(name)})$")
        digits = apply("replace", apply("replace", self._lower(), pattern, "$1"), "^$", "0")
        # Names that differ only in case would clash in some evaluators.
        return self.kept(f"{name}{'_upper' if name.isupper() else ''}".lower(), digits)

    def number(self, steps: list[tuple[str, str]]) -> Element:
        text = self._part("text")
        for old, new in steps:
            text = (
                apply("replace", text, re.escape(old), new)
                if new
                else _without(text, re.escape(old))
            )
        return self.kept("digits", text)

    def kept(self, name: str, term: Element) -> Element:
        self._fields.setdefault(name, term)
        return self._part(name)

    def _other_text(self) -> Element:
        """JPMML raises for a text that is no number, and PMML4S takes it for missing."""
        refused = self.kept("refused", apply("concat", "not as in training: ", self._part("text")))
        if self.column.from_text:
            return refused
        is_date = self.column.kind == DATE
        counted = apply("*", self.kept("milliseconds", self._part("text")), 1000)
        if is_date:
            counted = apply("/", counted, MICROSECONDS_A_DAY)
        is_count = self.matches(_MILLISECONDS_OF_DAYS if is_date else _MILLISECONDS)
        return apply("if", is_count, counted, refused)

    def _lower(self) -> Element:
        return apply("lowercase", self._part("text"))

    def _part(self, part: str) -> Element:
        return field(f"{self._name}_{part}")


def folded_field(column: Column, name: str) -> Element:
    """The text whatever its case, spaces and final period."""
    own = field(column.name)
    folded = _without(apply("lowercase", own), r"\s|\u00a0|\u3000|\.\s*$")
    return _derived(name, apply("if", apply("isNotMissing", own), folded), "string")


def _derived(name: str, expression: Element, kind: str) -> Element:
    optype = "continuous" if kind == "double" else "categorical"
    return element("DerivedField", expression, name=name, optype=optype, dataType=kind)


def _without(text: Element, pattern: str) -> Element:
    """An empty constant would be a missing value, so an empty group stands in for it."""
    return apply("replace", text, f"(?:{pattern})()", "$1")


def _without_brackets(pattern: str) -> str:
    """Java's XML parser may cut text at a square bracket, and PMML4S keeps only the last piece."""

    def as_choices(found: re.Match[str]) -> str:
        members = found[1].replace("\\-", "-")
        digits = re.fullmatch(r"(\d)-(\d)", members)
        choices = map(str, range(int(digits[1]), int(digits[2]) + 1)) if digits else members
        return f"(?:{'|'.join(map(re.escape, choices))})"

    return re.sub(r"\[(.*?)\]", as_choices, pattern)
