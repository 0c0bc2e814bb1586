"""What a model with one leaf for each row can do: a tree, or a rule set."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from .._algorithm.jit import Array
from .._backends.choosing import backend_for
from .._backends.interface import Backend
from .._model.calibration import Calibration
from .._model.fitted_leaves import FittedLeaves
from .._training.evaluation import count_by_node
from .._views import html, tables, text
from .._views.picture.figure import to_figure
from .._views.picture.layout import lay_out
from .._views.picture.svg import to_svg
from .._views.report import segments_html
from .._views.segments import segment_table
from .._views.words import Words
from .model import FittedClassifier, FittedModel, checked_depth

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LeafModel(FittedModel):
    _fitted: FittedLeaves

    @property
    def toDebugString(self) -> str:
        """The whole model as text, under a line that gives its size."""
        return f"{self!r}\n{self.toText()}"

    def segments(self, dataset: Any, weightCol: str | None = None) -> pd.DataFrame:
        """How each leaf or rule does on a labelled table, the highest rate first."""
        with backend_for(dataset) as backend:
            return segment_table(
                self._fitted, count_by_node(backend, self._fitted, self._label, weightCol)
            )

    def rules(self) -> pd.DataFrame:
        """One row for each leaf or rule, indexed by the id that `leafCol` gives."""
        return tables.rule_table(self._fitted)

    def toText(self, maxDepth: int | None = None, *, scores: bool = False) -> str:
        """C4.5's indented layout. `scores` adds each test's gain and runner-up."""
        return text.to_text(self._fitted, checked_depth(maxDepth), scores)

    def toDot(self, maxDepth: int | None = None, *, scores: bool = False) -> str:
        """A Graphviz graph."""
        from .._views import dot

        return dot.to_dot(self._fitted, checked_depth(maxDepth), scores)

    def plot(
        self, maxDepth: int | None = None, *, scores: bool = False, title: str | None = None
    ) -> "Figure":
        """The picture as a matplotlib figure, which `savefig` writes as PNG or PDF."""
        return to_figure(lay_out(self._fitted, checked_depth(maxDepth), scores, title))

    def toSVG(
        self, maxDepth: int | None = None, *, scores: bool = False, title: str | None = None
    ) -> str:
        """The same picture, with no need of matplotlib."""
        return to_svg(lay_out(self._fitted, checked_depth(maxDepth), scores, title))

    def toHTML(self, maxDepth: int | None = None, *, scores: bool = False) -> str:
        """A self-contained page: the picture, a collapsible tree, importances and rules."""
        return html.to_page(self._fitted, checked_depth(maxDepth), scores)

    def _repr_html_(self) -> str:
        return html.to_notebook_cell(self._fitted)

    def _size_in_words(self) -> str:
        return text.size_in_words(self._fitted)

    def _report_sections(self, backend: Backend, weight: str | None) -> dict[str, str]:
        fitted = self._fitted
        segments = segment_table(
            fitted, count_by_node(backend, fitted, self._label, weight), brief=True
        )
        return {
            "The model": html.picture(fitted, None),
            "Segments": segments_html(segments, Words(fitted)),
        }


class LeafClassifier(FittedClassifier, LeafModel):
    _fitted: FittedLeaves

    def _calibration(self, backend: Backend, weight: str | None) -> tuple[Calibration, Array]:
        counts = count_by_node(backend, self._fitted, self._label, weight)[:, :-1]
        return Calibration.fit(self._fitted.estimates, counts), counts.sum(axis=0)
