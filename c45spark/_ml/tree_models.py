"""Fitted trees, and how an analyst steers one. Each edit returns a new model."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from .._data.fields import AnyTable, feature_index
from .._errors import InputError, warn
from .._model.fitted_tree import FittedTree
from .._model.forced_tests import Cuts, Groups
from .._training.advice import advise_on_features, advise_on_tree
from .._training.best_tests import best_tests
from .._training.known_columns import KnownColumns
from .._training.steering import WantedTest, grown_on, leaves_to_grow, with_test
from .._training.training_set import TrainingSet
from .._views import frames
from .._views.frames import candidate_table
from .._views.picture.figure import plot_path
from .checks import whole
from .configs import implies_pruning, imply_needs
from .dataset import fields_in
from .editing import (
    check_growth_params,
    counting_config,
    edited,
    editing,
    growing_config,
    params_for_table,
)
from .keywords import ClassificationTreeKeywords, RegressionTreeKeywords
from .leaf_model import LeafModel
from .model import FittedClassifier
from .params import CLASSIFICATION_TREE_PARAMS, REGRESSION_TREE_PARAMS
from .steered_features import with_column, with_exclusions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TreeModel(LeafModel):
    _fitted: FittedTree

    @property
    def numNodes(self) -> int:
        """Tests and leaves. Branches that no training row took are not stored."""
        return len(self._fitted.tree.nodes)

    @property
    def numLeaves(self) -> int:
        """How many leaves there are."""
        return self._fitted.leaf_count

    @property
    def depth(self) -> int:
        """The most tests on a path."""
        return int(self._fitted.tree.nodes["depth"].max())

    def nodes(self) -> pd.DataFrame:
        """One row for each node, parents before children, with the scores of each test.

        >>> tree.nodes()[["id", "parent", "feature", "forced"]]
        """
        return frames.node_table(self._fitted)

    def pruningPath(self) -> pd.DataFrame:
        """The nested trees of cost-complexity pruning, from the largest to the root alone.

        >>> tree.pruningPath()
        """
        return frames.path_table(self._fitted)

    def plotPruningPath(self) -> "Figure":
        """Held-out error and training impurity against size. Needs matplotlib.

        >>> tree.plotPruningPath().savefig("path.png")
        """
        return plot_path(self.pruningPath(), self.numLeaves)

    def candidates(self, node: int, table: AnyTable) -> pd.DataFrame:
        """Each feature's best test at a node, from the one that the learner prefers.

        Args:
            node: An id in `nodes()`. The root is 0.
            table: Labelled rows, or a `Dataset`.

        Returns:
            The columns `feature`, `test`, `gain` and `gainRatio`, and `rows` and `rates`, which
            are lists by branch. Features that the learner would exclude come last.

        >>> tree.candidates(0, loans)
        """
        node, params = self._node_id(node), params_for_table(self._unfitted(), table)
        config = counting_config(params, self._fitted)
        with editing(self._fitted, params, config, table, adds_values=True) as (training, known):
            tree = known.translated(self._fitted.tree, training.schema)
            tests = best_tests(training, tree, node)
            on_table = FittedTree(**training.tree_fields(config), tree=tree)
        on_table = replace(on_table, target=on_table.target.grown_as)
        if on_table.schema.classes == self._fitted.schema.classes:
            on_table = on_table.showing_class_of(self._fitted)
        return candidate_table(on_table, tests)

    def split(
        self,
        node: int,
        table: AnyTable,
        feature: str,
        at: Cuts | None = None,
        groups: Groups | None = None,
        missing: int | None = None,
        keep: bool = False,
    ) -> Self:
        """A copy with a test on the feature at a node, in place of all that was there.

        The whole tree is counted again on the table. With neither `at` nor `groups`, the test is
        the feature's best.

        Args:
            node: An id in `nodes()`.
            table: Labelled rows, or a `Dataset`.
            feature: The column to test. One that the model lacks becomes a feature.
            at: The greatest number, date or ordered category that takes the first branch. A
                list of such cuts gives a branch to each band.
            groups: A list of categories for each branch. The others form a last branch.
            missing: The branch for missing values, counted from 0. Unset, the learner decides.
            keep: Change only the node's cuts or groups, and keep the tests below it.

        >>> tree.split(0, loans, "grade", at="C")
        >>> tree.split(1, loans, "purpose", groups=[["car", "home"]], missing=1)
        >>> tree.split(0, loans, "income", at=[30_000, 60_000])
        """
        if at is not None and groups is not None:
            raise InputError("at and groups both state the test. Give only one.")
        node, params = self._node_id(node), params_for_table(self._unfitted(), table)
        missing = None if missing is None else _number_from_0(missing, "missing")
        old = with_column(self._fitted, params, table, str(feature), groups is not None)
        index = feature_index(old.schema.features, fields_in(table), str(feature), "feature")
        if keep and (tested := old.branches.features[node]) != index:
            found = "is a leaf" if tested < 0 else f"tests {self.featureNames[tested]!r}"
            raise InputError(f"keep=True changes a test of {feature!r}, but node {node} {found}.")
        config = counting_config(params, old)
        wanted = WantedTest(node, index, at, groups, missing, keep)

        def force(training: TrainingSet, known: KnownColumns) -> FittedTree:
            return with_test(training, config, known.translated(old.tree, training.schema), wanted)

        cut, moved = (None, node) if keep else (node, None)
        params._become_edited(edited(old, params, config, table, force, cut=cut, moved=moved))
        return params

    def grow(self, table: AnyTable, node: int | None = None, **params: Any) -> Self:
        """A copy that keeps every test, and in which the learner has grown the leaves.

        The whole tree is counted again on the table.

        Args:
            table: Labelled rows, or a `Dataset`.
            node: Only the leaves under this node are grown. Unset, it is the root. A leaf that
                `prune` made is grown only if it is this node.
            params: New values for params of growth and pruning. `maxLeaves` counts the whole tree.
                `excludeCols` keeps features from under the node, also in any later `grow`.

        >>> tree.grow(loans, maxLeaves=12)
        >>> tree.grow(loans, node=2, excludeCols=["income"], maxLeaves=12)
        """
        old, own, node = self._fitted, self._unfitted(), self._node_id(0 if node is None else node)
        check_growth_params(own, params, old)
        if params.get("excludeCols") is not None:
            names = own.copy().setExcludeCols(params["excludeCols"]).getExcludeCols()
            old = with_exclusions(old, node, names, table)
        params.pop("excludeCols", None)
        own = params_for_table(own.setParams(**params), table)
        imply_needs(own)
        config, leaves = growing_config(own, old), leaves_to_grow(old.tree, node)
        limit, count = config.pruning.max_leaves, old.leaf_count
        if limit and limit <= count:
            warn(f"Nothing can grow: the tree has {count:,} leaves, and maxLeaves is {limit:,}.")
        elif not len(leaves):
            warn("Nothing can grow: each leaf was cut with prune(node=). Name one as the node.")

        def grow_on(training: TrainingSet, known: KnownColumns) -> FittedTree:
            grown = grown_on(training, config, known.translated(old.tree, training.schema), leaves)
            advise_on_tree(training.table, config, grown)
            advise_on_features(training.table, grown)
            return grown

        own._become_edited(edited(old, own, config, table, grow_on))
        return own

    def prune(
        self,
        *,
        ccpAlpha: float | None = None,
        maxLeaves: int | None = None,
        node: int | None = None,
    ) -> Self:
        """A copy that is cut back, without training again.

        Args:
            ccpAlpha: Cut every test that saves less impurity than this for each leaf it adds.
            maxLeaves: Cut the weakest tests until at most this many leaves are left.
            node: Make this node a leaf, which `grow` then leaves alone. The nodes behind those that
                go get lower ids.

        >>> tree.prune(maxLeaves=8)
        >>> tree.prune(node=5)
        """
        model, limits = self.copy(), {"ccpAlpha": ccpAlpha, "maxLeaves": maxLeaves}
        limits = {name: value for name, value in limits.items() if value is not None}
        if node is not None:
            if limits:
                raise InputError("Give prune either a node, or ccpAlpha and maxLeaves.")
            model._fitted = self._fitted.cut_at(self._node_id(node))
            return model
        model._record(**limits)
        model._fitted = self._fitted.cut_back(ccpAlpha or 0.0, maxLeaves)
        leaves = self._fitted.leaf_count
        if model._fitted.leaf_count == leaves:
            warn(f"Nothing was cut: the tree of {leaves:,} leaves is already that small.")
        if len(model._fitted.forced_tests) < len(self._fitted.forced_tests):
            warn("That has cut a forced test. To keep it, cut other branches with prune(node=).")
        return model

    def _unfitted(self) -> Self:
        params = super()._unfitted()
        if params._value("pruning") != "cost_complexity" and not implies_pruning(params):
            params.setParams(ccpAlpha=None)  # Only `prune` can have set it, and no fit takes it.
        return params

    def _node_id(self, node: object) -> int:
        count = len(self._fitted.tree.nodes)
        if (number := _number_from_0(node, "node")) >= count:
            raise InputError(
                f"The tree has no node {number}: its ids go from 0 to {count - 1}. See nodes(), or "
                "plot(ids=True)."
            )
        return number


def _number_from_0(value: object, name: str) -> int:
    try:
        return int(whole(0).convert(value))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a whole number of 0 or more, not {value!r}.") from None


class TreeClassificationModel(ClassificationTreeKeywords, TreeModel, FittedClassifier):
    """A fitted C4.5, ID3, CART or compact tree.

    >>> tree = CompactTreeClassifier(labelCol="defaulted", maxLeaves=8).fit(loans)
    >>> tree.transform(next_month)
    """

    _declared = CLASSIFICATION_TREE_PARAMS
    _fitted: FittedTree


class TreeRegressionModel(RegressionTreeKeywords, TreeModel):
    """A fitted regression tree.

    >>> CompactTreeRegressor(labelCol="income").fit(loans).predict(next_month)
    """

    _declared = REGRESSION_TREE_PARAMS
