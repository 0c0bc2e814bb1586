"""Gates as users give them: a name such as min_rows, and a limit."""

import math
from collections.abc import Sequence

from .._errors import InputError, suggestion
from .._ml.checked_params import snake

_SLACK = 1e-12


def checked_limits(given: dict[str, str], known: Sequence[str], purpose: str) -> dict[str, float]:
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


def _limit(gate: str, text: str) -> float:
    try:
        if math.isfinite(float(text)):
            return float(text)
    except ValueError:
        pass
    raise InputError(f"The gate {gate} must be a number, not {text!r}.")
