"""The steps of a fit that follow growth, wherever the rows are."""

from dataclasses import dataclass, field, replace

import numpy as np

from .assembly import compact, finished, graft
from .growing import observed
from .growing.exact import grow_exactly
from .jit import Array
from .node_stats import STATS, NodeStats
from .pruning import bottom_up, complexity
from .pruning.leaf_errors import NO_COSTS, confidence_at, regrets
from .pruning.raising import Judge, prune_with_raising
from .routing import Rows
from .settings import FEATURE, SUBSET, Settings
from .tree import Tree, new_tree, roots_of, with_room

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
    costs: tuple[tuple[float, ...], ...] | None = None  # (actual, predicted)

    @property
    def regrets(self) -> Array:
        return NO_COSTS if self.costs is None else regrets(np.array(self.costs))

    @property
    def raises(self) -> bool:
        return self.method == "pessimistic" and self.raising

    @property
    def chooses_alpha(self) -> bool:
        return self.method == "cost_complexity" and self.alpha is None

    @property
    def needs_held_out_rows(self) -> bool:
        return self.chooses_alpha or self.method == "reduced_error"

    @property
    def by_counts(self) -> "Pruning":
        """The part that comes before `cut_to_size`. Prunings that agree in it share that work."""
        if self.method in ("pessimistic", "pep"):
            return replace(self, alpha=None, max_leaves=None)
        return Pruning("none", self.collapse, costs=self.costs)


def describe_features(categories: list[int], rows: int, settings: Settings) -> Array:
    """The FEATURE array, from each feature's number of categories or 0."""
    features = np.zeros(len(categories), FEATURE)
    features["categories"] = features["codes"] = categories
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
    def stats(self) -> NodeStats:
        return STATS[self.settings.stats_kind]

    def prune(self, grown: Tree, rows: Rows, sizes: Array) -> Tree:
        """A copy of the grown forest, pruned as far as that needs no other tree.

        Each root keeps the errors of its unpruned leaves, for the collapse above it.
        """
        forest, roots, pruning = with_room(grown, 0), len(sizes), self.pruning
        if pruning.collapse:
            bottom_up.collapse(forest, np.zeros(forest.used[0], bool), pruning.regrets)
        unpruned_roots = forest.working[:roots].copy()
        if pruning.raises:
            judge = Judge(pruning.regrets, confidence_at(pruning.confidence_factor))
            forest = prune_with_raising(forest, rows, sizes, self.features, judge, self.settings)
        else:
            self._prune_by_counts(forest)
        return compact(forest, roots)._replace(working=unpruned_roots)

    def assemble(self, top: Tree, forests: list[tuple[Array, Tree]]) -> Tree:
        """Graft finished subtrees onto the top of the tree, and prune the top."""
        tree = graft(top, forests)
        if self.pruning.collapse:
            is_finished = np.arange(tree.used[0]) >= top.used[0]
            for positions, _ in forests:
                is_finished[positions] = True
            bottom_up.collapse(tree, is_finished, self.pruning.regrets)
        self._prune_by_counts(tree)
        return compact(tree, len(roots_of(top)))

    def fit_locally(self, rows: Rows) -> Tree:
        """The whole tree from all training rows, before `cut_to_size`."""
        return self.fit_each(rows, [self.pruning])[0]

    def fit_each(self, rows: Rows, prunings: list[Pruning]) -> list[Tree]:
        """As `fit_locally`, growing once for all the prunings."""
        sizes, root = np.array([len(rows.weights)]), new_tree(1, self.width)
        trees = list(map(finished, self.finish_each(rows, sizes, root, prunings)))
        if self.settings.observes_thresholds:
            observed.move_thresholds(trees, rows.values)
        return trees

    def finish_each(
        self, rows: Rows, sizes: Array, roots: Tree, prunings: list[Pruning]
    ) -> list[Tree]:
        """Grow a tree on each run of `sizes` rows, and prune a copy of the forest in each way."""
        grown = grow_exactly(rows, sizes, roots, self.features, self.width, self.settings)
        return [replace(self, pruning=each).prune(grown, rows, sizes) for each in prunings]

    def cut_to_size(self, tree: Tree) -> tuple[Tree, Array | None]:
        """The prunings that weigh the whole tree, or its held-out errors.

        Also returns the pruning path that the tree was chosen from, if there was one.
        """
        pruning = self.pruning
        if pruning.method == "reduced_error":
            tree = with_room(tree, 0)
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
        pruning = self.pruning
        if pruning.method == "pessimistic":
            confidence = confidence_at(pruning.confidence_factor)
            bottom_up.prune_pessimistically(tree, pruning.regrets, confidence)
        elif pruning.method == "pep":
            bottom_up.prune_by_standard_error(tree, pruning.regrets, float(pruning.leaf_penalty))
