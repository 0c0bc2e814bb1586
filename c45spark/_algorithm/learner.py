"""The steps of a fit that follow growth, wherever the rows are."""

from dataclasses import dataclass, field

import numpy as np

from .assembly import compact, graft
from .growing import observed
from .growing.exact import grow_exactly
from .jit import Array
from .pruning import bottom_up, complexity
from .pruning.estimates import confidence_at
from .pruning.raising import prune_with_raising
from .routing import Rows
from .settings import FEATURE, SQUARED_ERROR, SUBSET, Settings
from .tree import Tree

_MANY_VALUED = 0.3  # categories per training row


@dataclass(frozen=True)
class Pruning:
    method: str = "pessimistic"
    collapse: bool = True
    confidence_factor: float = 0.25
    raising: bool = True
    leaf_penalty: float = 0.5
    alpha: float | None = None
    max_leaves: int | None = None

    @property
    def chooses_alpha(self) -> bool:
        return self.method == "cost_complexity" and self.alpha is None

    @property
    def needs_held_out_rows(self) -> bool:
        return self.chooses_alpha or self.method == "reduced_error"


def describe_features(categories: list[int], rows: int, settings: Settings) -> Array:
    """The FEATURE array, from each feature's number of categories or 0."""
    features = np.zeros(len(categories), FEATURE)
    features["categories"] = categories
    many_valued = features["categories"] >= _MANY_VALUED * rows
    keep_all = many_valued.all() or settings.categorical_split == SUBSET
    features["averaged"] = keep_all | ~many_valued
    return features


@dataclass(frozen=True)
class Learner:
    features: Array
    width: int  # of the tree's stats
    settings: Settings = field(default_factory=Settings)
    pruning: Pruning = field(default_factory=Pruning)

    @property
    def regression(self) -> bool:
        return self.settings.criterion == SQUARED_ERROR

    def finish(self, rows: Rows, sizes: Array, depths: Array) -> Tree:
        """Grow a tree on each run of `sizes` rows, and prune what needs no other tree.

        Each root keeps the errors of its unpruned leaves, for the collapse above it.
        """
        roots, pruning = len(sizes), self.pruning
        forest = grow_exactly(rows, sizes, depths, self.features, self.width, self.settings)
        if pruning.collapse:
            bottom_up.collapse(forest, np.zeros(forest.used[0], bool))
        unpruned_errors = forest.nodes["errors"][:roots].copy()
        if pruning.method == "pessimistic" and pruning.raising:
            confidence, quantum = confidence_at(pruning.confidence_factor), self.settings.quantum
            forest = prune_with_raising(forest, rows, sizes, self.features, confidence, quantum)
        else:
            self._prune_by_counts(forest)
        forest.nodes["errors"][:roots] = unpruned_errors
        return compact(forest, roots)

    def assemble(self, top: Tree, forests: list[tuple[Array, Tree]]) -> Tree:
        """Graft finished subtrees onto the top of the tree, and prune the top."""
        tree = graft(top, forests)
        if self.pruning.collapse:
            finished = np.arange(tree.used[0]) >= top.used[0]
            for places, _ in forests:
                finished[places] = True
            bottom_up.collapse(tree, finished)
        self._prune_by_counts(tree)
        return compact(tree)

    def fit_locally(self, rows: Rows) -> Tree:
        """The whole tree from all training rows, before `cut_to_size`."""
        tree = self.finish(rows, np.array([len(rows.weights)]), np.array([0]))
        if not self.settings.midpoints:
            bounds = observed.threshold_bounds(tree)
            greatest = observed.nothing_seen(bounds)
            observed.note_values(bounds, rows.values, greatest)
            observed.move_thresholds(tree, bounds, greatest)
        return tree

    def compile(self) -> None:
        """Compile the kernels of `finish`, or load them."""
        self.fit_locally(Rows(np.zeros((len(self.features), 2)), np.zeros(2), np.ones(2)))

    def cut_to_size(self, tree: Tree) -> tuple[Tree, Array | None]:
        """The prunings that weigh the whole tree, or its held-out errors.

        Also returns the pruning path that the tree was chosen from, if there was one.
        """
        pruning = self.pruning
        if pruning.method == "reduced_error":
            bottom_up.prune_by_held_out_error(tree)
            tree = compact(tree)
        if not (pruning.chooses_alpha or pruning.alpha or pruning.max_leaves):
            return tree, None
        path = complexity.pruning_path(tree, self.settings.criterion)
        if pruning.chooses_alpha:
            row = complexity.best_on_held_out(path, pruning.max_leaves)
            return complexity.tree_at(tree, path, row), path.as_table()
        tree = complexity.cut_back(tree, path, pruning.alpha or 0.0, pruning.max_leaves)
        return tree, path.as_table()

    def _prune_by_counts(self, tree: Tree) -> None:
        if self.pruning.method == "pessimistic":
            bottom_up.prune_pessimistically(tree, confidence_at(self.pruning.confidence_factor))
        elif self.pruning.method == "pep":
            bottom_up.prune_by_standard_error(tree, float(self.pruning.leaf_penalty))
