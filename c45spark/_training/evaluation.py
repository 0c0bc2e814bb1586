"""Passes that score a table with a fitted model, and add up what the metrics need."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._backends.interface import Backend, Merge, Message, fold
from .._data.blocks import Cells, has_label, row_weights
from .._data.encoding import ScoringEncoder
from .._data.matching import check_kind, present_features
from .._errors import InputError, warn
from .._model.drift import Distribution, drift_table, no_profile
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.metrics import ClassificationSums, RegressionSums, Sums, checked, new_sums
from .._model.schema import NUMBER, Column
from .._model.unseen import Unseen

Labelled = tuple[Rows, Array, Cells]  # Encoded rows, which of them have a label, and their cells.


def evaluate(backend: Backend, fitted: Fitted, label: Column, weight: str | None = None) -> Sums:
    def count(parts: Iterator[Labelled]) -> Sums:
        sums = new_sums(label, fitted.positive)
        for rows, labelled, cells in parts:
            if isinstance(sums, ClassificationSums):
                sums.unseen.add(cells.texts[-1].as_arrow(), rows.targets)
            sums.unlabelled += int((~labelled).sum())
            add_scores(
                sums, fitted, rows if labelled.all() else rows.take(np.flatnonzero(labelled))
            )
        return sums

    sums = _sum_labelled(backend, fitted, label, weight, count, lambda one, other: one.merge(other))
    return checked(sums, label)


def count_by_node(
    backend: Backend, fitted: FittedLeaves, label: Column, weight: str | None = None
) -> Array:
    """Sums over the rows that end at each node. A shared row counts where most of it ends.

    They are (nodes, classes + 1) weights, the last of unseen labels. For regression they are
    (nodes, 3): the weighted sums of the powers 0, 1 and 2 of the label less the node's mean.
    """
    shape = len(fitted.estimates), len(label.categories) + 1 if label.is_categorical else 3

    def count(parts: Iterator[Labelled]) -> Array:
        sums = np.zeros(shape)
        for rows, labelled, _ in parts:
            nodes = fitted.main_nodes(rows.values)[labelled]
            targets, weights = rows.targets[labelled], rows.weights[labelled]
            if label.is_categorical:
                np.add.at(sums, (nodes, targets.astype(np.intp)), weights)
            else:
                misses = targets - fitted.estimates[nodes, 0]
                np.add.at(sums, nodes, weights[:, None] * misses[:, None] ** np.arange(3))
        return sums

    sums = _sum_labelled(backend, fitted, label, weight, count, np.add)
    if sums is None or not sums[:, :-1].any():
        raise InputError(
            f"The table is empty, or has no label in {label.name!r} that the model knows."
        )
    if label.is_categorical and sums[:, -1].any():
        warn(f"{sums[:, -1].sum() / sums.sum():.1%} of the labels in {label.name!r} are unseen.")
    return np.asarray(sums)


def _sum_labelled(
    backend: Backend,
    fitted: Fitted,
    label: Column,
    weight: str | None,
    count: Callable[[Iterator[Labelled]], Any],
    merge: Merge,
) -> Any:
    """Merge each task's count of its rows, and warn if many of their values are unseen."""
    encoder = ScoringEncoder(backend.fields, fitted, fitted.used_features, label, weight)
    layout = encoder.layout
    check_kind(backend.fields.find(label.name, "labelCol"), label)
    if weight:
        backend.fields.require(weight, "weightCol", (NUMBER,))

    def scan(_: int, parts: Iterator[Cells]) -> Iterator[Message]:
        unseen = fitted.count_unseen()

        def encode(cells: Cells) -> Labelled:
            targets = cells.texts[-1].encode(label) if label.is_categorical else cells.numbers[-1]
            rows = Rows(encoder.values(cells, unseen), targets, 1.0 * row_weights(cells, layout))
            return rows, has_label(cells, layout), cells

        yield Message(0, (count(map(encode, parts)), unseen))

    def merge_pairs(one: tuple[Any, Unseen], other: tuple[Any, Unseen]) -> tuple[Any, Unseen]:
        return merge(one[0], other[0]), one[1].merge(other[1])

    total, unseen = backend.reduce(backend.read(layout, scan), merge_pairs) or (None, None)
    if unseen:
        unseen.warn()
    return total


def measure_drift(backend: Backend, fitted: Fitted) -> pd.DataFrame:
    """A feature that the model does not test may be absent, and is then missing in every row."""
    schema, profile = fitted.schema, fitted.profile
    if profile is None:
        raise no_profile()
    present = sorted({*present_features(backend.fields, schema), *fitted.used_features})
    encoder = ScoringEncoder(backend.fields, replace(fitted, keeps_near_misses=True), present)

    def merge(one: list[Array], other: list[Array]) -> list[Array]:
        return list(map(np.add, one, other))

    def count(cells: Cells) -> list[Array]:
        values = encoder.values(cells)
        values[np.setdiff1d(range(len(values)), present)] = np.nan
        return list(map(Distribution.histogram, profile, values))

    def scan(_: int, parts: Iterator[Cells]) -> Iterator[Message]:
        if total := fold((Message(0, count(cells)) for cells in parts), merge):
            yield Message(0, total)

    counts = backend.reduce(backend.read(encoder.layout, scan), merge)
    if counts is None:
        raise InputError("The table is empty. Check the input.")
    return drift_table(schema.features, profile, counts)


def add_scores(sums: Sums, fitted: Fitted, rows: Rows) -> None:
    for chosen, groups, estimates in fitted.score_groups(rows.values):
        targets, weights = rows.targets[chosen], rows.weights[chosen]
        if isinstance(sums, RegressionSums):
            sums.add(targets, estimates[groups, 0], weights)
        else:
            sums.add(targets, weights, groups, fitted.decide(estimates), estimates)


def count_unseen(backend: Backend, fitted: Fitted) -> Unseen:
    """A pass over the tested categorical columns alone."""
    features = fitted.schema.features
    tested = [feature for feature in fitted.used_features if features[feature].is_categorical]
    encoder, blank = ScoringEncoder(backend.fields, fitted, tested), fitted.count_unseen()

    def count(_: int, parts: Iterator[Cells]) -> Iterator[Message]:
        unseen = Unseen(list(encoder.layout.categorical))
        for cells in parts:
            encoder.values(cells, unseen)
        yield Message(0, unseen)

    return (tested and backend.reduce(backend.read(encoder.layout, count), Unseen.merge)) or blank
