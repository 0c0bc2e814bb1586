"""The conditions that an input must meet before it is scored."""

from collections.abc import Iterator

from .._errors import InputError, warn
from .._model.drift import no_profile
from .._model.fitted import Fitted
from .._scoring.tested_columns import ColumnCheck, ColumnState
from .limits import checked_limits, failure_of

_GATES = ("min_rows", "max_missing", "max_unseen", "max_psi")
_LEAST_ROWS_FOR_SHARES = 50
_MOST_NAMED = 3


class PredictGates:
    def __init__(self, given: dict[str, str], fitted: Fitted) -> None:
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
        check.unseen.warn()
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
