"""A table that is read, profiled, encoded and binned once, for any number of fits."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar, cast

import numpy as np

from .._algorithm.growing.bins import Bins, joint_extremes
from .._algorithm.jit import Array
from .._algorithm.learner import describe_features
from .._algorithm.routing import Rows
from .._algorithm.settings import Settings
from .._backends.interface import Backend, Content, Merge, Message, Partitions, Result, contents_of
from .._data.blocks import (
    HELD_OUT,
    TRAINING,
    BinnedBlock,
    Block,
    Checksum,
    Layout,
    changed_input,
)
from .._data.features import (
    check_digits,
    complete_features,
    distributions,
)
from .._data.identifiers import why_it_names_rows
from .._data.row_keys import (
    CONTENT_KEYS,
    CommonRows,
    CopyNumbering,
    Counts,
    Portion,
    RowKeys,
    as_copies,
    count_copies,
)
from .._data.row_reader import Encoder, RowReader
from .._data.row_splits import RowFilter, RowSet, by_column, by_content, gap_in, without_time
from .._model.drift import Distribution
from .._schema.columns import NUMBER, Column, Value
from .._schema.roles import COUNT, TIME
from .config import DataConfig
from .pooling import keep_common_values
from .progress import Progress
from .reading import read_blocks, read_table

AnyBlock = TypeVar("AnyBlock", Block, BinnedBlock)
Checked = tuple[Checksum, Result]  # With the checksum of the rows that it came from.


def with_checksums(merge: Merge[Result]) -> Merge[Checked[Result]]:
    return lambda one, other: (one[0].plus(other[0]), merge(one[1], other[1]))


class Keying(NamedTuple):
    """How a table's rows get their keys."""

    row_keys: RowKeys = CONTENT_KEYS
    has_whole_partitions: bool = True  # No task reads only some blocks of an input's partition.

    def portion(self, block: Block) -> Portion:
        """Spark may rebuild a partition in another order, which moves rows between its blocks."""
        partition, number = block.id
        return (partition,) if self.has_whole_partitions else (partition, number)

    def for_one_task(self) -> Callable[[Block], Block]:
        """What gives each of a task's blocks its keys."""
        numbering = CopyNumbering(self.row_keys)
        return lambda block: replace(block, keys=numbering.keys(self.portion(block), block))


class TaskBlocks(Iterator[AnyBlock]):
    """Blocks, binned or not, with their rows' keys. The checksum is of those that have gone by."""

    def __init__(self, messages: Iterator[Message[AnyBlock]], keying: Keying) -> None:
        self._messages: Iterator[Message[AnyBlock]] = messages
        self._with_keys, self.checksum = keying.for_one_task(), Checksum()

    def __next__(self) -> AnyBlock:
        block = next(self._messages).content
        rows = block.labels if isinstance(block, BinnedBlock) else block
        self.checksum = self.checksum.plus(Checksum.of(rows))
        if not isinstance(block, BinnedBlock):
            return self._with_keys(block)
        # The table's own bins are kept with their keys.
        return block if len(rows.keys) else block._replace(labels=self._with_keys(rows))


_EXTREMES = HELD_OUT + 1  # The key of a message beside the blocks.
_Binned = BinnedBlock | Checked[Array]
_TASK_ROWS, _TASK_CELLS = 250_000, 25_000_000
_MARK_BITS = 24
_HUGE_PARTITION = 4  # In tasks' worth of rows. Below it, moving the rows costs more than it saves.


class EncodedTable:
    """`stats_kind` is None if fits of any target may follow."""

    def __init__(
        self, backend: Backend, config: DataConfig, stats_kind: int | None, progress: Progress
    ) -> None:
        self.backend, self.config = backend, config
        read = read_table(backend, config, stats_kind, progress)
        self.layout, self.profile = read.layout, read.profile
        scanned, sizes = read.blocks, read.sizes
        self.snapshot = backend.snapshot
        self.checksums, left_out = self.profile.checksums, read.left_out
        self._width = sum(each.name not in left_out for each in self.layout.schema.features)
        tasks, must_spread = self._tasks(sizes)
        self.tasks = tasks if must_spread else min(tasks, len(sizes))
        blocks: Partitions[Block] = scanned.select(TRAINING)
        self.blocks = blocks.spread(tasks).keep() if must_spread else blocks.coalesce(tasks)
        self.keying = Keying(has_whole_partitions=not (must_spread or config.scratch))
        self.known_label: Column | None = None
        self._is_for_draws = False
        # The table's copies share these two, so their keys name the codes.
        self._binned: dict[Hashable, Partitions[_Binned]] = {}
        self._extremes: dict[Hashable, Array] = {}
        self._marked: Partitions[Block] = scanned.select(HELD_OUT)
        self.encoder = self._encoder(left_out, read.exact)

    def encoded_by(self, encoder: Encoder, known_label: Column) -> "EncodedTable":
        """The same rows, with a model's features and at least its classes."""
        table = copy(self)
        table.encoder, table.known_label = encoder, known_label
        for cached in ("distributions", "for_draws"):
            vars(table).pop(cached, None)
        return table

    @property
    def known_classes(self) -> tuple[Value, ...]:
        return self.known_label.categories if self.known_label else ()

    @property
    def rows(self) -> int:
        """How many the blocks hold, whatever their counts."""
        return int(self.checksums[TRAINING].rows)

    @property
    def task_rows(self) -> int:
        """How many rows a task can take without strain."""
        return min(_TASK_ROWS, _TASK_CELLS // self._width)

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

    def binned(self, is_round: bool) -> Partitions[BinnedBlock]:
        """The blocks with a bin in place of each value, which takes a quarter of the room."""
        return self._binning(is_round).select(TRAINING)

    def binned_by(self, bins: Bins) -> Partitions[BinnedBlock]:
        """With other bins than the table's own. Nothing is kept."""
        encoder, layout = self.encoder, self.layout
        return self.blocks.map_contents(lambda block: _as_bins(block, encoder, layout, bins))

    def is_binned(self, is_round: bool) -> bool:
        return self._binning_key(is_round) in self._binned

    def extremes(self, is_round: bool) -> Array:
        """The least and the greatest value in each cell of the bins."""
        key = self.encoder.coding, is_round
        if key not in self._extremes:
            of_tasks: Partitions[Checked[Array]] = self._binning(is_round).select(_EXTREMES)
            size = 16 * self.bins(is_round).offsets[-1]
            merged = of_tasks.reduce(with_checksums(joint_extremes), size)
            self._extremes[key] = self._checked(merged)
        return self._extremes[key]

    def _binning_key(self, is_round: bool) -> Hashable:
        numbers_copies = len(self.keying.row_keys.hashes) > 0
        return self.encoder.coding, is_round, self.checksums[TRAINING], numbers_copies

    def _binning(self, is_round: bool) -> Partitions[_Binned]:
        key = self._binning_key(is_round)
        if key not in self._binned:
            encoder, bins, layout = self.encoder, self.bins(is_round), self.layout
            keying = self.keying

            def to_bins(messages: Iterator[Message[Block]]) -> Iterator[Message[_Binned]]:
                checksum, extremes = Checksum(), bins.no_extremes()
                for block in map(keying.for_one_task(), contents_of(messages)):
                    checksum = checksum.plus(Checksum.of(block))
                    yield Message(TRAINING, _as_bins(block, encoder, layout, bins, extremes))
                yield Message(_EXTREMES, (checksum, extremes))

            self._binned[key] = self.blocks.map(to_bins).keep()
        return self._binned[key]

    @cached_property
    def distributions(self) -> list[Distribution]:
        return distributions(self.encoder, self.profile)

    @cached_property
    def for_draws(self) -> "EncodedTable":
        """The same table, in which the copies of a common row have keys of their own."""
        if self._is_for_draws:
            return self
        table, candidates = copy(self), self.profile.repeated
        table._is_for_draws = True
        if self.layout.is_weighted:
            candidates = table._part_into_copies()
        if len(candidates):
            table._number_copies(candidates)
        return table

    def drawing(self, row_set: RowSet) -> "EncodedTable":
        """The table in which those rows can be found."""
        role = self.layout.split_role
        is_by_content = row_set.honest_draw if role == TIME else row_set.draws and not role
        return self.for_draws if is_by_content else self

    def _part_into_copies(self) -> Array:
        """Returns the hashes of those that may be common."""
        most_rows = math.ceil(self.profile.rows / (self.task_rows // 2))
        unit = self.profile.weights.greatest

        def count(blocks: Iterator[Block]) -> Checked[CommonRows]:
            checksum, common = Checksum(), CommonRows()
            for copies in (as_copies(block, most_rows, unit) for block in blocks):
                checksum = checksum.plus(Checksum.of(copies))
                common = common.with_rows(copies.hashes)
            return checksum, common

        checksum, common = self.sum(self.blocks, count, with_checksums(CommonRows.merge), 2**20)
        self.blocks = self.blocks.map_contents(lambda block: as_copies(block, most_rows, unit))
        self.checksums = [checksum, self.checksums[HELD_OUT]]
        return common.candidates(checksum.rows)

    def _number_copies(self, candidates: Array) -> None:
        keying = self.keying

        def count(blocks: Iterator[Block]) -> Counts:
            return count_copies(((keying.portion(block), block) for block in blocks), candidates)

        block_count = 1 + self.rows // self.layout.block_rows
        most_bytes = 16.0 * min(self.rows, len(candidates) * block_count)
        counts = self.sum(self.blocks, count, operator.or_, most_bytes)
        self.keying = keying._replace(row_keys=RowKeys.from_counts(candidates, counts, self.rows))

    def filter_for(self, row_set: RowSet) -> RowFilter:
        """It serves in the table that is `drawing` those rows."""
        role, profile = self.layout.split_role, self.profile
        if not row_set.draws:
            return RowFilter(row_set.part)
        if role is None:
            return by_content(row_set, COUNT in self.layout.roles)
        column = self.layout.roles[role]
        if profile.rows_without_time:
            raise without_time(profile.rows_without_time, column.name)
        gap = gap_in(column, self.config.columns.gap)
        return by_column(row_set, role, column.name, profile.split_sample, gap)

    def reader(self, label: Column, row_set: RowSet) -> RowReader:
        """It gives those rows with the table's own weights."""
        return RowReader(self.encoder, label, self.filter_for(row_set))

    def sum_rows(
        self,
        reader: RowReader,
        count: Callable[[Iterator[Rows]], Result],
        merge: Merge[Result],
        size: float,
    ) -> Result:
        """As `sum`, over the encoded rows that the reader gives."""
        return self.sum_part(
            reader.row_filter.part, lambda some: count(map(reader.rows, some)), merge, size
        )

    def sum_part(
        self,
        part: int,
        count: Callable[[Iterator[Block]], Result],
        merge: Merge[Result],
        size: float,
    ) -> Result:
        """As `sum`, over the training rows or the marked ones."""
        return self.sum(self._marked if part == HELD_OUT else self.blocks, count, merge, size, part)

    def sum_columns(
        self,
        encoder: Encoder,
        count: Callable[[Encoder, Iterator[Block]], Result],
        merge: Merge[Result],
        size: float,
    ) -> Result:
        """As `sum`, over blocks that may lack all but the encoder's features, and so their keys.

        `count` first gets the encoder that suits those blocks.
        """
        if not self.backend.route(self.layout).is_cheap_to_repeat:
            return self.sum(self.blocks, partial(count, encoder), merge, size)
        layout = self.layout.with_only(map(self.layout.place, encoder.features, encoder.indexes))
        narrow = Encoder(encoder.features, layout.indexes)
        blocks = read_blocks(self.backend, layout, self.config.partitions).select(TRAINING)
        # Fewer columns have another checksum, but the read itself refuses a file that has changed.
        counts = blocks.map(lambda messages: [Message(0, count(narrow, contents_of(messages)))])
        return cast(Result, counts.reduce(merge, size))

    def sum(
        self,
        blocks: Partitions[AnyBlock],
        count: Callable[[Iterator[AnyBlock]], Result],
        merge: Merge[Result],
        size: float,
        part: int = TRAINING,
    ) -> Result:
        """Merge each task's count of its blocks. A count takes about `size` bytes."""
        keying = self.keying if part == TRAINING else Keying()

        def task(messages: Iterator[Message[AnyBlock]]) -> Iterator[Message[Checked[Result]]]:
            own = TaskBlocks(messages, keying)
            result = count(own)
            if own.checksum.rows:
                yield Message(0, (own.checksum, result))

        return self._checked(blocks.map(task).reduce(with_checksums(merge), size), part)

    def _checked(self, counted: Checked[Result] | None, part: int = TRAINING) -> Result:
        if counted is None:
            raise changed_input()
        checksum, result = counted
        self.check(checksum, part)
        return result

    def shuffle_and_apply(
        self,
        blocks: Partitions[AnyBlock],
        count: int,
        partition: Callable[[Iterator[AnyBlock]], Iterator[tuple[int, Content]]],
        apply: Callable[[int, list[Content]], Result],
        most_bytes: float,
    ) -> dict[int, Result]:
        """The result of `apply(task, parts)` for each of `count` tasks, which start in order.

        `partition` turns blocks into pairs of a task and a part for it.
        """
        keying = self.keying

        def send_out(
            messages: Iterator[Message[AnyBlock]],
        ) -> Iterator[Message[Content | Checksum]]:
            own = TaskBlocks(messages, keying)
            for task, part in partition(own):
                yield Message(task, part)
            yield Message(0, own.checksum)

        def take_in(
            messages: Iterator[Message[Content | Checksum]],
        ) -> Iterator[Message[Result | Checksum]]:
            parts = defaultdict(list)
            for task, content in messages:
                if isinstance(content, Checksum):
                    yield Message(task, content)
                else:
                    parts[task].append(content)
            for task in sorted(parts):
                yield Message(task, apply(task, parts.pop(task)))

        checksum, results = Checksum(), {}
        for task, content in blocks.map(send_out).shuffle(count).map(take_in).collect(most_bytes):
            if isinstance(content, Checksum):
                checksum = checksum.plus(content)
            else:
                results[task] = content
        self.check(checksum)
        return results

    def check(self, checksum: Checksum, part: int = TRAINING) -> None:
        """A lost block is made again from the input, which need not be repeatable."""
        if checksum != self.checksums[part]:
            raise changed_input()

    @property
    def marks(self) -> list[int]:
        """Short hashes of the whole table, and then of a sample of its rows that have no copy."""
        hashes = [self.profile.checksums[TRAINING].hashes, *self.profile.single_rows.tolist()]
        return [each % 2**_MARK_BITS for each in hashes]

    def looks_like_id(self, feature: int) -> bool:
        column, index = self.encoder.features[feature], self.encoder.indexes[feature]
        return why_it_names_rows(column, index, self.profile) is not None

    @property
    def declares_classes(self) -> bool:
        """Whether categoricalCols names the label, or its table marks its numbers as codes."""
        fields, columns = self.backend.fields, self.config.columns
        label = fields.find(columns.label, "labelCol")
        is_listed = fields.name_key(label.name) in map(fields.name_key, columns.categorical)
        return is_listed or (label.is_categorical and label.kind == NUMBER)

    def _encoder(self, left_out: dict[str, str], exact: set[str]) -> Encoder:
        layout, profile = self.layout, self.profile
        as_read = Encoder(layout.schema.features, layout.indexes)
        overflows = as_read.of_only(
            feature
            for feature, column in enumerate(as_read.features)
            if column.is_categorical and column.name not in left_out
            if as_read.indexes[feature] in profile.overflows
        )
        if overflows.features:
            keep_common_values(profile, overflows.indexes, partial(self.sum_columns, overflows))
        least_weight = self.config.min_category_weight
        encoder = complete_features(layout, profile, least_weight, left_out, exact)
        for column, index in zip(encoder.features, encoder.indexes, strict=True):
            if not (column.is_categorical or self.config.keeps_ids):
                check_digits(column, index, profile)
        return encoder

    def _tasks(self, sizes: list[int]) -> tuple[int, bool]:
        """How many tasks a pass has, and whether rows must move for that.

        Tasks are sized by their rows. The cores of the moment only set the least number.
        """
        backend, asked = self.backend, self.config.partitions
        wanted = asked or max(math.ceil(self.rows / self.task_rows), backend.slots)
        if asked:
            return wanted, asked > len(sizes)
        leaves_cores_idle = 2 * len(sizes) <= backend.slots
        if leaves_cores_idle:
            return wanted, max(sizes) > self.task_rows
        is_kept = not backend.route(self.layout).is_cheap_to_repeat
        return wanted, is_kept and max(sizes) > self.task_rows * _HUGE_PARTITION


def _as_bins(
    block: Block, encoder: Encoder, layout: Layout, bins: Bins, extremes: Array | None = None
) -> BinnedBlock:
    return BinnedBlock(bins.encode(encoder.values(block), extremes), block.labels_only(layout))
