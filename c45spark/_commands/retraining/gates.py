"""The conditions for promotion that a user sets."""

from typing import Any

from ..._algorithm.settings import COUNTS
from ..._targets.target import Target
from ..limits import checked_limits, failure_of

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
    "max_changed": "changed",
    "max_psi": "worstPsi",
    "max_unseen": "worstUnseen",
    "max_missing": "worstMissing",
}

Figures = dict[str, Any]


class Gates:
    def __init__(self, given: dict[str, str], target: type[Target]) -> None:
        regression = target.stats_kind != COUNTS
        self._metrics = _REGRESSION if regression else _CLASSIFICATION
        known = [gate for gate in _OF_THE_RUN if not (regression and gate == "max_changed")]
        for name, (_, rises) in self._metrics.items():
            known += _gate_names(name, rises)
        self.limits = checked_limits(given, known, "regression" if regression else "classification")

    def has_gate_on(self, metric: str) -> bool:
        """RMSE and R² count as one metric, since each follows from the other."""
        stems = ("r2", "rmse") if metric == "r2" else (metric,)
        gates = (gate for stem in stems for gate in _gate_names(stem, self._metrics[stem][1]))
        return any(gate in self.limits for gate in gates)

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
            failure_of(gate, limit, *measured[gate])
            for gate, limit in self.limits.items()
            if gate in measured
        )
        return list(filter(None, verdicts))


def metric_names(regression: bool) -> list[str]:
    return [name for name, _ in (_REGRESSION if regression else _CLASSIFICATION).values()]


def _gate_names(metric: str, rises: bool) -> tuple[str, str]:
    if rises:
        return f"min_{metric}", f"max_{metric}_drop"
    return f"max_{metric}", f"max_{metric}_increase"
