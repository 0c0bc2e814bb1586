"""From blocks to encoded rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .._algorithm.jit import Array
from .._model.schema import Column
from .blocks import Block, Cells


@dataclass(frozen=True)
class Encoder:
    features: tuple[Column, ...]
    indexes: tuple[int, ...]  # Each feature's row in a block's numbers or texts.
    left_out: Mapping[str, str] = field(default_factory=dict)  # Why each is not a feature.

    @cached_property
    def coding(self) -> Hashable:
        """It is equal for encoders that give the same numbers."""
        return self.indexes, tuple((each.categories, each.pooled) for each in self.features)

    def column(self, block: Block | Cells, feature: int) -> Array:
        column, index = self.features[feature], self.indexes[feature]
        return block.texts[index].encode(column) if column.is_categorical else block.numbers[index]

    def values(self, block: Block | Cells) -> Array:
        """The (features, rows) numbers and category codes."""
        values = np.empty((len(self.features), block.numbers.shape[1]))
        for feature, row in enumerate(values):
            row[:] = self.column(block, feature)
        return values
