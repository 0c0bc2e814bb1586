"""What one pass finds out about two models on the same rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._errors import InputError
from .._targets.sums import Summary
from .._targets.target import Target


class MoveCounts(NamedTuple):
    # A row for each pair of leaves and of classes, with sums of weights. `rows` are all of them,
    # `labelled` those with a label, and `amount` their labels' sum. For regression, `differing`
    # are those whose numbers differ, and `change`, `number` and `otherNumber` are sums.
    pairs: pd.DataFrame
    summaries: list[Summary]  # Of the model and the other. Empty if no row has a label.
    weight: str | None

    def changed_rows(self, own: Target, other: Target) -> "pd.Series[float]":
        """Of each pair, the weight of the rows whose prediction differs."""
        pairs = self.pairs
        if not own.decision:
            return pairs["differing"]
        classes, others = (np.array(each.label.categories, object) for each in (own, other))
        return pairs["rows"].where(classes[pairs["choice"]] != others[pairs["otherChoice"]], 0.0)

    def changed_share(self, own: Target, other: Target) -> float:
        return float(self.changed_rows(own, other).sum() / self.pairs["rows"].sum())


def require_one_label(own: Target, other: Target, names: tuple[str, str]) -> None:
    """`names` are those of the two label columns."""
    if names[0].lower() != names[1].lower():
        raise InputError(
            f"One model predicts {names[0]!r} and the other {names[1]!r}, so they cannot be "
            "compared. If those are one column, use setLabelCol, or --label."
        )
    if own.question != other.question:
        tasks = [own.task, other.task]
        if own.label.kind != other.label.kind:
            tasks = [f"{each.task} in a {each.label.kind} label" for each in (own, other)]
        raise InputError(
            f"One model predicts {tasks[0]} and the other {tasks[1]}, so they cannot be compared."
        )
