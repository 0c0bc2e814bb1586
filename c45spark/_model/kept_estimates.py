"""Leaves that keep their earlier estimates, since an edit's table had too few rows for them."""

from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array


class KeptEstimates(NamedTuple):
    leaves: Array  # Their ids. In an ensemble, the nodes of all trees are numbered through.
    weights: Array  # Of the rows that the estimates came from.
    estimates: Array  # Before any calibration.

    def among(self, ids: Array) -> "KeptEstimates | None":
        """For a model whose nodes have those ids in this one."""
        _, leaves, own = np.intersect1d(ids, self.leaves, return_indices=True)
        return KeptEstimates(leaves, self.weights[own], self.estimates[own]) if len(own) else None
