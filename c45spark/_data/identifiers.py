"""Telling a column that only names its rows."""

import re

from .._schema.columns import EXACT_DOUBLES, NUMBER, TEXT, Column, is_whole_type
from .profile import Profile

AN_ID, ALL_DIFFERENT = "it looks like an ID", "nearly every row has its own value"
COUNTER = "it looks like an ID that counts the rows"
NAMING_ROWS = (AN_ID, ALL_DIFFERENT, COUNTER)  # Reasons to leave a column out.
_LEAST_ROWS, _MOST_REPEATED = 10, 0.1
_NAME = re.compile(r"(?i:(^|[\W_])(id|key)|^id[\W_].*)$|[a-z](Id|ID)$")
_LEAST_COUNTED, _WIDEST_STEP, _LEAST_EXPECTED_REPEATS = 30, 10, 10
_YEARS = range(1500, 2101)
# A table may have a row for each value of these, so values cannot tell them from a counter.
_QUANTITIES = {"age", "time", "date", "year", "quarter", "month", "week", "day", "hour", "minute"}
_QUANTITIES |= {"period", "yyyymm", "yyyymmdd"}
_VARIABLES = ("t", "x", "y", "z")


def why_it_names_rows(column: Column, index: int, profile: Profile) -> str | None:
    """None if the column may say something about other rows."""
    filled = profile.rows * (1 - column.missing_rate)
    if filled < _LEAST_ROWS or column.ordered:
        return None
    has_name_of_id = bool(_NAME.search(column.name))
    if column.is_categorical:
        overflow, texts = profile.overflows.get(index), profile.categories[index] or {}
        distinct = overflow.estimate if overflow else len(texts)
        if distinct < (1 - _MOST_REPEATED) * filled or not (column.kind == TEXT or has_name_of_id):
            return None
        are_numbered = all(
            re.search(r"\d", text) for text in (overflow.examples if overflow else texts)
        )
        return AN_ID if has_name_of_id or are_numbered else ALL_DIFFERENT
    if column.kind != NUMBER or not profile.all_whole[index]:
        return None
    # Only its name tells a random ID from an amount in cents.
    is_rounded = is_whole_type(column.type) and profile.magnitude(index) > EXACT_DOUBLES
    if has_name_of_id and (is_rounded or profile.repeated_shares[index] <= _MOST_REPEATED):
        return AN_ID
    return COUNTER if is_whole_type(column.type) and _counts_rows(column, index, profile) else None


def _counts_rows(column: Column, index: int, profile: Profile) -> bool:
    """No value comes twice, though they lie so close that many would by chance."""
    if profile.rows < _LEAST_COUNTED or column.missing_rate or profile.repeated_shares[index]:
        return False
    lowest, highest = int(profile.lowest[index]), int(profile.highest[index])
    words = {
        word.lower().removesuffix("s") for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", column.name)
    }
    if (lowest in _YEARS and highest in _YEARS) or words & _QUANTITIES or column.name in _VARIABLES:
        return False
    span = highest - lowest + 1
    expected_repeats = profile.sampled_rows**2 / (2 * span)
    is_close = span <= _WIDEST_STEP * profile.rows and expected_repeats >= _LEAST_EXPECTED_REPEATS
    return is_close or span == profile.rows
