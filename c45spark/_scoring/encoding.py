"""From a table's cells to the values that a model reads."""

from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._data.blocks import Cells, Layout, Texts, row_weights
from .._data.columns import Fields
from .._model.fitted import Fitted
from .._model.schema import Column
from .._model.sums import LabelledBlock
from .._model.unseen import Unseen, UnseenValues, refuse_near_misses
from .matching import matched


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
        self._wanted, self._width = wanted, len(schema.features)
        self._keeps_near_misses = fitted.keeps_near_misses

    def new_unseen(self) -> Unseen:
        return Unseen(list(self.layout.schema.features))

    def values(self, cells: Cells, unseen: Unseen | None = None) -> Array:
        """The (features, rows) values. Those of other features are not filled in."""
        values, layout = np.empty((self._width, cells.numbers.shape[1])), self.layout
        for feature, column, index in zip(
            self._wanted, layout.schema.features, layout.indexes, strict=True
        ):
            if column.is_categorical:
                counted = unseen.of(column) if unseen else None
                values[feature] = self._codes(column, cells.texts[index], counted)
            else:
                values[feature] = cells.numbers[index]
        return values

    def labelled(self, cells: Cells, unseen: Unseen) -> LabelledBlock:
        values, label = self.values(cells, unseen), self.layout.schema.label
        unseen_labels = UnseenValues()
        if label.is_categorical:
            targets = self._codes(label, cells.texts[-1], unseen_labels)
        else:
            targets = cells.numbers[-1]
        weights = row_weights(cells, self.layout).astype(float)
        return with_labels(Rows(values, targets, weights))._replace(unseen_labels=unseen_labels)

    def _codes(self, column: Column, texts: Texts, unseen: UnseenValues | None) -> Array:
        codes = column.encode(texts.dictionary)
        if not self._keeps_near_misses:
            refuse_near_misses(column, texts.dictionary, codes)
        if unseen:
            unseen.add(texts.dictionary, texts.codes, codes)
        return texts.by_row(codes)


def with_labels(rows: Rows) -> LabelledBlock:
    """Leave out the rows whose target is NaN."""
    labelled = np.flatnonzero(~np.isnan(rows.targets))
    unlabelled = len(rows.targets) - len(labelled)
    return LabelledBlock(rows.take(labelled) if unlabelled else rows, unlabelled)
