"""Ranking features by gain ratio, and keeping the best."""

from typing import Any

import pandas as pd
from pyspark.ml import Estimator, Model
from pyspark.sql import DataFrame

from .._engine.columns import Fields, require_table
from .._engine.ranking import rank_features
from .._errors import warn
from .._storage.saved import Saved
from .fitted_params import FittedParams
from .params import SelectorParams, TableParams
from .persistence import Persistent
from .requests import table_request


def rankFeatures(df: DataFrame, labelCol: str = "label", **params: Any) -> pd.DataFrame:
    """Each feature's best test on the whole table, the highest gain ratio first.

    Columns: feature, gain, splitInfo, gainRatio, threshold and idLike. `params` are those of
    GainRatioSelector, such as featureCols and weightCol.
    """
    return _rank(df, GainRatioSelector(labelCol=labelCol, **params))


class GainRatioSelectorModel(Model, SelectorParams, FittedParams, Persistent):
    """Drops the features that were not selected, and keeps all other columns."""

    _selected: list[str]
    _dropped: list[str]

    @property
    def selectedFeatures(self) -> list[str]:
        """The names of the features kept, the best first."""
        return list(self._selected)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        fields = Fields(dataset)
        for name in self._selected:
            fields.find(name, "The selector")
        return dataset.drop(*self._dropped) if self._dropped else dataset

    def _state(self) -> Saved:
        return Saved({"model": {"selected": self._selected, "dropped": self._dropped}})

    def _restore(self, saved: Saved) -> None:
        self._selected, self._dropped = (
            saved.metadata["model"][key] for key in ("selected", "dropped")
        )
        self._is_fitted = True


class GainRatioSelector(Estimator[GainRatioSelectorModel], SelectorParams, Persistent):
    """Keeps the `numTopFeatures` columns with the highest gain ratio."""

    def _fit(self, dataset: DataFrame) -> GainRatioSelectorModel:
        ranking = _rank(dataset, self)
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


def _rank(dataset: DataFrame, params: TableParams) -> pd.DataFrame:
    return rank_features(require_table(dataset), table_request(params))
