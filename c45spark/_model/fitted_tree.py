"""A fitted tree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from .._algorithm.contributions import Explainer, Explanation
from .._algorithm.editing import with_forced_leaf
from .._algorithm.estimates import from_parents_where_empty, shrunk
from .._algorithm.jit import Array
from .._algorithm.monotone import in_monotone_order
from .._algorithm.packed import tested_features
from .._algorithm.pruning import complexity
from .._algorithm.routing import blend, whole_rows_nodes
from .._algorithm.tree import Tree
from .branches import Branches
from .conditions import Condition
from .description import DescribedTree, Description
from .fitted import FittedFromTrees, Scores
from .fitted_leaves import FittedLeaves
from .rare_values import without_cut_tests
from .wording import ALWAYS, Wording


@dataclass(frozen=True, kw_only=True)
class FittedTree(FittedLeaves, FittedFromTrees):
    tree: Tree
    grown_path: Array | None = None  # The pruning path before the tree was cut to size.
    unconditional: ClassVar[str] = ALWAYS

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.tree)

    @property
    def wording(self) -> Wording:
        return Wording(self.names, self.profile, self.branches)

    def describe(self) -> Description:
        return replace(self._description(), describe_trees=lambda: [self.describe_tree()])

    def describe_tree(self) -> DescribedTree:
        return DescribedTree(self.branches, self.outcomes, self.wording)

    @cached_property
    def used_features(self) -> list[int]:
        return tested_features([self.tree])

    @cached_property
    def uncalibrated(self) -> Array:
        own, evidence = self.target.estimates(self.stats, self.weights)
        if self.shrinkage:
            own = shrunk(self.tree, own, evidence, self.shrinkage)
        if not self.weights.all():
            own = from_parents_where_empty(self.tree, own)
        if any(self.directions):
            directions = np.array(self.directions)
            own = self.target.ordered(
                own, lambda one: in_monotone_order(self.tree, one, directions)
            )
        return own

    @property
    def is_estimated(self) -> bool:
        return super().is_estimated or bool(self.shrinkage or any(self.directions))

    @property
    def is_adjusted(self) -> bool:
        """Whether a leaf's counts may not tell its probabilities, or its class."""
        decision = self.target.decision
        has_thresholds = decision is not None and decision.thresholds is not None
        return bool(self.shrinkage or any(self.directions) or self.calibration or has_thresholds)

    @property
    def stats(self) -> Array:
        return self.tree.stats

    @property
    def baselines(self) -> Array:
        """The estimates for a row of which nothing is known."""
        return np.asarray(self._explainer.baselines)

    def explain(self, values: Array, columns: Array) -> Explanation:
        return self._explainer.explain(values, columns)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.tree, self.estimates, self.used_features)

    @cached_property
    def weights(self) -> Array:
        return self.tree.nodes["weight"]

    @property
    def class_totals(self) -> Array:
        return np.asarray(self.tree.stats[0])

    @property
    def observed_total(self) -> float:
        return float(self.observed_rows[0])

    @property
    def leaf_ids(self) -> Array:
        return np.flatnonzero(self.tree.nodes["feature"] < 0)

    @property
    def forced_tests(self) -> Array:
        nodes = self.tree.nodes
        return np.flatnonzero(nodes["forced"] & (nodes["feature"] >= 0))

    @cached_property
    def mean_range(self) -> tuple[float, float]:
        return self.rates.min(), self.rates.max()

    def conditions_of(self, node_ids: Iterable[int]) -> Iterator[list[Condition]]:
        return self.branches.conditions_of(node_ids)

    def node_of_each(self, values: Array) -> Array:
        return whole_rows_nodes(self.tree, values)

    def main_nodes(self, values: Array) -> Array:
        return blend(self.tree, values, np.empty((len(self.tree.nodes), 0)))[1]

    def without_rare_values(self) -> Self:
        tree = self.tree._replace(nodes=without_cut_tests(self.tree.nodes))
        return replace(super().without_rare_values(), tree=tree)

    def score(self, values: Array) -> Scores:
        return Scores(*blend(self.tree, values, self.estimates))

    @cached_property
    def importances(self) -> Array:
        """Each feature's share of the impurity that the tests remove."""
        impurities = complexity.node_impurities(self.tree, self.criterion)
        tested = self.tree.nodes["feature"]
        removed = impurities - np.bincount(self.branches.parents[1:], impurities[1:], len(tested))
        tests = tested >= 0
        totals = np.bincount(tested[tests], removed[tests].clip(0), len(self.schema.features))
        return np.asarray(totals / (totals.sum() or 1), float)

    def pruning_path(self) -> Array:
        if self.grown_path is not None:
            return self.grown_path
        return complexity.pruning_path(self.tree, self.criterion).as_table()

    def cut_back(self, alpha: float, max_leaves: int | None) -> "FittedTree":
        path = complexity.pruning_path(self.tree, self.criterion)
        tree = complexity.cut_back(self.tree, path, alpha, max_leaves)
        return replace(self, tree=tree, grown_path=self.pruning_path()).without_rare_values()

    def cut_at(self, node_id: int) -> "FittedTree":
        tree = with_forced_leaf(self.tree, node_id)
        return replace(self, tree=tree, grown_path=None).without_rare_values()
