"""Where a model came from, for its report."""

from typing import NamedTuple


class Origin(NamedTuple):
    """What an older release did not note is empty."""

    release: str = ""
    learner: str = ""
    rows: int | None = None  # How many it was trained on.
    source: str = ""  # The file or table that a command read them from.
    calibration_weight: str | None = None  # The column that weighted the rows of its calibration.
    is_refitted: bool = False  # Its tests were chosen on other rows than those of its counts.
