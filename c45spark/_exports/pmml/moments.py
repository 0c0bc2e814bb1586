"""A date or a timestamp, from ISO text to the days or microseconds since 1970 that tests compare.

PMML has types and functions for this, but PMML4S reads every such value as missing, and the
functions drop the fraction of a second.
"""

from xml.etree.ElementTree import Element

from ..._schema.columns import DATE, TIMESTAMP, Column
from ..._schema.times import MICROSECONDS_A_DAY
from .expressions import apply, element, field

# Other text matches the last choice, and so has no year. The pattern has no square bracket:
# Java's XML parser may cut text at one, and PMML4S then keeps only the last piece.
_ISO = (
    r"^(?:(\d{4})-(\d\d)-(\d\d)(?:(?:T| )(\d\d):(\d\d)(?::(\d\d)(\.\d{1,6})?\d*)?)?"
    r"(?:Z|(?:\+|(-))(\d\d):?(\d\d)?)?|.*)$"
)
_DAY_PARTS = {"year": "$1", "month": "$2", "day": "$3"}
_CLOCK_PARTS = {"hour": "0$4", "minute": "0$5", "second": "0$6", "fraction": "0$7"}
_ZONE_PARTS = {"zone_hours": "$80$9", "zone_minutes": "$80$10"}
# pypmml sends pandas' times as milliseconds. Those of a date end in zeros, unlike 20240305.
_MILLISECONDS, _MILLISECONDS_OF_DAYS = r"^-?\d+$", r"^(0|-?\d+00000)$"
_DAYS_BEFORE_1970 = 719_469  # From the last day of February in the year 0.


class Moment:
    """The derived fields of one column. `name` is that of the last, and starts the others'."""

    def __init__(self, column: Column, name: str) -> None:
        self._column, self._name = column, name

    def derived_fields(self) -> list[Element]:
        column, text = self._column, field(self._column.name)
        parts = _DAY_PARTS if column.kind == DATE else _DAY_PARTS | _CLOCK_PARTS
        if column.kind == TIMESTAMP:
            parts = parts | _ZONE_PARTS
        is_count = apply(
            "matches", text, _MILLISECONDS_OF_DAYS if column.kind == DATE else _MILLISECONDS
        )
        steps = {part: apply("replace", text, _ISO, groups) for part, groups in parts.items()}
        steps["milliseconds"] = text
        counted = apply("*", self._part("milliseconds"), 1000)
        if column.kind == DATE:
            counted = apply("/", counted, MICROSECONDS_A_DAY)
        written = self._days() if column.kind == DATE else self._microseconds()
        # Other text makes JPMML raise here. PMML4S would go on with no year.
        written = apply("if", apply("isNotMissing", self._part("year")), written)
        steps["number"] = apply("if", is_count, counted, written)
        number = self._part("number")
        for code in column.missing_codes:  # With no third argument, "if" gives a missing value.
            number = apply("if", apply("notEqual", self._part("number"), float(code)), number)
        fields = {f"{self._name}_{part}": step for part, step in steps.items()}
        return [
            element(
                "DerivedField",
                apply("if", apply("isNotMissing", text), expression),
                name=name,
                optype="continuous",
                dataType="double",
            )
            for name, expression in (fields | {self._name: number}).items()
        ]

    def _part(self, part: str) -> Element:
        return field(f"{self._name}_{part}")

    def _days(self) -> Element:
        """Years start in March here, so that a leap day is the last of its year."""
        shifted = apply("+", self._part("month"), 9)
        from_march = _quotient(shifted, 12)  # 0 in January and February, and then 1.
        year = apply("sum", self._part("year"), from_march, -1)
        month = apply("-", shifted, apply("*", from_march, 12))
        leap_days = apply("-", _quotient(year, 4), _quotient(year, 100)), _quotient(year, 400)
        before_month = _quotient(apply("+", apply("*", month, 153), 2), 5)
        return apply(
            "sum",
            apply("*", year, 365),
            *leap_days,
            before_month,
            self._part("day"),
            -_DAYS_BEFORE_1970,
        )

    def _microseconds(self) -> Element:
        lengths = {"hour": 3600, "minute": 60, "second": 1}
        if self._column.kind == TIMESTAMP:
            lengths |= {"zone_hours": -3600, "zone_minutes": -60}
        clock = (apply("*", self._part(part), length) for part, length in lengths.items())
        seconds = apply("sum", apply("*", self._days(), 86_400), *clock)
        fraction = apply("round", apply("*", self._part("fraction"), 1e6))
        return apply("+", apply("*", seconds, 1e6), fraction)


def _quotient(number: Element, divisor: int) -> Element:
    return apply("floor", apply("/", number, divisor))
