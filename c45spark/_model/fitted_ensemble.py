"""Boosted trees, or a forest."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._algorithm.contributions import Explanation, new_explanation
from .._algorithm.jit import Array
from .._algorithm.packed import PackedTree, tested_features
from .._algorithm.routing import blend
from .calibration import Calibration
from .description import Description, Votes
from .fitted import FittedFromTrees, Scores
from .fitted_tree import FittedTree
from .rare_values import without_cut_tests

MANY_CLASSES = 20  # Past this, a node's counts take more room than the rest of it.
_LEAST_CHANGE = 1e-9


@dataclass(frozen=True, kw_only=True)
class FittedEnsemble(FittedFromTrees):
    """Its probabilities are the weighted mean of its trees'."""

    trees: Sequence[PackedTree]
    tree_weights: Array
    totals: Array  # The weight of each class.
    out_of_bag_error: float | None = None
    held_out_errors: Sequence[float] = ()  # After each trial, also those that were not kept.
    undoes_cost_weights: bool = False  # That is all that its calibration does.

    @property
    def is_calibrated(self) -> bool:
        return super().is_calibrated and not self.undoes_cost_weights

    def calibrated(self, calibration: Calibration | None) -> Self:
        return replace(super().calibrated(calibration), undoes_cost_weights=False)

    @cached_property
    def members(self) -> list[FittedTree]:
        return list(map(self._unpacked, range(len(self.trees))))

    def member(self, number: int) -> FittedTree:
        """One of `members`. With many classes it is made afresh, so that the others stay packed."""
        is_wide = len(self.totals) > MANY_CLASSES
        return self._unpacked(number) if is_wide else self.members[number]

    def _unpacked(self, number: int) -> FittedTree:
        """With all that is set on the ensemble, but for its calibration."""
        names = {each.name for each in fields(self)} & {each.name for each in fields(FittedTree)}
        shared = {name: getattr(self, name) for name in names - {"calibration", "kept"}}
        kept = self.kept and self.kept.among(np.arange(*self.first_nodes[number : number + 2]))
        return FittedTree(tree=self.trees[number].unpacked(len(self.totals)), kept=kept, **shared)

    @cached_property
    def first_nodes(self) -> Array:
        """Where each tree begins among the nodes of all, and last their number."""
        return np.cumsum([0, *(len(tree.nodes) for tree in self.trees)])

    @cached_property
    def shares(self) -> Array:
        return np.asarray(self.tree_weights / self.tree_weights.sum())

    @cached_property
    def used_features(self) -> list[int]:
        return tested_features(self.trees)

    @cached_property
    def importances(self) -> Array:
        totals = self.shares @ [
            self.member(number).importances for number in range(len(self.trees))
        ]
        return np.asarray(totals / (totals.sum() or 1))

    @property
    def class_totals(self) -> Array:
        return self.totals

    @property
    def leaf_count(self) -> int:
        return sum(tree.leaf_count for tree in self.trees)

    def describe(self) -> Description:
        return replace(
            self._description(),
            votes=Votes(self.tree_weights, self.shares, self.calibration),
            describe_trees=lambda: [member.describe_tree() for member in self.members],
        )

    def without_rare_values(self) -> Self:
        trees = [tree._replace(nodes=without_cut_tests(tree.nodes)) for tree in self.trees]
        return replace(super().without_rare_values(), trees=trees)

    def score(self, values: Array) -> Scores:
        votes = np.zeros((values.shape[1], len(self.totals)))
        for number, share in enumerate(self.shares):
            self.add_votes(number, values, np.full(len(votes), share), votes)
        return Scores(self.calibration.apply(votes) if self.calibration else votes)

    def add_votes(self, number: int, values: Array, weights: Array, votes: Array) -> None:
        """Add one tree's probabilities, times each row's weight, to the (rows, classes) votes."""
        is_adjusted = self.is_smoothed or self.shrinkage or any(self.directions) or self.kept
        if is_adjusted or self.trees[number].has_empty_nodes:
            tree = self.member(number)
            votes += blend(tree.tree, values, tree.estimates, weights)[0]
        else:
            self.trees[number].add_votes(values, weights, votes)

    def explain(self, values: Array, columns: Array) -> Explanation:
        total = new_explanation(np.zeros(len(columns)), len(self.used_features))
        for share, tree in zip(self.shares, self.members, strict=True):
            found = tree.explain(values, columns)
            own = np.searchsorted(self.used_features, tree.used_features)
            total.baselines[:] += share * found.baselines
            total.contributions[:, own] += share * found.contributions
        return self._calibrated(total, values, columns)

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
        return Explanation(baselines, found.contributions * scales[:, None])
