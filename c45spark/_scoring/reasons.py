"""The conditions on a row's own path that raised its estimate."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.steps import Rises, add_rises, new_rises, strongest
from .._model.description import Description
from .._model.reasons import ReasonWords, Step
from .paths import Lack, lacks_of

_REMEMBERED_REASONS = 2**17


class _Reason(NamedTuple):
    """All that the words of a reason depend on."""

    tree: int
    node: int  # The step into it raised the estimate.
    column: int
    is_merged: int  # 1 if the feature's earlier steps that raised it join in.
    lack: int
    code: int  # Of the row's category, or else 0.


class Reasons:
    def __init__(self, description: Description, most: int) -> None:
        self._description, self._most = description, most
        self._words, features = ReasonWords(description), description.schema.features
        self._steps = self._words.steps
        self._shares = description.votes.shares.tolist() if description.votes else [1.0]
        self._inputs = np.array(description.inputs, np.intp)
        self._is_categorical = np.array(
            [features[each].is_categorical for each in description.inputs], bool
        )
        self._remembered_words = lru_cache(_REMEMBERED_REASONS)(self._in_words)

    def of_rows(self, values: Array, columns: Array) -> pa.Array:
        """For each row, a list of conditions, the strongest first.

        `columns` names, for each row, the column of the estimates to explain.
        """
        rises = new_rises(len(columns), self._description.inputs, len(values))
        for number, (tree, steps) in enumerate(
            zip(self._description.trees, self._steps, strict=True)
        ):
            add_rises(
                tree.branches.tree, steps, number, self._shares[number], values, columns, rises
            )
        chosen = strongest(rises, self._most)
        rows, inputs = np.nonzero(chosen >= 0)[0], chosen[chosen >= 0]
        reasons, numbers = _distinct(self._fields(rises, values, columns, rows, inputs))
        texts = pa.array(list(map(self._remembered_words, reasons)), pa.string())
        offsets = np.append(0, np.cumsum(np.bincount(rows, minlength=len(columns))))
        return pa.ListArray.from_arrays(offsets.astype(np.int32), texts.take(numbers))

    def _fields(
        self, rises: Rises, values: Array, columns: Array, rows: Array, inputs: Array
    ) -> list[Array]:
        """Those of a `_Reason`, for each pair of a row and an input.

        Only a row with one path has its steps merged. Any other gets the greatest.
        """
        found = rises.by_input.ravel().take(rows * len(self._inputs) + inputs)
        is_merged = ~rises.is_shared[rows] & (len(self._steps) == 1)
        nodes = np.where(is_merged, found["deepest"], found["node"])
        cells, is_categorical = values[self._inputs[inputs], rows], self._is_categorical[inputs]
        lacks = lacks_of(cells, is_categorical)
        codes = np.where(is_categorical & (lacks == Lack.NONE), cells, 0).astype(np.int32)
        return [found["tree"], nodes, columns[rows], is_merged.astype(np.int8), lacks, codes]

    def _in_words(self, reason: _Reason) -> str:
        tree = self._description.trees[reason.tree]
        feature = tree.branches.into(reason.node).condition.feature
        if reason.lack:
            return f"{tree.wording.names.of_feature(feature)} is {Lack(reason.lack)}"
        step = Step(reason.tree, reason.node, reason.column)
        text = self._words.of_step(step, bool(reason.is_merged))
        return text or self._words.of_category(feature, reason.code)


def _distinct(fields: list[Array]) -> tuple[list[_Reason], Array]:
    """The different reasons among many, and the number of each one's."""
    shape = [int(each.max(initial=0)) + 1 for each in fields]
    numbers, places = pd.factorize(np.ravel_multi_index(fields, shape))
    distinct = np.column_stack(np.unravel_index(places, shape)).tolist()
    return [_Reason(*each) for each in distinct], numbers
