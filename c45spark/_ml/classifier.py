"""What every fitted model of classes can do."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._algorithm.jit import Array
from .._data.columns import AnyTable
from .._errors import InputError, warn
from .._model.calibration import Calibration
from .._model.classes import class_factors, cost_table
from .._model.metrics import ClassificationSummary
from .._model.schema import Value
from .._scoring.measuring import LabelledRows
from .._scoring.one_row import AnyRow, is_one_row
from .._storage.saved import Saved
from .model import FittedModel, in_memory


class FittedClassifier(FittedModel):
    @property
    def classes(self) -> list[Value]:
        """The label's values, sorted. Probabilities come in this order."""
        return list(self._fitted.schema.classes)

    @property
    def numClasses(self) -> int:
        """How many classes there are."""
        return len(self._fitted.schema.classes)

    def predict(self, rows: AnyTable | AnyRow) -> Any:
        """Each row's class, with no Spark job.

        Args:
            rows: A table in memory, which gives an array. Or one row, which gives one class: a
                dict, a Series, a Spark `Row`, or for `featuresCol` an MLlib vector.

        >>> model.predict(next_month.iloc[0].to_dict())
        """
        if is_one_row(rows):
            return self._row_scorer.prediction(rows)
        return self._scorer.classes(in_memory(rows))

    def predictProba(self, rows: AnyTable | AnyRow) -> Array:
        """The probabilities in the order of `classes`, with no Spark job.

        Args:
            rows: As for `predict`. A table gives (rows, classes), and one row gives (classes).

        >>> model.predictProba(loans)[:, 1]
        """
        if is_one_row(rows):
            return np.array(self._row_scorer.estimates(rows))
        return np.ascontiguousarray(self._scorer.estimates(in_memory(rows)))

    def evaluate(self, dataset: AnyTable, weightCol: str | None = None) -> ClassificationSummary:
        """Accuracy, the confusion matrix, log loss, AUC, reliability and figures for each class.

        Args:
            dataset: Labelled rows, on Spark or in memory.
            weightCol: The column of row weights. Unset, it is the model's own, if the table has
                it. "" leaves the rows unweighted.

        >>> model.evaluate(next_month).auc
        """
        summary = self._summary(dataset, weightCol)
        assert isinstance(summary, ClassificationSummary)
        return summary

    def calibrate(self, dataset: AnyTable, weightCol: str | None = None) -> Self:
        """A copy whose probabilities match the rates in a table.

        Args:
            dataset: Labelled rows that the model was not trained on.
            weightCol: The column of row weights. Unset, it is the model's own, if the table has
                it. "" leaves the rows unweighted.

        >>> calibrated = model.calibrate(next_month)
        """
        with self._rows(dataset, weightCol) as rows:
            return self._calibrated(rows)

    def _calibrated(self, rows: LabelledRows) -> Self:
        model = self.copy()
        model._fitted = self._fitted.calibrated(None)
        fitted = model._fitted.calibrated(model._calibration(rows))
        origin = fitted.origin._replace(calibration_weight=rows.weight_name)
        model._fitted = replace(fitted, origin=origin)
        return model

    @abstractmethod
    def _calibration(self, rows: LabelledRows) -> Calibration: ...

    def _restore(self, saved: Saved) -> None:
        """Release 0.1.0 saved params that were set after the fit, and never applied them."""
        super()._restore(saved)
        fitted = self._fitted
        costs = None if fitted.costs is None else fitted.costs.tolist()
        if self._value("smoothing") != fitted.smoothing:
            self._record_applied("smoothing", fitted.smoothing)
        if not self._states_costs(costs):
            self._record_applied("costMatrix", costs)
        if "classFactors" not in saved.metadata["model"] and self._value("classWeights"):
            self._restore_class_factors()

    def _restore_class_factors(self) -> None:
        """Earlier releases did not save them. Only listed ones can be found again."""
        fitted, listed = self._fitted, self._value("classWeights")
        if isinstance(listed, Mapping):
            with suppress(InputError):
                factors = class_factors(listed, fitted.schema.label, fitted.class_totals)
                self._fitted = replace(fitted, class_factors=factors)
                return
        warn(
            "An earlier release saved the model with its class weights in its counts, so its "
            "training rates and shares include them. Train it again to see those of the rows."
        )

    def _states_costs(self, costs: list[list[float]] | None) -> bool:
        try:
            stated = cost_table(self._value("costMatrix"), self._fitted.schema.label)
        except InputError:
            return False
        return costs == (None if stated is None else stated.tolist())

    def _record_applied(self, name: str, value: object) -> None:
        warn(
            f"The model was saved with {name}={self._value(name)!r}, which it never "
            "applied. It scores as it did then. Set the param again to apply it."
        )
        self._record(**{name: value})
