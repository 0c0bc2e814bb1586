"""The conditions for promotion that a user sets."""

from collections.abc import Mapping
from typing import Any

from .._ml.input_gates import checked_limits, failure_of
from .._targets.target import Target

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
    def __init__(self, given: Mapping[str, str | float], target: type[Target]) -> None:
        self.target = target
        known = [gate for gate in _OF_THE_RUN if target.has_decision or gate != "max_changed"]
        self._names = {  # The gates on each metric: its bound, and that on its change.
            metric: _gate_names(stem, target.metrics[metric])
            for stem, metric in target.gated_metrics.items()
        }
        known += (gate for gates in self._names.values() for gate in gates)
        self.limits = checked_limits(given, known, target.purpose)

    def has_gate_on(self, metric: str) -> bool:
        twin = self.target.twin_metrics.get(metric, metric)
        return any(gate in self.limits for gate in (*self._names[metric], *self._names[twin]))

    def has_bound_on(self, metric: str) -> bool:
        return self._names[metric][0] in self.limits

    def failures(
        self, run: Figures, candidate: Figures | None, current: Figures | None
    ) -> list[str]:
        """Why the candidate may not be promoted."""
        measured = {gate: (name, run[name]) for gate, name in _OF_THE_RUN.items() if name in run}
        for name, (bound, change) in self._names.items():
            if candidate:
                measured[bound] = name, candidate[name]
            if candidate and current and current.get(name) is not None:
                worse = None
                if candidate[name] is not None:
                    drop = current[name] - candidate[name]
                    worse = drop if self.target.metrics[name] else -drop
                measured[change] = f"the {change.rpartition('_')[2]} in {name}", worse
        verdicts = (
            failure_of(gate, limit, *measured[gate])
            for gate, limit in self.limits.items()
            if gate in measured
        )
        return list(filter(None, verdicts))


def _gate_names(metric: str, rises: bool) -> tuple[str, str]:
    if rises:
        return f"min_{metric}", f"max_{metric}_drop"
    return f"max_{metric}", f"max_{metric}_increase"
