"""Boosted trees, or a forest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._algorithm.contributions import Explanation
from .._algorithm.jit import Array
from .._algorithm.routing import blend
from .fitted import FittedFromTrees, Scores
from .fitted_tree import FittedTree

_SHARED = ("schema", "smoothing", "costs", "thresholds", "positive", "display_names", "reading")
_LEAST_CHANGE = 1e-9


@dataclass(frozen=True, kw_only=True)
class FittedEnsemble(FittedFromTrees):
    """Its probabilities are the weighted mean of its trees'."""

    trees: Sequence[FittedTree]
    tree_weights: Array
    totals: Array  # The weight of each class.
    out_of_bag_error: float | None = None
    held_out_errors: Sequence[float] = ()  # After each trial, also those that were not kept.

    @cached_property
    def members(self) -> list[FittedTree]:
        """The trees, with what has been set on the ensemble since its fit."""
        shared = {name: getattr(self, name) for name in _SHARED}
        return [replace(tree, **shared) for tree in self.trees]

    @cached_property
    def shares(self) -> Array:
        return np.asarray(self.tree_weights / self.tree_weights.sum())

    @cached_property
    def used_features(self) -> list[int]:
        return sorted({feature for tree in self.members for feature in tree.used_features})

    @cached_property
    def importances(self) -> Array:
        totals = self.shares @ [tree.importances for tree in self.members]
        return np.asarray(totals / (totals.sum() or 1))

    @property
    def class_totals(self) -> Array:
        return self.totals

    @property
    def leaf_count(self) -> int:
        return sum(tree.leaf_count for tree in self.trees)

    def score(self, values: Array) -> Scores:
        estimates = self._votes(values)
        estimates = self.calibration.apply(estimates) if self.calibration else estimates
        return Scores(estimates, np.full(len(estimates), self.tree_weights.sum()))

    def explain(self, values: Array, columns: Array) -> Explanation:
        """A feature's witness is that of the tree in which it contributes most."""
        shape = len(columns), len(self.used_features)
        total = Explanation(np.zeros(len(columns)), np.zeros(shape), np.zeros(shape, np.int32))
        greatest, first_node = np.full(shape, -np.inf), 0
        for share, tree in zip(self.shares, self.members, strict=True):
            found, own = (
                tree.explain(values, columns),
                np.searchsorted(self.used_features, tree.used_features),
            )
            contributions = share * found.contributions
            total.baselines[:] += share * found.baselines
            total.contributions[:, own] += contributions
            is_greatest = contributions > greatest[:, own]
            greatest[:, own] = np.maximum(greatest[:, own], contributions)
            total.witnesses[:, own] = np.where(
                is_greatest, first_node + found.witnesses, total.witnesses[:, own]
            )
            first_node += len(tree.tree.nodes)
        return self._calibrated(total, values, columns)

    def _votes(self, values: Array) -> Array:
        votes = np.zeros((values.shape[1], len(self.totals)))
        for share, tree in zip(self.shares, self.members, strict=True):
            votes += share * blend(tree.tree, values, tree.estimates)[0]
        return votes

    def _calibrated(self, found: Explanation, values: Array, columns: Array) -> Explanation:
        """Scale each row's contributions so that they add up to its calibrated probability."""
        if not self.calibration:
            return found
        prior = self.shares @ [tree.baselines for tree in self.members]
        baselines = self.calibration.apply(prior[None])[0][columns]
        wanted = self.score(values).estimates[np.arange(len(columns)), columns] - baselines
        change = found.contributions.sum(axis=1)
        scales = np.divide(
            wanted, change, out=np.ones(len(change)), where=abs(change) > _LEAST_CHANGE
        )
        return Explanation(baselines, found.contributions * scales[:, None], found.witnesses)
