"""The conditions that count most against a row."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.contributions import Explanation
from .._algorithm.jit import Array
from .._model.conditions import Condition
from .._model.description import Description
from .paths import Lack, lacks_of

_ROUNDING = 1e-9  # As a share of the estimates' range, a smaller contribution is none.
_MOST_VALUES = 5  # Of a larger set, a reason names only the row's own value.
_REMEMBERED_REASONS = 2**17


class _Reason(NamedTuple):
    """All that the words of a reason depend on."""

    feature: int
    tree: int
    node: int  # The witness in that tree.
    lack: int
    code: int  # Of the row's category, or else 0.


class Reasons:
    def __init__(self, description: Description, most: int) -> None:
        self._description, self._most = description, most
        self._least = _ROUNDING * (np.ptp(description.trees[0].outcomes.estimates) or 1)
        self._remembered_words = lru_cache(_REMEMBERED_REASONS)(self._in_words)

    def of_rows(self, values: Array, found: Explanation) -> pa.Array:
        """For each row, a list of the conditions that raise its estimate, the strongest first."""
        order = np.argsort(-found.contributions, axis=1, kind="stable")[:, : self._most]
        counts_against = np.take_along_axis(found.contributions, order, axis=1) > self._least
        rows, inputs = np.nonzero(counts_against)[0], order[counts_against]
        texts, indexes = list[str](), np.empty(len(rows), np.int32)
        for index, feature in enumerate(self._description.inputs):
            own = np.flatnonzero(inputs == index)
            witnesses = found.witnesses[:, index].take(rows[own])
            reasons, numbers = self._distinct(feature, witnesses, values[feature].take(rows[own]))
            indexes[own] = len(texts) + numbers
            texts += map(self._remembered_words, reasons)
        offsets = np.append(0, np.cumsum(counts_against.sum(axis=1))).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, pa.array(texts, pa.string()).take(indexes))

    def _distinct(
        self, feature: int, witnesses: Array, values: Array
    ) -> tuple[list[_Reason], Array]:
        """The different reasons of some rows, and the number of each row's."""
        column = self._description.schema.features[feature]
        lacks = lacks_of(column, values)
        codes = np.where(lacks, 0, values) if column.is_categorical else np.zeros(len(values))
        parts = witnesses["tree"], witnesses["node"], lacks, codes.astype(np.int32)
        shape = [int(part.max(initial=0)) + 1 for part in parts]
        numbers, places = pd.factorize(np.ravel_multi_index(parts, shape))
        distinct = np.column_stack(np.unravel_index(places, shape)).tolist()
        return [_Reason(feature, *each) for each in distinct], numbers

    def _in_words(self, reason: _Reason) -> str:
        feature, tree = reason.feature, self._description.trees[reason.tree]
        if reason.lack:
            return f"{tree.wording.names.of_feature(feature)} is {Lack(reason.lack)}"
        column = self._description.schema.features[feature]
        own_value = Condition(feature, codes=frozenset([reason.code]))
        condition = tree.branches.condition_on(feature, reason.node) or own_value
        if condition.codes is not None and not column.ordered:
            allowed = frozenset(condition.allowed(column.code_count))
            if len(allowed) < column.code_count:
                is_long = len(allowed) > _MOST_VALUES
                condition = own_value if is_long else Condition(feature, codes=allowed)
        return tree.wording.condition(condition._replace(missing=None))
