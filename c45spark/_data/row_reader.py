"""How a fit reads the blocks: which rows count, and with what targets and weights."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .._algorithm.boosting import Trial
from .._algorithm.growing.bins import Bins
from .._algorithm.growing.counting import BinnedRows
from .._algorithm.jit import Array
from .._algorithm.routing import NO_KEYS, NO_PARTS, Rows
from .._schema.columns import Column
from .._schema.roles import GROUP, Role
from .blocks import BinnedBlock, Block, Cells, changed_input
from .row_splits import RowFilter


@dataclass(frozen=True)
class Encoder:
    features: tuple[Column, ...]
    indexes: tuple[int, ...]  # Each feature's row in a block's numbers or texts.
    left_out: Mapping[str, str] = field(default_factory=dict)  # Why each is not a feature.

    @cached_property
    def coding(self) -> Hashable:
        """It is equal for encoders that give the same numbers."""
        return self.indexes, tuple(
            (each.categories, each.pooled, each.spellings) for each in self.features
        )

    def of_only(self, features: Iterable[int]) -> "Encoder":
        kept = list(features)
        return Encoder(
            tuple(self.features[each] for each in kept), tuple(self.indexes[each] for each in kept)
        )

    def column(self, block: Block | Cells, feature: int) -> Array:
        column, index = self.features[feature], self.indexes[feature]
        return block.texts[index].encode(column) if column.is_categorical else block.numbers[index]

    def values(self, block: Block | Cells) -> Array:
        """The (features, rows) numbers and category codes."""
        values = np.empty((len(self.features), block.numbers.shape[1]))
        for feature, row in enumerate(values):
            row[:] = self.column(block, feature)
        return values


@dataclass(frozen=True)
class RowReader:
    encoder: Encoder
    label: Column
    row_filter: RowFilter
    gives_keys: bool = False  # Bags and fragments are drawn from them.
    draws_groups: bool = False  # A group's rows share their key.
    encoded: Callable[[Array, Mapping[Role, Array]], Array] | None = None  # As the target's.
    gives_singles: bool = False  # The noise in a number depends on them, if rows have weights.
    class_factors: Array | None = None
    weight_scale: float = 1.0
    weight_step: float = 0.0
    trials: tuple[Trial, ...] = ()  # Of boosting.

    def block(self, block: Block) -> Block:
        """The rows that count, not yet encoded."""
        block = self.row_filter.with_own_counts(block)
        chosen = self.row_filter.chosen(block)
        return block if chosen is None else block.take(chosen)

    def rows(self, block: Block) -> Rows:
        return self.rows_and_misses(block)[0]

    def rows_and_misses(self, block: Block) -> tuple[Rows, Array | None]:
        """Also which of the rows the newest trial got wrong, if there is one."""
        block = self.row_filter.with_own_counts(block)
        chosen = self.row_filter.chosen(block)
        rows = self.encode(block if chosen is None else block.take(chosen))
        misses = (trial.misses(rows.values, rows.targets) for trial in self.trials)
        weights, newest = self._boosted(rows.weights, misses)
        return rows._replace(weights=weights, keys=self._keys(block, chosen)), newest

    def binned_rows(self, block: BinnedBlock) -> BinnedRows:
        return self.binned_rows_and_misses(block)[0]

    def binned_rows_and_misses(self, block: BinnedBlock) -> tuple[BinnedRows, Array | None]:
        """As `rows_and_misses`. The block holds each trial's misses."""
        block = block._replace(labels=self.row_filter.with_own_counts(block.labels))
        targets, weights = self.labels(block.labels)
        misses = (np.unpackbits(bits, count=len(weights)).view(bool) for bits in block.misses)
        weights, newest = self._boosted(weights, misses)
        rows, chosen = (
            BinnedRows(block.cells, targets, weights, singles=self._singles(block.labels)),
            self.row_filter.chosen(block.labels),
        )
        if chosen is not None:
            rows = rows.take(chosen)
            newest = None if newest is None else newest[chosen]
        return rows._replace(keys=self._keys(block.labels, chosen)), newest

    def with_misses(self, bins: Bins) -> Callable[[BinnedBlock], BinnedBlock]:
        """What gives a block of those bins the misses of the trials that it still lacks."""
        trials = [trial._replace(tree=bins.on_bins(trial.tree)) for trial in self.trials]

        def add_misses(block: BinnedBlock) -> BinnedBlock:
            targets, new_trials = self.labels(block.labels)[0], trials[len(block.misses) :]
            misses = [trial.misses(block.cells, targets, bins.missing) for trial in new_trials]
            return block._replace(misses=(*block.misses, *map(np.packbits, misses)))

        return add_misses

    def encode(self, block: Block) -> Rows:
        """All of the block's rows."""
        return Rows(self.encoder.values(block), *self.labels(block), singles=self._singles(block))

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
            targets = block.numbers[-1].astype(float)
        targets = self.encoded(targets, block.roles) if self.encoded else targets
        return targets, self._on_grid(weights)

    def _singles(self, block: Block) -> Array:
        if not self.gives_singles:
            return NO_PARTS
        return np.asarray(block.weights / np.maximum(block.counts, 1) * self.weight_scale)

    def _keys(self, block: Block, chosen: Array | None) -> Array:
        if not self.gives_keys:
            return NO_KEYS
        keys = block.roles[GROUP].astype(np.uint64) if self.draws_groups else block.keys
        return keys if chosen is None else keys[chosen]

    def _boosted(self, weights: Array, misses: Iterable[Array]) -> tuple[Array, Array | None]:
        """The weights after all trials, and the misses of the last."""
        if not self.trials:
            return weights, None
        for trial, missed in zip(self.trials, misses, strict=True):
            weights = trial.reweighted(weights, missed)
        return self._on_grid(weights), missed

    def _on_grid(self, weights: Array) -> Array:
        step = self.weight_step
        return np.asarray(np.maximum(np.rint(weights / step), 1) * step) if step else weights
