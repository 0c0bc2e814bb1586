"""What `transform` notes about its output, so that it can be measured without the model."""

import json
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.tree import UNSEEN
from .metrics import ClassificationSums, RegressionSums
from .schema import CODE, Column

NOTE = "c45spark"  # The key of the note in a column's metadata.


class Scored(NamedTuple):
    """The names of a scored table's columns. One that is turned off has an empty name."""

    label: Column
    actual: str  # The label itself for regression, and otherwise its index.
    prediction: str
    probability: str
    positive: int | None

    def to_text(self) -> str:
        label = self.label
        return json.dumps([[label.name, label.kind, label.type, label.categories], *self[1:]])

    @staticmethod
    def from_text(text: str) -> "Scored":
        (name, kind, type_name, classes), *names = json.loads(text)
        return Scored(Column(name, kind, type_name, tuple(classes)), *names)

    def add_rows(
        self, sums: ClassificationSums | RegressionSums, columns: list[Array], weights: Array
    ) -> None:
        """`columns` are the actual values, the predictions and, for classes, the probabilities."""
        labelled = ~np.isnan(columns[0])
        sums.unlabelled += int((~labelled).sum())
        actual, predicted, *others = (column[labelled] for column in columns)
        if isinstance(sums, RegressionSums):
            sums.add(actual, predicted, weights[labelled])
        else:
            groups, chosen = np.arange(len(actual)), self._indexes(predicted)
            sums.add(self._indexes(actual), weights[labelled], groups, chosen, others[0])

    def _indexes(self, numbers: Array) -> Array:
        """`transform` gives a numeric class as itself, and any other as its index."""
        classes = self.label.categories
        known = np.array(classes if self.label.kind == CODE else range(len(classes)), float)
        indexes = np.searchsorted(known, numbers).clip(max=len(classes) - 1)
        return np.where(known[indexes] == numbers, indexes, UNSEEN)
