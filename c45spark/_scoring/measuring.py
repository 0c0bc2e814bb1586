"""The one pass behind every metric: some models, on some rows, with those rows' weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from .._algorithm.jit import Array
from .._backends.interface import Merge, Result
from .._errors import InputError, warn
from .._schema.columns import Column
from .._targets.sums import LabelledBlock, ScoredGroups, Sums
from .._targets.target import Target


class Measurable(Protocol):
    """A fitted model, or the scores that one has left in a table."""

    @property
    def target(self) -> Target: ...

    def score_groups(self, values: Array) -> Iterator[ScoredGroups]: ...


class LabelledRows(ABC):
    """Rows with their labels and weights, wherever they are."""

    label: Column
    weight_name: str | None

    @abstractmethod
    def sum(
        self, count: Callable[[Iterator[LabelledBlock]], Result], merge: Merge[Result]
    ) -> Result | None:
        """Merge each task's count of its blocks. It may be None if there are no rows."""


def measure(rows: LabelledRows, models: Sequence[Measurable]) -> list[Sums]:
    """The sums of each model. The rows must be encoded as all of the models read them."""
    label, weight_name = rows.label, rows.weight_name

    def count(blocks: Iterator[LabelledBlock]) -> list[Sums]:
        totals = [model.target.new_sums(label, weight_name) for model in models]
        for block in blocks:
            for sums, model in zip(totals, models, strict=True):
                sums.add(block, model.score_groups(block.rows.values))
        return totals

    def merge(one: list[Sums], other: list[Sums]) -> list[Sums]:
        return [first.merge(second) for first, second in zip(one, other, strict=True)]

    return rows.sum(count, merge) or count(iter([]))


def measure_one(rows: LabelledRows, model: Measurable) -> Sums:
    """It refuses a table with no labelled row, and says how many rows had no label."""
    [sums], name = measure(rows, [model]), rows.label.name
    if sums.weight == 0:
        raise InputError(f"The table is empty, or has no label in {name!r}. Check the input.")
    warn_of_unlabelled(sums)
    return sums


def warn_of_unlabelled(sums: Sums) -> None:
    if sums.unlabelled:
        warn(f"Skipped {sums.unlabelled:,} rows with no label in {sums.label.name!r}.")
