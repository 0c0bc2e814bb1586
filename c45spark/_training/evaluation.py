"""Passes that score a table with a fitted model, and add up what the metrics need."""

from collections.abc import Iterator
from typing import Any

from .._algorithm.routing import Rows
from .._backends.interface import Backend, Message
from .._data.blocks import Cells, has_label, row_weights
from .._data.columns import check_columns, check_kind
from .._data.encoding import ScoringEncoder
from .._model.fitted import Fitted
from .._model.metrics import ClassificationSums, RegressionSums, Sums, checked, new_sums
from .._model.schema import NUMBER, Column
from .._model.unseen import Unseen


def evaluate(backend: Backend, fitted: Fitted, label: Column, weight: str | None = None) -> Sums:
    encoder = ScoringEncoder(fitted.schema, fitted.used_features, label, weight)
    layout = encoder.layout
    check_columns(backend.fields, layout.schema)
    check_kind(backend.fields.find(label.name, "labelCol"), label)
    if weight:
        backend.fields.require(weight, "weightCol", (NUMBER,))

    def count(_: int, parts: Iterator[Cells]) -> Iterator[Message]:
        sums, unseen = new_sums(label), fitted.count_unseen()
        for cells in parts:
            if isinstance(sums, ClassificationSums):
                targets = cells.texts[-1].encode(label)
                sums.unseen.add(cells.texts[-1].as_arrow(), targets)
            else:
                targets = cells.numbers[-1]
            rows = Rows(encoder.values(cells, unseen), targets, 1.0 * row_weights(cells, layout))
            add_scores(sums, fitted, rows, has_label(cells, layout))
        yield Message(0, (sums, unseen))

    def merge(one: tuple[Any, Unseen], other: tuple[Any, Unseen]) -> tuple[Sums, Unseen]:
        return one[0].merge(other[0]), one[1].merge(other[1])

    sums, unseen = backend.reduce(backend.read(layout, count), merge) or (None, None)
    if unseen:
        unseen.warn()
    return checked(sums, label)


def add_scores(sums: Sums, fitted: Fitted, rows: Rows, labelled: Any = slice(None)) -> None:
    estimates = fitted.score(rows.values).estimates[labelled]
    targets, weights = rows.targets[labelled], rows.weights[labelled]
    sums.unlabelled += len(rows.weights) - len(weights)
    if isinstance(sums, RegressionSums):
        sums.add(targets, estimates[:, 0], weights)
    else:
        sums.add(targets, fitted.decide(estimates), estimates, weights)


def count_unseen(backend: Backend, fitted: Fitted) -> Unseen:
    """A pass over the tested categorical columns alone."""
    features = fitted.schema.features
    tested = [feature for feature in fitted.used_features if features[feature].is_categorical]
    encoder, blank = ScoringEncoder(fitted.schema, tested), fitted.count_unseen()

    def count(_: int, parts: Iterator[Cells]) -> Iterator[Message]:
        unseen = Unseen(list(encoder.layout.categorical))
        for cells in parts:
            encoder.values(cells, unseen)
        yield Message(0, unseen)

    return (tested and backend.reduce(backend.read(encoder.layout, count), Unseen.merge)) or blank
