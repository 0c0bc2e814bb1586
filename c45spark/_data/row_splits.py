"""How a table's rows are split into those that are trained on and those that are held out.

Every hold-out and fold is drawn here. Retraining has a hash of its own, which stores depend on.

Each row has a position, and a draw holds out a range of positions. The position is a random
number from the row's content or from its group, or else it is the row's time.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._errors import InputError
from .._schema.columns import DATE, NUMBER, Column
from .._schema.roles import COUNT, TIME, Role
from .blocks import HELD_OUT, TRAINING, Block, as_exact_doubles
from .row_keys import seeded
from .sketches import Sample


class Purpose(IntEnum):
    """Why rows are held out. Each purpose draws independently of the others, from one seed."""

    VALIDATION = 0  # To prune by, or to stop boosting.
    TEST = 1
    FOLDS = 2
    HONESTY = 3  # To give effects or ranges, which the rows that chose the tests would flatter.


class Draw(NamedTuple):
    """A share of the rows to hold out, for a table that is not yet known."""

    seed: int
    purpose: Purpose
    at_random: tuple[float, ...]  # The shares at which a random order of the rows is cut, 0 to 1.
    in_time: tuple[float, ...]  # The same, for their order in time.
    number: int = 0  # Of the part. In time it is the next, since the first can only be trained on.
    is_held_out: bool = True  # Otherwise it stands for the rows to train on.


@dataclass(frozen=True)
class RowSet:
    """The rows of one part of a table that all the draws choose, each among those before it."""

    part: int = TRAINING
    draws: tuple[Draw, ...] = ()

    def hold_out(self, purpose: Purpose, seed: int, share: float) -> "RowSplit":
        return self._split(Draw(seed, purpose, at_random=(0, share, 1), in_time=(0, 1 - share, 1)))

    @property
    def honest_draw(self) -> Draw | None:
        return next((each for each in self.draws if each.purpose is Purpose.HONESTY), None)

    def folds(self, seed: int, count: int) -> list["RowSplit"]:
        at_random = tuple(number / count for number in range(count + 1))
        in_time = tuple(number / (count + 1) for number in range(count + 2))
        draws = (Draw(seed, Purpose.FOLDS, at_random, in_time, number) for number in range(count))
        return list(map(self._split, draws))

    def _split(self, draw: Draw) -> "RowSplit":
        return RowSplit(
            training=replace(self, draws=(*self.draws, draw._replace(is_held_out=False))),
            held_out=replace(self, draws=(*self.draws, draw)),
        )


class RowSplit(NamedTuple):
    training: RowSet
    held_out: RowSet


ALL_ROWS = RowSet()  # But for the marked ones.
MARKED_ROWS = RowSet(HELD_OUT)  # Those that validationIndicatorCol marks.


class _Range(NamedTuple):
    """A draw, as positions in one table."""

    draw: Draw
    start: float
    end: float
    by_time: bool = False
    gap: float = 0.0

    def positions(self, keys: Array) -> Array:
        if self.by_time:
            return keys
        return _uniform(keys.astype(np.uint64), self.draw.seed ^ self.draw.purpose)

    def chooses(self, keys: Array) -> Array:
        positions = self.positions(keys)
        is_inside = (positions >= self.start) & (positions < self.end)
        if self.draw.is_held_out:
            return np.asarray(is_inside)
        return np.asarray(positions < self.start - self.gap if self.by_time else ~is_inside)


@dataclass(frozen=True)
class RowFilter:
    """Finds the rows of a set in one table's blocks."""

    part: int = TRAINING
    ranges: tuple[_Range, ...] = ()
    role: Role | None = None  # Whose column gives the positions. With none, the content does.
    is_empty: bool = False  # Too few groups or times, or too wide a gap, leave a fold no rows.
    of_counts: Draw | None = None  # It divides each row's count between its two sides.

    @property
    def takes_all(self) -> bool:
        return not (self.ranges or self.of_counts)

    def with_own_counts(self, block: Block) -> Block:
        """A row that is drawn whole would weigh on one side as much as all that it stands for."""
        if not self.of_counts:
            return block
        draw, counts = self.of_counts, block.counts
        share, seed = draw.at_random[1], draw.seed ^ draw.purpose
        # This is Box and Muller's normal draw, which stands in for a binomial one.
        radii = np.sqrt(-2 * np.log1p(-_uniform(block.keys, seed)))
        normals = radii * np.cos(2 * np.pi * _uniform(~block.keys, seed))
        drawn = counts * share + normals * np.sqrt(counts * share * (1 - share))
        held_out = np.rint(drawn).clip(0, counts)
        own = held_out if draw.is_held_out else counts - held_out
        return replace(
            block, weights=block.weights / counts * own, roles=block.roles | {COUNT: own}
        )

    def chosen(self, block: Block) -> Array | None:
        """The indexes of its rows in the set, or None if all are. It must have its own counts."""
        if self.takes_all:
            return None
        keys = block.roles[self.role] if self.role else block.keys
        choices = [each.chooses(keys) for each in self.ranges]
        return np.flatnonzero(np.all([*choices, block.counts > 0], axis=0))


def _uniform(keys: Array, seed: int) -> Array:
    return np.asarray(as_exact_doubles(seeded(keys, seed)) / 2**53)


def by_content(row_set: RowSet, has_counts: bool) -> RowFilter:
    of_counts = row_set.honest_draw if has_counts else None
    ranges = tuple(
        _Range(draw, draw.at_random[draw.number], draw.at_random[draw.number + 1])
        for draw in row_set.draws
        if draw is not of_counts
    )
    return RowFilter(row_set.part, ranges, of_counts=of_counts)


def without_time(rows: int, name: str) -> InputError:
    return InputError(
        f"{rows:,} rows have no time in {name!r}, so they are neither early nor late. Fill it in, "
        "or filter those rows out."
    )


def gap_in(column: Column, gap: float | str | None) -> float:
    """In the unit of the column's numbers. For dates, a plain number is days."""
    if not gap:
        return 0.0
    if isinstance(gap, str) and column.kind != NUMBER:
        unit = pd.Timedelta(days=1) if column.kind == DATE else pd.Timedelta(microseconds=1)
        return float(pd.Timedelta(gap) / unit)
    if not isinstance(gap, str) and column.kind in (NUMBER, DATE):
        return gap
    wanted = "a number in its unit" if column.kind == NUMBER else "a duration, such as '7 days'"
    raise InputError(f"gap is {gap!r}, but {column.name!r} holds a {column.kind}. Give {wanted}.")


def by_column(row_set: RowSet, role: Role, name: str, sample: Sample, gap: float) -> RowFilter:
    """The ranges follow the `sample` of the column, so that few groups still divide evenly."""
    [keys], rows, ranges = sample.values, sample.copies, []
    by_time = role == TIME
    of_counts = row_set.honest_draw if by_time else None  # Both its sides need all the times.
    for draw in (each for each in row_set.draws if each is not of_counts):
        whole = _Range(draw, -np.inf, np.inf, by_time, gap)
        positions, indexes = np.unique(whole.positions(keys), return_inverse=True)
        if len(positions) < 2:
            raise InputError(
                f"{role.param} names {name!r}, which has too few different values "
                "to hold some out. Name a finer column, or use fewer folds."
            )
        shares = draw.in_time if by_time else draw.at_random
        cuts = _cuts_at(shares, positions, np.bincount(indexes, rows))
        part = draw.number + 1 if by_time else draw.number
        ranges.append(whole._replace(start=cuts[part], end=cuts[part + 1]))
        kept = ranges[-1].chooses(keys)
        keys, rows = keys[kept], rows[kept]
    return RowFilter(row_set.part, tuple(ranges), role, not len(keys), of_counts)


def _cuts_at(shares: tuple[float, ...], positions: Array, rows: Array) -> list[float]:
    """The positions below which about those shares of the rows lie.

    Every part between two cuts gets a position, if there are enough of them.
    """
    shares_below, inner = np.cumsum(rows)[:-1] / rows.sum(), shares[1:-1]
    cuts, last = [-np.inf], 0
    for number, share in enumerate(inner):
        nearest = 1 + int(np.abs(shares_below - share).argmin())
        latest = len(positions) - (len(inner) - number)
        last = max(1, min(max(nearest, last + 1), latest))
        cuts.append(float(positions[last]))
    return [*cuts, np.inf]
