"""What every fitted model of classes can do."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np

from .._algorithm.jit import Array
from .._data.columns import AnyTable
from .._errors import InputError, warn
from .._model.calibration import Calibration
from .._model.classes import cost_table
from .._model.metrics import ClassificationSummary
from .._model.schema import Value
from .._scoring.measuring import LabelledRows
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

    def predict(self, rows: AnyTable) -> Array:
        """Each row's class, with no Spark job."""
        return self._scorer.classes(in_memory(rows))

    def predictProba(self, rows: AnyTable) -> Array:
        """The (rows, classes) probabilities, with no Spark job."""
        return np.ascontiguousarray(self._scorer.estimates(in_memory(rows)))

    def evaluate(self, dataset: AnyTable, weightCol: str | None = None) -> ClassificationSummary:
        """Accuracy, the confusion matrix, log loss, AUC, reliability and figures for each class."""
        summary = self._summary(dataset, weightCol)
        assert isinstance(summary, ClassificationSummary)
        return summary

    def calibrate(self, dataset: AnyTable, weightCol: str | None = None) -> Self:
        """A copy whose probabilities match the rates in a table that it was not trained on."""
        model = self.copy()
        model._fitted = replace(self._fitted, calibration=None)
        with model._rows(dataset, weightCol) as rows:
            model._fitted = replace(model._fitted, calibration=model._calibration(rows))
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
