"""Numbers and dates in text, in ONNX. It can match a pattern, but only cut text at a mark."""

from functools import cached_property

import numpy as np

from ..._schema.columns import Column
from ..._text import forms
from ..texts import TextFormula
from .graph import DOUBLE, Graph

_OPERATORS = {"+": "Add", "sum": "Sum", "-": "Sub", "*": "Mul", "/": "Div"}
_OPERATORS |= {"floor": "Floor", "if": "Where", "lessThan": "Less"}
_MOST_GROUPS = 6  # Of three digits each.


class OnnxFormula(TextFormula[str]):
    def __init__(self, graph: Graph, column: Column, name: str) -> None:
        super().__init__(column)
        self._graph, self._input = graph, graph.call("Reshape", name, [-1])
        # Other text would fail a cast in a branch that its row does not take.
        self._is_value = self._graph.call(
            "RegexFullMatch", self._input, pattern=_padded(self.pattern)
        )
        self._text = graph.call("Where", self._is_value, self._input, self._constant("0"))

    def checked_value(self) -> str:
        """NaN for a gap. Any other text fails the cast."""
        call, gaps = self._graph.call, "|".join(map(_escaped, self.gaps))
        is_gap = call("RegexFullMatch", self._input, pattern=_padded(gaps))
        is_known = call("Or", is_gap, self._is_value)
        other = call("Where", is_known, self._constant("NaN"), self._constant("not as in training"))
        value = call("Where", self._is_value, self.value(), call("Cast", other, to=DOUBLE))
        return call("Unsqueeze", value, [1])

    def apply(self, function: str, *arguments: str | float) -> str:
        terms = (each if isinstance(each, str) else float(each) for each in arguments)
        return self._graph.call(_OPERATORS[function], *terms)

    def matches(self, pattern: str) -> str:
        return self._graph.call("RegexFullMatch", self._text, pattern=_padded(pattern))

    def part(self, name: str) -> str:
        text = self._parts[name]
        is_number = self._graph.call("RegexFullMatch", text, pattern=r" *[-+]?[\d.]+ *")
        digits = self._graph.call("Where", is_number, text, self._constant("0"))
        number = self._graph.call("Cast", digits, to=DOUBLE)
        if name not in "hn":
            return number
        has_minutes = self._graph.call("RegexFullMatch", text, pattern=r"\d{4} *")
        hours = self.apply("if", has_minutes, self._quotient(number, 100), number)
        minutes = self.apply(
            "if", has_minutes, self.apply("-", number, self.apply("*", hours, 100)), 0
        )
        return hours if name == "h" else minutes

    def number(self, steps: list[tuple[str, str]]) -> str:
        text = self._text
        for old, new in steps:
            is_group_mark = old in f".,{forms.GROUP_SPACES}" and not new
            text = self._replaced(text, old, new, _MOST_GROUPS if is_group_mark else 1)
        return self._graph.call("Cast", text, to=DOUBLE)

    @cached_property
    def _parts(self) -> dict[str, str]:
        """The text of each group. `h` and `n` both have the whole offset."""
        head, clock = self._split(self._text, ":", 2)
        clock, ahead = self._split(clock, "+", 2)
        clock, behind = self._split(clock, "-", 2)
        offset = self._replaced(self._graph.call("StringConcat", ahead, behind), ":", "", 1)
        for letters in ("Z", "UTC", *"AaPpMm"):
            clock = self._replaced(clock, letters, "", 1)
        minute, second = self._split(clock, ":", 2)
        parts = {"M": minute, "S": second, "h": offset, "n": offset}
        if not isinstance(self.form, forms.DateForm):
            first, _, third = self._split(head, "", 3)
            has_days = self.matches(".*day.*")
            days = self._graph.call("Where", has_days, first, self._constant("0"))
            return parts | {"d": days, "H": self._graph.call("Where", has_days, third, first)}
        for mark in "-/.,":
            head = self._replaced(head, mark, " ", 2)
        first, second, third, after_space = self._split(head, "", 4)
        third, after_letter = self._split(third, "T", 2)
        hour = self._graph.call("StringConcat", after_space, after_letter)
        of_day = dict(zip(self.form.parts, (first, second, third), strict=False))
        return parts | of_day | {"H": hour}

    def _split(self, text: str, mark: str, count: int) -> list[str]:
        """Empty texts fill up the parts. With no mark, any spaces part them."""
        graph, at_mark = self._graph, {"delimiter": mark} if mark else {}
        outputs = [graph.new_name(), graph.new_name()]
        parts, _ = graph.call_for_many(outputs, "StringSplit", text, maxsplit=count - 1, **at_mark)
        shape = graph.call("Concat", graph.call("Shape", text), [count], axis=0)
        filled = graph.call(
            "Concat", parts, graph.call("Expand", self._constant(""), shape), axis=1
        )
        return [graph.call("Gather", filled, place, axis=1) for place in range(count)]

    def _replaced(self, text: str, old: str, new: str, times: int) -> str:
        call = self._graph.call
        joined, *others = self._split(text, old, times + 1)
        for part in others:
            if new:
                has_text = call("RegexFullMatch", part, pattern=".+")
                part = call(
                    "Where", has_text, call("StringConcat", self._constant(new), part), part
                )
            joined = call("StringConcat", joined, part)
        return joined

    def _constant(self, text: str) -> str:
        return self._graph.constant(np.array(text, object))


def _padded(pattern: str) -> str:
    return rf"(?i) *(?:{pattern}) *"


def _escaped(text: str) -> str:
    return rf"\Q{text}\E"
