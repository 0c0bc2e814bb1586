"""Columns that are neither a feature nor the label, but say how a row counts.

A role that stands in ROLES is checked, kept from the features, and read by both engines. Each
block then holds a number for each of its rows.
"""

from typing import NamedTuple

from .._schema.columns import BOOLEAN, DATE, LOCAL_TIMESTAMP, NUMBER, TEXT, TIMESTAMP

_TIMES = (DATE, TIMESTAMP, LOCAL_TIMESTAMP)


class Role(NamedTuple):
    param: str  # It names the column.
    kinds: tuple[str, ...]  # Those that the column may have.
    is_key: bool = False  # Only which rows share a value matters, so a block holds hashes.


WEIGHT = Role("weightCol", (NUMBER,))
COUNT = Role("countCol", (NUMBER,))  # How many identical rows a row stands for.
MARK = Role("validationIndicatorCol", (BOOLEAN,))  # It is 1 in the rows that are held out.
GROUP = Role("groupCol", (NUMBER, TEXT, BOOLEAN, *_TIMES), is_key=True)
TIME = Role("timeCol", (*_TIMES, NUMBER))

ROLES = (WEIGHT, COUNT, MARK, GROUP, TIME)
SPLIT_ROLES = (GROUP, TIME)  # Rows are drawn by them, if a table has one.
