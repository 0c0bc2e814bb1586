"""What one table showed of a model."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from .._targets.sums import Summary


class Evidence(NamedTuple):
    summary: Summary
    leads: Mapping[str, float]  # By metric: over the base rate, in standard errors.
    segments: pd.DataFrame | None  # An ensemble has none.
    drift: pd.DataFrame | None  # A model of format 1 has none.
    groups: pd.DataFrame | None  # The metrics for each value of a column, if one was named.
    source: str  # The file or table that a command read.
