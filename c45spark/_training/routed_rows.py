"""Rows on their way through the shuffle to the task that finishes their node."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import NO_PARTS, Rows, join_rows, route, take_rows
from .._algorithm.settings import Settings
from .._algorithm.tree import Tree


class RoutedRows(NamedTuple):
    """Categories and bins travel in the smallest type, since bytes through the JVM are the cost."""

    owners: Array  # The index of each row's node among the open nodes.
    numbers: Array
    codes: Array  # A missing value has the code after its feature's last.
    targets: Array
    weights: Array
    keys: Array
    singles: Array
    parts: Array


class Partitioner(NamedTuple):
    top: Tree
    features: Array
    indexes: Array  # Of each of the top's nodes among the open ones, which are in group order.
    ends: Array  # Of each group among the open nodes.
    settings: Settings

    def partition(self, rows: Rows, roots: Iterable[int]) -> Iterator[tuple[int, RoutedRows]]:
        """The rows of each group of nodes. The values may be bins, if the top reads those."""
        limits = self.features["codes"].astype(float)
        continuous, codes, missing = np.flatnonzero(limits == 0), rows.values, limits
        if rows.values.dtype == float:
            coded = np.fmin(rows.values[limits > 0], limits[limits > 0, None])
            codes, missing = coded.astype(np.min_scalar_type(int(limits.max()))), NO_PARTS
        for root in roots:
            for arrivals in route(
                self.top, rows.values, rows.weights, self.settings, rows.keys, root, missing
            ):
                for group, owners, own in self._by_group(arrivals):
                    chosen = own["row"].astype(np.intp)
                    numbers = np.empty((len(continuous), len(chosen)))
                    for column, feature in zip(numbers, continuous, strict=True):
                        rows.values[feature].take(chosen, out=column, mode="clip")
                    rows_with_keys = len(chosen) if self.settings.min_fragment else 0
                    routed = RoutedRows(
                        owners=owners,
                        numbers=numbers,
                        codes=codes[:, chosen],
                        targets=rows.targets[chosen],
                        weights=own["weight"].copy(),
                        keys=rows.keys[chosen[:rows_with_keys]],
                        singles=take_rows(rows.singles, chosen),
                        parts=own["part"][:rows_with_keys].copy(),
                    )
                    yield group, routed

    def _by_group(self, arrivals: Array) -> Iterator[tuple[int, Array, Array]]:
        owners = self.indexes[arrivals["node"]].astype(np.min_scalar_type(-self.ends[-1]))
        order = np.argsort(owners, kind="stable")
        order = order[owners[order] >= 0]
        bounds = np.searchsorted(owners[order], [0, *self.ends])
        for group in np.flatnonzero(np.diff(bounds)).tolist():
            own = order[bounds[group] : bounds[group + 1]]
            yield group, owners[own], arrivals.take(own)


def in_batches(blocks: Iterator[Rows], least_rows: int) -> Iterator[Rows]:
    waiting: list[Rows] = []
    for rows in blocks:
        waiting.append(rows)
        if sum(len(part.weights) for part in waiting) >= least_rows:
            yield joined_and_freed(waiting)
    if waiting:
        yield joined_and_freed(waiting)


def joined_and_freed(parts: list[Rows]) -> Rows:
    """Join the parts and let go of them, so that the task holds its rows only once."""
    rows = parts[0] if len(parts) == 1 else join_rows(parts)
    parts.clear()
    return rows


def unpacked(parts: list[RoutedRows], features: Array) -> tuple[Array, Rows]:
    """The owners, and the rows sorted by owner. It lets go of the parts."""
    owners = np.concatenate([part.owners for part in parts], dtype=np.int32)
    order = np.argsort(owners, kind="stable")  # It merges runs that are already sorted.
    values, buffer = np.empty((len(features), len(order))), np.empty(len(order))
    numbers = zip(*(part.numbers for part in parts), strict=True)
    codes = zip(*(part.codes for part in parts), strict=True)
    for column, count in zip(values, features["codes"], strict=True):
        if count:
            lookup = np.append(np.arange(count), np.nan)
            lookup.take(np.concatenate(next(codes))[order], out=column, mode="clip")
        else:
            # The mode "raise" would copy once more.
            np.concatenate(next(numbers), out=buffer).take(order, out=column, mode="clip")

    def in_order(arrays: list[Array]) -> Array:
        return take_rows(np.concatenate(arrays), order)

    rows = Rows(
        values=values,
        targets=in_order([part.targets for part in parts]),
        weights=in_order([part.weights for part in parts]),
        keys=in_order([part.keys for part in parts]),
        singles=in_order([part.singles for part in parts]),
        parts=in_order([part.parts for part in parts]),
    )
    parts.clear()
    return owners, rows
