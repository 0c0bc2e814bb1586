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
        continuous = np.flatnonzero(counts == 0)
        codes = np.fmax(rows.values[counts > 0] + 1, 0).astype(np.min_scalar_type(counts.max()))
        for arrivals in route(self.top, rows.values, rows.weights, self.settings, rows.keys):
            owners = self.indexes[arrivals["node"]]
            order = np.argsort(owners.astype(np.min_scalar_type(self.ends[-1])), kind="stable")
            order = order[owners[order] >= 0]
            bounds = np.searchsorted(owners[order], [0, *self.ends])
            for task in np.flatnonzero(np.diff(bounds)).tolist():
                own = order[bounds[task] : bounds[task + 1]]
                chosen = arrivals["row"][own].astype(np.intp)
                numbers = np.empty((len(continuous), len(chosen)))
                for column, feature in zip(numbers, continuous, strict=True):
                    rows.values[feature].take(chosen, out=column, mode="clip")
                parts = arrivals["part"][own if len(rows.keys) else own[:0]]
                yield (
                    task,
                    RoutedRows(
                        owners[own],
                        numbers,
                        codes.take(chosen, axis=1),
                        rows.targets[chosen],
                        arrivals["weight"][own],
                        take_rows(rows.keys, chosen),
                        parts,
                    ),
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
    owners = np.concatenate([part.owners for part in parts])
    order = np.argsort(owners, kind="stable")  # It merges runs that are already sorted.
    values, buffer = np.empty((len(features), len(order))), np.empty(len(order))
    numbers, codes = (zip(*(part[field] for part in parts), strict=True) for field in (1, 2))
    for column, count in zip(values, features["categories"], strict=True):
        if count:
            lookup = np.append(np.nan, np.arange(count))
            lookup.take(np.concatenate(next(codes))[order], out=column, mode="clip")
        else:
            # The mode "raise" would copy once more.
            np.concatenate(next(numbers), out=buffer).take(order, out=column, mode="clip")
    others = [
        take_rows(np.concatenate(arrays), order)
        for arrays in zip(*(part[3:] for part in parts), strict=True)
    ]
    parts.clear()
    return owners, Rows(values, *others)
