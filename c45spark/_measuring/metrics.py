"""How well models do on labelled rows: in all, and at each node."""

from collections.abc import Iterator
from typing import Any, Protocol

from .._algorithm.jit import Array
from .._backends.interface import add_each
from .._errors import InputError, warn
from .._model.fitted_leaves import FittedLeaves
from .._targets.sums import NodeSums, ScoredGroups, Sums
from .._targets.target import Target
from .one_pass import Accumulator, Batch, MeasuredRows


class Measurable(Protocol):
    """A fitted model, or the scores that one has left in a table."""

    @property
    def target(self) -> Target: ...

    def score_groups(self, values: Array) -> Iterator[ScoredGroups]: ...


class MetricSums(Accumulator[Batch, Sums]):
    def __init__(self, rows: MeasuredRows[Batch], model: Measurable, side: int = 0) -> None:
        self._model, self._side = model, side
        self._label, self._weight_name = rows.label(side), rows.weight_name

    def count(self, batch: Batch) -> Sums:
        return self.add(self._new_sums(), batch)

    def add(self, total: Sums, batch: Batch) -> Sums:
        block = batch.labelled(self._side)
        total.add(block, self._model.score_groups(block.rows.values))
        return total

    def merge(self, one: Sums, other: Sums) -> Sums:
        return one.merge(other)

    @property
    def sums(self) -> Sums:
        return self.total or self._new_sums()

    def checked(self) -> Sums:
        """It refuses a table with no labelled row, and says how many rows had no label."""
        if self.sums.weight == 0:
            name = self._label.name
            raise InputError(f"The table is empty, or has no label in {name!r}. Check the input.")
        self.warn_of_unlabelled()
        return self.sums

    def warn_of_unlabelled(self) -> None:
        if self.sums.unlabelled:
            warn(f"Skipped {self.sums.unlabelled:,} rows with no label in {self._label.name!r}.")

    def _new_sums(self) -> Sums:
        return self._model.target.new_sums(self._label, self._weight_name)


class SumsByNode(Accumulator[Batch, list[Array]]):
    """Of the first side. A shared row counts where most of it ends."""

    def __init__(self, rows: MeasuredRows[Batch], fitted: FittedLeaves) -> None:
        self.fitted, self._label_name = fitted, rows.label(0).name
        self._columns = fitted.shown_columns(fitted.estimates)

    def count(self, batch: Batch) -> list[Array]:
        fitted, block = self.fitted, batch.labelled(0)
        nodes = fitted.main_nodes(block.rows.values)
        return fitted.target.sums_by_node(nodes, block, fitted.stats, self._columns, fitted.rates)

    def merge(self, one: list[Array], other: list[Array]) -> list[Array]:
        return add_each(one, other)

    def checked(self) -> NodeSums:
        name = self._label_name
        if self.total is None or not self.total[0][:, :-1].any():
            raise InputError(
                f"The table is empty, or has no label in {name!r} that the model knows."
            )
        sums = self.total[0]
        if self.fitted.target.decision and (unseen := sums[:, -1].sum()):
            warn(f"{unseen / sums.sum():.1%} of the labels in {name!r} are unseen.")
        return self.fitted.target.as_node_sums(self.total)


def measure_one(rows: MeasuredRows[Any], model: Measurable, *others: Accumulator[Any, Any]) -> Sums:
    """The others share the pass."""
    metrics = MetricSums(rows, model)
    rows.measure(metrics, *others)
    rows.warn_of_unseen()
    return metrics.checked()


def count_by_node(rows: MeasuredRows[Batch], fitted: FittedLeaves) -> NodeSums:
    by_node = SumsByNode(rows, fitted)
    rows.measure(by_node)
    rows.warn_of_unseen()
    return by_node.checked()
