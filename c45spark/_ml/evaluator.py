"""Measuring the output of `transform`."""

from pyspark.ml import evaluation
from pyspark.sql import DataFrame

from .._engine.columns import Fields
from .._engine.evaluation import measure_scored
from .._errors import InputError
from .._model.metrics import METRICS, metric_of, require_metric
from .._model.schema import NUMBER
from .._model.scored import NOTE, Scored
from .checks import TEXT, one_of
from .persistence import Persistent
from .settings import Setting


class Evaluator(evaluation.Evaluator, Persistent):
    """One figure of `model.evaluate`, from the output of `model.transform`.

    `transform` notes the classes and its columns' names on the prediction column, so no
    param has to repeat them.
    """

    metricName = Setting("accuracy", one_of(*METRICS), "the figure, named as in the summaries")
    predictionCol = Setting(None, TEXT, "which prediction, if several models scored the table")
    weightCol = Setting(None, TEXT, "the column of row weights")

    def isLargerBetter(self) -> bool:
        """Whether a tuner should look for the greatest value."""
        return METRICS[self._value("metricName")]

    def _evaluate(self, dataset: DataFrame) -> float:
        fields, metric = Fields(dataset), self._value("metricName")
        notes = {field.name: field.metadata[NOTE] for field in fields.all if NOTE in field.metadata}
        scored = self._scored(notes)
        require_metric(metric, not scored.label.is_categorical)
        needed = {"the label": scored.actual}
        if scored.label.is_categorical:
            needed = {"labelIndexCol": scored.actual, "probabilityCol": scored.probability}
        for role, name in needed.items():
            if name not in fields:
                raise InputError(
                    f"Evaluator needs the column of {role}. Give transform a table that has "
                    f"{scored.label.name!r}, and keep the columns that it adds."
                )
        if weight := self._value("weightCol"):
            fields.require(weight, "weightCol", (NUMBER,))
        return metric_of(measure_scored(dataset, scored, weight), metric)

    def _scored(self, notes: dict[str, str]) -> Scored:
        name = self._value("predictionCol") or next(iter(notes), None)
        if name not in notes:
            raise InputError(
                "Evaluator needs the prediction column of a c45spark model, as transform gave it."
            )
        if len(notes) > 1 and not self._value("predictionCol"):
            raise InputError(
                f"The table has several predictions: {', '.join(notes)}. Name one in predictionCol."
            )
        return Scored.from_text(notes[name])._replace(prediction=name)
