"""How well a model does for each value of a column, such as a month or a region."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._data.blocks import Texts
from .._data.fields import FEATURE_KINDS, Fields, column_of
from .._errors import InputError, without_warnings
from .._model.fitted import Fitted
from .._schema.columns import NUMBER, Column, Schema
from .._targets.sums import Sums
from .one_pass import Accumulator, TableBatch, TableRows

_MOST_GROUPS = 1000
_ByValue = dict[Hashable, Sums]  # None stands for a missing value.


def column_to_group_by(fields: Fields, name: object) -> Column:
    if not isinstance(name, str):
        raise InputError(f"by must be the name of one column, not {name!r}.")
    field = fields.require(name, "by", FEATURE_KINDS)
    column = column_of(field, field.kind == NUMBER)  # As codes, long whole numbers stay apart.
    return replace(column, categories=field.order)


class SumsByGroup(Accumulator[TableBatch, _ByValue]):
    """The column must be among the first side's `others`."""

    def __init__(self, rows: TableRows, fitted: Fitted, column: Column, time_zone: str) -> None:
        self._fitted, self._label, self._weight_name = fitted, rows.label(0), rows.weight_name
        self._column, self._schema = column, Schema((column,), column, time_zone)

    def count(self, batch: TableBatch) -> _ByValue:
        return self.add({}, batch)

    def add(self, total: _ByValue, batch: TableBatch) -> _ByValue:
        block = batch.labelled(0)
        for value, rows in self._groups(batch):
            if value not in total:
                total[value] = self._fitted.target.new_sums(self._label, self._weight_name)
                self._check_count(len(total))
            own = block.take(rows)
            total[value].add(own, self._fitted.score_groups(own.rows.values))
        return total

    def merge(self, one: _ByValue, other: _ByValue) -> _ByValue:
        for value, sums in other.items():
            one[value] = one[value].merge(sums) if value in one else sums
        self._check_count(len(one))
        return one

    def table(self) -> pd.DataFrame:
        """A row for each value, in order, and a last one for the rows that have none."""
        total = {value: sums for value, sums in (self.total or {}).items() if sums.rows}
        values = _in_order([value for value in total if value is not None])
        places = {value: place for place, value in enumerate(self._column.categories)}
        values.sort(key=lambda value: places.get(value, 0))  # The table may declare an order.
        values += [None] if None in total else []
        with without_warnings():  # The sums of all rows give them.
            figures = [total[value].figures() for value in values]
        index = pd.Index(values, dtype=object, name=self._column.name)
        # Beside a missing value, whole numbers would become floats.
        return pd.DataFrame(figures, index if None in values else index.infer_objects())

    def _groups(self, batch: TableBatch) -> Iterator[tuple[Hashable, Array]]:
        """Each value, and its places among the rows that have a label."""
        cells = batch.cells_of(self._column)
        keys = (cells.codes if isinstance(cells, Texts) else cells)[batch.has_label]
        distinct, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
        self._check_count(len(distinct))
        rows = np.split(np.argsort(places, kind="stable"), np.cumsum(counts)[:-1])
        for key, own in zip(distinct.tolist(), rows, strict=False):
            if isinstance(cells, Texts):
                yield self._column.parse(cells.dictionary[key].as_py()) if key >= 0 else None, own
            else:
                yield None if np.isnan(key) else self._schema.decode(0, key), own

    def _check_count(self, count: int) -> None:
        if count > _MOST_GROUPS:
            raise InputError(
                f"by names {self._column.name!r}, which has over {_MOST_GROUPS:,} values. Make a "
                "column of its months, bands or larger groups, and name that."
            )


def _in_order(values: list[Any]) -> list[Any]:
    """Numbers that a file has left as text go by their size."""
    try:
        return sorted(sorted(values), key=float)
    except (TypeError, ValueError):
        return sorted(values)
