"""Columns that name rows. A test on one fits the training rows, and tells nothing of others."""

import re

from .._model.schema import EXACT_DOUBLES, NUMBER, TEXT, Column, is_whole_type
from .blocks import TRAINING
from .profile import Profile

_LEAST_ROWS, _MOST_REPEATED = 10, 0.1
_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key)|^(id[\W_].*|row[\W_]?(id|number)|unnamed: 0))$|[a-z](Id|ID)$"
)


def is_identifier(column: Column, index: int, profile: Profile) -> bool:
    """Text that is nearly all different, or such whole numbers under a name like `loan_id`."""
    filled = profile.checksums[TRAINING].rows * (1 - column.missing_rate)
    if filled < _LEAST_ROWS or column.ordered:
        return False
    if column.is_categorical:
        known = profile.categories[index]
        distinct = profile.overflows[index].estimate if known is None else len(known)
        is_named = column.kind == TEXT or _has_name_of_id(column)
        return is_named and distinct >= (1 - _MOST_REPEATED) * filled
    if column.kind != NUMBER or not (_has_name_of_id(column) and profile.all_whole[index]):
        return False
    is_rounded = is_whole_type(column.type) and profile.magnitude(index) > EXACT_DOUBLES
    return is_rounded or profile.repeated_shares[index] <= _MOST_REPEATED


def looks_like_id(column: Column, index: int, profile: Profile) -> bool:
    """A weaker sign, which is only enough for advice."""
    rows = profile.checksums[TRAINING].rows
    if column.is_categorical:
        return column.code_count >= max(0.5 * rows, _LEAST_ROWS)
    is_dense = profile.highest[index] - profile.lowest[index] < 2 * rows
    is_counter = is_whole_type(column.type) and is_dense and not profile.repeated_shares[index]
    return (rows >= _LEAST_ROWS and bool(is_counter)) or is_identifier(column, index, profile)


def _has_name_of_id(column: Column) -> bool:
    return bool(_NAME.search(column.name))
