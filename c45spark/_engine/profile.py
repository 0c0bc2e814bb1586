"""What the scan learns about the columns. No part of it depends on the order of the rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from .._algorithm.growing.bins import quantile_edges
from .._algorithm.jit import Array
from .._errors import InputError
from .blocks import Block, Layout, read_blocks
from .parcels import Parcel
from .sample import Sample
from .tally import Tally
from .weights import WeightRange

TRAINING, HELD_OUT, PROFILE = range(3)  # the keys of the scan's parcels
MAX_CLASSES = 1000
_SAMPLE_ROWS, _SAMPLE_CELLS, _SAMPLED_PER_BIN = 32_768, 4_000_000, 16


@dataclass(frozen=True)
class Limits:
    bins: int
    categories: int


class Profile:
    """Lists follow the layout. A column with too many values has None in their place."""

    def __init__(self, layout: Layout, limits: Limits, regression: bool) -> None:
        self.layout, self.limits, self.regression = layout, limits, regression
        numeric, categorical = len(layout.numeric), len(layout.categorical)
        self.tallies = [Tally(), Tally()]
        self.unlabelled = self.weightless = 0
        self.weights = WeightRange()
        self.missing = np.zeros(numeric + categorical, np.int64)
        self.lowest, self.highest = np.full(numeric, np.inf), np.full(numeric, -np.inf)
        self.distinct: list[Array | None] = [np.empty(0)] * numeric
        self.categories: list[dict[str, float] | None] = [{} for _ in range(categorical)]
        size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(numeric, 1))
        self.sample = Sample.empty(numeric, max(size, _SAMPLED_PER_BIN * limits.bins))
        self.edges: list[Array] = []
        self.all_different: list[bool] = []

    def scan(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
        """A task's blocks of usable rows, and then their profile."""
        profile = Profile(self.layout, self.limits, self.regression)
        for block, held_out in read_blocks(batches, self.layout):
            usable = profile._usable(block)
            for key, wanted in ((TRAINING, usable & ~held_out), (HELD_OUT, usable & held_out)):
                if wanted.any():
                    part = block if wanted.all() else block.take(np.flatnonzero(wanted))
                    profile._add(key, part)
                    yield Parcel(key, part)
        yield Parcel(PROFILE, profile)

    def merge(self, other: "Profile") -> "Profile":
        self.tallies = [a.plus(b) for a, b in zip(self.tallies, other.tallies, strict=True)]
        self.unlabelled += other.unlabelled
        self.weightless += other.weightless
        self.weights.merge(other.weights)
        self.missing += other.missing
        self.lowest, self.highest = (
            np.fmin(self.lowest, other.lowest),
            np.fmax(self.highest, other.highest),
        )
        self.sample = self.sample.merge(other.sample)
        for place, values in enumerate(other.distinct):
            self._add_distinct(place, values)
        for place, weights in enumerate(other.categories):
            self._add_categories(place, weights)
        return self

    def finish(self) -> "Profile":
        """Turn the sample into bins, so that none of its rows reach the driver."""
        for column, distinct in zip(self.sample.values, self.distinct, strict=True):
            known = ~np.isnan(column)
            values, places = np.unique(column[known], return_inverse=True)
            counts = np.bincount(places, self.sample.copies[known])
            self.edges.append(
                quantile_edges(values, counts, self.limits.bins) if distinct is None else distinct
            )
            self.all_different.append(len(values) == self.sample.copies.sum())
        self.sample = Sample.empty(0, 0)
        return self

    def _usable(self, block: Block) -> Array:
        labelled = ~np.isnan(block.numbers[-1]) if self.regression else block.codes[-1] >= 0
        if self.regression and (np.abs(block.numbers[-1]) > 1e100).any():
            raise InputError(
                f"The label {self.layout.numeric[-1].name!r} holds an infinite or enormous "
                "value. Filter those rows out."
            )
        self.unlabelled += int((~labelled).sum())
        self.weightless += int((labelled & (block.weights == 0)).sum())
        return np.asarray(labelled & (block.weights > 0))

    def _add(self, key: int, block: Block) -> None:
        self.tallies[key] = self.tallies[key].plus(Tally.of(block))
        if key == HELD_OUT:
            if not self.regression:  # a class that is only held out is still a class
                self._add_categories(-1, dict.fromkeys(_weights_by_category(block, -1), 0.0))
            return
        self.weights.add(block.weights)
        self.missing += [
            *map(np.count_nonzero, np.isnan(block.numbers)),
            *map(np.count_nonzero, block.codes < 0),
        ]
        self.lowest = np.fmin(self.lowest, np.fmin.reduce(block.numbers, axis=1))
        self.highest = np.fmax(self.highest, np.fmax.reduce(block.numbers, axis=1))
        wanted = self.sample.wanted(block.hashes)
        self.sample = self.sample.with_rows(block.hashes[wanted], block.numbers[:, wanted])
        for place, column in enumerate(block.numbers):
            if self.distinct[place] is not None:
                self._add_distinct(place, column[~np.isnan(column)])
        for place, known in enumerate(self.categories):
            if known is not None:
                self._add_categories(place, _weights_by_category(block, place))

    def _add_distinct(self, place: int, values: Array | None) -> None:
        known = self.distinct[place]
        both = (
            None if known is None or values is None else np.unique(np.concatenate([known, values]))
        )
        self.distinct[place] = both if both is not None and len(both) <= self.limits.bins else None

    def _add_categories(self, place: int, weights: dict[str, float] | None) -> None:
        known = self.categories[place]
        if known is None or weights is None:
            self.categories[place] = None
            return
        for text, weight in weights.items():
            known[text] = known.get(text, 0.0) + weight
        if self.regression or known is not self.categories[-1]:
            self.categories[place] = known if len(known) <= self.limits.categories else None
        elif len(known) > MAX_CLASSES:
            raise InputError(
                f"The label {self.layout.categorical[-1].name!r} has more than {MAX_CLASSES:,} "
                "distinct values. Check labelCol, group the values into classes, or use "
                "CARTRegressor to predict a number."
            )


def _weights_by_category(block: Block, place: int) -> dict[str, float]:
    dictionary = block.dictionaries[place]
    weights = np.bincount(
        block.codes[place].astype(np.intp) + 1, block.weights, len(dictionary) + 1
    )[1:]
    present = np.flatnonzero(weights)
    return dict(zip(dictionary.take(present).to_pylist(), weights[present].tolist(), strict=True))
