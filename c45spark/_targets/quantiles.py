"""The label's quantiles at each node, from a histogram that merges across tasks.

A *cell* holds the labels of one leaf that are equally far from its mean, to within 0.8%. It keeps
its least and greatest label, so a value that many rows have comes out exactly.
"""

from typing import Self

import numpy as np
import pandas as pd

from .._algorithm.assembly import parents
from .._algorithm.estimates import levels_below_root
from .._algorithm.jit import Array
from .._algorithm.settings import TIE
from .._algorithm.tree import MEAN, SQUARES, Tree
from .._errors import InputError
from .effective_rows import kish_rows
from .sums import LabelledBlock
from .tallies import Tallied, Tally

_CELL_BITS = 16  # The top half of a 32-bit float.
_MERGED = {"weight": "sum", "squares": "sum", "least": "min", "greatest": "max"}
_LEAST_ROWS_BEYOND = 2  # A node with fewer beyond a quantile takes it from a node above.


class QuantileTally(Tally):
    """A node's stats are those of growth, and then its quantiles."""

    def __init__(self, tree: Tree, quantiles: tuple[float, ...]) -> None:
        super().__init__()
        self._quantiles, self._means = np.array(quantiles), tree.stats[:, MEAN].copy()
        self._unit = float(np.sqrt(tree.stats[0, SQUARES] / tree.nodes["weight"][0])) or 1.0
        self._parts: list[pd.DataFrame] = []

    def add(self, nodes: Array, block: LabelledBlock) -> None:
        super().add(nodes, block)
        labels = block.rows.targets
        distances = ((labels - self._means[nodes]) / self._unit).astype(np.float32)
        cells = nodes.astype(np.int64) << _CELL_BITS | distances.view(np.uint32) >> _CELL_BITS
        columns = block.rows.weights, block.squared_weights, labels, labels
        self._take([pd.DataFrame(dict(zip(_MERGED, columns, strict=True)), cells)])

    def merge(self, other: Self) -> Self:
        self._take(other._parts)
        return super().merge(other)

    def tallied(self, tree: Tree) -> Tallied:
        cells = self._merged().sort_values(["least", "greatest"])
        owners, columns = cells.index.to_numpy() >> _CELL_BITS, cells.to_numpy().T
        above, depths = parents(tree), tree.nodes["depth"]
        found = np.full((len(tree.nodes), len(self._quantiles)), np.nan)
        own = found.copy()  # Also where the rows are too few.
        for depth in range(depths[owners].max(), -1, -1):
            reaching = np.flatnonzero(depths[owners] == depth)
            reaching = reaching[np.argsort(owners[reaching], kind="stable")]
            nodes, starts = np.unique(owners[reaching], return_index=True)
            found[nodes], rows = _quantiles_of(columns[:, reaching], starts, self._quantiles)
            own[nodes] = found[nodes]
            if depth:
                beyond = np.outer(rows, np.minimum(self._quantiles, 1 - self._quantiles))
                found[nodes] = np.where(beyond < _LEAST_ROWS_BEYOND - TIE, np.nan, found[nodes])
                owners[reaching] = above[owners[reaching]]
        _check_enough(float(rows[0]), self._quantiles)
        for level in levels_below_root(tree):
            found[level] = np.where(np.isnan(found[level]), found[above[level]], found[level])
        # A leaf may lie far from the node that it borrows from, so its own rows widen the range.
        found = np.where(self._quantiles < 0.5, np.fmin(found, own), found)
        found = np.where(self._quantiles > 0.5, np.fmax(found, own), found)
        # Quantiles that come from different nodes may cross.
        return Tallied(np.column_stack([tree.stats, np.sort(found)]), tree.nodes["weight"].copy())

    def _take(self, parts: list[pd.DataFrame]) -> None:
        """Merging only once the rest is as large as the first part keeps the work linear."""
        self._parts += parts
        if self._parts and sum(map(len, self._parts)) >= 2 * len(self._parts[0]):
            self._parts = [self._merged()]

    def _merged(self) -> pd.DataFrame:
        return pd.concat(self._parts).groupby(level=0, sort=False).agg(_MERGED)


def _check_enough(rows: float, quantiles: Array) -> None:
    """A new row lies beyond the most extreme of n with a chance of 1 / (n + 1)."""
    tail = float(np.minimum(quantiles, 1 - quantiles).min())
    if (rows + 1) * tail < 1 - TIE:
        raise InputError(
            f"Only {rows:,.0f} rows give the quantiles, so {1 / (rows + 1):.1%} of new labels "
            f"would lie beyond the most extreme, and not {tail:.1%}. Use more rows, or milder "
            "quantiles."
        )


def _quantiles_of(cells: Array, starts: Array, quantiles: Array) -> tuple[Array, Array]:
    """For each run of sorted cells, its quantiles and its effective rows.

    Of n rows, quantile q lies at rank q·(n + 1), where a new row falls below it with chance q.
    """
    weights, squares, least, greatest = cells
    totals, ends = np.add.reduceat(weights, starts), np.append(starts[1:], len(weights))
    rows = kish_rows(totals, np.add.reduceat(squares, starts))
    # Each row stands at the middle of its weight, on one line through all the runs.
    so_far, half_rows = np.cumsum(weights), squares / weights / 2
    firsts, lasts = so_far - weights + half_rows, so_far - half_rows
    shares = (np.outer(rows + 1, quantiles) - 0.5) / rows[:, None]
    places = (so_far - weights)[starts, None] + shares * totals[:, None]
    places = places.clip(firsts[starts, None], lasts[ends - 1, None])
    line = np.maximum.accumulate(np.column_stack([firsts, lasts]).ravel())
    return np.interp(places, line, np.column_stack([least, greatest]).ravel()), rows
