"""A fitted rule set."""

from .._model.fitted_rules import FittedRules
from .._model.schema import Value
from .leaf_model import LeafClassifier
from .params import RuleParams


class RuleSetModel(LeafClassifier, RuleParams):
    """Ordered rules. The first that matches decides, and an unknown value matches no condition."""

    _fitted: FittedRules

    @property
    def numRules(self) -> int:
        """How many rules there are, without the default."""
        return len(self._fitted.labels) - 1

    @property
    def defaultClass(self) -> Value:
        """The class of a row that matches no rule."""
        return self.classes[int(self._fitted.labels[-1])]
