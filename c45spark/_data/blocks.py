"""A table as compact blocks of rows, made before its categories are all known."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.routing import NO_KEYS, take_rows
from .._algorithm.single_precision import as_decimals
from .._algorithm.tree import UNSEEN
from .._errors import InputError
from .._schema.arms import OTHER_ARM, Arms, without_arm
from .._schema.columns import CODE, EXACT_DOUBLES, NUMBER, TEXT, Column, Schema
from .._schema.roles import COUNT, EXPOSURE, MARK, PROPENSITY, SPLIT_ROLES, TREATMENT, WEIGHT, Role
from .._text.forms import are_markers

TRAINING, HELD_OUT = range(2)  # The parts of a table, as validationIndicatorCol marks them.
_BLOCK_CELLS, _LEAST_BLOCK_ROWS = 2_000_000, 256
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Layout:
    """Which columns a block holds.

    The label comes last among its kind. A label of numbered classes is in both kinds, so that
    one read serves classification and regression alike.
    """

    schema: Schema
    has_label: bool = True
    roles: Mapping[Role, Column] = field(default_factory=dict)
    arms: Arms | None = None  # Without them, the treatment's column stays text.

    @property
    def weight_name(self) -> str | None:
        return self.roles[WEIGHT].name if WEIGHT in self.roles else None

    @property
    def is_weighted(self) -> bool:
        """Whether rows may differ in their weights or counts."""
        return WEIGHT in self.roles or COUNT in self.roles

    @property
    def has_uneven_rows(self) -> bool:
        """Whether single rows may differ in their weights."""
        return WEIGHT in self.roles or EXPOSURE in self.roles

    @property
    def split_role(self) -> Role | None:
        return next((role for role in SPLIT_ROLES if role in self.roles), None)

    @cached_property
    def numeric(self) -> tuple[Column, ...]:
        features = [column for column in self.schema.features if not column.is_categorical]
        if self.has_numeric_label:
            return (*features, replace(self.schema.label, kind=NUMBER))
        return tuple(features)

    @cached_property
    def categorical(self) -> tuple[Column, ...]:
        features = [column for column in self.schema.features if column.is_categorical]
        return (*features, self.schema.label) if self.has_classes else tuple(features)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.numeric, *self.categorical, *self.roles.values())

    def with_only(self, places: Iterable[int]) -> "Layout":
        """The features at those places, in that order. The label and the roles stay."""
        features = self.schema.features
        by_place = dict(zip(map(self.place, features, self.indexes), features, strict=True))
        kept = tuple(by_place[place] for place in places)
        return replace(self, schema=replace(self.schema, features=kept))

    @property
    def has_numeric_label(self) -> bool:
        return self.has_label and self.schema.label.kind in (NUMBER, CODE)

    @property
    def has_classes(self) -> bool:
        return self.has_label and self.schema.label.is_categorical

    @cached_property
    def indexes(self) -> tuple[int, ...]:
        """Each feature's index in a block's numbers or texts."""
        next_number, next_text = itertools.count(), itertools.count()
        features = self.schema.features
        return tuple(next(next_text if each.is_categorical else next_number) for each in features)

    def place(self, column: Column, index: int) -> int:
        """A feature's place among all columns, of which the numeric ones come first."""
        return len(self.numeric) + index if column.is_categorical else index

    def read_as_decimals(self, numbers: Array) -> None:
        """Change, in place, the features that hold 32-bit floats."""
        for column, index in zip(self.schema.features, self.indexes, strict=True):
            if column.is_single:
                numbers[index] = as_decimals(numbers[index]) + 0.0

    @property
    def block_rows(self) -> int:
        return max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // (len(self.schema.features) + 1))


class Texts(NamedTuple):
    """A categorical column of a block."""

    codes: Array  # Indexes into the dictionary, or -1 for a missing value.
    dictionary: pa.Array

    @staticmethod
    def of(cells: pa.Array) -> "Texts":
        """From Arrow text, booleans or numbers, spelled so that `Column.parse` reads them."""
        encoded = cells.dictionary_encode()
        values = encoded.dictionary
        if pa.types.is_floating(values.type):
            values = pa.array(map(repr, values.to_pylist()), pa.string())
        return Texts(np.asarray(encoded.indices.fill_null(-1)), values.cast(pa.string()))

    @staticmethod
    def of_numbers(numbers: Array) -> "Texts":
        return Texts.of(pa.array(numbers + 0.0, from_pandas=True))

    def without_missing_codes(self, column: Column) -> "Texts":
        is_kept = np.ones(len(self.dictionary), bool)
        if column.kind != TEXT:  # A table may have such a column as text.
            is_kept = ~are_markers(self.dictionary, column.notation.gaps)
            if column.notation.skips_strays:
                is_kept &= np.array(list(map(column.can_parse, self.dictionary.to_pylist())), bool)
        if column.missing_codes:
            only_codes = replace(column, categories=column.missing_codes, pooled=())
            is_kept[is_kept] = only_codes.encode(self.dictionary.filter(is_kept)) == UNSEEN
        if is_kept.all():
            return self
        places = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
        return Texts(np.append(places, -1)[self.codes], self.dictionary.filter(is_kept))

    def rows(self) -> Array:
        """How many have each text of the dictionary."""
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.dictionary) + 1)[1:]

    def encode(self, column: Column) -> Array:
        """The column's codes in a model."""
        return self.by_row(column.encode(self.dictionary))

    def by_row(self, by_text: Array) -> Array:
        """Each row's number, from one for each text of the dictionary. It is NaN where missing."""
        return np.asarray(np.append(by_text, np.nan)[self.codes])


class Cells(NamedTuple):
    """Some rows in a layout, as a back end reads them."""

    numbers: Array  # (numeric columns, rows), with NaN for a missing value and no -0.0.
    texts: list[Texts]
    roles: Mapping[Role, Texts | Array] = {}  # As `texts` or `numbers` would hold those columns.

    @property
    def held_out(self) -> Array:
        """Which rows are marked."""
        if MARK not in self.roles:
            return np.zeros(self.numbers.shape[1], bool)
        return np.asarray(self.roles[MARK] == 1)

    def as_meant(self, layout: Layout) -> "Cells":
        """Codes for gaps become gaps, events rates, and arms 0 or 1. Numbers change in place."""
        for numbers, column in zip(self.numbers, layout.numeric, strict=True):
            if column.missing_codes:
                numbers[np.isin(numbers, column.missing_codes)] = np.nan
        texts = map(Texts.without_missing_codes, self.texts, layout.categorical)
        if layout.has_label and EXPOSURE in self.roles:
            self.numbers[-1] = _rates(self.numbers[-1], np.asarray(self.roles[EXPOSURE]), layout)
        roles = _with_arms(self.roles, layout) if layout.arms else self.roles
        return self._replace(texts=list(texts), roles=roles)


@dataclass
class Block:
    numbers: Array  # (numeric columns, rows)
    texts: list[Texts]
    weights: Array  # Times the counts.
    hashes: Array  # Of each row's content. They stand in for a row order, which Spark lacks.
    roles: dict[Role, Array]  # But for the weights.
    id: tuple[int, int] = (0, 0)  # The partition that read it, and its number there.
    keys: Array = field(default_factory=NO_KEYS.copy)  # For draws. A pass fills them in.

    @staticmethod
    def of(cells: Cells, layout: Layout) -> "Block":
        weights = row_weights(cells, layout)
        texts = [
            Texts(codes.astype(np.min_scalar_type(-1 - len(dictionary))), dictionary)
            for codes, dictionary in cells.texts
        ]
        hashes = _hashes(cells, layout)
        roles = {
            role: group_keys(values, hashes)
            if role.is_key or isinstance(values, Texts)
            else _as_finite(values)
            for role, values in cells.roles.items()
            if role != WEIGHT
        }
        return Block(cells.numbers, texts, weights, hashes, roles)

    @property
    def counts(self) -> Array:
        return self.roles.get(COUNT, np.broadcast_to(1.0, len(self.weights)))

    def take(self, chosen: Array) -> "Block":
        texts = [each._replace(codes=each.codes[chosen]) for each in self.texts]
        return replace(
            self,
            numbers=self.numbers.take(chosen, axis=1),
            texts=texts,
            weights=self.weights[chosen],
            hashes=self.hashes[chosen],
            roles={role: values[chosen] for role, values in self.roles.items()},
            keys=take_rows(self.keys, chosen),
        )

    def labels_only(self, layout: Layout) -> "Block":
        numbers = self.numbers[-1:] if layout.has_numeric_label else self.numbers[:0]
        texts = self.texts[-1:] if layout.has_classes else []
        return replace(self, numbers=numbers.copy(), texts=texts)


class BinnedBlock(NamedTuple):
    cells: Array  # (features, rows)
    labels: Block  # Without its features.
    misses: tuple[Array, ...] = ()  # For each trial of boosting, a bit for each row.


class Checksum(NamedTuple):
    """Tells whether a pass saw the same rows as the first one."""

    rows: int = 0
    hashes: int = 0

    def plus(self, other: "Checksum") -> "Checksum":
        return Checksum(self.rows + other.rows, (self.hashes + other.hashes) % 2**64)

    @staticmethod
    def of(block: Block) -> "Checksum":
        words = [block.hashes, *(values.view(np.uint64) for values in block.roles.values())]
        if block.weights.dtype == float:
            words.append(block.weights.view(np.uint64))
        hashes = sum(int(each.sum()) for each in words)
        return Checksum(len(block.hashes), hashes % 2**64)


def changed_input() -> InputError:
    return InputError(
        "The input gave other rows when Spark had to read part of it again. Write it to "
        "Parquet or checkpoint it first, or set scratchDir."
    )


def row_weights(cells: Cells, layout: Layout) -> Array:
    """Times the counts, and any exposure."""
    weights = np.ones(cells.numbers.shape[1], np.uint8)  # A byte a row is less to move.
    if WEIGHT in cells.roles:
        weights = np.asarray(cells.roles[WEIGHT])
        if bad := _first_bad(weights, weights < np.inf):
            raise InputError(
                f"The weight column {layout.weight_name!r} holds {bad}. Weights must be finite "
                "and not negative: fix or filter those rows."
            )
    if COUNT in cells.roles:
        counts = np.asarray(cells.roles[COUNT])
        if bad := _first_bad(counts, (counts == np.rint(counts)) & (counts <= EXACT_DOUBLES)):
            raise InputError(
                f"The count column {layout.roles[COUNT].name!r} holds {bad}. Counts must be whole "
                "and not negative: fix or filter those rows, or name the column in weightCol."
            )
        weights = weights * counts
    return weights * cells.roles[EXPOSURE] if EXPOSURE in cells.roles else weights


def _rates(events: Array, exposure: Array, layout: Layout) -> Array:
    label, name = layout.schema.label.name, layout.roles[EXPOSURE].name
    if bad := _first_bad(exposure, exposure < np.inf):
        raise InputError(
            f"The exposure {name!r} holds {bad}. It must be finite and not negative: fix or "
            "filter those rows."
        )
    if (events < 0).any():
        raise InputError(
            f"The label {label!r} holds {events[events < 0][0]:g}, but with exposureCol it counts "
            "events, and cannot be negative. Fix or filter those rows."
        )
    if ((events > 0) & (exposure == 0)).any():
        raise InputError(
            f"Some rows have events in {label!r} but no exposure in {name!r}, so they have no "
            "rate. Give them their exposure, or filter them out."
        )
    return np.asarray(events / np.where(exposure > 0, exposure, 1))


def _with_arms(roles: Mapping[Role, Texts | Array], layout: Layout) -> dict[Role, Texts | Array]:
    """A row of another arm gets a count of 0."""
    texts, name = roles[TREATMENT], layout.roles[TREATMENT].name
    assert layout.arms
    assert isinstance(texts, Texts)
    arms = texts.by_row(layout.arms.codes(texts.dictionary.to_pylist(), name))
    if np.isnan(arms).any():
        raise without_arm(name)
    is_compared, changed = arms != OTHER_ARM, {TREATMENT: arms.clip(0)}
    if layout.arms.allows_others:
        changed[COUNT] = np.where(is_compared, roles.get(COUNT, 1.0), 0)
    if PROPENSITY in roles:
        chances = changed[PROPENSITY] = np.where(is_compared, roles[PROPENSITY], 0.5)
        if bad := _first_bad(chances, (chances > 0) & (chances < 1)):
            raise InputError(
                f"The propensity {layout.roles[PROPENSITY].name!r} holds {bad}. A row's chance "
                "of treatment must be above 0 and below 1: fix or filter those rows."
            )
    return {**roles, **changed}


def _first_bad(numbers: Array, are_allowed: Array) -> str | None:
    """In words, the first that is negative or not allowed."""
    bad = numbers[~((numbers >= 0) & are_allowed)]
    if not len(bad):
        return None
    return "null or NaN" if np.isnan(bad[0]) else str(bad[0])


def has_label(cells: Cells | Block, layout: Layout) -> Array:
    return np.asarray(
        cells.texts[-1].codes >= 0 if layout.has_classes else ~np.isnan(cells.numbers[-1])
    )


def usable_blocks(block: Block, cells: Cells, layout: Layout) -> Iterator[tuple[int, Block]]:
    """The rows of the cells' block that have a label and a weight, for each part of the table."""
    usable, held_out = has_label(cells, layout) & (block.weights > 0), cells.held_out
    for part, wanted in ((TRAINING, usable & ~held_out), (HELD_OUT, usable & held_out)):
        if wanted.any():
            yield part, block if wanted.all() else block.take(np.flatnonzero(wanted))


def as_exact_doubles(words: Array) -> Array:
    """The top 53 bits of some hashes, which a double can hold."""
    return (words // np.uint64(2**11)).astype(float)


def group_keys(values: Texts | Array, row_hashes: Array) -> Array:
    """A hash of each row's value. A row with none shares its key only with its copies."""
    if isinstance(values, Texts):
        codes, dictionary = values
        words = pd.util.hash_array(dictionary.to_numpy(zero_copy_only=False), categorize=False)
        keys, is_missing = np.append(words, np.uint64(0))[codes], codes < 0
    else:
        keys, is_missing = pd.util.hash_array(values + 0.0), np.isnan(values)
    return as_exact_doubles(np.where(is_missing, row_hashes, keys))


def _as_finite(numbers: Array) -> Array:
    """An infinite time would lie outside every range. NaNs get the same bits, for the checksum."""
    largest = np.finfo(float).max
    return np.where(np.isnan(numbers), np.nan, numbers.clip(-largest, largest))


def _hashes(cells: Cells, layout: Layout) -> Array:
    """The same on every back end, and whether a numeric label is read as classes or not.

    Weights have no part in them, since their unit must change no draw. Nor has the arm:
    rare copies share a draw, which must not depend on it.
    """
    hashes = np.zeros(cells.numbers.shape[1], np.uint64)

    def mix(words: Array) -> None:
        np.bitwise_xor(hashes, words, out=hashes)
        np.bitwise_xor(hashes, hashes >> np.uint64(32), out=hashes)
        np.multiply(hashes, _MIXER, out=hashes)

    of_target = [
        np.asarray(cells.roles[role]) for role in (EXPOSURE, PROPENSITY) if role in cells.roles
    ]
    for numbers in (np.ones(len(hashes)), *cells.numbers, *of_target):  # Zeros would never mix.
        mix(numbers.view(np.uint64))
    has_label_twice = layout.has_classes and layout.has_numeric_label
    texts = cells.texts[:-1] if has_label_twice else cells.texts
    for column, (codes, dictionary) in zip(layout.categorical, texts, strict=False):
        values: Iterable[str] = dictionary.to_numpy(zero_copy_only=False)
        if column.kind == CODE:  # Java and Python spell some doubles differently.
            values = [str(column.parse(text)) for text in values]
        words = pd.util.hash_array(np.asarray(values, object), categorize=False)
        mix(np.append(words, np.uint64(1))[codes])
    return np.asarray(pd.util.hash_array(hashes))
