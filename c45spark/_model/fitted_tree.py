"""A fitted tree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from .._algorithm.assembly import without_cut_nodes
from .._algorithm.contributions import Explainer, Explanation
from .._algorithm.editing import places_in, with_forced_leaf
from .._algorithm.estimates import from_parents_where_empty
from .._algorithm.jit import Array
from .._algorithm.monotone import in_monotone_order
from .._algorithm.packed import tested_features
from .._algorithm.pruning import complexity
from .._algorithm.routing import blend, whole_rows_nodes
from .._algorithm.settings import TIE
from .._algorithm.tree import Tree, nodes_under, with_leaves
from .._errors import InputError
from .._schema.columns import Column
from .._targets.tallies import Tallied
from .branches import Branches
from .conditions import Condition
from .description import DescribedTree, Description
from .fitted import FittedFromTrees, Scores
from .fitted_leaves import FittedLeaves
from .rare_values import without_cut_tests
from .wording import ALWAYS, Wording

_MOST_EXCLUSIONS = 63  # A feature has a bit for each.


@dataclass(frozen=True, kw_only=True)
class FittedTree(FittedLeaves, FittedFromTrees):
    tree: Tree
    grown_path: Array | None = None  # The pruning path before the tree was cut to size.
    tallied: Tallied | None = None  # If the target has a tally.
    unconditional: ClassVar[str] = ALWAYS

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.tree, self.exclusions)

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
        return self._in_order(np.array(self.directions))

    @cached_property
    def _unconstrained(self) -> Array:
        own = self.target.shrunk(self.tree, self.stats, self.weights, self.shrinkage)
        if not (self.weights.all() or self.tallied):
            own = from_parents_where_empty(self.tree, own)
        return self._with_kept(own)

    def _in_order(self, directions: Array) -> Array:
        if not directions.any():
            return self._unconstrained
        return self.target.ordered(
            self._unconstrained, lambda one: in_monotone_order(self.tree, one, directions)
        )

    @cached_property
    def constraints(self) -> dict[int, list[int]]:
        """Those that would move the leaf alone. Where none would, they do so together."""
        directions, free = np.array(self.directions), self._unconstrained
        features = np.arange(len(directions))
        tested = [
            feature
            for feature in np.flatnonzero(directions).tolist()
            if feature in self.used_features
        ]

        def are_moved(estimates: Array) -> Array:
            return np.asarray(abs(estimates - free).max(axis=1) > TIE * np.ptp(free))

        by_feature = {
            feature: are_moved(self._in_order(np.where(features == feature, directions, 0)))
            for feature in tested
        }
        return {
            leaf: [feature for feature in tested if by_feature[feature][leaf]] or tested
            for leaf in self.leaf_ids[are_moved(self.uncalibrated)[self.leaf_ids]].tolist()
        }

    @property
    def is_estimated(self) -> bool:
        return super().is_estimated or self.shrinkage != 0 or any(self.directions)

    @property
    def is_adjusted(self) -> bool:
        """Whether a leaf's counts may not tell its probabilities, or its class."""
        decision = self.target.decision
        has_thresholds = decision is not None and decision.thresholds is not None
        is_changed = any(self.directions) or self.calibration or self.kept
        return bool(self.shrinkage != 0 or is_changed or has_thresholds)

    @property
    def stats(self) -> Array:
        return self.tallied.stats if self.tallied else self.tree.stats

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
        return self.tallied.weights if self.tallied else self.tree.nodes["weight"]

    @property
    def class_totals(self) -> Array:
        return np.asarray(self.stats[0])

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

    def without_idle_tests(self) -> "FittedTree":
        """Without the grown tests whose leaves the constraints have all given one estimate."""
        fitted = self
        while any(fitted.directions):
            nodes, parents = fitted.tree.nodes, fitted.branches.parents[1:]
            eldest = nodes["first_child"][parents]
            differs = (fitted.uncalibrated[1:] != fitted.uncalibrated[eldest]).any(axis=1)
            is_idle = (nodes["feature"] >= 0) & ~nodes["given"]
            is_idle[parents[differs | (nodes["feature"][1:] >= 0)]] = False
            if not is_idle.any():
                break
            fitted = fitted._with_top(without_cut_nodes(with_leaves(fitted.tree, is_idle)))
        return fitted

    def cut_back(self, alpha: float, max_leaves: int | None) -> "FittedTree":
        path = complexity.pruning_path(self.tree, self.criterion)
        tree = complexity.cut_back(self.tree, path, alpha, max_leaves)
        return self._cut_to(tree, self.pruning_path())

    def cut_at(self, node_id: int) -> "FittedTree":
        return self._cut_to(with_forced_leaf(self.tree, node_id), None)

    def excluding(self, node_id: int, features: list[int]) -> "FittedTree":
        """Growth may no longer test those at the node or below. None at all lifts its own."""
        lifted = () if features else self.branches.excluded.get(node_id, ())
        changed = [tuple(sorted({*old, *features}.difference(lifted))) for old in self.exclusions]
        sets, numbers = [*self.exclusions, *changed], self.tree.nodes["exclusion"].astype(int)
        numbers[nodes_under(self.tree, node_id)] += len(self.exclusions)
        in_use = sorted({(), *(sets[number] for number in np.unique(numbers))})
        if len(in_use) > _MOST_EXCLUSIONS + 1:
            raise InputError(
                f"A tree may exclude at most {_MOST_EXCLUSIONS} different sets of features. Lift "
                "one with grow(node=, excludeCols=[])."
            )
        new_numbers = np.array([in_use.index(each) if each in in_use else 0 for each in sets])
        nodes = self.tree.nodes.copy()
        nodes["exclusion"] = new_numbers[numbers]
        return replace(self, tree=self.tree._replace(nodes=nodes), exclusions=tuple(in_use))

    def with_feature(self, column: Column, time_zone: str) -> "FittedTree":
        """For an edit, which then gives it the profile that it lacks."""
        schema = self.schema
        left_out = {name: why for name, why in schema.left_out.items() if name != column.name}
        schema = replace(
            schema,
            features=(*schema.features, column),
            left_out=left_out,
            time_zone=schema.time_zone or time_zone,
        )
        return replace(self, schema=schema, profile=None)

    def _cut_to(self, top: Tree, path: Array | None) -> "FittedTree":
        return replace(self._with_top(top), grown_path=path).without_rare_values()

    def _with_top(self, top: Tree) -> "FittedTree":
        places = places_in(self.tree, top)
        kept, tallied = self.kept and self.kept.among(places), self.tallied
        return replace(self, tree=top, kept=kept, tallied=tallied and tallied.among(places))
