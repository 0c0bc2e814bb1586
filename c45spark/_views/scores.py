"""Scored rows as Arrow columns."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from .._algorithm.jit import Array
from .._model.fitted import Fitted
from .paths import Paths


class ScoreColumns:
    """Computes the fields that the output params in `wanted` are made from."""

    def __init__(self, fitted: Fitted, wanted: set[str]) -> None:
        self._fitted = fitted
        self.fields = {"mean": "double"} if fitted.schema.regression else {"choice": "int"}
        for param, name, kind in (
            ("probabilityCol", "probabilities", "array<double>"),
            ("rawPredictionCol", "weights", "array<double>"),
            ("leafCol", "node_id", "int"),
            ("pathCol", "path", "string"),
        ):
            if param in wanted:
                self.fields[name] = kind

    def __call__(self, values: Array) -> dict[str, pa.Array]:
        estimates, weights, node_ids = self._fitted.score(values)
        makers = {
            "mean": lambda: pa.array(estimates[:, 0]),
            "choice": lambda: pa.array(self._fitted.decide(estimates), pa.int32()),
            "probabilities": lambda: _lists(estimates),
            "weights": lambda: _lists(estimates * weights[:, None]),
            "node_id": lambda: pa.array(node_ids, pa.int32()),
            "path": lambda: self._paths.explain(values, node_ids),
        }
        return {name: makers[name]() for name in self.fields}

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self._fitted)


def _lists(matrix: Array) -> pa.Array:
    offsets = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, matrix.ravel())
