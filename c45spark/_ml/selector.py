"""Ranking features by gain ratio, and keeping the best."""

from typing import Any

import pandas as pd
from pyspark.ml import Estimator, Model

from .._algorithm.settings import COUNTS
from .._backends.choosing import fields_of
from .._data.arrow_table import ArrowTable
from .._data.fields import AnyTable
from .._errors import warn
from .._storage.saved import Saved
from .._training.best_tests import rank_features
from .._training.config import GrowthConfig
from .._training.preparing import prepare
from .checked_params import HasParams
from .dataset import for_table, opened
from .keywords import SelectorKeywords
from .params import SELECTOR_PARAMS
from .persistence import Persistent


def rankFeatures(df: AnyTable, labelCol: str | None = None, **params: Any) -> pd.DataFrame:
    """Each feature's best test on the whole table, the highest gain ratio first.

    The columns are feature, gain, splitInfo, gainRatio, threshold and idLike.

    Args:
        df: Labelled rows, or a `Dataset`.
        labelCol: The column to predict. Unset, it is "label", or a Dataset's own.
        params: Those of `GainRatioSelector`, such as featureCols and weightCol.

    >>> rankFeatures(loans, "defaulted")
    """
    return _rank(df, GainRatioSelector(labelCol=labelCol, **params), keeps_ids=True)


class GainRatioSelectorModel(Model, Persistent):
    """Drops the features that were not selected, and keeps all other columns.

    >>> GainRatioSelector(labelCol="defaulted", numTopFeatures=3).fit(loans).selectedFeatures
    """

    _declared = SELECTOR_PARAMS

    _saved_attributes = ("_selected", "_dropped", "_is_fitted")
    _selected: list[str]
    _dropped: list[str]

    @property
    def selectedFeatures(self) -> list[str]:
        """The names of the features kept, the best first."""
        return list(self._selected)

    def _transform(self, dataset: AnyTable) -> AnyTable:
        fields = fields_of(dataset)
        for name in self._selected:
            fields.find(name, "The selector")
        if isinstance(fields, ArrowTable):
            return fields.frame.loc[:, [name not in self._dropped for name in fields.names]]
        return dataset.drop(*self._dropped) if self._dropped else dataset

    def _state(self) -> Saved:
        return Saved({"model": {"selected": self._selected, "dropped": self._dropped}})

    def _restore(self, saved: Saved) -> None:
        self._selected = saved.metadata["model"]["selected"]
        self._dropped = saved.metadata["model"]["dropped"]
        self._is_fitted = True


class GainRatioSelector(SelectorKeywords, Estimator[GainRatioSelectorModel], Persistent):
    """Keeps the `numTopFeatures` columns with the highest gain ratio.

    >>> GainRatioSelector(labelCol="defaulted", numTopFeatures=3).fit(loans).transform(loans)
    """

    _declared = SELECTOR_PARAMS

    def _fit(self, dataset: AnyTable) -> GainRatioSelectorModel:
        ranking = _rank(dataset, self, keeps_ids=False)
        best = ranking.dropna(subset="gainRatio").head(self._value("numTopFeatures"))
        for name in best["feature"][best["idLike"]]:
            warn(
                f"Selected {name!r}, which looks like an ID. "
                "If it is one, leave it out of featureCols."
            )
        model = GainRatioSelectorModel()
        model._selected = best["feature"].tolist()
        model._dropped = ranking["feature"].drop(best.index).tolist()
        self._copyValues(model)
        model._is_fitted = True
        return model


def _rank(dataset: AnyTable, params: HasParams, keeps_ids: bool) -> pd.DataFrame:
    with opened(dataset, for_table(params, dataset), COUNTS, keeps_ids) as (table, progress):
        return rank_features(prepare(table, GrowthConfig(), progress))
