"""Where a model came from: for its report, and so that an edit grows it as its fit did."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple


class Kind(StrEnum):
    TREE = auto()
    RULES = auto()
    BOOSTED = auto()
    FOREST = auto()


class Family(NamedTuple):
    """What a learner fixes, and no param changes. The defaults are C4.5's."""

    kind: Kind = Kind.TREE
    # These three are as in `Settings`.
    threshold_cost: bool = True
    scale_min_cases: bool = True
    cuts_must_gain: bool = True


class Origin(NamedTuple):
    """What an older release did not note is empty."""

    release: str = ""
    learner: str = ""
    family: Family = Family()
    rows: int | None = None  # How many it was trained on.
    source: str = ""  # The file or table that a command read them from.
    snapshot: str = ""  # The Iceberg or Delta tables that they came from, each at its snapshot.
    calibration_weight: str | None = None  # The column that weighted the rows of its calibration.
    is_refitted: bool = False  # Its tests were chosen on other rows than those of its counts.
    # If the target is honest: short hashes of the tables that chose its tests, and of some rows.
    marks: Sequence[int] = ()

    @property
    def is_compact(self) -> bool:
        return self.learner in ("CompactTreeClassifier", "CompactTreeRegressor", "UpliftTree")
