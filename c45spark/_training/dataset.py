"""A table that is read, profiled, encoded and binned once, for any number of fits."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._algorithm.growing.bins import Bins
from .._algorithm.jit import Array
from .._algorithm.learner import describe_features
from .._algorithm.settings import Settings
from .._backends.interface import Backend, Merge, Message, Partitions
from .._data.blocks import Block, Cells, Checksum, Layout, changed_input
from .._data.columns import choose_columns
from .._data.completing import complete_features, distributions
from .._data.identifiers import looks_like_id
from .._data.profile import HELD_OUT, TRAINING, Limits, Profile
from .._data.row_keys import CONTENT_KEYS, RowKeys, count_copies
from .._errors import InputError, warn
from .._model.drift import Distribution
from .._model.schema import NUMBER
from .config import DataConfig
from .progress import Progress

_PROFILE, _SIZE = HELD_OUT + 1, HELD_OUT + 2  # The keys of the scan's other messages.
_TASK_ROWS, _TASK_CELLS = 250_000, 25_000_000
_HUGE_PARTITION = 4  # In tasks' worth of rows. Below it, moving the rows costs more than it saves.


class BinnedBlock(NamedTuple):
    cells: Array  # (features, rows)
    labels: Block  # Without its features.
    misses: tuple[Array, ...] = ()  # For each trial of boosting, a bit for each row.


class Checked(Iterator[Any]):
    """A task's blocks, binned or not, with the checksum of those that have gone by."""

    def __init__(self, messages: Iterator[Message]) -> None:
        self._messages, self.checksum = messages, Checksum()

    def __next__(self) -> Any:
        content = next(self._messages).content
        block = content.labels if isinstance(content, BinnedBlock) else content
        self.checksum = self.checksum.plus(Checksum.of(block))
        return content


class Dataset:
    """`regression` is None if fits of both tasks may follow."""

    def __init__(
        self, backend: Backend, config: DataConfig, regression: bool | None, progress: Progress
    ) -> None:
        self.backend, self.config, columns = backend, config, config.columns
        schema = choose_columns(backend.fields, columns, bool(regression))
        progress.report("reading the table")
        self.layout = Layout(schema, True, columns.weight, columns.indicator)
        scanned = backend.keep(
            self._scan(Limits(config.max_bins, config.max_categories, regression is False))
        )
        sizes = [size for _, size in backend.collect(backend.select(scanned, _SIZE))]
        if not sizes:
            raise self._empty()
        profiles = backend.coalesce(backend.select(scanned, _PROFILE), math.ceil(len(sizes) / 16))
        self.profile: Profile = backend.reduce(profiles, Profile.merge, finish=Profile.finish)
        self.rows: int = self.profile.checksums[TRAINING].rows
        self.held_out_rows: int = self.profile.checksums[HELD_OUT].rows
        self._check_rows()
        are_named = bool(columns.vector) or columns.features is not None
        self.encoder = complete_features(
            self.layout, self.profile, config.min_category_weight, are_named, config.keeps_ids
        )
        self.blocks = self._in_tasks(backend.select(scanned, TRAINING), sizes)
        self._binned: dict[bool, Partitions] = {}
        self._marked = backend.select(scanned, HELD_OUT)

    @property
    def task_rows(self) -> int:
        """How many rows a task can take without strain."""
        return min(_TASK_ROWS, _TASK_CELLS // len(self.encoder.features))

    def bins(self, is_round: bool) -> Bins:
        """With `is_round`, the bins end at round numbers."""
        edges, exact = [], []
        for column, index in zip(self.encoder.features, self.encoder.indexes, strict=True):
            edges.append(
                np.empty(0) if column.is_categorical else self.profile.edges[is_round][index]
            )
            exact.append(column.is_categorical or self.profile.distinct[index] is not None)
        categories = [column.code_count for column in self.encoder.features]
        return Bins(describe_features(categories, self.rows, Settings()), edges, np.array(exact))

    def binned(self, is_round: bool) -> Partitions:
        """BinnedBlocks, about a quarter the size of the blocks."""
        if is_round not in self._binned:
            encoder, bins, layout = self.encoder, self.bins(is_round), self.layout

            def to_bins(messages: Iterator[Message]) -> Iterator[Message]:
                for key, block in messages:
                    cells = bins.encode(encoder.values(block))
                    yield Message(key, BinnedBlock(cells, block.labels_only(layout)))

            self._binned[is_round] = self.backend.keep(self.backend.map(self.blocks, to_bins))
        return self._binned[is_round]

    @cached_property
    def distributions(self) -> list[Distribution]:
        return distributions(self.encoder, self.profile)

    @cached_property
    def row_keys(self) -> RowKeys:
        candidates = self.profile.repeated
        if not len(candidates):
            return CONTENT_KEYS

        def count(blocks: Iterator[Block]) -> dict[Any, Any]:
            return {
                key: value
                for block in blocks
                for key, value in count_copies(block, candidates).items()
            }

        most_bytes = 16.0 * min(
            self.rows, len(candidates) * (1 + self.rows // self.layout.block_rows)
        )
        counts = self.sum(self.blocks, count, dict.__or__, most_bytes)
        return RowKeys.from_counts(candidates, counts, self.rows)

    def sum(
        self,
        partitions: Partitions,
        count: Callable[[Iterator[Any]], Any],
        merge: Merge,
        size: float,
        part: int = TRAINING,
    ) -> Any:
        """Merge each task's count of its blocks. A count takes about `size` bytes."""

        def task(messages: Iterator[Message]) -> Iterator[Message]:
            blocks = Checked(messages)
            result = count(blocks)
            if blocks.checksum.rows:
                yield Message(0, (blocks.checksum, result))

        def merge_pairs(
            one: tuple[Checksum, Any], other: tuple[Checksum, Any]
        ) -> tuple[Checksum, Any]:
            return one[0].plus(other[0]), merge(one[1], other[1])

        counted = self.backend.reduce(self.backend.map(partitions, task), merge_pairs, size)
        checksum, result = counted or (Checksum(), None)
        self.check(checksum, part)
        return result

    def sum_marked(self, count: Callable[[Iterator[Block]], Any], merge: Merge, size: float) -> Any:
        """As `sum`, over the rows that validationIndicatorCol marks."""
        return self.sum(self._marked, count, merge, size, HELD_OUT)

    def check(self, checksum: Checksum, part: int = TRAINING) -> None:
        """A lost block is made again from the input, which need not be repeatable."""
        if checksum != self.profile.checksums[part]:
            raise changed_input()

    def looks_like_id(self, feature: int) -> bool:
        column, index = self.encoder.features[feature], self.encoder.indexes[feature]
        return looks_like_id(column, index, self.profile)

    @property
    def declares_classes(self) -> bool:
        """Whether categoricalCols names the label, or its table marks its numbers as codes."""
        fields, columns = self.backend.fields, self.config.columns
        label = fields.find(columns.label, "labelCol")
        is_listed = fields.fold(label.name) in map(fields.fold, columns.categorical)
        return is_listed or (label.is_categorical and label.kind == NUMBER)

    def _scan(self, limits: Limits) -> Partitions:
        layout = self.layout

        def scan(partition: int, parts: Iterator[Cells]) -> Iterator[Message]:
            profile, number = Profile(layout, limits), -1
            for number, cells in enumerate(parts):
                for part, block in profile.add(cells, layout):
                    block.id = partition, number
                    yield Message(part, block)
            if number >= 0:
                yield Message(_PROFILE, profile)
                yield Message(_SIZE, profile.checksums[TRAINING].rows)

        return self.backend.read(layout, scan, self.config.partitions)

    def _in_tasks(self, blocks: Partitions, sizes: list[int]) -> Partitions:
        """Size the tasks by their rows. The cores of the moment only set the least number."""
        backend, asked = self.backend, self.config.partitions
        wanted = asked or max(math.ceil(self.rows / self.task_rows), backend.slots)
        if asked:
            must_split = asked > len(sizes)
        else:
            leaves_cores_idle = 2 * len(sizes) <= backend.slots
            must_split = max(sizes) > self.task_rows * (1 if leaves_cores_idle else _HUGE_PARTITION)
        if must_split:
            return backend.keep(backend.spread(blocks, wanted))
        return backend.coalesce(blocks, wanted)

    def _check_rows(self) -> None:
        profile, columns = self.profile, self.config.columns
        if self.rows == 0:
            if self.held_out_rows:
                raise all_held_out()
            if profile.weightless:
                raise InputError(f"Every weight in {columns.weight!r} is 0. Give some rows weight.")
            raise InputError(
                f"The label {columns.label!r} is missing in every row. Check labelCol."
            )
        if profile.unlabelled:
            warn(f"Skipped {profile.unlabelled:,} rows with no label in {columns.label!r}.")

    def _empty(self) -> InputError:
        return InputError(
            "The table is empty: there are no rows from which to learn "
            f"{self.config.columns.label!r}. Check the input and its filters."
        )


def all_held_out() -> InputError:
    return InputError(
        "Every row is held out. Check validationIndicatorCol, validationFraction and the folds."
    )
