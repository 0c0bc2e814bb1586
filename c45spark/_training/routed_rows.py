"""Rows on their way through the shuffle to the task that finishes their node."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import Rows, join_rows, route, take_rows
from .._algorithm.settings import Settings
from .._algorithm.tree import Tree


class RoutedRows(NamedTuple):
    """Category codes travel in the smallest type, because bytes through the JVM are the cost."""

    owners: Array  # the index of each row's node among the open nodes
    numbers: Array
    codes: Array  # one more than the code, or 0 if it is missing
    targets: Array
    weights: Array
    keys: Array
    parts: Array


class Partitioner(NamedTuple):
    top: Tree
    features: Array
    indexes: Array  # of each of the top's nodes among the open ones, which are in task order
    ends: Array  # of each task among the open nodes
    settings: Settings

    def partition(self, rows: Rows) -> Iterator[tuple[int, RoutedRows]]:
        counts = self.features["categories"]
        numbers = rows.values[counts == 0]
        codes = np.fmax(rows.values[counts > 0] + 1, 0).astype(np.min_scalar_type(counts.max()))
        for arrivals in route(self.top, rows.values, rows.weights, self.settings, rows.keys):
            owners = self.indexes[arrivals["node"]]
            order = np.argsort(owners, kind="stable")
            chosen = arrivals["row"][order]
            taken = (array.take(chosen, axis=-1) for array in (numbers, codes, rows.targets))
            parts = arrivals["part"][order if len(rows.keys) else order[:0]]
            arrays = (
                owners[order],
                *taken,
                arrivals["weight"][order],
                take_rows(rows.keys, chosen),
                parts,
            )
            bounds = np.searchsorted(arrays[0], [0, *self.ends])
            for task in np.flatnonzero(np.diff(bounds)).tolist():
                part = slice(bounds[task], bounds[task + 1])
                yield (
                    task,
                    RoutedRows(*(np.ascontiguousarray(array[..., part]) for array in arrays)),
                )


def in_batches(blocks: Iterator[Rows], least_rows: int) -> Iterator[Rows]:
    waiting: list[Rows] = []
    for rows in blocks:
        waiting.append(rows)
        if sum(len(part.weights) for part in waiting) >= least_rows:
            yield joined(waiting)
    if waiting:
        yield joined(waiting)


def joined(parts: list[Rows]) -> Rows:
    """Join the parts and let go of them, so that the task holds its rows only once."""
    rows = parts[0] if len(parts) == 1 else join_rows(parts)
    parts.clear()
    return rows


def unpacked(parts: list[RoutedRows], features: Array) -> tuple[Array, Rows]:
    """The owners, and the rows sorted by owner. It lets go of the parts."""
    whole = RoutedRows(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))
    parts.clear()
    order = np.argsort(whole.owners, kind="stable")
    values = np.empty((len(features), len(order)))
    numbers, codes = iter(whole.numbers), iter(whole.codes)
    for column, count in zip(values, features["categories"], strict=True):
        if count:
            np.append(np.nan, np.arange(count)).take(next(codes)[order], out=column, mode="clip")
        else:
            next(numbers).take(order, out=column, mode="clip")  # "raise" would copy once more
    return whole.owners, Rows(values, *(take_rows(array, order) for array in whole[3:]))
