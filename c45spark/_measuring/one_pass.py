"""The one pass over a table's rows, which any number of accumulators share.

Each model that takes part is a *side*. The table is read once, with the columns of all sides,
and each batch of rows is encoded once for each side that an accumulator asks for.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._algorithm.tree import UNSEEN
from .._backends.interface import Backend, Merge, Message, Partitions, Result, contents_of
from .._data.blocks import Cells, Layout, Texts, group_keys, has_label, row_weights
from .._data.fields import Fields, role_columns
from .._errors import InputError
from .._model.fitted import Fitted
from .._schema.columns import LOCAL_TIMESTAMP, TIMESTAMP, Column, Schema
from .._schema.roles import COUNT, GROUP, TARGET_ROLES, Role
from .._schema.spellings import matched_codes
from .._schema.unseen import Unseen
from .._scoring.encoding import ScoringEncoder, check_kind
from .._targets.sums import LabelledBlock
from .._targets.target import Target

Total = TypeVar("Total")
Roles = Mapping[Role, str]  # The names of their columns.
Asked = Mapping[
    Role, str | None
]  # As a user names them: "" for none, and None for the model's own.


class Side(NamedTuple):
    """What one model needs of a table."""

    fitted: Fitted
    label: Column | None = None
    lost: Sequence[int] = ()  # The features that the rows lack, which count as missing.
    features: Sequence[int] | None = None  # Unset, they are those that it tests.
    others: Sequence[Column] = ()  # Further columns, for `Batch.column`.
    counts_unseen: bool = True


class Batch:
    """Some rows. Those that are encoded already serve every side alike."""

    def __init__(self, block: LabelledBlock) -> None:
        self._block = block

    def labelled(self, side: int) -> LabelledBlock:
        return self._block


AnyBatch = TypeVar("AnyBatch", contravariant=True)


class Accumulator(ABC, Generic[AnyBatch, Total]):
    """It goes to the tasks, and only their totals come back."""

    total: Total | None = None  # After the pass, unless there were no rows.

    @abstractmethod
    def count(self, batch: AnyBatch) -> Total: ...

    @abstractmethod
    def merge(self, one: Total, other: Total) -> Total: ...

    def add(self, total: Total, batch: AnyBatch) -> Total:
        return self.merge(total, self.count(batch))


OwnBatch = TypeVar("OwnBatch", covariant=True)


class MeasuredRows(ABC, Generic[OwnBatch]):
    """Rows with their labels and weights, wherever they are."""

    weight_name: str | None

    @abstractmethod
    def label(self, side: int) -> Column: ...

    @abstractmethod
    def sum(
        self, count: Callable[[Iterator[OwnBatch]], Result], merge: Merge[Result]
    ) -> Result | None:
        """Merge each task's count of its batches. It may be None if there are no rows."""

    def warn_of_unseen(self) -> None:
        """If many of the values that the last pass gave a side were unseen."""
        return

    def measure(self, *accumulators: Accumulator[OwnBatch, Any]) -> None:
        """One pass, which leaves each accumulator its `total`."""

        def count(batches: Iterator[OwnBatch]) -> list[Any]:
            first = next(batches, None)
            totals = [] if first is None else [each.count(first) for each in accumulators]
            del first  # A task holds one batch at a time.
            for batch in batches:
                pairs = zip(accumulators, totals, strict=True)
                totals = [each.add(total, batch) for each, total in pairs]
            return totals

        def merge(one: list[Any], other: list[Any]) -> list[Any]:
            if not (one and other):
                return one or other
            return [each.merge(*pair) for each, *pair in zip(accumulators, one, other, strict=True)]

        for each, total in zip(accumulators, self.sum(count, merge) or [], strict=False):
            each.total = total


class _JointReader:
    """One layout for all sides, in which a column that several of them read stands once."""

    def __init__(self, fields: Fields, sides: Sequence[Side], roles: Roles) -> None:
        self.sides, self.encoders = sides, [_encoder(fields, side) for side in sides]
        schemas = [encoder.layout.schema for encoder in self.encoders]
        vectors = {each.vector.lower(): each for each in reversed(schemas) if each.vector}
        if len(vectors) > 1:
            one, other, *_ = sorted(vectors)
            raise InputError(
                f"The models read the vectors {one!r} and {other!r}, so they cannot be "
                "compared. Give both the same featuresCol."
            )
        wanted = [column for each in schemas for column in each.features]
        wanted += [column for side in sides for column in side.others]
        # In a layout, the slots of a vector come before any plain column.
        wanted.sort(key=lambda column: column.slot is None)
        columns = {_as_read(column): column for column in wanted}
        zoned = (each for each in schemas if _needs_zone(fields, each))
        schema = replace(
            next(iter(vectors.values()), schemas[0]),
            features=tuple(columns.values()),
            label=sides[0].label or schemas[0].label,
            time_zone=next(zoned, schemas[0]).time_zone,
        )
        self.layout = Layout(schema, has_label=False, roles=role_columns(fields, roles))
        if sides[0].label:
            self.layout = labelled_layout(fields, schema, roles, sides[0].fitted.target)
        self._indexes = dict(zip(columns, self.layout.indexes, strict=True))
        for encoder, own in zip(self.encoders, schemas, strict=True):
            encoder.indexes = tuple(map(self.index, own.features))

    def index(self, column: Column) -> int:
        return self._indexes[_as_read(column)]


class TableBatch(Batch):
    """Some rows of a user's table, of which not all need a label."""

    def __init__(self, reader: _JointReader, cells: Cells, unseen: dict[int, Unseen]) -> None:
        self._reader, self._cells, self._unseen = reader, cells, unseen
        self._values: dict[int, Array] = {}
        self._blocks: dict[int, LabelledBlock] = {}

    def __len__(self) -> int:
        return int(self._cells.numbers.shape[1])

    @cached_property
    def weights(self) -> Array:
        return row_weights(self._cells, self._reader.layout).astype(float)

    @property
    def has_label(self) -> Array:
        return has_label(self._cells, self._reader.layout)

    def values(self, side: int) -> Array:
        """The (features, rows) values of all rows."""
        if side not in self._values:
            values = self._reader.encoders[side].values(self._cells, self._unseen.get(side))
            values[list(self._reader.sides[side].lost)] = np.nan
            self._values[side] = values
        return self._values[side]

    def labelled(self, side: int) -> LabelledBlock:
        if side not in self._blocks:
            own = self._reader.sides[side]
            assert own.label
            self._blocks[side] = labelled_block(
                self.values(side),
                self._cells,
                self.weights,
                own.label,
                own.fitted.handle_invalid,
            )
        return self._blocks[side]

    def cells_of(self, column: Column) -> Texts | Array:
        """One of a side's `others`."""
        index, cells = self._reader.index(column), self._cells
        return cells.texts[index] if column.is_categorical else cells.numbers[index]

    def column(self, column: Column) -> Array:
        """Its numbers or codes, with NaN for a missing value."""
        cells = self.cells_of(column)
        return cells.encode(column) if isinstance(cells, Texts) else cells


class TableRows(MeasuredRows[TableBatch]):
    """The first side decides whether the label is read, and which rows have one."""

    def __init__(self, backend: Backend, sides: Sequence[Side], roles: Roles | None = None) -> None:
        self._reader = _JointReader(backend.fields, sides, roles or {})
        self.sides, self.weight_name, self._backend = (
            sides,
            self._reader.layout.weight_name,
            backend,
        )
        if route := backend.route(self._reader.layout).in_words:
            logging.getLogger("c45spark").info(route)
        self._kept: Partitions[Cells] | None = None
        self._unseen: dict[int, Unseen] = {}

    def label(self, side: int) -> Column:
        label = self.sides[side].label
        assert label
        return label

    @property
    def group_name(self) -> str | None:
        roles = self._reader.layout.roles
        return roles[GROUP].name if GROUP in roles else None

    def keep(self) -> None:
        """Hold the cells until the back end is closed, for a count that needs another's result."""
        if self._backend.route(self._reader.layout).is_cheap_to_repeat:
            return
        self._kept = self._backend.read(
            self._reader.layout, lambda _, parts: (Message(0, cells) for cells in parts)
        ).keep()

    def sum(
        self, count: Callable[[Iterator[TableBatch]], Result], merge: Merge[Result]
    ) -> Result | None:
        reader = self._reader

        def count_cells(parts: Iterator[Cells]) -> tuple[Result, dict[int, Unseen]]:
            unseen = {
                number: reader.encoders[number].new_unseen()
                for number, side in enumerate(reader.sides)
                if side.counts_unseen
            }
            return count(TableBatch(reader, cells, unseen) for cells in parts), unseen

        def merge_pairs(
            one: tuple[Result, dict[int, Unseen]], other: tuple[Result, dict[int, Unseen]]
        ) -> tuple[Result, dict[int, Unseen]]:
            unseen = {side: own.merge(other[1][side]) for side, own in one[1].items()}
            return merge(one[0], other[0]), unseen

        if self._kept is None:
            counted = self._backend.sum(reader.layout, count_cells, merge_pairs)
        else:
            by_task = self._kept.map(lambda kept: [Message(0, count_cells(contents_of(kept)))])
            counted = by_task.reduce(merge_pairs)
        total, self._unseen = counted or (None, {})
        return total

    def warn_of_unseen(self) -> None:
        for unseen in self._unseen.values():
            unseen.warn()


def roles_in(fields: Fields, own: Roles, asked: Asked) -> dict[Role, str]:
    """A table need not have the model's `own` columns."""
    names = {role: own.get(role, "") for role, name in asked.items() if name is None}
    names = {role: name for role, name in names.items() if name and name in fields}
    return names | {role: name for role, name in asked.items() if name}


def labelled_layout(fields: Fields, schema: Schema, roles: Roles, target: Target) -> Layout:
    """With the columns that the target reads beside the label."""
    for role, name in target.roles.items():
        if name not in fields:
            raise InputError(f"The table lacks {name!r}, the model's {role.noun}. Add that column.")
    columns = role_columns(fields, {**roles, **target.roles})
    return Layout(schema, roles=columns, arms=target.compared_arms)


def labelled_block(
    values: Array, cells: Cells, weights: Array, label: Column, handle_invalid: str
) -> LabelledBlock:
    """The rows that have a label, which is the last of the cells' columns."""
    unseen_classes = []
    if label.is_categorical:
        texts = cells.texts[-1]
        codes, _ = matched_codes(label, texts.dictionary, handle_invalid)
        unseen = np.flatnonzero(codes == UNSEEN)
        unseen_classes = list(map(label.parse, texts.dictionary.take(unseen).to_pylist()))
        codes[unseen] = len(label.categories) + np.arange(len(unseen))
        targets = texts.by_row(codes)
    else:
        targets = cells.numbers[-1]
    rows, labelled = Rows(values, targets, weights), np.flatnonzero(~np.isnan(targets))
    unlabelled = len(targets) - len(labelled)
    numbers = (role for role in (COUNT, *TARGET_ROLES) if role in cells.roles)
    roles = {role: np.asarray(cells.roles[role])[labelled] for role in numbers}
    if GROUP in cells.roles:
        one_each = pd.util.hash_array(np.arange(len(targets)))  # For the rows that have no group.
        roles[GROUP] = group_keys(cells.roles[GROUP], one_each)[labelled]
    rows = rows.take(labelled) if unlabelled else rows
    return LabelledBlock(rows, roles, unlabelled, unseen_classes)


def _encoder(fields: Fields, side: Side) -> ScoringEncoder:
    features = side.fitted.used_features if side.features is None else side.features
    lost = set(side.lost)
    encoder = ScoringEncoder(fields, side.fitted, [each for each in features if each not in lost])
    if side.label:
        check_kind(fields.find(side.label.name, "labelCol"), side.label)
    return encoder


def _as_read(column: Column) -> tuple[object, ...]:
    """It is equal for columns whose cells are the same, whatever a model makes of them."""
    place = column.name if column.slot is None else column.slot
    return place, column.kind, column.type, column.missing_codes, column.notation


def _needs_zone(fields: Fields, schema: Schema) -> bool:
    """Whether a time has a zone in the table and had none in training, or the reverse."""
    times = (each for each in schema.features if each.kind in (TIMESTAMP, LOCAL_TIMESTAMP))
    return any(fields.find(each.name, "The model").kind != each.kind for each in times)
