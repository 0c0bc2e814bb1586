"""Measuring the output of `transform`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pyspark.ml import evaluation

from .._backends.choosing import backend_for
from .._backends.interface import Backend, Message
from .._data.arrow_table import ArrowTable
from .._data.blocks import Cells, Layout, row_weights
from .._errors import InputError
from .._model.metrics import METRICS, Sums, checked, metric_of, new_sums, require_metric
from .._model.schema import NUMBER, Column, Schema, probability_names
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

    def _evaluate(self, dataset: Any) -> float:
        metric, weight = self._value("metricName"), self._value("weightCol")
        with backend_for(dataset) as backend:
            fields = backend.fields
            notes = {each.name: each.metadata[NOTE] for each in fields.all if NOTE in each.metadata}
            if isinstance(fields, ArrowTable):
                notes = {
                    name: text
                    for name, text in fields.frame.attrs.get(NOTE, {}).items()
                    if name in fields
                }
            scored = self._scored(notes)
            require_metric(metric, not scored.label.is_categorical)
            if weight:
                fields.require(weight, "weightCol", (NUMBER,))
            return metric_of(_measure(backend, scored, weight), metric)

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


def _measure(backend: Backend, scored: Scored, weight: str | None) -> Sums:
    classes, names = scored.label.categories, [scored.actual, scored.prediction]
    has_vector = bool(classes) and not isinstance(backend.fields, ArrowTable)
    each_class = probability_names(classes, prefix=scored.probability)
    for name in [*names, *([scored.probability] if has_vector else each_class)]:
        if name not in backend.fields:
            raise InputError(
                "Evaluator needs the label and the probabilities. Give transform a table that "
                f"has {scored.label.name!r}, and keep the columns that it adds."
            )
    columns = [
        *(
            Column(name, NUMBER, "double", slot=slot if has_vector else None)
            for slot, name in enumerate(each_class)
        ),
        *(Column(name, NUMBER, "double") for name in names),
    ]
    schema = Schema(tuple(columns), scored.label)
    if has_vector:
        schema = replace(schema, vector=scored.probability, vector_size=len(classes))
    layout = Layout(schema, has_label=False, weight=weight)

    def count(_: int, parts: Iterator[Cells]) -> Iterator[Message]:
        sums = new_sums(scored.label, scored.positive)
        for cells in parts:
            numbers = cells.numbers
            scored.add_rows(sums, [*numbers[-2:], numbers[:-2].T], 1.0 * row_weights(cells, layout))
        yield Message(0, sums)

    total = backend.reduce(backend.read(layout, count), lambda one, other: one.merge(other))
    return checked(total, scored.label)
