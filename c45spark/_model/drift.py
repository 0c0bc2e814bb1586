"""A model's profile of its training columns, and how far another table is from it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.splitting.thresholds import roundest
from .._errors import InputError
from .._schema.columns import Column

STRONG_PSI = 0.25  # The usual mark in credit scoring.
_MOST_GROUPS = 10  # Rarer categories are compared as one group.
_LEAST_SHARE = 1e-4
_LEEWAY = 0.05  # Of the way to the next value: how far an edge may lie from its own.
_LEAST_UNIT_FACTOR = 5  # Seasons and prices move values by less.
_MOST_CHANGE_OF_SHAPE, _MOST_MOVED_IN_PART = 0.25, 0.2
_ALL_BUT_ABSENT, _LEAST_EXPECTED_ROWS = 0.1, 10
_TAIL = 0.125  # A tenth, and what a bin may hold beyond that.
_LARGEST = 1e300  # JSON has no infinity, and the gaps must be finite too.


class Distribution(NamedTuple):
    """The training rows of one column that have a value."""

    edges: list[float]  # The upper ends of a continuous column's bins. One more bin follows.
    counts: list[int]  # Of each bin or category.
    rare_rows: int = 0  # Those whose category the model does not keep.
    is_rounded: bool = False  # No edge was taken from a row. In format 2, they all were.

    @property
    def median(self) -> float:
        """Of a number, roughly: the upper end of the bin that holds it."""
        middle = np.searchsorted(np.cumsum(self.counts), sum(self.counts) / 2)
        return self.edges[min(int(middle), len(self.edges) - 1)]

    @property
    def varied_share(self) -> float:
        """Of the rows that have a value: those outside its commonest bin or category."""
        return 1 - max(self.counts, default=0) / max(sum(self.counts) + self.rare_rows, 1)

    def is_usual(self, number: float) -> bool:
        """Whether it lies within the range of a number's values."""
        return bool(self.edges) and self.edges[0] < number <= self.edges[-1]

    def histogram(self, values: Array, counts: Array) -> Array:
        """The rows in each bin or category, then those that are unseen, and then the missing."""
        unseen = len(self.counts)
        cells = (
            np.searchsorted(self.edges, values)
            if self.edges
            else np.where(values < 0, unseen, values)
        )
        cells = np.where(np.isnan(values), unseen + 1, cells).astype(np.intp)
        return np.bincount(cells, counts, unseen + 2).astype(np.int64)


def rounded_edges(values: Array) -> Array:
    """Edges at round numbers: one just below the lowest value, and one just above each.

    `values` rise. An edge at a value itself would give away what one row held.
    """
    values = values.clip(-_LARGEST, _LARGEST)
    gaps = np.diff(values) if len(values) > 1 else np.array([abs(values[0]) or 1.0])
    leeways = _LEEWAY * np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))
    edges = [roundest(values[0] - leeways[0], values[0], values[0] - leeways[0])]
    for value, leeway in zip(values, leeways, strict=False):
        above = np.nextafter(value, np.inf)
        edges.append(roundest(above, value + leeway, above) if above < value + leeway else value)
    return np.array(edges)


def no_profile() -> InputError:
    return InputError(
        "This model was saved in format 1, and has no profile of its training columns. "
        "Train it again to measure drift."
    )


def drift_table(
    features: tuple[Column, ...], profile: list[Distribution], counts: list[Array]
) -> pd.DataFrame:
    """The worst first. `counts` are what `Distribution.histogram` gave for each feature."""
    rows = [
        (
            column.name,
            stability_index(column, training, found),
            found[-1] / found.sum(),
            column.missing_rate,
            unseen_share(column, training, found),
        )
        for column, training, found in zip(features, profile, counts, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["feature", "psi", "missing", "trainingMissing", "unseen"])
    return table.sort_values("psi", ascending=False, kind="stable", ignore_index=True)


def unseen_share(column: Column, training: Distribution, found: Array) -> float:
    """A rare value that the model does not keep looks unseen, so only the excess counts."""
    return float(max(found[-2] / found.sum() - _training_shares(column, training)[-1], 0))


def vanished_share(column: Column, training: Distribution, found: Array) -> float:
    """Of training's rows: those of kinds that are now all but absent, less any new kinds."""
    before, known = _training_shares(column, training)[:-1], found[:-1].sum()
    if not (known and before.any()):
        return 0.0
    before, now = before / before.sum(), found[:-2] / known
    have_vanished = (now < _ALL_BUT_ABSENT * before) & (before * known >= _LEAST_EXPECTED_ROWS)
    new = now[before == 0].sum() + unseen_share(column, training, found)
    return float(max(before[have_vanished].sum() - new, 0))


def shares_beyond(training: Distribution, found: Array) -> tuple[float, float, float]:
    """The shares of a number's values: in training's low tail, in its high one, and above all."""
    ends, now = np.cumsum(training.counts) / max(sum(training.counts), 1), found[:-2]
    starts, now = np.append(0, ends[:-1]), now / max(now.sum(), 1)
    return now[ends <= _TAIL].sum(), now[starts >= 1 - _TAIL].sum(), now[starts >= 1].sum()


def unit_factor(training: Distribution, values: Array, counts: Array) -> float | None:
    """The factor, if a column's rising values are spread as training's were but for a large one."""
    shares = np.cumsum(training.counts)[:-1] / max(sum(training.counts), 1)
    is_inner = (shares > 0) & (shares < 1)
    if not (is_inner.any() and len(values)):
        return None
    before = np.array(training.edges)[is_inner]
    now = values[np.searchsorted(np.cumsum(counts), shares[is_inner] * counts.sum())]
    with np.errstate(all="ignore"):  # Infinite values give NaN, which fails both tests below.
        factor = float(now @ before / (before @ before))
        change_of_shape = np.linalg.norm(now - factor * before) / np.linalg.norm(now)
    is_large = factor >= _LEAST_UNIT_FACTOR or 0 < factor <= 1 / _LEAST_UNIT_FACTOR
    is_scaled = is_large and change_of_shape <= _MOST_CHANGE_OF_SHAPE
    return factor if is_scaled and not _is_part_of(training, values, counts) else None


def _is_part_of(training: Distribution, values: Array, counts: Array) -> bool:
    """Whether they are spread as training's own rows in that range, as a filter leaves them."""
    found = training.histogram(values, counts)[:-2]
    first, last = np.flatnonzero(found)[[0, -1]]
    before, now = np.array(training.counts[first : last + 1], float), found[first : last + 1]
    # Any small unit would put all values in the lowest bin.
    if not (before[0] and before[-1]) or last == np.flatnonzero(training.counts)[0]:
        return False
    before[-1] *= np.interp(values[-1], training.edges[last - 1 : last + 1], [0, 1])
    return bool(np.abs(now / now.sum() - before / before.sum()).sum() / 2 <= _MOST_MOVED_IN_PART)


def _training_shares(column: Column, training: Distribution) -> Array:
    """Of all rows: those in each bin or category, and then those with a rare value."""
    counts = np.append(training.counts, training.rare_rows)
    return np.asarray(counts / max(counts.sum(), 1) * (1 - column.missing_rate))


def stability_index(column: Column, training: Distribution, found: Array) -> float:
    """Missing values are one more group. Unseen ones join the rare categories."""
    known = _training_shares(column, training)
    trained_rows = sum(training.counts) + training.rare_rows
    shares = np.array([np.append(known, column.missing_rate), found / found.sum()])
    if column.is_categorical:
        order = np.argsort(-known[:-1], kind="stable")
        rest = shares[:, [*order[_MOST_GROUPS:], -2]].sum(axis=1)
        shares = np.column_stack([shares[:, order[:_MOST_GROUPS]], rest, shares[:, -1]])
    # An empty group counts as half a row, so that a small table does not seem to have drifted.
    before, after = shares.clip(max(_LEAST_SHARE, 0.5 / min(found.sum(), trained_rows or np.inf)))
    return float((after - before) @ np.log(after / before))
