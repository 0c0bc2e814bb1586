"""The forms in which texts write values: which texts have each, and what those mean."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._schema import columns as schema
from .._schema.columns import USUAL_FIRST_YEAR
from .._schema.times import MICROSECONDS_A_DAY, from_clock

PADDING = " \t\r\n\u00a0\u3000\ufeff\x1a"  # DOS ends a file with the last of these.
# SAS and Stata write a point, and Minitab a star.
MISSING = ("?", ".", "*", "na", "n/a", "null", "nan", "none")  # In any case, in a typed column.
ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
# Those that mean a gap in text too, where a file uses them in its numbers. None is a plain word.
GAPS_IN_TEXT = tuple(text.lower() for text in (*MISSING, *ERRORS) if text != "none")
LONG_FRACTION = r"^-?\d+\.\d{4,}(?:[eE][+-]?\d+)?$"  # All such texts have the same forms.
MINUS, GROUP_SPACES = "\u2212", " '\u2019\u00a0\u202f"
_SIGN = f"[+\\-{MINUS}]?"
_TIME = (
    r"(?:[T ](?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[AaPp])[Mm])? ?(?P<zone>Z|UTC|(?P<sign>[+-])(?P<h>\d\d)(?::?(?P<n>\d\d))?)?)?"
)
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
MONTH_NAME = "(?i:" + "|".join(f"{name[:3]}|{name}" for name in MONTHS) + "|sept)"
_SERIAL_OF_1970 = 25_569  # A spreadsheet counts days from the end of 1899.
_YEAR, _SPACE = r"(?P<y>\d{4}|\d\d)", " \u00a0\u202f"
_CURRENCY = "(?:[$€£¥₹]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR) )"
# Without a space, any other letters may belong to a code, such as 12B.
_SHORT_UNIT = "(?:[%$€£¥₹]|°[CF]?|[mk]?g|[mck]?m|m?l|lbs?|oz|ft|ms|min|km/h|mph|kWh?|[kKMGT]B)"
_UNIT = r"[%$€£¥₹°\pL/²³]"
_WITH_UNIT = (
    rf"^(?P<open>\()?(?P<sign>{_SIGN})(?P<before>{_UNIT}*)[{GROUP_SPACES}]?"
    rf"(?P<number>{_SIGN}[.,]?\d(?:[\d.,{GROUP_SPACES}]*\d)?(?:[eE][+-]?\d+)?)"
    rf"[{GROUP_SPACES}]?(?P<after>{_UNIT}*)\)?$"
)


@dataclass(frozen=True)
class Form:
    description: str
    pattern: str  # Of the whole text.

    def accepts(self, texts: pa.Array) -> Array:
        return np.array(pc.match_substring_regex(texts, f"^(?:{self.pattern})$"))

    def type(self, kind: str | None, zone: tzinfo) -> pa.DataType:
        return pa.bool_() if self == BOOLEAN else pa.int64()

    def convert(self, texts: pa.Array, to: pa.DataType, zone: tzinfo) -> pa.Array:
        return pc.ascii_ltrim(pc.ascii_lower(texts), "+").cast(to)


@dataclass(frozen=True)
class NumberForm(Form):
    mark: str
    group: str

    @staticmethod
    def of(description: str, mark: str, group: str) -> "NumberForm":
        digits = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{GROUP_SPACES}]\d{{3}})+)"
        finite = rf"(?:{digits}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
        return NumberForm(description, f"{_SIGN}(?:{finite}|(?i:inf|infinity))", mark, group)

    def type(self, kind: str | None, zone: tzinfo) -> pa.DataType:
        return pa.float64()

    def convert(self, texts: pa.Array, to: pa.DataType, zone: tzinfo) -> pa.Array:
        data = np.frombuffer(texts.buffers()[2] or b"", np.int8)
        if self.mark == "," or data.min(initial=127) <= ord(","):  # Else no text has groups.
            texts = pc.replace_substring_regex(texts, f"[{self.group}{GROUP_SPACES}]", "")
            texts = pc.replace_substring(pc.replace_substring(texts, MINUS, "-"), ",", ".")
        return texts.cast(to)

    def numbers(self, texts: pa.Array) -> Array:
        """NaN for a text of another form."""
        accepted, found = self.accepts(texts), np.full(len(texts), np.nan)
        found[accepted] = self.convert(texts.filter(accepted), pa.float64(), UTC)
        return found


@dataclass(frozen=True)
class DateForm(Form):
    first_year: int = field(default=USUAL_FIRST_YEAR, compare=False)

    def accepts(self, texts: pa.Array) -> Array:
        matches = super().accepts(texts)
        if matches.any():
            matches &= ~_VERSION.accepts(texts)
        if matches.any():
            matches[matches] = self._read(texts.filter(matches))[2]
        return matches

    def type(self, kind: str | None, zone: tzinfo) -> pa.DataType:
        if kind == schema.DATE:
            return pa.date32()
        return pa.timestamp("us", zone if kind == schema.TIMESTAMP else None)

    def convert(self, texts: pa.Array, to: pa.DataType, zone: tzinfo) -> pa.Array:
        """As in Spark, only a timestamp with a zone heeds a text's offset."""
        clock, offsets, _ = self._read(texts)
        is_serial = SERIAL.accepts(texts.fill_null(""))
        days = np.asarray(texts.filter(is_serial).cast(pa.int64())) - _SERIAL_OF_1970
        clock[is_serial] = days * MICROSECONDS_A_DAY
        if to == pa.date32():
            clock = (clock // MICROSECONDS_A_DAY).astype(np.int32)
        elif to.tz:
            has_offset = ~np.isnan(offsets)
            shifted = clock - np.where(has_offset, offsets, 0).astype(np.int64)
            clock = np.where(has_offset, shifted, from_clock(clock, zone))
        return pa.array(clock, mask=np.asarray(texts.is_null())).view(to)

    @property
    def parts(self) -> list[str]:
        """The names of the pattern's groups, in its order."""
        return re.findall(r"<(\w+)>", self.pattern)

    def short_years(self, texts: pa.Array) -> set[int]:
        """The years that have two digits, of texts in this form."""
        if self == YEAR_FIRST:
            return set()
        years = pc.extract_regex(texts, f"^{self.pattern}$").field("y").unique().to_pylist()
        return {int(year) for year in years if len(year) == 2}

    def _read(self, texts: pa.Array) -> tuple[Array, Array, Array]:
        """Microseconds on the clock, the offsets or NaN, and which are real dates and times."""
        found = pc.extract_regex(texts, f"^{self.pattern}$")
        parts = defaultdict(lambda: pa.repeat("", len(texts)), d=pa.repeat("1", len(texts)))
        for group, part in zip(found.type, found.flatten(), strict=True):
            parts[group.name] = part.fill_null("")
        parts["f"] = pc.utf8_rpad(pc.utf8_slice_codeunits(parts["S"], 3, 9), 6, "0")
        parts["S"] = pc.utf8_slice_codeunits(parts["S"], 0, 2)
        parts["m"] = _month_numbers(parts["m"])
        year, month, day, hour, minute, second, fraction, hours, minutes = (
            np.asarray(pc.utf8_lpad(parts[name], 1, "0").cast(pa.int64())) for name in "ymdHMSfhn"
        )
        in_century = (year - self.first_year) % 100 + self.first_year
        year = np.where(pc.equal(pc.utf8_length(parts["y"]), 2), in_century, year)
        half = pc.ascii_lower(parts["half"])
        hour = np.where(pc.equal(half, ""), hour, hour % 12 + np.where(pc.equal(half, "p"), 12, 0))
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1)
        is_real = (days.astype("datetime64[M]") == months) & (month >= 1) & (month <= 12)
        is_real &= (year > 0) & (hour < 24) & (minute < 60) & (second < 60) & (hours <= 18)
        seconds = days.astype(np.int64) * 86_400 + hour * 3600 + minute * 60 + second
        offsets = np.where(pc.equal(parts["sign"], "-"), -6e7, 6e7) * (hours * 60 + minutes)
        offsets[np.asarray(pc.equal(parts["zone"], ""))] = np.nan
        return seconds * 1_000_000 + fraction, offsets, is_real


@dataclass(frozen=True)
class DurationForm(Form):
    def type(self, kind: str | None, zone: tzinfo) -> pa.DataType:
        return pa.float64()

    def convert(self, texts: pa.Array, to: pa.DataType, zone: tzinfo) -> pa.Array:
        found = pc.extract_regex(texts, f"^{self.pattern}$").flatten()
        days, hours, minutes, seconds = (
            np.asarray(pc.utf8_lpad(part, 1, "0").cast(to)) for part in found
        )
        return pa.array(((days * 24 + hours) * 60 + minutes) * 60 + seconds, from_pandas=True)


def _month_numbers(months: pa.Array) -> pa.Array:
    starts = pc.ascii_lower(pc.utf8_slice_codeunits(months, 0, 3))
    places = pc.index_in(starts, pa.array([name[:3] for name in MONTHS]))
    return pc.coalesce(pc.add(places, 1).cast(pa.string()), months)


def _in_digits(description: str, first: str, second: str) -> DateForm:
    return DateForm(description, rf"(?P<{first}>\d\d?)[-/.](?P<{second}>\d\d?)[-/.]{_YEAR}{_TIME}")


def markers(gaps: Iterable[str]) -> list[str]:
    """In lower case, all texts that mean a missing number or date."""
    return [text.lower() for text in ("", *MISSING, *ERRORS, *gaps)]


def are_markers(texts: pa.Array, gaps: Iterable[str]) -> Array:
    return np.array(pc.is_in(pc.utf8_lower(pc.utf8_trim(texts, PADDING)), pa.array(markers(gaps))))


def starts_with_long_fractions(cells: pa.Array) -> bool:
    first = cells[:16].drop_null().to_pylist()
    return len({text for text in first if re.match(LONG_FRACTION, text.strip())}) > 8


def as_numbers(texts: pa.Array, decimal: str | None) -> Array:
    """NaN for a text that is no number, or that is one of two, such as 1,234 with no `decimal`."""
    point, comma = POINT.numbers(texts), COMMA.numbers(texts)
    either = np.where(np.isnan(point), comma, point)
    other = np.where(np.isnan(comma), point, comma)
    if decimal:
        return other if decimal == "," else either
    return np.where(either == other, either, np.nan)


def without_units(texts: pa.Array) -> tuple[pa.Array, set[str]]:
    """The bare numbers, and the units. Brackets mean a minus. Any other text stays as it is."""
    found = pc.extract_regex(texts, _WITH_UNIT)
    bracket, sign, before, number, after = found.flatten()
    sign = pc.if_else(pc.equal(bracket, "("), "-", sign)
    spelled = pc.binary_join_element_wise(before, after, "").drop_null().unique().to_pylist()
    units = {re.sub("(?<=..)s$", "", unit) for unit in spelled if unit}  # 1 year, 2 years.
    return pc.coalesce(pc.binary_join_element_wise(sign, number, ""), texts), units


BOOLEAN = Form("true or false", "(?i:true|false)")
WHOLE = Form("whole number", r"[+-]?[1-8]?\d{1,18}")
POINT = NumberForm.of("number", ".", ",")
COMMA = NumberForm.of("number with a decimal comma", ",", ".")
DURATION = DurationForm(
    "duration, in seconds",
    r"(?:(?P<d>-?\d+) days?,? \+?)?(?P<H>\d+):(?P<M>[0-5]\d):(?P<S>[0-5]\d(?:\.\d+)?)",
)
CLOCK = DurationForm("time of day, in seconds", r"(?P<d>)(?P<H>[0-2]?\d):(?P<M>[0-5]\d)(?P<S>)")
YEAR_FIRST = DateForm("date", rf"(?P<y>\d{{4}})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?){_TIME}")
DAY_FIRST = _in_digits("date, day first", "d", "m")
MONTH_FIRST = _in_digits("date, month first", "m", "d")
DAY_AND_NAME = DateForm("date", rf"(?P<d>\d\d?)\.?[- /](?P<m>{MONTH_NAME})[.,]?[- /]{_YEAR}{_TIME}")
NAME_AND_DAY = DateForm("date", rf"(?P<m>{MONTH_NAME})\.?[- ](?P<d>\d\d?),?[- ]{_YEAR}{_TIME}")
# A month stands for its first day.
YEAR_AND_NAME = DateForm("month", rf"(?P<y>\d{{4}})[- ](?P<m>{MONTH_NAME})")
NAME_AND_YEAR = DateForm("month", rf"(?P<m>{MONTH_NAME})\.?[- ](?P<y>\d{{4}})")
# Signs that help to choose among the forms above.
CODE_LIKE = Form("code", r"0\d+|\d{19,}")
SERIAL = Form("spreadsheet's number of a day", r"[2-6]\d{4}")
WITH_COMMA = Form("with a comma", r"[^,a-z]*\d,\d[^,]*")
WITH_POINT = Form("with a point", r"[^.a-z]*\d\.\d[^.]*")
WITH_TIME = Form("with a time", r".*\d:\d\d.*")
WITH_OFFSET = Form("with an offset", r".*\d:\d\d.*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)")
WITH_UNIT = Form(
    "number with a unit",
    rf"-?{_CURRENCY} ?-?[\d.,]*\d|\({_CURRENCY}[\d.,]*\d\)"
    rf"|[-+]?[\d.,]*\d(?:[{_SPACE}]?{_SHORT_UNIT}|[{_SPACE}]\pL[\pL/²³]*)",
)
_VERSION = Form("version", r"(?:\d\.\d\d?|\d\d\.\d)\.\d\d")  # 1.2.10 is no date.
NUMBERS = (WHOLE, POINT, COMMA)
NAMED_DATES = (DAY_AND_NAME, NAME_AND_DAY, YEAR_AND_NAME, NAME_AND_YEAR)
DATES = (YEAR_FIRST, DAY_FIRST, MONTH_FIRST, *NAMED_DATES)
TYPED = (*NUMBERS, BOOLEAN, DURATION, CLOCK, *DATES)
OF_NUMBERS = (*NUMBERS, CODE_LIKE, SERIAL, WITH_COMMA, WITH_POINT)
OF_OTHERS = (
    BOOLEAN,
    DURATION,
    CLOCK,
    *DATES,
    WITH_TIME,
    WITH_OFFSET,
)  # No number has one of these.
# As a model saves them. Those that a convention can settle have its word.
BY_NAME = {
    "whole": WHOLE,
    ".": POINT,
    ",": COMMA,
    "duration": DURATION,
    "clock": CLOCK,
    "ymd": YEAR_FIRST,
    "dmy": DAY_FIRST,
    "mdy": MONTH_FIRST,
    "day and name": DAY_AND_NAME,
    "name and day": NAME_AND_DAY,
    "year and name": YEAR_AND_NAME,
    "name and year": NAME_AND_YEAR,
}
NAMES = {form: name for name, form in BY_NAME.items()}
