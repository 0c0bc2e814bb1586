"""Scored rows as Arrow columns."""

from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from .._algorithm.contributions import Explanation
from .._algorithm.jit import Array
from .._errors import InputError
from .._model.fitted import Fitted, FittedFromTrees
from .._model.fitted_leaves import FittedLeaves
from .paths import Paths
from .reasons import Reasons


class ScoreColumns:
    """Computes the fields that the output params in `wanted` are made from."""

    def __init__(self, fitted: Fitted, wanted: set[str], most_reasons: int = 0) -> None:
        self._fitted, self._most_reasons = fitted, most_reasons
        self.fields = {"mean": "double"} if fitted.schema.regression else {"choice": "int"}
        for param, name, kind in (
            ("probabilityCol", "probabilities", "array<double>"),
            ("rawPredictionCol", "probabilities", "array<double>"),
            ("leafCol", "node_id", "int"),
            ("pathCol", "path", "string"),
            ("reasonsCol", "reasons", "array<string>"),
            ("contributionsCol", "contributions", "array<double>"),
        ):
            if param in wanted:
                self.fields[name] = kind

    def __call__(self, values: Array) -> dict[str, pa.Array]:
        estimates, node_ids = self._fitted.score(values)
        explained = cache(lambda: explain(self._fitted, values, estimates))
        makers = {
            "mean": lambda: pa.array(estimates[:, 0]),
            "choice": lambda: pa.array(self._fitted.decide(estimates), pa.int32()),
            "probabilities": lambda: _lists(estimates),
            "node_id": lambda: pa.array(node_ids, pa.int32()),
            "path": lambda: self._paths.explain(values, node_ids),
            "reasons": lambda: self._reasons.explain(values, explained()),
            "contributions": lambda: _lists(contribution_matrix(self._fitted, explained())),
        }
        return {name: makers[name]() for name in self.fields}

    @cached_property
    def _paths(self) -> Paths:
        assert isinstance(self._fitted, FittedLeaves)
        return Paths(self._fitted)

    @cached_property
    def _reasons(self) -> Reasons:
        assert isinstance(self._fitted, FittedFromTrees)
        return Reasons(self._fitted, self._most_reasons)


def explain(fitted: Fitted, values: Array, estimates: Array) -> Explanation:
    assert isinstance(fitted, FittedFromTrees)
    return fitted.explain(values, fitted.shown_columns(estimates).astype(np.int64))


def contribution_names(fitted: Fitted) -> list[str]:
    names = [column.name for column in fitted.schema.features]
    if "baseline" in names:
        raise InputError(
            "Contributions add a column 'baseline', which is a feature's name. Rename it."
        )
    return [*names, "baseline"]


def contribution_matrix(fitted: Fitted, found: Explanation) -> Array:
    """A column for each of `contribution_names`."""
    matrix = np.zeros((len(found.baselines), len(fitted.schema.features) + 1))
    matrix[:, fitted.used_features], matrix[:, -1] = found.contributions, found.baselines
    return matrix


def _lists(matrix: Array) -> pa.Array:
    offsets = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, matrix.ravel())
