"""What every target's metrics are made from: scored rows, and sums that merge across tasks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import reduce
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._schema.columns import Column, Value
from .._schema.roles import COUNT, GROUP, Role
from .effective_rows import kish_rows, rows_worth


class ScoredGroups(NamedTuple):
    """Some rows, in groups that have the same estimates."""

    rows: Array
    groups: Array  # Of each row.
    estimates: Array  # (groups, classes) probabilities, or (groups, 1) means
    choices: Array  # The index of each group's class.


_MANTISSA_STEPS = 256
NOISE_OF_ERROR = 0.02  # Of a model's error.


class LabelledBlock(NamedTuple):
    rows: Rows  # Those that have a label.
    roles: Mapping[Role, Array] = {}
    unlabelled: int = 0  # How many others there were.
    unseen_classes: Sequence[Value] = ()  # Their targets follow those of the model's classes.

    def take(self, chosen: Array) -> "LabelledBlock":
        roles = {role: values[chosen] for role, values in self.roles.items()}
        return self._replace(rows=self.rows.take(chosen), roles=roles, unlabelled=0)

    @property
    def counts(self) -> Array | None:
        """How many rows each stands for. Its weight is that of them all."""
        return self.roles.get(COUNT)

    @property
    def groups(self) -> Array | None:
        """A hash of each row's group."""
        return self.roles.get(GROUP)

    @property
    def row_count(self) -> int:
        return len(self.rows.weights) if self.counts is None else int(self.counts.sum())

    @property
    def squared_weights(self) -> Array:
        """Of the rows that each stands for, summed."""
        squares = self.rows.weights**2
        return squares if self.counts is None else squares / np.maximum(self.counts, 1)


class NodeSums(NamedTuple):
    """Of the rows that end at each node."""

    sums: Array  # As the target's `node_sums` gives them.
    effective_rows: Array  # How many independent rows of equal weight they are worth.

    @staticmethod
    def of(added_up: list[Array]) -> "NodeSums":
        """From the total of a target's `sums_by_node`."""
        sums, weights, squared_weights, *by_group = added_up
        rows = kish_rows(weights, squared_weights)
        return NodeSums(sums, np.minimum(rows, rows_worth(*by_group)) if by_group else rows)


class Summary(Protocol):
    """The figures that a user gets."""

    @property
    def rows(self) -> int: ...

    @property
    def weightCol(self) -> str | None: ...

    def toDict(self) -> dict[str, Any]: ...


def metric_of(summary: Summary, name: str) -> float:
    """NaN where the metric is undefined."""
    value = summary.toDict().get(name)
    return np.nan if value is None else float(value)


def single_figures(summary: Summary) -> dict[str, Any]:
    """Those that each fit one cell of a table."""
    return {
        name: value
        for name, value in summary.toDict().items()
        if name != "weightCol" and not isinstance(value, list | dict)
    }


def none_if_nan(number: float) -> float | None:
    return None if np.isnan(number) else number


def added_by_key(keys: Array, sums: Array) -> tuple[Array, Array]:
    """The distinct keys in rising order, and for each the total of its lines of sums."""
    indexes, distinct = pd.factorize(keys, sort=True)
    return distinct, sums_at(indexes, len(distinct), sums.T)


def sums_at(places: Array, size: int, columns: Iterable[Array]) -> Array:
    """For each place, a line with the total of each column."""
    return np.column_stack([np.bincount(places, column, size) for column in columns])


def first_estimates(size: int, scored: Iterable[ScoredGroups]) -> Array:
    """Of each of a block's rows."""
    estimates = np.empty(size)
    for part in scored:
        estimates[part.rows] = part.estimates[part.groups, 0]
    return estimates


class Terms(ABC):
    """A metric as a weighted sum of one term for each row, which a paired test needs.

    Terms are (metrics, rows), for a weight of 1. More is better.
    """

    metrics: Mapping[str, float]  # Each with the share of its terms' sum that it is.

    @abstractmethod
    def of_model(self, block: LabelledBlock, scored: Iterable[ScoredGroups]) -> Array: ...

    @abstractmethod
    def of_base_rate(self, block: LabelledBlock) -> Array:
        """Those of giving every row the one prediction that does best."""

    @abstractmethod
    def noise(self, metric: str, value: float) -> float:
        """How far apart two fits on equally good rows may be, if one has that value."""


class Sums(ABC):
    def __init__(self, label: Column, weight_name: str | None) -> None:
        self.label, self.weight_name = label, weight_name
        self.rows = self.unlabelled = 0
        self.weight = self.squared_weights = 0.0

    def add(self, block: LabelledBlock, scored: Iterable[ScoredGroups]) -> None:
        """`scored` has each of the block's rows once."""
        self.rows += block.row_count
        self.squared_weights += block.squared_weights.sum()
        self.unlabelled += block.unlabelled
        for part in scored:
            self._add(block, part)
            self.weight += block.rows.weights[part.rows].sum()

    def merge(self, other: Self) -> Self:
        self.rows += other.rows
        self.unlabelled += other.unlabelled
        self.weight += other.weight
        self.squared_weights += other.squared_weights
        return self

    @abstractmethod
    def summary(self) -> Summary: ...

    def summary_beside(self, judge: Self) -> Summary | None:
        """As the judge's model is measured. None if no row has a label that this one knows."""
        return self.summary() if self.weight else None

    def figures(self) -> dict[str, float]:
        """The plain ones, by which groups of rows are compared."""
        summary = self.summary_beside(self)
        figures = single_figures(summary) if summary else {"rows": self.rows}
        return {name: np.nan if value is None else value for name, value in figures.items()}

    @abstractmethod
    def terms(self, judge: Self) -> Terms:
        """For the very rows that were summed, and as the judge's model is measured."""

    @classmethod
    def summary_over(cls, folds: Sequence[Self]) -> Summary:
        """Of the rows of all folds."""
        return reduce(cls.merge, folds[1:], deepcopy(folds[0])).summary()

    @abstractmethod
    def _add(self, block: LabelledBlock, scored: ScoredGroups) -> None: ...


def rounded_coarsely(numbers: Array) -> Array:
    """To within 0.4%, which bounds how many different ones there are."""
    mantissas, exponents = np.frexp(numbers)
    return np.asarray(np.ldexp(np.rint(mantissas * _MANTISSA_STEPS) / _MANTISSA_STEPS, exponents))


def whole_if_possible(counts: Array) -> Array:
    is_whole = (counts == np.rint(counts)).all() and counts.max(initial=0) < 2**63
    return counts.astype(np.int64) if is_whole else counts
