"""From a table's cells to the values that a model reads."""

from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._algorithm.tree import UNSEEN
from .._data.blocks import Cells, Layout, Texts, row_weights
from .._data.fields import Fields, role_columns
from .._data.roles import WEIGHT
from .._model.fitted import Fitted
from .._schema.columns import NUMBER, Column
from .._schema.unseen import Unseen, UnseenValues, refuse_near_misses
from .._targets.sums import LabelledBlock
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
        self.layout = Layout(
            read, label is not None, role_columns(fields, {WEIGHT: weight} if weight else {})
        )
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
        return labelled_block(
            self.values(cells, unseen), cells, self.layout, self._keeps_near_misses
        )

    def _codes(self, column: Column, texts: Texts, unseen: UnseenValues | None) -> Array:
        codes = column.encode(texts.dictionary)
        if not self._keeps_near_misses:
            refuse_near_misses(column, texts.dictionary, codes)
        if unseen:
            unseen.add(texts.dictionary, texts.codes, codes)
        return texts.by_row(codes)


def labelled_block(
    values: Array, cells: Cells, layout: Layout, keeps_near_misses: bool
) -> LabelledBlock:
    """The rows that have a label, with their weights."""
    label, unseen_classes = layout.schema.label, []
    targets = cells.numbers[-1] if layout.has_numeric_label else np.empty(0)
    if label.is_categorical:
        texts = cells.texts[-1]
        codes = label.encode(texts.dictionary)
        if not keeps_near_misses:
            refuse_near_misses(label, texts.dictionary, codes)
        unseen = np.flatnonzero(codes == UNSEEN)
        unseen_classes = list(map(label.parse, texts.dictionary.take(unseen).to_pylist()))
        codes[unseen] = len(label.categories) + np.arange(len(unseen))
        targets = texts.by_row(codes)
    rows = Rows(values, targets, row_weights(cells, layout).astype(float))
    labelled = np.flatnonzero(~np.isnan(targets))
    unlabelled = len(targets) - len(labelled)
    return LabelledBlock(rows.take(labelled) if unlabelled else rows, unlabelled, unseen_classes)


def weight_for(fields: Fields, asked: str | None, own: str | None) -> str | None:
    """The weight column that was asked for, or none for "". Unasked, it is the model's own."""
    if asked is None:
        asked = own if own and own in fields else None
    return fields.require(asked, "weightCol", (NUMBER,)).name if asked else None
