"""Fitted trees."""

from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from .._algorithm.jit import Array
from .._backends.choosing import is_spark
from .._errors import InputError, warn
from .._model.fitted_tree import FittedTree
from .._model.metrics import RegressionSummary
from .._views import plot, tables
from .leaf_model import LeafClassifier, LeafModel
from .local_outputs import local_contributions
from .model import FittedModel
from .params import ClassificationTreeParams, RegressionTreeParams, TreeParams

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ModelFromTrees(FittedModel, TreeParams):
    def contributions(self, rows: Any) -> pd.DataFrame:
        """Each feature's Shapley value for each row. With `baseline` they add up to its estimate.

        That is the mean, or the probability of the positive class or else of the predicted one.
        """
        if is_spark(rows):
            raise InputError(
                "Expected a table in memory. Use contributionsCol for a Spark DataFrame."
            )
        return local_contributions(rows, self._fitted)


class _TreeModel(LeafModel, ModelFromTrees):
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
        """One row for each node, parents before children, with the scores of each test."""
        return tables.node_table(self._fitted)

    def pruningPath(self) -> pd.DataFrame:
        """The nested trees of cost-complexity pruning, from the largest to the root alone."""
        return tables.path_table(self._fitted)

    def plotPruningPath(self) -> "Figure":
        """Held-out error and training impurity against size. Needs matplotlib."""
        return plot.plot_path(self.pruningPath(), self.numLeaves)

    def prune(self, *, ccpAlpha: float | None = None, maxLeaves: int | None = None) -> Self:
        """A copy that is cut back to an alpha or a number of leaves, without training again."""
        model = self.copy()
        limits = {"ccpAlpha": ccpAlpha, "maxLeaves": maxLeaves}
        model._record(**{name: value for name, value in limits.items() if value is not None})
        model._fitted = self._fitted.cut_back(ccpAlpha or 0.0, maxLeaves)
        if model.numLeaves == self.numLeaves:
            warn(f"Nothing was cut: the tree of {self.numLeaves:,} leaves is already that small.")
        return model


class TreeClassificationModel(LeafClassifier, _TreeModel, ClassificationTreeParams):
    """A fitted C4.5, ID3, CART or compact tree."""

    _fitted: FittedTree


class TreeRegressionModel(_TreeModel, RegressionTreeParams):
    """A fitted regression tree."""

    def predict(self, rows: Any) -> Array:
        """Each row's prediction, with no Spark job."""
        return self._estimates(rows)[:, 0].copy()

    def evaluate(self, dataset: Any, weightCol: str | None = None) -> RegressionSummary:
        """RMSE, MAE and R²."""
        summary = self._evaluate(dataset, weightCol)
        assert isinstance(summary, RegressionSummary)
        return summary
