"""The conditions for promotion."""

import math
from typing import Any

from ..._errors import InputError, suggestion
from ..._ml.checked_params import snake

# Each metric's name in a gate, its name in a summary, and whether more is better.
_CLASSIFICATION = {
    "accuracy": ("accuracy", True),
    "auc": ("auc", True),
    "f1": ("macroF1", True),
    "recall": ("recall", True),
    "precision": ("precision", True),
    "cost": ("cost", False),
    "log_loss": ("logLoss", False),
    "brier": ("brier", False),
}
_REGRESSION = {"r2": ("r2", True), "rmse": ("rmse", False), "mae": ("mae", False)}
_OF_THE_RUN = {
    "min_rows": "rows",
    "min_held_out_rows": "heldOutRows",
    "max_leaves": "leaves",
    "max_psi": "worstPsi",
    "max_unseen": "worstUnseen",
}
_SLACK = 1e-12

Figures = dict[str, Any]


class Gates:
    def __init__(self, given: dict[str, str], regression: bool) -> None:
        self._metrics = _REGRESSION if regression else _CLASSIFICATION
        known = list(_OF_THE_RUN)
        for name, (_, rises) in self._metrics.items():
            known += _gate_names(name, rises)
        self.limits: dict[str, float] = {}
        for gate, text in given.items():
            if gate not in known:
                task = "regression" if regression else "classification"
                raise InputError(
                    f"{gate} is not a gate for {task}.{suggestion(snake(gate), known)} "
                    f"The gates are {', '.join(known)}."
                )
            self.limits[gate] = _limit(gate, text)

    @property
    def metric_names(self) -> list[str]:
        return [name for name, _ in self._metrics.values()]

    def failures(
        self, run: Figures, candidate: Figures | None, current: Figures | None
    ) -> list[str]:
        """Why the candidate may not be promoted."""
        measured = {gate: (name, run[name]) for gate, name in _OF_THE_RUN.items() if name in run}
        for stem, (name, rises) in self._metrics.items():
            bound, change = _gate_names(stem, rises)
            if candidate:
                measured[bound] = name, candidate[name]
            if candidate and current and current[name] is not None:
                worse = None
                if candidate[name] is not None:
                    drop = current[name] - candidate[name]
                    worse = drop if rises else -drop
                measured[change] = f"the {change.rpartition('_')[2]} in {name}", worse
        verdicts = (
            _failure(gate, limit, *measured[gate])
            for gate, limit in self.limits.items()
            if gate in measured
        )
        return list(filter(None, verdicts))


def _gate_names(metric: str, rises: bool) -> tuple[str, str]:
    if rises:
        return f"min_{metric}", f"max_{metric}_drop"
    return f"max_{metric}", f"max_{metric}_increase"


def _limit(gate: str, text: str) -> float:
    try:
        if math.isfinite(float(text)):
            return float(text)
    except ValueError:
        pass
    raise InputError(f"The gate {gate} must be a number, not {text!r}.")


def _failure(gate: str, limit: float, name: str, value: float | None) -> str | None:
    if value is None:
        return f"{name} is undefined on the held-out rows, so {gate} is not met"
    is_floor = gate.startswith("min_")
    if (limit - value if is_floor else value - limit) > _SLACK:
        return f"{name} is {value:.6g}, {'below' if is_floor else 'above'} {gate} = {limit:g}"
    return None
