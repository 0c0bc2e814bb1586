"""Numbers and dates in text, in SQL."""

import re

from ..._schema.columns import Column
from ..texts import TextFormula
from .dialects import Dialect

_OPERATORS = {"+": "+", "sum": "+", "-": "-", "*": "*", "/": "/", "lessThan": "<"}


class SqlFormula(TextFormula[str]):
    def __init__(self, column: Column, source: str, dialect: Dialect) -> None:
        super().__init__(column)
        self._dialect, self._text = dialect, f"TRIM({dialect.text.format(source)})"

    def checked_value(self) -> str:
        """NULL for a gap. Any other text is an error, unless the database casts it to NULL."""
        dialect, text = self._dialect, self._text
        return (
            f"CASE WHEN LOWER({text}) IN ({dialect.literals(self.gaps)}) THEN NULL "
            f"WHEN {self.matches(self.pattern)} THEN {self.value()} "
            f"ELSE CAST('not as in training: ' || {text} AS {dialect.double}) END"
        )

    def apply(self, function: str, *arguments: str | float) -> str:
        terms = [
            each if isinstance(each, str) else self._dialect.number(each) for each in arguments
        ]
        if function == "if":
            return "CASE WHEN {} THEN {} ELSE {} END".format(*terms)
        if function == "floor":
            return f"FLOOR({terms[0]})"
        return self._dialect.brackets.format(f" {_OPERATORS[function]} ".join(terms))

    def matches(self, pattern: str) -> str:
        return self._dialect.matches.format(*self._with_pattern(pattern))

    def part(self, name: str) -> str:
        pattern, number = self.capturing(name), 1
        if self._dialect.bare_group == "(":  # The groups before it count, and one around all.
            number += 1 + re.split(r"\((?!\?)", pattern)[0].count("(")
        group = self._dialect.group.format(*self._with_pattern(pattern), number)
        return f"CAST(COALESCE(NULLIF({group}, ''), '0') AS {self._dialect.double})"

    def number(self, steps: list[tuple[str, str]]) -> str:
        text = self._text
        for step in steps:
            text = f"REPLACE({text}, {self._dialect.literals(step)})"
        return f"CAST({self._dialect.number_text.format(text)} AS {self._dialect.double})"

    def days(self, year: str, month: str, day: str) -> str:
        parts = (f"CAST({each} AS {self._dialect.whole})" for each in (year, month, day))
        days = self._dialect.days.format(*parts)
        return f"CAST({days} AS {self._dialect.double})"

    def _with_pattern(self, pattern: str) -> tuple[str, str]:
        # A backslash in quotes means different things under different settings.
        plain = pattern.replace(r"[+\-", "[-+").replace(r"\d", "[0-9]")
        whole = f"^(?:{plain})$".replace("(?:", self._dialect.bare_group)
        return f"LOWER({self._text})", f"({self._dialect.literal(whole)})"
