"""The default gates that compare a candidate with the base rate and with other models."""

import math
from collections.abc import Iterator
from typing import Any

from .._ml.model import FittedModel
from .._model.fitted_tree import FittedTree
from .._targets import strength_of
from .gates import Gates
from .measurements import Measurements

CLEAR = 3.0  # Standard errors.
_LEAST_HELD_OUT_ROWS = 30
_WORKING_LEAD, _WORKING_STRENGTH = 2.0, 0.4

HOW_TO_DECIDE = (
    "To decide, run retrain with a --validation-input that neither model has trained on, or "
    "read the candidate's metrics and promote it"
)
Report = dict[str, Any]


def is_working(record: Report) -> bool:
    """A version with no metrics was promoted by a person, who is taken at their word."""
    metrics = record["metrics"]["candidate"]
    if metrics is None:
        return True
    return bool(
        strength_of(metrics) >= _WORKING_STRENGTH or record["leadOverBaseRate"] >= _WORKING_LEAD
    )


def lead_over_base_rate(found: Measurements) -> float:
    """The candidate's greatest, in standard errors."""
    return max((gain.in_errors for gain in found.gains.over_base_rate.values()), default=0.0)


def default_failures(found: Measurements, record: Report, gates: Gates) -> list[str]:
    """Why the candidate may not replace the current model, whose report is the `record`."""
    if found.candidate is None:
        return ["no row with a label that it knows is held out, so there are too few to judge it"]
    failures = list(_clearly_worse(found, gates))
    if found.current is None and not found.why_unfair:
        failures.append("the current model knows none of its labels, so they cannot be compared")
    if is_working(record):
        if found.held_out_rows < _LEAST_HELD_OUT_ROWS and "min_held_out_rows" not in gates.limits:
            failures.append(
                f"it has too few held-out rows to judge it: {found.held_out_rows}, where "
                f"{_LEAST_HELD_OUT_ROWS} are needed"
            )
        failures += _no_better_than_base_rate(found, record, gates)
    return failures


def sign_of_moved_holdout(found: Measurements, record: Report) -> str | None:
    """Changed values move rows between the sides, which only the current model's figure shows."""
    recorded = record["metrics"]["candidate"]
    if not (found.current and recorded and found.gains.over_rival):
        return None
    name = found.target.ranking_metric
    now, before = found.current[name], recorded.get(name)
    if now is None or before is None:
        return None
    # The error of a gain over the base rate is at least that of the figure itself.
    error = found.gains.over_base_rate[name].error
    error *= math.sqrt(1 + found.current["rows"] / recorded["rows"])
    if now - before > CLEAR * error and found.gains.over_rival[name].in_errors < -CLEAR:
        return (
            f"its {name} on these rows is {now:.3f}, far above the {before:.3f} of its own "
            "hold-out, so values may have changed in rows that it trained on"
        )
    return None


def suits_withdrawn(withdrawn: Measurements, found: Measurements) -> str | None:
    """In words, if a withdrawn model fits the feed as well as the candidate does."""
    name = found.target.ranking_metric
    if not (
        withdrawn.candidate and withdrawn.current and found.candidate and name in withdrawn.noise
    ):
        return None
    its, own, gain = (
        withdrawn.candidate[name],
        found.candidate[name],
        withdrawn.gains.over_rival[name],
    )
    is_better = gain.in_errors > CLEAR and gain.size > withdrawn.noise[name]
    if is_better and own is not None and its >= own - CLEAR * gain.error:
        return (
            f"that has {name} {its:.3f} on it, and the current model {withdrawn.current[name]:.3f}"
        )
    return None


def work_lost(current: FittedModel, candidate: FittedModel) -> str | None:
    """In words, what a person gave the current model and the candidate lacks."""

    def work_in(model: FittedModel) -> dict[str, object]:
        fitted, decision = model._fitted, model._fitted.target.decision
        return {
            "edits": isinstance(fitted, FittedTree) and fitted.branches.steered,
            "calibration": fitted.is_calibrated,
            "thresholds": decision and decision.thresholds is not None,
        }

    kept = work_in(candidate)
    return (
        " and ".join(name for name, has in work_in(current).items() if has and not kept[name])
        or None
    )


def _clearly_worse(found: Measurements, gates: Gates) -> Iterator[str]:
    if not (found.candidate and found.current):
        return
    for name, gain in found.gains.over_rival.items():
        own, other = found.candidate[name], found.current[name]
        if own is None or gates.has_gate_on(name):
            continue
        # Two fits on equally good rows also differ, and enough held-out rows would show even that.
        if gain.in_errors < -CLEAR and -gain.size > found.noise[name]:
            yield (
                f"its {name} is {own:.4f}, clearly worse than the current model's {other:.4f} "
                f"(by {-gain.in_errors:.1f} standard errors)"
            )


def _no_better_than_base_rate(found: Measurements, record: Report, gates: Gates) -> Iterator[str]:
    assert found.candidate
    name, needed = found.target.ranking_metric, CLEAR
    if record["metrics"]["candidate"]:
        # With few rows or a weak signal, the current model did not lead by much either.
        needed = min(CLEAR, max(record["leadOverBaseRate"] / 2, 1))
    if lead_over_base_rate(found) < needed and not gates.has_bound_on(name):
        value = found.candidate[name]
        figure = "the held-out rows have one label" if value is None else f"{name} {value:.4f}"
        yield f"it is not clearly better than the base rate ({figure})"
