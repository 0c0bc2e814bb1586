"""The input as compact blocks of rows, made before its categories are all known."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from .._algorithm.jit import Array
from .._errors import InputError
from .._model.schema import Column, Schema
from .columns import Choice
from .expressions import Source, lottery

_BLOCK_CELLS = 2_000_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Layout:
    """Where each column is in a block. The label comes last among its kind."""

    numeric: tuple[Column, ...]
    categorical: tuple[Column, ...]
    weight_name: str | None = None

    @staticmethod
    def of(schema: Schema, weight_name: str | None = None) -> "Layout":
        columns = (*schema.features, schema.label)
        numeric = tuple(column for column in columns if not column.is_categorical)
        return Layout(
            numeric, tuple(column for column in columns if column.is_categorical), weight_name
        )


@dataclass
class Block:
    numbers: Array  # (numeric columns, rows)
    codes: Array  # (categorical columns, rows): places in the column's dictionary, or -1
    dictionaries: list[pa.Array]
    weights: Array
    hashes: Array

    @property
    def fingerprint(self) -> int:
        return int(self.hashes.sum())

    def take(self, chosen: Array) -> "Block":
        numbers, codes = self.numbers.take(chosen, axis=1), self.codes.take(chosen, axis=1)
        return Block(numbers, codes, self.dictionaries, self.weights[chosen], self.hashes[chosen])

    def texts(self, place: int) -> pa.Array:
        codes = self.codes[place]
        return pa.DictionaryArray.from_arrays(codes, self.dictionaries[place], mask=codes < 0)

    def encode(self, place: int, column: Column) -> Array:
        """A categorical column's codes in the model."""
        codes = np.append(column.encode(self.dictionaries[place]), np.nan)
        return np.asarray(codes[self.codes[place]])


def pack(
    table: DataFrame, schema: Schema, choice: Choice, share: float = 0.0, seed: int = 0
) -> DataFrame:
    """The columns as two arrays, which reach Python faster. `share` of the rows are held out."""
    source, layout = Source(table, schema), Layout.of(schema)
    selected = []
    for name, columns in (("numbers", layout.numeric), ("texts", layout.categorical)):
        if columns:
            selected.append(f"array({', '.join(map(source.value, columns))}) as {name}")
    if choice.weight:
        selected.append(f"cast({source.name(choice.weight)} as double) as weight")
    if choice.indicator:
        selected.append(f"coalesce({source.name(choice.indicator)}, false) as held_out")
    packed = source.table.selectExpr(*selected)
    if share and not choice.indicator:
        return packed.selectExpr("*", f"{lottery(packed.columns, seed)} < {share!r}D as held_out")
    return packed


def read_blocks(batches: Iterable[pa.RecordBatch], layout: Layout) -> Iterator[tuple[Block, Array]]:
    """Each block, and which of its rows are held out."""
    rows_each = max(1024, _BLOCK_CELLS // (len(layout.numeric) + len(layout.categorical)))
    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        waiting.append(batch)
        if sum(map(len, waiting)) >= rows_each:
            yield _block(pa.Table.from_batches(waiting), layout)
            waiting = []
    if waiting:
        yield _block(pa.Table.from_batches(waiting), layout)


def _block(table: pa.Table, layout: Layout) -> tuple[Block, Array]:
    def optional(name: str, default: Any) -> Array:
        found = name in table.column_names
        return np.asarray(table[name].to_numpy()) if found else np.full(len(table), default)

    numbers = _numbers(table, len(layout.numeric))
    codes, dictionaries = _codes(table, len(layout.categorical))
    weights = checked_weights(optional("weight", 1.0), layout.weight_name)
    hashes = _hashes(numbers, codes, dictionaries, weights)
    return Block(numbers, codes, dictionaries, weights, hashes), optional("held_out", False)


def _numbers(table: pa.Table, width: int) -> Array:
    numbers, start = np.empty((width, len(table))), 0
    for chunk in table["numbers"].chunks if width else ():
        cells = chunk.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
        for first in range(0, len(cells), 1024):  # so that the transposing stays in the cache
            part = cells[first : first + 1024]
            np.add(part.T, 0.0, out=numbers[:, start : start + len(part)])  # makes -0.0 into 0.0
            start += len(part)
    return numbers


def _codes(table: pa.Table, width: int) -> tuple[Array, list[pa.Array]]:
    if not width:
        return np.empty((0, len(table)), np.int8), []
    cells = pa.chunked_array([chunk.flatten() for chunk in table["texts"].chunks])
    encoded = cells.dictionary_encode().combine_chunks()
    shared = encoded.indices.fill_null(-1).to_numpy().reshape(-1, width)
    codes, dictionaries = np.empty((width, len(table)), np.int32), []
    renumbered = np.full(len(encoded.dictionary) + 1, -1, np.int32)
    for place in range(width):
        column = np.ascontiguousarray(shared[:, place])
        present = pd.unique(column)
        present = present[present >= 0]
        renumbered[present] = np.arange(len(present))
        codes[place] = renumbered[column]
        dictionaries.append(encoded.dictionary.take(present))
    return codes.astype(np.min_scalar_type(-1 - max(map(len, dictionaries)))), dictionaries


def checked_weights(weights: Array, name: str | None) -> Array:
    bad = ~((weights >= 0) & (weights < np.inf))
    if bad.any():
        found = "null or NaN" if np.isnan(weights[bad][0]) else weights[bad][0]
        raise InputError(
            f"The weight column {name!r} holds {found}. Weights must be finite and not "
            "negative: fix or filter those rows."
        )
    return weights


def _hashes(numbers: Array, codes: Array, dictionaries: list[pa.Array], weights: Array) -> Array:
    """A hash of each row's content, which stands in for a row order that Spark does not have."""
    hashes = np.zeros(len(weights), np.uint64)

    def mix(words: Array) -> None:
        np.bitwise_xor(hashes, words, out=hashes)
        np.bitwise_xor(hashes, hashes >> np.uint64(32), out=hashes)
        np.multiply(hashes, _MIXER, out=hashes)

    for column in (weights, *numbers):
        mix(column.view(np.uint64))
    for column, dictionary in zip(codes, dictionaries, strict=True):
        words = pd.util.hash_array(dictionary.to_numpy(zero_copy_only=False), categorize=False)
        mix(np.append(words, np.uint64(1))[column])
    return np.asarray(pd.util.hash_array(hashes))
