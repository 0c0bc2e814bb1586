"""The default gates. They keep a bad candidate from replacing the current model."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._targets import strength_of
from .gates import Figures, Gates
from .measurements import Measurements

_CLEAR = 3.0  # Standard errors.
_LEAST_HELD_OUT_ROWS = 30
_PARTIAL_FEED = 1 / 3  # Of the rows that the current model was trained on.
_WORKING_LEAD, _WORKING_STRENGTH = 2.0, 0.4

HOW_TO_DECIDE = (
    "To decide, run retrain with a --validation-input that neither model has trained on, or "
    "read the candidate's metrics and promote it"
)


class Record(NamedTuple):
    """What the current model's own report shows."""

    rows: int
    metrics: Figures | None
    lead: float  # Over the base rate, in standard errors.

    @staticmethod
    def of(report: dict[str, Any]) -> "Record":
        return Record(report["rows"], report["metrics"]["candidate"], report["leadOverBaseRate"])

    @property
    def is_working(self) -> bool:
        """A version with no metrics was promoted by a person, who is taken at their word."""
        if self.metrics is None:
            return True
        return strength_of(self.metrics) >= _WORKING_STRENGTH or self.lead >= _WORKING_LEAD


def lead_over_base_rate(found: Measurements) -> float:
    """The candidate's greatest, in standard errors."""
    return max((gain.in_errors for gain in found.gains.over_base_rate.values()), default=0.0)


def default_failures(found: Measurements, rows: int, record: Record, gates: Gates) -> list[str]:
    """Why the candidate, which was trained on `rows`, may not replace the current model."""
    if found.candidate is None:
        return ["no held-out row has a label that it knows, so there are too few to judge it"]
    failures = list(_clearly_worse(found, gates))
    if found.current is None and not found.why_unfair:
        failures.append("the current model knows none of its labels, so they cannot be compared")
    if record.is_working:
        failures += _too_few_rows(found, rows, record, gates)
        failures += _no_better_than_base_rate(found, record, gates)
        failures += _broken_columns(found, record, gates)
    return failures


def sign_of_moved_holdout(found: Measurements, record: Record) -> str | None:
    """Changed values move rows between the sides, which only the current model's figure shows."""
    if not (found.current and record.metrics and found.gains.over_rival):
        return None
    name = found.target.ranking_metric
    now, before = found.current[name], record.metrics.get(name)
    if now is None or before is None:
        return None
    # The error of a gain over the base rate is at least that of the figure itself.
    error = found.gains.over_base_rate[name].error
    error *= math.sqrt(1 + found.current["rows"] / record.metrics["rows"])
    if now - before > _CLEAR * error and found.gains.over_rival[name].in_errors < -_CLEAR:
        return (
            f"its {name} on these rows is {now:.3f}, far above the {before:.3f} of its own "
            "hold-out, so values may have changed in rows that it trained on"
        )
    return None


def _clearly_worse(found: Measurements, gates: Gates) -> Iterator[str]:
    if not (found.candidate and found.current):
        return
    for name, gain in found.gains.over_rival.items():
        own, other = found.candidate[name], found.current[name]
        if own is None or gates.has_gate_on(name):
            continue
        # Two fits on equally good rows also differ, and enough held-out rows would show even that.
        if gain.in_errors < -_CLEAR and -gain.size > found.noise[name]:
            yield (
                f"its {name} is {own:.4f}, clearly worse than the current model's {other:.4f} "
                f"(by {-gain.in_errors:.1f} standard errors)"
            )


def _too_few_rows(found: Measurements, rows: int, record: Record, gates: Gates) -> Iterator[str]:
    if found.held_out_rows < _LEAST_HELD_OUT_ROWS and "min_held_out_rows" not in gates.limits:
        yield (
            f"it has too few held-out rows to judge it: {found.held_out_rows}, where "
            f"{_LEAST_HELD_OUT_ROWS} are needed"
        )
        return
    is_partial = rows < _PARTIAL_FEED * record.rows and "min_rows" not in gates.limits
    is_better = any(gain.in_errors > _CLEAR for gain in found.gains.over_rival.values())
    if is_partial and not is_better:
        yield (
            f"the feed may be partial: it trained on {rows:,} rows and the current model on "
            f"{record.rows:,}, and it is not clearly better"
        )


def _no_better_than_base_rate(found: Measurements, record: Record, gates: Gates) -> Iterator[str]:
    assert found.candidate
    name = found.target.ranking_metric
    # Where the rows are few or the signal is weak, the current model did not lead by much either.
    needed = _CLEAR if record.metrics is None else min(_CLEAR, max(record.lead / 2, 1))
    if lead_over_base_rate(found) < needed and not gates.has_bound_on(name):
        value = found.candidate[name]
        figure = "the held-out rows have one label" if value is None else f"{name} {value:.4f}"
        yield f"it is not clearly better than the base rate ({figure})"


def _broken_columns(found: Measurements, record: Record, gates: Gates) -> Iterator[str]:
    """Both models do badly without a column, so the paired test cannot tell that it is gone."""
    limits, is_missed = gates.limits, not _matches_record(found, record)
    for state in found.tested:
        loss = state.loss("max_missing" not in limits, "max_unseen" not in limits)
        if loss is None and state.column.name in found.constant and "max_psi" not in limits:
            loss = f"{state.column.name!r} has only one value"
        if loss and is_missed:
            yield f"{loss}, and the current model tests it"
        if (other_unit := state.other_unit()) and "max_psi" not in limits:
            yield other_unit


def _matches_record(found: Measurements, record: Record) -> bool:
    """Whether the candidate does as well as the current model did in its time."""
    assert found.candidate
    name = found.target.ranking_metric
    own, before = found.candidate[name], (record.metrics or {}).get(name)
    if own is None or before is None:
        return False
    return bool(own >= before - found.gains.over_base_rate[name].error)
