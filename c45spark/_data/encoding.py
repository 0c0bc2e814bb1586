"""From blocks to encoded rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from .._algorithm.jit import Array
from .._model.fitted import Fitted
from .._model.schema import Column
from .._model.unseen import Unseen, refuse_near_misses
from .blocks import Block, Cells, Layout
from .columns import Fields
from .matching import matched


@dataclass(frozen=True)
class Encoder:
    features: tuple[Column, ...]
    indexes: tuple[int, ...]  # Each feature's row in a block's numbers or texts.
    left_out: Mapping[str, str] = field(default_factory=dict)  # Why each is not a feature.

    def column(self, block: Block | Cells, feature: int) -> Array:
        column, index = self.features[feature], self.indexes[feature]
        return block.texts[index].encode(column) if column.is_categorical else block.numbers[index]

    def values(self, block: Block | Cells) -> Array:
        """The (features, rows) numbers and category codes."""
        values = np.empty((len(self.features), block.numbers.shape[1]))
        for feature, row in enumerate(values):
            row[:] = self.column(block, feature)
        return values


class ScoringEncoder:
    """Reads only some features of a model, wherever a table has them."""

    def __init__(
        self,
        fields: Fields,
        fitted: Fitted,
        wanted: list[int],
        label: Column | None = None,
        weight: str | None = None,
    ) -> None:
        schema = fitted.schema
        features = tuple(schema.features[feature] for feature in wanted)
        read = matched(fields, replace(schema, features=features, label=label or schema.label))
        self.layout = Layout(read, label is not None, weight)
        self._encoder = Encoder(read.features, self.layout.indexes)
        self._wanted, self._width = wanted, len(schema.features)
        self._keeps_near_misses = fitted.keeps_near_misses

    def values(self, cells: Cells, unseen: Unseen | None = None) -> Array:
        """The (features, rows) values. Those of other features are not filled in."""
        if not self._keeps_near_misses:
            for column, texts in zip(self.layout.categorical, cells.texts, strict=True):
                refuse_near_misses(column, texts.dictionary)
        values, encoder = np.empty((self._width, cells.numbers.shape[1])), self._encoder
        for index, (feature, column) in enumerate(zip(self._wanted, encoder.features, strict=True)):
            values[feature] = encoder.column(cells, index)
            if unseen and column.is_categorical:
                unseen.add(column, cells.texts[encoder.indexes[index]].as_arrow(), values[feature])
        return values
