"""A column that training had as text, as the number that its tests compare.

The formula stands once. SQL, PMML and ONNX each say its few steps in their own terms.
"""

import re
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from .._schema.columns import DATE, TIMESTAMP, Column
from .._text import forms
from .._text.notation import own_form, pattern_of, replacements

Term = TypeVar("Term")
_DAYS_BEFORE_1970 = 719_469  # From the last day of February in the year 0.


class TextFormula(ABC, Generic[Term]):
    """Functions have PMML's names. Patterns are for the trimmed text in lower case."""

    def __init__(self, column: Column) -> None:
        self.column, self.form = column, own_form(column)
        self.gaps = forms.markers(column.notation.gaps)
        self.pattern = self.capturing("")

    @abstractmethod
    def apply(self, function: str, *arguments: Term | float) -> Term: ...

    @abstractmethod
    def matches(self, pattern: str) -> Term:
        """Whether the whole text does."""

    @abstractmethod
    def part(self, name: str) -> Term:
        """The number in that group of the form's pattern, or 0. `S` has its fraction."""

    @abstractmethod
    def number(self, steps: list[tuple[str, str]]) -> Term:
        """The text as a number, after those replacements."""

    def kept(self, name: str, term: Term) -> Term:
        """A term that is used several times."""
        return term

    def capturing(self, name: str) -> str:
        """The form's pattern with at most that one group, as every format reads patterns."""
        pattern = pattern_of(self.column, self.form).replace("(?i:", "(?:")
        return re.sub(r"\(\?P<\w+>", "(?:", pattern.replace(f"(?P<{name}>", "(")).lower()

    def value(self) -> Term:
        """Of a text that matches `pattern`."""
        apply = self.apply
        if isinstance(self.form, forms.NumberForm):
            return self.number(replacements(self.column))
        if isinstance(self.form, forms.DurationForm):
            hours = apply("+", apply("*", self.part("d"), 24), self.part("H"))
            return apply("+", self._seconds(hours, self.part("M")), self.part("S"))
        day = self.part("d") if "<d>" in self.form.pattern else apply("+", 1, 0)
        days = self.days(self.kept("year", self._year()), self.kept("month", self._month()), day)
        if self.column.kind == DATE:
            return days
        seconds = self._seconds(apply("+", apply("*", days, 24), self._hour()), self.part("M"))
        if self.column.kind == TIMESTAMP:
            sign = apply("if", self.matches(r".*:\d\d.*-\d.*"), -1, 1)
            seconds = apply(
                "-", seconds, apply("*", sign, self._seconds(self.part("h"), self.part("n")))
            )
        # The small term makes up for rounding, and lifts no nanosecond to the next microsecond.
        microseconds = apply("floor", apply("+", apply("*", self.part("S"), 1e6), 1e-4))
        return apply("+", apply("*", seconds, 1e6), microseconds)

    def days(self, year: Term, month: Term, day: Term) -> Term:
        """Since 1970. Years start in March here, so that a leap day is the last of its year."""
        apply, quotient = self.apply, self._quotient
        shifted = apply("+", month, 9)
        from_march = quotient(shifted, 12)  # 0 in January and February, and then 1.
        year = self.kept("year_from_march", apply("sum", year, from_march, -1))
        month = apply("-", shifted, apply("*", from_march, 12))
        leap_days = apply("-", quotient(year, 4), quotient(year, 100)), quotient(year, 400)
        before_month = quotient(apply("+", apply("*", month, 153), 2), 5)
        whole_years = apply("*", year, 365)
        return apply("sum", whole_years, *leap_days, before_month, day, -_DAYS_BEFORE_1970)

    def _year(self) -> Term:
        apply, year, first = self.apply, self.part("y"), self.column.notation.first_year
        if self.form == forms.YEAR_FIRST:
            return year
        century = apply("if", apply("lessThan", year, first % 100), 100, 0)
        in_full = apply("sum", year, century, first // 100 * 100)
        return apply("if", apply("lessThan", year, 100), in_full, year)

    def _month(self) -> Term:
        if self.form not in forms.NAMED_DATES:
            return self.part("m")
        named = (self.matches(f".*{name[:3]}.*") for name in forms.MONTHS)
        return self.apply(
            "sum", *(self.apply("if", own, month, 0) for month, own in enumerate(named, 1))
        )

    def _hour(self) -> Term:
        apply, hour = self.apply, self.part("H")
        of_half = apply("-", hour, apply("*", self._quotient(hour, 12), 12))
        in_morning = apply("if", self.matches(r".*\d ?am.*"), of_half, hour)
        return apply("if", self.matches(r".*\d ?pm.*"), apply("+", of_half, 12), in_morning)

    def _seconds(self, hours: Term, minutes: Term) -> Term:
        return self.apply("*", self.apply("+", self.apply("*", hours, 60), minutes), 60)

    def _quotient(self, number: Term, divisor: int) -> Term:
        return self.apply("floor", self.apply("/", number, divisor))
