"""Measuring the output of `transform`."""

from pyspark.ml import evaluation

from .._backends.choosing import backend_for
from .._data.fields import AnyTable
from .._errors import InputError
from .._measuring.scored_rows import measure_scored, notes_of
from .._schema.roles import COUNT, WEIGHT
from .._scoring.outputs import ScoringNote
from .._targets import METRICS
from .._targets.sums import metric_of
from .keywords import EvaluatorKeywords
from .params import EVALUATOR_PARAMS
from .persistence import Persistent


class Evaluator(EvaluatorKeywords, evaluation.Evaluator, Persistent):
    """One figure of `model.evaluate`, from the output of `model.transform`.

    `transform` notes the classes and its columns' names on the prediction column, so no
    param has to repeat them.

    >>> Evaluator(metricName="auc").evaluate(model.transform(next_month))
    """

    _declared = EVALUATOR_PARAMS

    def isLargerBetter(self) -> bool:
        """Whether a tuner should look for the greatest value.

        >>> Evaluator(metricName="logLoss").isLargerBetter()
        """
        return METRICS[self._value("metricName")]

    def _evaluate(self, dataset: AnyTable) -> float:
        metric = self._value("metricName")
        with backend_for(dataset) as backend:
            note = self._chosen_note(notes_of(backend.fields))
            note.target.require_metric(metric)
            asked = {role: self._value(role.param) for role in (WEIGHT, COUNT)}
            sums = measure_scored(backend, note, asked)
        return metric_of(sums.summary(), metric)

    def _chosen_note(self, notes: dict[str, str]) -> ScoringNote:
        name = self._value("predictionCol") or next(iter(notes), None)
        if name not in notes:
            raise InputError(
                "Evaluator needs the prediction column of a c45spark model, as transform gave it."
            )
        if len(notes) > 1 and not self._value("predictionCol"):
            raise InputError(
                f"The table has several predictions: {', '.join(notes)}. Name one in predictionCol."
            )
        return ScoringNote.from_text(notes[name])._replace(prediction=name)
