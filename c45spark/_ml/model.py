"""What every fitted model can do."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pyspark.ml import Model
from pyspark.ml.linalg import DenseVector

from .._algorithm.jit import Array
from .._backends.choosing import backend_for, is_spark
from .._backends.interface import Backend
from .._data.arrow_table import ArrowTable
from .._errors import InputError, warn, without_warnings
from .._model.calibration import Calibration
from .._model.classes import cost_table, positive_index, threshold_list
from .._model.fitted import Fitted
from .._model.metrics import ClassificationSummary
from .._model.schema import Column, Value
from .._storage.saved import Saved
from .._storage.tables import from_tables, to_tables
from .._training.evaluation import evaluate, measure_drift
from .._views import json, tables
from .._views.report import to_report
from .checks import whole
from .fitted_params import FittedParams
from .local_outputs import add_local_outputs, encoded_parts
from .outputs import add_outputs
from .params import ClassParams, GrowthParams
from .persistence import Persistent

_OF_THE_CLUSTER = ("scratchDir", "numPartitions", "maxMemoryInMB")
_OUTPUTS = (
    "predictionCol",
    "predictedLabelCol",
    "probabilityCol",
    "rawPredictionCol",
    "labelIndexCol",
    "leafCol",
    "pathCol",
    "reasonsCol",
    "contributionsCol",
)


class FittedModel(Model, GrowthParams, FittedParams, Persistent):
    _fitted: Fitted
    _scoring_params = (*_OUTPUTS, "labelCol", "numReasons")

    @property
    def featureNames(self) -> list[str]:
        """The columns that the model reads, in the order of `featureImportances`."""
        return [column.name for column in self._fitted.schema.features]

    @property
    def leftOutCols(self) -> dict[str, str]:
        """The columns that the fit left out by itself, each with the reason."""
        return dict(self._fitted.schema.left_out)

    @property
    def numFeatures(self) -> int:
        """How many features the model reads."""
        return len(self._fitted.schema.features)

    @property
    def featureImportances(self) -> DenseVector:
        """Each feature's share of the model's work. They sum to 1, or are all 0."""
        return DenseVector(self._fitted.importances)

    def importances(self) -> "pd.Series[float]":
        """`featureImportances` by name, the greatest first."""
        shares = pd.Series(
            self._fitted.importances, pd.Index(self.featureNames, name="feature"), name="importance"
        )
        return shares.sort_values(ascending=False, kind="stable")

    def drift(self, dataset: Any) -> pd.DataFrame:
        """How far each feature of a table is from training, the worst first."""
        with backend_for(dataset) as backend:
            return measure_drift(backend, self._fitted)

    def report(self, dataset: Any, weightCol: str | None = None) -> str:
        """One offline HTML page: the model, its params, and how it does on a labelled table."""
        fitted, label = self._fitted, self._label
        with backend_for(dataset) as backend:
            summary = evaluate(backend, fitted, label, weightCol).summary()
            with without_warnings():  # They were just given.
                about = self._report_sections(backend, weightCol)
            drift = measure_drift(backend, fitted) if fitted.profile else None
        params = {
            param.name: value
            for param in self.params
            if (value := self._value(param.name)) not in (None, [], "")
            and param.name not in (*_OUTPUTS, *_OF_THE_CLUSTER)
        }
        return to_report(fitted, summary, about, drift, params)

    def toJSON(self, maxDepth: int | None = None) -> str:
        """The model in the documented export format."""
        return json.to_json(self._fitted, checked_depth(maxDepth))

    def toSQL(self, table: str, dialect: str = "spark") -> str:
        """One SELECT that scores `table` as `transform` does, on spark, postgres or duckdb."""
        from .._views import sql

        return sql.to_sql(self._fitted, table, dialect)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._is_fitted:
            state["_fitted"] = self._fitted.without_rare_values()
        return state

    def __repr__(self) -> str:
        size = self._size_in_words() if hasattr(self, "_fitted") else "not fitted"
        return f"{type(self).__name__}: {size}"

    @abstractmethod
    def _size_in_words(self) -> str: ...

    @abstractmethod
    def _report_sections(self, backend: Backend, weight: str | None) -> dict[str, str]:
        """By title, what a report says about this kind of model."""

    @property
    def _output_spec(self) -> tuple[Fitted, dict[str, str], str, int]:
        """The model, each output's column, the label's column, and the most reasons of a row."""
        names = {param: self._value(param) for param in _OUTPUTS if self.hasParam(param)}
        most_reasons = self._value("numReasons") if self.hasParam("numReasons") else 0
        return self._fitted, names, self._value("labelCol"), most_reasons

    def _transform(self, dataset: Any) -> Any:
        add = add_outputs if is_spark(dataset) else add_local_outputs
        return add(dataset, *self._output_spec)

    def _estimates(self, rows: Any) -> Array:
        return np.concatenate(list(self._estimates_in_parts(rows)))

    def _estimates_in_parts(self, rows: Any) -> Iterator[Array]:
        if is_spark(rows):
            raise InputError("Expected a table in memory. Use transform for a Spark DataFrame.")
        parts = encoded_parts(ArrowTable(rows), self._fitted)
        return (self._fitted.score(values).estimates for values in parts)

    def _apply(self, name: str, value: Any) -> bool:
        changes = self._changes(name, value)
        if changes:
            self._fitted = replace(self._fitted, **changes)
        return bool(changes) or super()._apply(name, value)

    def _changes(self, name: str, value: Any) -> dict[str, Any]:
        """The fields of the fitted model that a new value changes, if it needs no new fit."""
        fitted, label = self._fitted, self._fitted.schema.label
        if name in ("costMatrix", "thresholds"):
            given = {each: self._value(each) for each in ("costMatrix", "thresholds")} | {
                name: value
            }
            return {
                "costs": cost_table(given["costMatrix"], label),
                "thresholds": threshold_list(given["thresholds"], label, given["costMatrix"]),
            }
        if name in ("smoothing", "shrinkage"):
            if fitted.calibration:
                raise InputError(
                    f"A new {name} would undo the calibration. Set it before calibrate."
                )
            return {name: value or 0.0}
        if name == "positiveClass" and not (self.hasParam("monotone") and self._value("monotone")):
            return {"positive": positive_index(value, label, fitted.class_totals)}
        if name == "handleInvalid":
            return {"keeps_near_misses": value == "keep"}
        if name == "featuresCol" and value and fitted.schema.vector:
            return {"schema": replace(fitted.schema, vector=value)}
        return {"display_names": value} if name == "displayNames" else {}

    @property
    def _label(self) -> Column:
        return replace(self._fitted.schema.label, name=self._value("labelCol"))

    def _evaluate(self, dataset: Any, weight_name: str | None) -> object:
        with backend_for(dataset) as backend:
            return evaluate(backend, self._fitted, self._label, weight_name).summary()

    def _state(self) -> Saved:
        description, parts = to_tables(self._fitted)
        return Saved({"model": description}, parts)

    def _restore(self, saved: Saved) -> None:
        metadata = saved.metadata
        self._become(from_tables(metadata["model"], saved.tables, metadata["formatVersion"]))

    def _become(self, fitted: Fitted) -> None:
        self._fitted = replace(fitted, keeps_near_misses=self._value("handleInvalid") == "keep")
        self._is_fitted = True


class FittedClassifier(FittedModel, ClassParams):
    @property
    def classes(self) -> list[Value]:
        """The label's values, sorted. Probabilities come in this order."""
        return list(self._fitted.schema.classes)

    @property
    def numClasses(self) -> int:
        """How many classes there are."""
        return len(self._fitted.schema.classes)

    def predict(self, rows: Any) -> Array:
        """Each row's class, with no Spark job."""
        choices = list(map(self._fitted.decide, self._estimates_in_parts(rows)))
        return tables.class_values(self._fitted, np.concatenate(choices))

    def predictProba(self, rows: Any) -> Array:
        """The (rows, classes) probabilities, with no Spark job."""
        return np.ascontiguousarray(self._estimates(rows))

    def evaluate(self, dataset: Any, weightCol: str | None = None) -> ClassificationSummary:
        """Accuracy, the confusion matrix, log loss, AUC, reliability and figures for each class."""
        summary = self._evaluate(dataset, weightCol)
        assert isinstance(summary, ClassificationSummary)
        return summary

    def calibrate(self, dataset: Any, weightCol: str | None = None) -> Self:
        """A copy whose probabilities match the rates in a table that it was not trained on."""
        model = self.copy()
        model._fitted = replace(self._fitted, calibration=None)
        with backend_for(dataset) as backend:
            calibration, counts = model._calibration(backend, weightCol)
        if np.count_nonzero(counts) < 2:
            raise InputError("The table has only one class, so it cannot calibrate. Use more rows.")
        model._fitted = replace(model._fitted, calibration=calibration)
        return model

    @abstractmethod
    def _calibration(self, backend: Backend, weight: str | None) -> tuple[Calibration, Array]:
        """Also the weight of each class in the table."""

    def _restore(self, saved: Saved) -> None:
        """Release 0.1.0 saved params that were set after the fit, and never applied them."""
        super()._restore(saved)
        fitted, costs = self._fitted, self._fitted.costs
        applied: dict[str, Any] = {"smoothing": fitted.smoothing}
        applied["costMatrix"] = None if costs is None else costs.tolist()
        with suppress(InputError):
            stated = cost_table(self._value("costMatrix"), fitted.schema.label)
            if (None if stated is None else stated.tolist()) == applied["costMatrix"]:
                del applied["costMatrix"]
        for name, value in applied.items():
            if self._value(name) != value:
                warn(
                    f"The model was saved with {name}={self._value(name)!r}, which it never "
                    "applied. It scores as it did then. Set the param again to apply it."
                )
                self._record(**{name: value})


def checked_depth(limit: int | None) -> int | None:
    try:
        return None if limit is None else int(whole(0).convert(limit))
    except ValueError:
        raise InputError(f"maxDepth must be a whole number of 0 or more, not {limit!r}.") from None
