"""Measuring the output of `transform`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.ml import evaluation

from .._backends.choosing import backend_for
from .._backends.interface import Backend, Message
from .._data.arrow_table import ArrowTable
from .._data.blocks import Cells, Layout, row_weights
from .._data.columns import Fields
from .._data.encoding import Encoder
from .._errors import InputError
from .._model.metrics import (
    METRICS,
    RegressionSums,
    Sums,
    checked,
    metric_of,
    new_sums,
    require_metric,
)
from .._model.schema import CODE, NUMBER, Column, Schema, probability_names
from .._model.schema import TEXT as TEXT_KIND
from .._model.scored import NOTE, Scored
from .._model.unseen import refuse_near_misses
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
            scored = self._scored(_notes(fields))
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


def _notes(fields: Fields) -> dict[str, str]:
    """What `transform` noted on each prediction column."""
    if isinstance(fields, ArrowTable):
        noted = fields.frame.attrs.get(NOTE, {})
        return {name: text for name, text in noted.items() if name in fields}
    return {each.name: each.metadata[NOTE] for each in fields.all if NOTE in each.metadata}


def _measure(backend: Backend, scored: Scored, weight: str | None) -> Sums:
    layout, label = _layout(backend.fields, scored, weight), scored.label

    def count(_: int, parts: Iterator[Cells]) -> Iterator[Message]:
        sums = new_sums(label, scored.positive)
        for cells in parts:
            if layout.has_label:
                refuse_near_misses(label, cells.texts[-1].dictionary)
            _add(sums, cells, layout)
        yield Message(0, sums)

    total = backend.reduce(backend.read(layout, count), lambda one, other: one.merge(other))
    return checked(total, label)


def _layout(fields: Fields, scored: Scored, weight: str | None) -> Layout:
    """The probabilities, and then the actual and the predicted value."""
    label, names = scored.label, [scored.actual, scored.prediction]
    has_vector = bool(label.categories) and not isinstance(fields, ArrowTable)
    each_class = probability_names(label.categories, prefix=scored.probability)
    needed = [*names, *([scored.probability] if has_vector else each_class)]
    if not all(name in fields for name in needed):
        raise InputError(
            "Evaluator needs the label and the probabilities. Give transform a table that "
            f"has {label.name!r}, and keep the columns that it adds."
        )
    columns = [
        Column(name, NUMBER, "double", slot=slot if has_vector else None)
        for slot, name in enumerate(each_class)
    ]
    if label.is_categorical:  # `transform` gives a numeric class as itself, any other as its index.
        coded = label.categories if label.kind == CODE else tuple(range(len(each_class)))
        columns += [Column(name, CODE, label.type, coded) for name in names]
    else:
        columns += [Column(name, NUMBER, "double") for name in names]
    schema = Schema(tuple(columns), label)
    if has_vector:
        schema = replace(schema, vector=scored.probability, vector_size=len(each_class))
    checks_spelling = (
        label.kind == TEXT_KIND and label.name in fields and not scored.keeps_near_misses
    )
    return Layout(schema, checks_spelling, weight)


def _add(sums: Sums, cells: Cells, layout: Layout) -> None:
    actual, predicted = Encoder(layout.schema.features[-2:], layout.indexes[-2:]).values(cells)
    labelled = ~np.isnan(actual)
    sums.unlabelled += int((~labelled).sum())
    actual, predicted = actual[labelled], predicted[labelled]
    weights = row_weights(cells, layout)[labelled].astype(float)
    if isinstance(sums, RegressionSums):
        sums.add(actual, predicted, weights)
    else:
        probabilities = cells.numbers.T[labelled]
        sums.add(actual, weights, np.arange(len(actual)), predicted.astype(int), probabilities)
