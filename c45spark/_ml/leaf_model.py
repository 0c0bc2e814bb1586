"""What a model with one leaf for each row can do: a tree, or a rule set."""

from typing import TYPE_CHECKING

import pandas as pd

from .._data.fields import AnyTable
from .._measuring.metrics import count_by_node
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._schema.columns import Value
from .._schema.roles import COUNT, GROUP, WEIGHT
from .._views import frames
from .._views.frames import segment_table
from .._views.picture.content import PictureOptions, content_of
from .._views.picture.figure import to_figure
from .._views.picture.layout import lay_out
from .._views.picture.shapes import to_svg
from .keywords import RuleKeywords
from .model import FittedClassifier, FittedModel, checked_depth
from .params import RULE_PARAMS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LeafModel(FittedModel):
    _fitted: FittedLeaves

    @property
    def toDebugString(self) -> str:
        """The whole model as text, under a line that gives its size."""
        return f"{self!r}\n{self.toText()}"

    def segments(
        self, dataset: AnyTable, weightCol: str | None = None, countCol: str | None = None
    ) -> pd.DataFrame:
        """How each leaf or rule does on a table, in the model's own ranking.

        Args:
            dataset: Labelled rows, on Spark or in memory.
            weightCol: The column of row weights. Unset, it is the model's own, if the table has
                it. "" leaves the rows unweighted. `attrs` names the column that was used.
            countCol: The same for the column of row counts.

        >>> model.segments(next_month)
        """
        with self._rows(dataset, {WEIGHT: weightCol, COUNT: countCol, GROUP: None}) as rows:
            segments = segment_table(self._fitted, count_by_node(rows, self._fitted))
        segments.attrs = {"weightCol": rows.weight_name, "groupCol": rows.group_name}
        return segments

    def rules(self) -> pd.DataFrame:
        """One row for each leaf or rule, indexed by the id that `leafCol` gives.

        >>> model.rules().sort_values("lift")
        """
        return frames.rule_table(self._fitted)

    def toText(self, maxDepth: int | None = None, *, scores: bool = False) -> str:
        """The model in C4.5's indented layout.

        Args:
            maxDepth: The most levels to show, or the most rules.
            scores: Add each test's gain, and the feature that came second.

        >>> print(model.toText(maxDepth=2))
        """
        return self.overview(maxDepth, scores=scores)

    def toDot(self, maxDepth: int | None = None, *, scores: bool = False) -> str:
        """A Graphviz graph.

        Args:
            maxDepth: The most levels to show, or the most rules.
            scores: Add each test's gain, and the feature that came second.

        >>> Path("tree.dot").write_text(model.toDot(), "utf-8")
        """
        from .._views.dot import to_dot

        return to_dot(self._fitted, checked_depth(maxDepth), scores)

    def plot(
        self,
        maxDepth: int | None = None,
        *,
        scores: bool = False,
        title: str | None = None,
        counts: bool = False,
        ids: bool = False,
    ) -> "Figure":
        """The picture as a matplotlib figure, which `savefig` writes as PNG or PDF.

        Args:
            maxDepth: The most levels to show, or the most rules.
            scores: Add each test's gain, and the feature that came second.
            title: A heading of your own.
            counts: Show numbers of rows in place of their shares.
            ids: Show each node's id.

        >>> model.plot(title="Who defaults?").savefig("tree.png")
        """
        options = PictureOptions(checked_depth(maxDepth), scores, counts, ids)
        return to_figure(lay_out(content_of(self._fitted, options), title))

    def toSVG(
        self,
        maxDepth: int | None = None,
        *,
        scores: bool = False,
        title: str | None = None,
        counts: bool = False,
        ids: bool = False,
    ) -> str:
        """The picture of `plot` as SVG, with no need of matplotlib.

        Args:
            maxDepth: The most levels to show, or the most rules.
            scores: Add each test's gain, and the feature that came second.
            title: A heading of your own.
            counts: Show numbers of rows in place of their shares.
            ids: Show each node's id.

        >>> Path("tree.svg").write_text(model.toSVG(ids=True), "utf-8")
        """
        options = PictureOptions(checked_depth(maxDepth), scores, counts, ids)
        return to_svg(lay_out(content_of(self._fitted, options), title))


class RuleSetModel(RuleKeywords, LeafModel, FittedClassifier):
    """Ordered rules. The first that matches decides, and an unknown value matches no condition.

    >>> C45RuleClassifier(labelCol="defaulted").fit(loans).rules()
    """

    _declared = RULE_PARAMS
    _fitted: FittedRules

    @property
    def numRules(self) -> int:
        """How many rules there are, without the default."""
        return self._fitted.default_rule

    @property
    def defaultClass(self) -> Value:
        """The class of a row that matches no rule."""
        return self.classes[int(self._fitted.labels[-1])]
