"""Why a row got its prediction."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.routing import first_forks, route
from .._algorithm.tree import UNSEEN
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.schema import Column
from .words import DEFAULT_RULE, Words

_MOST_PARTS = 8  # of a shared row that are spelled out
LACKS = ("", "unknown", "unseen")


def lack_of(column: Column, values: Array) -> Array:
    """For each value, the index in LACKS of why a test cannot read it."""
    return np.asarray(np.isnan(values) + 2 * (column.is_categorical & (values == UNSEEN)))


class Paths:
    def __init__(self, fitted: FittedLeaves) -> None:
        self._fitted, self._words = fitted, Words(fitted, brief=isinstance(fitted, FittedTree))
        self._whole = lru_cache(1 << 17)(self._whole_path)
        if isinstance(fitted, FittedTree):
            self._conditions_from = lru_cache(1 << 10)(fitted.conditions_from)

    def explain(self, values: Array, node_ids: Array) -> pa.Array:
        """`node_ids` are the rows' nodes or rules."""
        distinct, inverse = np.unique(node_ids, return_inverse=True)
        texts = [self._whole(node_id) for node_id in distinct.tolist()]
        if isinstance(self._fitted, FittedTree) and self._fitted.shares_rows:
            forks = first_forks(self._fitted.tree, values)
            for arrivals in route(self._fitted.tree, values, np.ones(len(node_ids))):
                shared = arrivals[arrivals["weight"] < 1]
                for parts in filter(
                    len, np.split(shared, 1 + np.flatnonzero(np.diff(shared["row"])))
                ):
                    row = parts["row"][0]
                    inverse[row] = len(texts)
                    texts.append(self._shared_path(self._fitted, parts, values[:, row], forks[row]))
        elif isinstance(self._fitted, FittedTree):
            self._name_lacks(self._fitted, values, node_ids, texts, inverse)
        return pa.array(texts, pa.string()).take(inverse)

    def _name_lacks(
        self, fitted: FittedTree, values: Array, node_ids: Array, texts: list[str], inverse: Array
    ) -> None:
        """Where a value could not be read, say so in place of the condition that it joined."""
        used = fitted.used_features
        lacks = np.array(
            [lack_of(fitted.schema.features[each], values[each]) for each in used], np.int32
        )
        rows = np.flatnonzero(lacks.any(axis=0)) if used else np.empty(0, int)
        if not len(rows):
            return
        patterns, indexes = np.unique(
            np.vstack([node_ids[rows], lacks[:, rows]]).T, axis=0, return_inverse=True
        )
        inverse[rows] = len(texts) + indexes.ravel()
        for pattern, path in zip(
            patterns, map(self._conditions_from(0), patterns[:, 0]), strict=True
        ):
            own = (LACKS[pattern[1 + used.index(step.feature)]] for step in path)
            steps = (
                f"{self._words.name(step.feature)} is {lack}"
                if lack
                else self._words.condition(step)
                for step, lack in zip(path, own, strict=True)
            )
            texts.append(" and ".join(steps))

    def _whole_path(self, node_id: int) -> str:
        if isinstance(self._fitted, FittedRules):
            conditions = self._words.all_of(self._fitted.conditions(node_id))
            return (
                f"Rule {node_id}: {conditions}" if conditions else f"Default class ({DEFAULT_RULE})"
            )
        assert isinstance(self._fitted, FittedTree)
        return self._steps(self._fitted, 0, node_id) or "always"

    def _steps(self, fitted: FittedTree, top: int, end: int) -> str:
        steps = list(map(self._words.condition, self._conditions_from(top)(end)))
        feature = fitted.tree.nodes["feature"][end]
        if feature >= 0:
            steps.append(f"{self._words.name(feature)} has a value that no training row had here")
        return " and ".join(steps)

    def _lack(self, feature: int, values: Array) -> str:
        """Why a test cannot read the row's value, or nothing if it can."""
        return LACKS[int(lack_of(self._fitted.schema.features[feature], values[feature]))]

    def _shared_path(self, fitted: FittedTree, parts: Array, values: Array, fork: int) -> str:
        """`fork` is the first test that shares the row."""
        heaviest = parts[np.lexsort((parts["node"], -parts["weight"]))][:_MOST_PARTS]
        paths = map(self._conditions_from(fork), heaviest["node"].tolist())
        unknown = dict.fromkeys(
            step.feature for path in paths for step in path if self._lack(step.feature, values)
        )
        shares = [
            f"{100 * weight:.3g}% as ({self._steps(fitted, fork, node)}) "
            f"-> {self._words.prediction(node)}"
            for _, node, weight, _ in heaviest.tolist()
        ]
        if len(parts) > len(heaviest):
            rest = 1 - heaviest["weight"].sum()
            shares.append(f"{100 * rest:.3g}% over {len(parts) - len(heaviest):,} more leaves")
        known = list(map(self._words.condition, self._conditions_from(0)(fork)))
        missing = [
            f"{self._words.name(feature)} is {self._lack(feature, values)}" for feature in unknown
        ]
        return f"{' and '.join(known + missing)}, so the row is shared: {'; '.join(shares)}"
