"""What `transform` notes about its output, so that it can be measured without the model."""

import json
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._model.schema import Column

NOTE = "c45spark"  # The key of the note in a column's metadata.


class ScoringNote(NamedTuple):
    """The names of a scored table's columns. One that is turned off has an empty name."""

    label: Column
    actual: str  # The label itself for regression, and otherwise its index.
    prediction: str
    probability: str
    positive: int | None
    keeps_near_misses: bool = False
    positive_is_named: bool = False
    weight_name: str | None = None
    costs: list[tuple[int, int, float]] | None = None  # Those that differ from the usual 0 and 1.

    def cost_table(self) -> Array | None:
        if self.costs is None:
            return None
        table = 1 - np.eye(len(self.label.categories))
        for actual, predicted, cost in self.costs:
            table[actual, predicted] = cost
        return table

    def to_text(self) -> str:
        label = self.label
        column = [label.name, label.kind, label.type, label.categories, *label.missing_codes]
        return json.dumps([column, *self[1:]])

    @staticmethod
    def from_text(text: str) -> "ScoringNote":
        (name, kind, type_name, classes, *codes), *names = json.loads(text)
        label = Column(name, kind, type_name, tuple(classes), missing_codes=tuple(codes))
        return ScoringNote(label, *names)
