"""A fit's view of the blocks: which rows count, and with what targets and weights."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._algorithm.boosting import Trial, boosted
from .._algorithm.growing.histograms import BinnedRows
from .._algorithm.jit import Array
from .._algorithm.routing import NO_KEYS, Rows
from .._model.schema import Column
from .blocks import Block, changed_input
from .encoding import Encoder
from .row_keys import CONTENT_KEYS, Draw, RowKeys


@dataclass(frozen=True)
class RowView:
    encoder: Encoder
    label: Column
    draws: tuple[Draw, ...] = ()  # A row counts if all of them choose it.
    keys: RowKeys = CONTENT_KEYS
    class_factors: Array | None = None
    weight_scale: float = 1.0
    weight_step: float = 0.0
    has_keys: bool = False  # The rows come with their keys.
    trials: tuple[Trial, ...] = ()  # Of boosting. Their trees read bins if the fit does.

    def chosen(self, block: Block) -> tuple[Array | None, Array]:
        """The rows that count, or None for all, and their keys if those are wanted."""
        if not (self.draws or self.has_keys):
            return None, NO_KEYS
        keys = self.keys.of(block)
        if not self.draws:
            return None, keys
        rows = np.flatnonzero(np.all([draw.chooses(keys) for draw in self.draws], axis=0))
        return rows, keys[rows] if self.has_keys else NO_KEYS

    def block(self, block: Block) -> Block:
        rows = self.chosen(block)[0]
        return block if rows is None else block.take(rows)

    def rows(self, block: Block) -> Rows:
        rows, keys = self.chosen(block)
        own = self.encode(block if rows is None else block.take(rows))
        misses = (trial.misses(own.values, own.targets) for trial in self.trials)
        return own._replace(weights=self._boosted(misses, own.weights), keys=keys)

    def encode(self, block: Block) -> Rows:
        """All of the block's rows."""
        return Rows(self.encoder.values(block), *self.labels(block))

    def binned_rows(self, cells: Array, labels: Block, misses: tuple[Array, ...]) -> BinnedRows:
        (rows, keys), (targets, weights) = self.chosen(labels), self.labels(labels)
        unpacked = (np.unpackbits(bits, count=len(weights)) for bits in misses)
        binned = BinnedRows(cells, targets, self._boosted(unpacked, weights))
        return (binned if rows is None else binned.take(rows))._replace(keys=keys)

    def labels(self, block: Block) -> tuple[Array, Array]:
        """The targets and the weights of all of the block's rows."""
        weights = block.weights * self.weight_scale
        if self.label.is_categorical:
            targets = block.texts[-1].encode(self.label)
            if not (targets >= 0).all():
                raise changed_input()
            if self.class_factors is not None:
                weights *= self.class_factors[targets.astype(np.intp)]
        else:
            targets = block.numbers[-1].copy()
        return targets, self._on_grid(weights)

    def _boosted(self, misses: Iterable[Array], weights: Array) -> Array:
        return self._on_grid(boosted(self.trials, misses, weights)) if self.trials else weights

    def _on_grid(self, weights: Array) -> Array:
        step = self.weight_step
        return np.asarray(np.maximum(np.rint(weights / step), 1) * step) if step else weights
