"""A fitted tree of effects."""

from typing import Any

import pandas as pd

from .._data.fields import AnyTable
from .._errors import InputError
from .._targets.tallies import sums_at_leaves
from .._views.frames import segment_table
from .keywords import UpliftKeywords
from .params import UPLIFT_PARAMS
from .tree_models import TreeModel


class UpliftModel(UpliftKeywords, TreeModel):
    """A fitted UpliftTree. Its prediction is the mean label with the treatment, less that without.

    >>> effects.transform(campaign)["prediction"]
    """

    _declared = UPLIFT_PARAMS

    def segments(
        self, table: AnyTable = None, weightCol: str | None = None, countCol: str | None = None
    ) -> pd.DataFrame:
        """Each leaf's two arms, and its effect with a 95% interval, the greatest estimate first.

        Args:
            table: The rows of an experiment. Unset, they are the training rows that chose no test.
            weightCol: The column of row weights. Unset, it is the model's own, if the table has
                it. "" leaves the rows unweighted.
            countCol: The same for the column of row counts.

        >>> effects.segments()
        """
        if table is not None:
            return super().segments(table, weightCol, countCol)
        if weightCol is not None or countCol is not None:
            raise InputError("weightCol and countCol name columns of a table. Give the table too.")
        return segment_table(self._fitted, sums_at_leaves(self._fitted.tree, self._fitted.stats))

    def _changes(self, name: str, value: Any) -> dict[str, Any]:
        if name == "shrinkage" and value:
            raise InputError("An effect is its own rows' difference, so it takes no shrinkage.")
        return super()._changes(name, value)
