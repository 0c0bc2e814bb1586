"""What the scan learns about the columns. No part of it depends on the order of the rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._algorithm.growing.bins import quantile_edges
from .._algorithm.jit import Array
from .._errors import InputError
from .._model.drift import Distribution, rounded_edges
from .._schema.columns import Column
from .._schema.roles import EXPOSURE, TREATMENT
from .blocks import (
    HELD_OUT,
    TRAINING,
    Block,
    Cells,
    Checksum,
    Layout,
    Texts,
    has_label,
    usable_blocks,
)
from .gaps import GapsByLabel
from .row_keys import CommonRows
from .sketches import DistinctCount, Sample
from .weights import WeightRange

MAX_CLASSES = 1000
_HEAVY_MARGIN = 0.1  # Of the way to the next value: how far below a heavy one its bin begins.
_ROUND_LEEWAY = 0.5  # Of a bin: how far its end may move to a round number.
_SAMPLE_ROWS, _SAMPLE_CELLS, _SAMPLED_PER_BIN = 32_768, 4_000_000, 16


@dataclass(frozen=True)
class Limits:
    bins: int
    categories: int
    needs_classes: bool  # False if regression may yet use a label of too many values.


class Profile:
    """Lists follow the layout. A column with too many values has None in their place."""

    def __init__(self, layout: Layout, limits: Limits) -> None:
        self.limits = limits
        numeric, categorical = len(layout.numeric), len(layout.categorical)
        self.label = layout.schema.label if layout.has_classes else None
        self._has_number, self.gaps = layout.has_numeric_label, GapsByLabel()
        self.checksums = [Checksum(), Checksum()]
        self.rows = self.held_out_rows = 0  # Each row as many times as its count says.
        self.unlabelled = self.weightless = 0
        self.weights, self.common_rows = WeightRange(), CommonRows()
        self.missing = np.zeros(numeric + categorical, np.int64)
        self.lowest, self.highest = np.full(numeric, np.inf), np.full(numeric, -np.inf)
        self.distinct: list[Array | None] = [np.empty(0)] * numeric
        self.categories: list[dict[str, float] | None] = [{} for _ in range(categorical)]
        self.overflows = defaultdict[int, DistinctCount](DistinctCount)  # Of those that are None.
        numeric_features = numeric - 1 if layout.has_numeric_label else numeric
        size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(numeric_features, 1))
        self.sample = Sample.empty(numeric, max(size, _SAMPLED_PER_BIN * limits.bins))
        # The rows of each category, if they differ from its weight.
        self.category_rows = [Counter[str]() for _ in range(categorical)]
        self._is_weighted = layout.has_uneven_rows
        self._split_role = layout.split_role
        self.split_sample, self.rows_without_time = Sample.empty(1, _SAMPLE_ROWS), 0
        self.edges: dict[bool, list[Array]] = {False: [], True: []}  # By whether they are round.
        self.deciles: list[Distribution] = []
        self.repeated_shares: list[float] = []  # Of each number's rows, whose value another has.
        self.all_whole: list[bool] = []
        self.sampled_rows = 0
        self.pooled_rows: dict[int, int] = {}  # Of an overflow, those of the values that it lost.
        self.repeated: Array = np.empty(0, np.uint64)  # The hashes of rows that may be common.
        self.single_rows: Array = np.empty(0, np.uint64)  # The lowest hashes that have no copy.
        self.treated_weight = self.label_total = 0.0  # Of an experiment. Rates have the second.
        self.rate_squares = np.zeros(3)  # The squared weights, times the rates to each power.

    def add(self, cells: Cells, layout: Layout) -> Iterator[tuple[int, Block]]:
        """Profile the usable rows, and give them as a block for each part of the table."""
        block, labelled = Block.of(cells, layout), has_label(cells, layout)
        self.unlabelled += int((~labelled).sum())
        self.weightless += int((labelled & (block.weights == 0)).sum())
        for part, chosen in usable_blocks(block, cells, layout):
            self._add(part, chosen)
            yield part, chosen

    def merge(self, other: "Profile") -> "Profile":
        self.checksums = list(map(Checksum.plus, self.checksums, other.checksums))
        self.rows += other.rows
        self.held_out_rows += other.held_out_rows
        self.unlabelled += other.unlabelled
        self.weightless += other.weightless
        self.treated_weight += other.treated_weight
        self.label_total += other.label_total
        self.rate_squares += other.rate_squares
        self.weights.merge(other.weights)
        self.common_rows = self.common_rows.merge(other.common_rows)
        self.missing += other.missing
        self.gaps.merge(other.gaps)
        self.lowest = np.fmin(self.lowest, other.lowest)
        self.highest = np.fmax(self.highest, other.highest)
        self.sample = self.sample.merge(other.sample)
        self.split_sample = self.split_sample.merge(other.split_sample)
        self.rows_without_time += other.rows_without_time
        for index, values in enumerate(other.distinct):
            self._add_distinct(index, values)
        for index, weights in enumerate(other.categories):
            self._add_categories(index, weights)
            self._add_category_rows(index, other.category_rows[index])
        for index, count in other.overflows.items():
            self.overflows[index].merge(count)
        return self

    def finish(self) -> "Profile":
        """Turn the sample into bins, so that no row's features reach the driver."""
        self.sampled_rows = int(self.sample.copies.sum())
        for index, (column, distinct) in enumerate(
            zip(self.sample.values, self.distinct, strict=True)
        ):
            known = ~np.isnan(column)
            values = np.unique(pd.unique(column[known]))
            indexes = np.searchsorted(values, column[known])
            counts = np.bincount(indexes, self.sample.copies[known])
            for is_round, edges in self.edges.items():
                if distinct is None:
                    leeway = _ROUND_LEEWAY if is_round else 0.0
                    edges.append(quantile_edges(values, counts, self.limits.bins, leeway))
                else:
                    edges.append(distinct)
            self.deciles.append(_deciles(values, counts, self.lowest[index], self.highest[index]))
            # A sample holds both rows of a pair less often than the table does.
            sampled = self.sampled_rows / max(self.rows, 1)
            repeats = (counts.sum() - len(values)) / (sampled or 1)
            self.repeated_shares.append(repeats / (counts.sum() or 1))
            self.all_whole.append(bool((values == np.rint(values)).all()))
        self.single_rows = self.sample.hashes[self.sample.copies == 1]
        self.sample = Sample.empty(0, 0)
        self.repeated = self.common_rows.candidates(self.checksums[TRAINING].rows)
        self.common_rows = CommonRows()
        return self

    def rows_by_text(self, index: int) -> Mapping[str, float]:
        """How many rows have each value of a categorical column."""
        return self.category_rows[index] or self.categories[index] or {}

    @property
    def dispersion(self) -> float:
        """The variance of the weighted events around one rate, over their number. Or else 0."""
        if not (self.rate_squares.any() and self.label_total):
            return 0.0
        rate = self.label_total / self.weights.total
        return max(float(self.rate_squares @ [rate**2, -2 * rate, 1]), 0) / self.label_total

    def magnitude(self, index: int) -> float:
        """How far from 0 a number's values reach."""
        return float(max(-self.lowest[index], self.highest[index]))

    def _add(self, part: int, block: Block) -> None:
        self.checksums[part] = self.checksums[part].plus(Checksum.of(block))
        counts = block.counts
        if part == HELD_OUT:
            self.held_out_rows += int(counts.sum())
            if self.label:  # A class that is only held out is still a class.
                classes = weights_by_category(block.texts[-1], block.weights)
                self._add_categories(len(self.categories) - 1, dict.fromkeys(classes, 0.0))
            return
        self.common_rows = self.common_rows.with_rows(block.hashes)
        self.rows += int(counts.sum())
        self.weights.add(block.weights, counts)
        if TREATMENT in block.roles:
            self.treated_weight += float(block.weights @ block.roles[TREATMENT])
        if EXPOSURE in block.roles:
            squares, rates = block.weights**2 / counts, block.numbers[-1]
            self.rate_squares += [squares.sum(), squares @ rates, squares @ rates**2]
        if {TREATMENT, EXPOSURE} & block.roles.keys():
            self.label_total += float(block.weights @ block.numbers[-1])
        if self._split_role:
            self._add_split_keys(block.roles[self._split_role], block)
        missing = np.vstack([np.isnan(block.numbers), *(texts.codes < 0 for texts in block.texts)])
        self.missing += [int(counts[own].sum()) if own.any() else 0 for own in missing]
        self.lowest = np.fmin(self.lowest, np.fmin.reduce(block.numbers, axis=1))
        self.highest = np.fmax(self.highest, np.fmax.reduce(block.numbers, axis=1))
        wanted = self.sample.wanted(block.hashes)
        self.sample = self.sample.with_rows(
            block.hashes[wanted], block.numbers.take(wanted, axis=1), counts[wanted]
        )
        for index, column in enumerate(block.numbers):
            if self.distinct[index] is not None:
                self._add_distinct(index, column[~np.isnan(column)])
        for index, known in enumerate(self.categories):
            if known is not None or not self._is_label(index):
                self._add_categories(index, weights_by_category(block.texts[index], block.weights))
            if known is not None and self._is_weighted:
                self._add_category_rows(index, weights_by_category(block.texts[index], counts))
        has_classes = bool(self.label) and self.categories[-1] is not None
        self.gaps.add(
            block, missing, has_classes, self._has_number and not self.limits.needs_classes
        )

    def _add_split_keys(self, keys: Array, block: Block) -> None:
        self.rows_without_time += int(np.isnan(keys).sum())
        hashes = pd.util.hash_array(block.hashes ^ keys.view(np.uint64))
        wanted = self.split_sample.wanted(hashes)
        self.split_sample = self.split_sample.with_rows(
            hashes[wanted], keys[None, wanted], block.counts[wanted]
        )

    def _add_category_rows(self, index: int, rows: Mapping[str, float]) -> None:
        if self.categories[index] is None:
            self.category_rows[index].clear()
        else:
            self.category_rows[index].update({text: int(count) for text, count in rows.items()})

    def _add_distinct(self, index: int, values: Array | None) -> None:
        known = self.distinct[index]
        if known is None or values is None:
            self.distinct[index] = None
            return
        # The first values mostly show that there are too many, and spare a sort of the rest.
        both = np.union1d(known, values[: 2 * self.limits.bins])
        if len(both) <= self.limits.bins:
            both = np.union1d(both, pd.unique(values))
        self.distinct[index] = both if len(both) <= self.limits.bins else None

    def _add_categories(self, index: int, weights: dict[str, float] | None) -> None:
        known = self.categories[index]
        if known is not None and weights is not None:
            for text, weight in weights.items():
                known[text] = known.get(text, 0.0) + weight
            if len(known) <= (
                MAX_CLASSES if self._is_label(index) else max(self.limits.categories, 2)
            ):
                return
        if self.label and self._is_label(index) and self.limits.needs_classes:
            raise too_many_classes(self.label)
        self.overflows[index].add([*(known or ()), *(weights or ())])
        self.categories[index] = None

    def _is_label(self, index: int) -> bool:
        return bool(self.label) and index == len(self.categories) - 1


def too_many_classes(label: Column) -> InputError:
    return InputError(
        f"The label {label.name!r} has more than {MAX_CLASSES:,} distinct values. Check labelCol, "
        "or group the values into classes. To predict a number, use CompactTreeRegressor or "
        "--algorithm compact-regression."
    )


def weights_by_category(texts: Texts, row_weights: Array) -> dict[str, float]:
    codes, dictionary = texts
    weights = np.bincount(codes.astype(np.intp) + 1, row_weights, len(dictionary) + 1)[1:]
    present = np.flatnonzero(weights)
    return dict(zip(dictionary.take(present).to_pylist(), weights[present].tolist(), strict=True))


def _deciles(values: Array, counts: Array, lowest: float, highest: float) -> Distribution:
    """Two more bins, which training leaves empty, catch what falls outside its range.

    A value that fills a decile by itself, such as a cap, gets a bin of its own.
    """
    inner = values
    if len(values) > 10:
        inner = values[np.searchsorted(np.cumsum(counts), np.arange(1, 10) * counts.sum() / 10)]
    is_heavy = counts[1:] >= counts.sum() / 10
    heavy, below = values[1:][is_heavy], values[:-1][is_heavy]
    with np.errstate(invalid="ignore", over="ignore"):
        just_below = heavy - _HEAVY_MARGIN * (heavy - below)
    just_below = np.where(np.isfinite(just_below), just_below, below)
    edges = np.unique(rounded_edges(np.unique([lowest, *inner, *just_below, *heavy, highest])))
    sums = np.bincount(np.searchsorted(edges, values), counts, len(edges) + 1)
    return Distribution(edges.tolist(), sums.astype(int).tolist(), is_rounded=True)
