"""How much the gaps of each column tell about the label."""

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.settings import COUNTS
from .blocks import Block

_CHI_SQUARED_BY_CHANCE = 25  # Far more than a table with no such link gives.


class GapsByLabel:
    """Sums over the rows where a column is missing: (columns + 1), the last over all rows.

    For classes there is one sum of weights for each class. For a number there are the sums of
    weight times its powers 0, 1 and 2.
    """

    def __init__(self) -> None:
        self.by_class: dict[str, Array] = {}
        self.by_power: dict[int, Array] = {}

    def add(self, block: Block, missing: Array, has_classes: bool, has_number: bool) -> None:
        """`missing` is (columns, rows)."""
        columns = np.flatnonzero(missing.any(axis=1))
        other = GapsByLabel()
        rows: list[Array | slice] = [
            *(np.flatnonzero(missing[column]) for column in columns),
            slice(None),
        ]

        def sums(amounts: Array, groups: Array, count: int) -> Array:
            found = np.zeros((len(missing) + 1, count))
            for column, own in zip([*columns, -1], rows, strict=True):
                found[column] = np.bincount(groups[own], amounts[own], count)
            return found.T

        if has_classes:
            codes, names = block.texts[-1]
            other.by_class = dict(
                zip(names.to_pylist(), sums(block.weights, codes, len(names)), strict=True)
            )
        if has_number:
            one_group = np.zeros(len(block.weights), np.int8)
            for power in range(3):
                with np.errstate(over="ignore", invalid="ignore"):
                    amounts = block.weights * block.numbers[-1] ** power
                other.by_power[power] = sums(amounts, one_group, 1)[0]
        self.merge(other)

    def merge(self, other: "GapsByLabel") -> None:
        for name, sums in other.by_class.items():
            self.by_class[name] = self.by_class.get(name, 0) + sums
        for power, sums in other.by_power.items():
            self.by_power[power] = self.by_power.get(power, 0) + sums

    def explained(self, stats_kind: int, rows: int) -> Array:
        """The share of the label's Gini index or variance that each column's gaps remove."""
        by_class = stats_kind == COUNTS
        sums = np.array(list((self.by_class if by_class else self.by_power).values()))
        if not sums.size:
            return np.zeros(0)

        def impurity(part: Array) -> Array:
            weight = part.sum(axis=0) if by_class else part[0]
            squares, amounts = (weight, part) if by_class else (part[2], part[1:2])
            return np.asarray(squares - (amounts**2).sum(axis=0) / np.where(weight > 0, weight, 1))

        with np.errstate(all="ignore"):
            shares = 1 - (impurity(sums) + impurity(sums[:, -1:] - sums)) / impurity(sums[:, -1:])
        return np.where(shares * rows > _CHI_SQUARED_BY_CHANCE, shares, 0)[:-1]
