"""Fitted trees."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from .._data.columns import AnyTable
from .._model.calibration import Calibration
from .._model.fitted_tree import FittedTree
from .._model.metrics import RegressionSummary
from .._scoring.calibrating import calibration_by_leaves
from .._scoring.measuring import LabelledRows
from .._scoring.one_row import AnyRow, is_one_row
from .._views import pages, plot, tables, text
from .._views.picture.content import PictureContent, PictureOptions, TreeContent
from .classifier import FittedClassifier
from .keywords import ClassificationTreeKeywords, RegressionTreeKeywords
from .model import in_memory
from .params import CLASSIFICATION_TREE_PARAMS, REGRESSION_TREE_PARAMS
from .steering import SteeredTree

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _TreeModel(SteeredTree):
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
        return tables.node_table(self._fitted)

    def pruningPath(self) -> pd.DataFrame:
        """The nested trees of cost-complexity pruning, from the largest to the root alone.

        >>> tree.pruningPath()
        """
        return tables.path_table(self._fitted)

    def plotPruningPath(self) -> "Figure":
        """Held-out error and training impurity against size. Needs matplotlib.

        >>> tree.plotPruningPath().savefig("path.png")
        """
        return plot.plot_path(self.pruningPath(), self.numLeaves)

    def _repr_html_(self) -> str:
        return pages.tree_cell(self._fitted)

    def _size_in_words(self) -> str:
        return text.tree_size(self._fitted)

    def _text(self, max_depth: int | None, scores: bool) -> str:
        return text.tree_text(self._fitted, max_depth, scores)

    def _top_splits(self) -> list[str]:
        return text.top_tests(self._fitted)

    def _dot(self, max_depth: int | None, scores: bool) -> str:
        from .._views import dot

        return dot.tree_dot(self._fitted, max_depth, scores)

    def _picture(self, options: PictureOptions) -> PictureContent:
        return TreeContent(self._fitted, options)

    def _page(self, max_depth: int | None, scores: bool) -> str:
        return pages.tree_page(self._fitted, max_depth, scores)


class TreeClassificationModel(ClassificationTreeKeywords, _TreeModel, FittedClassifier):
    """A fitted C4.5, ID3, CART or compact tree.

    >>> tree = CompactTreeClassifier(labelCol="defaulted", maxLeaves=8).fit(loans)
    >>> tree.transform(next_month)
    """

    _declared = CLASSIFICATION_TREE_PARAMS
    _fitted: FittedTree

    def _calibration(self, rows: LabelledRows) -> Calibration:
        return calibration_by_leaves(rows, self._fitted)


class TreeRegressionModel(RegressionTreeKeywords, _TreeModel):
    """A fitted regression tree.

    >>> CompactTreeRegressor(labelCol="income").fit(loans).predict(next_month)
    """

    _declared = REGRESSION_TREE_PARAMS

    def predict(self, rows: AnyTable | AnyRow) -> Any:
        """Each row's prediction, with no Spark job.

        Args:
            rows: A table in memory, which gives an array. Or one row, which gives one number: a
                dict, a Series, a Spark `Row`, or for `featuresCol` an MLlib vector.

        >>> regression.predict(next_month.iloc[0])
        """
        if is_one_row(rows):
            return self._row_scorer.prediction(rows)
        return self._scorer.estimates(in_memory(rows))[:, 0].copy()

    def evaluate(self, dataset: AnyTable, weightCol: str | None = None) -> RegressionSummary:
        """RMSE, MAE and R².

        Args:
            dataset: Labelled rows, on Spark or in memory.
            weightCol: The column of row weights. Unset, it is the model's own, if the table has
                it. "" leaves the rows unweighted.

        >>> regression.evaluate(next_month).r2
        """
        summary = self._summary(dataset, weightCol)
        assert isinstance(summary, RegressionSummary)
        return summary
