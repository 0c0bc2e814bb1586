"""What `transform` notes about its output, so that it can be measured without the model."""

import json
from typing import NamedTuple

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

    def to_text(self) -> str:
        label = self.label
        return json.dumps([[label.name, label.kind, label.type, label.categories], *self[1:]])

    @staticmethod
    def from_text(text: str) -> "ScoringNote":
        (name, kind, type_name, classes), *names = json.loads(text)
        return ScoringNote(Column(name, kind, type_name, tuple(classes)), *names)
