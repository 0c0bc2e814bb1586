"""The forms in which files write values: which texts have each, and how Spark converts them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F

from .._algorithm.jit import Array

MISSING = ("?", "na", "n/a", "#n/a", "null", "nan", "none")  # in any case, outside text columns

_SIGN, _GAP = "[+\\-\u2212]?", " '\u2019\u00a0\u202f"
_TIME = r"(?:[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"


@dataclass(frozen=True)
class Form:
    description: str
    pattern: str  # of the whole text
    convert: Callable[[Column], Column] = lambda text: text
    as_iso: str = ""  # for dates: the groups of year, month, day and time

    def accepts(self, texts: pa.Array) -> Array:
        whole = f"^(?:{self.pattern})$"
        matches = np.array(pc.match_substring_regex(texts, whole))
        if self.as_iso and matches.any():
            spelled = pc.replace_substring_regex(
                texts.filter(matches), whole, self.as_iso.replace("$", "\\")
            )
            matches[matches] = _are_real_dates(spelled)
        return matches


def _are_real_dates(spelled: pa.Array) -> Array:
    # Calendars repeat, so any year can stand in a range that pandas holds.
    parts = pc.extract_regex(
        spelled, r"^(?P<y>\d+)-(?P<m>\d+)-(?P<d>\d+)[T ]?(?P<H>\d*):?(?P<M>\d*):?(?P<S>\d*)"
    )
    year, month, day, hour, minute, second = (
        np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.int64())) for part in parts.flatten()
    )
    days = pd.to_datetime(
        pd.DataFrame({"year": 1800 + (year + 200) % 400, "month": month, "day": day}),
        errors="coerce",
    )
    return np.asarray(days.notna() & (year > 0) & (hour < 24) & (minute < 60) & (second < 60))


def _number(description: str, mark: str, group: str) -> Form:
    digits = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GAP}]\d{{3}})+)"
    pattern = (
        rf"{_SIGN}(?:(?:{digits}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))"
    )
    return Form(
        description,
        pattern,
        lambda text: F.translate(text, f"\u2212{mark}{group}{_GAP}", "-.").cast("double"),
    )


def _date(description: str, fields: str, as_iso: str) -> Form:
    pattern = f"{fields}({_TIME})"
    return Form(
        description, pattern, lambda text: F.regexp_replace(text, f"^{pattern}$", as_iso), as_iso
    )


BOOLEAN = Form("true or false", "(?i:true|false)", lambda text: text.cast("boolean"))
WHOLE = Form("whole number", r"[+-]?\d{1,18}", lambda text: text.cast("bigint"))
POINT = _number("number", ".", ",")
COMMA = _number("number with a decimal comma", ",", ".")
_DAY_AND_MONTH = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
YEAR_FIRST = _date("date", r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", "$1-$2-$3$4")
DAY_FIRST = _date("date, day first", _DAY_AND_MONTH, "$3-$2-$1$4")
MONTH_FIRST = _date("date, month first", _DAY_AND_MONTH, "$3-$1-$2$4")

# Signs that help to choose among the forms above.
CODE_LIKE = Form("code", r"0\d+|\d{19,}")
WITH_COMMA = Form("with a comma", r"[^,a-z]*\d,\d[^,]*")
WITH_POINT = Form("with a point", r"[^.a-z]*\d\.\d[^.]*")
WITH_TIME = Form("with a time", r".*\d:\d\d.*")
NEARLY = Form(
    "numbers with a unit, or dates in another layout",
    r"[-(]?[$€£¥] ?-?[\d.,]+\)?|-?[\d.,]+ ?[%$€£¥]|\([\d.,]+\)|\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}"
    r"|\d\d?[-/.]\d\d?[-/.]\d{4} .*[AP]M",
)

FORMS = (
    BOOLEAN,
    WHOLE,
    POINT,
    COMMA,
    YEAR_FIRST,
    DAY_FIRST,
    MONTH_FIRST,
    CODE_LIKE,
    WITH_COMMA,
    WITH_POINT,
    WITH_TIME,
    NEARLY,
)
