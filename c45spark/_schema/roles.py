"""Columns that are neither a feature nor the label, but say how a row counts.

A role that stands in ROLES is checked, kept from the features, and read by both engines. Each
block then holds a number for each of its rows.
"""

from typing import NamedTuple

from .columns import BOOLEAN, DATE, LOCAL_TIMESTAMP, NUMBER, TEXT, TIMESTAMP

_TIMES = (DATE, TIMESTAMP, LOCAL_TIMESTAMP)


class Role(NamedTuple):
    param: str  # It names the column.
    noun: str  # What a listing calls its values.
    kinds: tuple[str, ...]  # Those that the column may have.
    is_key: bool = False  # Only which rows share a value matters, so a block holds hashes.


WEIGHT = Role("weightCol", "weights", (NUMBER,))
COUNT = Role("countCol", "counts", (NUMBER,))  # How many identical rows a row stands for.
MARK = Role("validationIndicatorCol", "marks of held-out rows", (BOOLEAN,))
GROUP = Role("groupCol", "groups", (NUMBER, TEXT, BOOLEAN, *_TIMES), is_key=True)
TIME = Role("timeCol", "times", (*_TIMES, NUMBER))
EXPOSURE = Role("exposureCol", "exposure", (NUMBER,))  # It makes the label a rate, and weighs it.
TREATMENT = Role("treatmentCol", "arms", (TEXT, BOOLEAN, NUMBER))  # 1 where treated.
PROPENSITY = Role("propensityCol", "propensities", (NUMBER,))

TARGET_ROLES = (EXPOSURE, TREATMENT, PROPENSITY)  # The label means nothing without them.
ROLES = (WEIGHT, COUNT, MARK, GROUP, TIME, *TARGET_ROLES)
SPLIT_ROLES = (GROUP, TIME)  # Rows are drawn by them, if a table has one.
