"""A fitted rule set."""

from .._model.calibration import Calibration
from .._model.fitted_rules import FittedRules
from .._model.schema import Value
from .._scoring.calibrating import calibration_by_leaves
from .._scoring.measuring import LabelledRows
from .._views import pages, text
from .._views.picture.content import PictureContent, PictureOptions, RulesContent
from .classifier import FittedClassifier
from .keywords import RuleKeywords
from .leaf_model import LeafModel
from .params import RULE_PARAMS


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

    def _repr_html_(self) -> str:
        return pages.rules_cell(self._fitted)

    def _size_in_words(self) -> str:
        return text.rules_size(self._fitted)

    def _text(self, max_depth: int | None, scores: bool) -> str:
        return text.rules_text(self._fitted, max_depth)

    def _top_splits(self) -> list[str]:
        return text.top_rules(self._fitted)

    def _dot(self, max_depth: int | None, scores: bool) -> str:
        from .._views import dot

        return dot.rules_dot(self._fitted, max_depth)

    def _picture(self, options: PictureOptions) -> PictureContent:
        return RulesContent(self._fitted, options)

    def _page(self, max_depth: int | None, scores: bool) -> str:
        return pages.rules_page(self._fitted, max_depth)

    def _calibration(self, rows: LabelledRows) -> Calibration:
        return calibration_by_leaves(rows, self._fitted)
