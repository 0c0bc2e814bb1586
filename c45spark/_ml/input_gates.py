"""Gates as users give them, such as min_rows=100, and those that an input to score must pass."""

import math
from collections.abc import Iterator, Mapping, Sequence

from .._errors import InputError, suggestion, warn
from .._measuring.columns import ColumnCheck, ColumnState
from .._model.drift import no_profile
from .._model.fitted import Fitted
from .checked_params import snake

_SLACK = 1e-12
_GATES = ("min_rows", "max_missing", "max_unseen", "max_psi")
_LEAST_ROWS_FOR_SHARES = 50
_MOST_NAMED = 3


def checked_limits(
    given: Mapping[str, str | float], known: Sequence[str], purpose: str
) -> dict[str, float]:
    for gate in given:
        if gate not in known:
            raise InputError(
                f"{gate} is not a gate for {purpose}.{suggestion(snake(gate), known)} "
                f"The gates are {', '.join(known)}."
            )
    return {gate: _limit(gate, text) for gate, text in given.items()}


def failure_of(gate: str, limit: float, name: str, value: float | None) -> str | None:
    """In words, if the value is on the wrong side of the limit."""
    if value is None:
        return f"{name} is undefined on the held-out rows, so {gate} is not met"
    is_floor = gate.startswith("min_")
    if (limit - value if is_floor else value - limit) > _SLACK:
        return f"{name} is {value:.6g}, {'below' if is_floor else 'above'} {gate} = {limit:g}"
    return None


def _limit(gate: str, text: str | float) -> float:
    try:
        if math.isfinite(float(text)):
            return float(text)
    except ValueError:
        pass
    raise InputError(f"The gate {gate} must be a number, not {text!r}.")


class PredictGates:
    def __init__(self, given: Mapping[str, str | float], fitted: Fitted) -> None:
        self._limits = checked_limits(given, _GATES, "predict")
        if "max_psi" in self._limits and fitted.profile is None:
            raise no_profile()

    def require(self, check: ColumnCheck) -> None:
        if "min_rows" not in self._limits and not check.rows:
            raise _refusal("it is empty", "min_rows=0")
        if few := failure_of("min_rows", self._limits.get("min_rows", 0), "rows", check.rows):
            raise _refusal(few, None)
        failures = [failure for state in check.states for failure in self._failures(state)]
        causes = _listed([text for text, _ in failures])
        if failures and check.rows >= _LEAST_ROWS_FOR_SHARES:
            raise _refusal(causes, failures[0][1])
        check.warn_of_unseen()
        if failures:
            warn(f"The input has too few rows for a gate on shares, but {causes}.")

    def _failures(self, state: ColumnState) -> Iterator[tuple[str, str | None]]:
        """Each in words, and with the gate that would replace it if it is a default."""
        limits, name = self._limits, state.column.name
        measured = {
            "max_missing": (f"the missing share of {name!r}", state.missing),
            "max_unseen": (f"the unseen share of {name!r}", state.unseen),
            "max_psi": (f"the PSI of {name!r}", state.psi),
        }
        for gate in filter(limits.__contains__, measured):
            if failure := failure_of(gate, limits[gate], *measured[gate]):
                yield failure, None
        if loss := state.loss("max_missing" not in limits, "max_unseen" not in limits):
            is_missing = "max_missing" not in limits and state.missing >= state.unseen
            yield loss, "max_missing=1" if is_missing else "max_unseen=1"
        if (other_unit := state.other_unit()) and "max_psi" not in limits:
            yield other_unit, "max_psi=100"


def _listed(failures: list[str]) -> str:
    hidden = len(failures) - _MOST_NAMED
    more = f"; and {hidden:,} more" if hidden > 0 else ""
    return "; ".join(failures[:_MOST_NAMED]) + more


def _refusal(causes: str, overruling_gate: str | None) -> InputError:
    remedy = (
        f"to score it as it is, add --gate {overruling_gate}"
        if overruling_gate
        else "change the gate"
    )
    return InputError(
        f"The input fails a gate, so nothing was written: {causes}. Fix the input, or {remedy}."
    )
