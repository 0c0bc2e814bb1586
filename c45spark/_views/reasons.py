"""The conditions that count most against a row."""

from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.contributions import Explanation
from .._algorithm.jit import Array
from .._model.conditions import Condition
from .._model.fitted import FittedFromTrees
from .paths import LACKS, lack_of
from .words import Words

_ROUNDING = 1e-9  # As a share of the estimates' range, a smaller contribution is none.
_MOST_VALUES = 5  # Of a larger set, a reason names only the row's own value.


class Reasons:
    def __init__(self, fitted: FittedFromTrees, most: int) -> None:
        self._fitted, self._most, self._words = fitted, most, list(map(Words, fitted.members))
        self._least = _ROUNDING * (np.ptp(fitted.members[0].estimates) or 1)
        self._first_nodes = np.cumsum([0, *(len(tree.tree.nodes) for tree in fitted.members)])
        self._text = lru_cache(1 << 17)(self._describe)

    def explain(self, values: Array, found: Explanation) -> pa.Array:
        """For each row, a list of the conditions that raise its estimate, the strongest first."""
        fitted = self._fitted
        order = np.argsort(-found.contributions, axis=1, kind="stable")[:, : self._most]
        counts_against = np.take_along_axis(found.contributions, order, axis=1) > self._least
        rows, tested = np.nonzero(counts_against)[0], order[counts_against]
        texts, indexes = list[str](), np.empty(len(rows), np.int32)
        for index, feature in enumerate(fitted.used_features):
            column, own = fitted.schema.features[feature], np.flatnonzero(tested == index)
            cells = values[feature].take(rows[own])
            lacks = lack_of(column, cells)
            # A case is a witness, with a category's code or, negated, what the value lacks.
            details = np.where(lacks, -lacks, cells if column.is_categorical else 0).astype(
                np.int64
            )
            codes, cases = pd.factorize(
                found.witnesses[rows[own], index].astype(np.int64) << 32 | details + 2
            )
            indexes[own] = len(texts) + codes
            texts += [
                self._text(feature, case >> 32, (case & 2**32 - 1) - 2) for case in cases.tolist()
            ]
        offsets = np.append(0, np.cumsum(counts_against.sum(axis=1))).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, pa.array(texts, pa.string()).take(indexes))

    def _describe(self, feature: int, witness: int, detail: int) -> str:
        member = int(np.searchsorted(self._first_nodes, witness, "right")) - 1
        tree, words = self._fitted.members[member], self._words[member]
        if detail < 0:
            return f"{words.name(feature)} is {LACKS[-detail]}"
        column, own_value = (
            self._fitted.schema.features[feature],
            Condition(feature, codes=frozenset([detail])),
        )
        path = next(tree.conditions_of([witness - self._first_nodes[member]]))
        condition = next((each for each in path if each.feature == feature), own_value)
        if condition.codes is not None and not column.ordered:
            allowed = frozenset(condition.allowed(column.code_count))
            if len(allowed) < column.code_count:
                condition = (
                    own_value if len(allowed) > _MOST_VALUES else Condition(feature, codes=allowed)
                )
        return words.condition(condition._replace(missing=None))
