"""Passes over a user's table, which is read as one model needs it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._backends.interface import Backend, Merge, Result, add_each, merger_of
from .._data.blocks import Cells
from .._errors import InputError
from .._model.drift import Distribution, drift_table, no_profile
from .._model.fitted import Fitted
from .._model.schema import NUMBER, Column
from .._model.sums import LabelledBlock
from .._model.unseen import Unseen
from .encoding import ScoringEncoder
from .matching import check_kind, present_features
from .measuring import LabelledRows


class TableRows(LabelledRows):
    """A pass warns if many of the values that the model tests are unseen."""

    def __init__(self, backend: Backend, fitted: Fitted, label: Column, weight: str | None) -> None:
        self.label, self._backend = label, backend
        self._encoder = ScoringEncoder(backend.fields, fitted, fitted.used_features, label, weight)
        check_kind(backend.fields.find(label.name, "labelCol"), label)
        if weight:
            backend.fields.require(weight, "weightCol", (NUMBER,))

    def sum(
        self, count: Callable[[Iterator[LabelledBlock]], Result], merge: Merge[Result]
    ) -> Result | None:
        encoder = self._encoder

        def count_cells(parts: Iterator[Cells]) -> tuple[Result, Unseen]:
            unseen = encoder.new_unseen()
            return count(encoder.labelled(cells, unseen) for cells in parts), unseen

        def merge_pairs(
            one: tuple[Result, Unseen], other: tuple[Result, Unseen]
        ) -> tuple[Result, Unseen]:
            return merge(one[0], other[0]), one[1].merge(other[1])

        counted = self._backend.sum(encoder.layout, count_cells, merge_pairs)
        if counted is None:
            return None
        total, unseen = counted
        unseen.warn()
        return total


def warn_of_unseen(backend: Backend, fitted: Fitted) -> None:
    """A pass over the tested categorical columns alone."""
    features = fitted.schema.features
    tested = [feature for feature in fitted.used_features if features[feature].is_categorical]
    if not tested:
        return
    encoder = ScoringEncoder(backend.fields, fitted, tested)

    def count(parts: Iterator[Cells]) -> Unseen:
        unseen = encoder.new_unseen()
        for cells in parts:
            encoder.values(cells, unseen)
        return unseen

    if unseen := backend.sum(encoder.layout, count, Unseen.merge):
        unseen.warn()


def measure_drift(backend: Backend, fitted: Fitted) -> pd.DataFrame:
    """A feature that the model does not test may be absent, and is then missing in every row."""
    schema, profile = fitted.schema, fitted.profile
    if profile is None:
        raise no_profile()
    present = sorted({*present_features(backend.fields, schema), *fitted.used_features})
    absent = np.setdiff1d(range(len(schema.features)), present)
    encoder = ScoringEncoder(backend.fields, replace(fitted, keeps_near_misses=True), present)

    def histograms(cells: Cells) -> list[Array]:
        values = encoder.values(cells)
        values[absent] = np.nan
        return list(map(Distribution.histogram, profile, values))

    counts = backend.sum(
        encoder.layout, lambda parts: merger_of(map(histograms, parts), add_each), add_each
    )
    if counts is None:
        raise InputError("The table is empty. Check the input.")
    return drift_table(schema.features, profile, counts)
