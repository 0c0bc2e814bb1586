"""The conditions that led each row to its prediction, in words."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache

import numpy as np
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.routing import first_forks, route
from .._algorithm.tree import UNSEEN
from .._model.description import DescribedRules, DescribedTree, Description
from .._model.wording import ALWAYS, DEFAULT_RULE

_MOST_PARTS = 8  # So many parts of a shared row are spelled out.
_REMEMBERED_PATHS, _REMEMBERED_FORKS = 2**17, 2**10


class Lack(IntEnum):
    """Why a test cannot read a value."""

    NONE = 0
    UNKNOWN = 1
    UNSEEN = 2

    def __str__(self) -> str:
        return self.name.lower()


def lacks_of(values: Array, is_categorical: Array | bool) -> Array:
    lacks = np.zeros(len(values), np.int8)
    lacks[np.isnan(values)] = Lack.UNKNOWN
    lacks[is_categorical & (values == UNSEEN)] = Lack.UNSEEN
    return lacks


class Paths(ABC):
    def __init__(self) -> None:
        self._remembered_path = lru_cache(_REMEMBERED_PATHS)(self._path_to)

    def of_rows(self, values: Array, node_ids: Array) -> pa.Array:
        """`node_ids` are the rows' nodes or rules."""
        distinct, indexes = np.unique(node_ids, return_inverse=True)
        texts = list(map(self._remembered_path, distinct.tolist()))
        for rows, text in self._paths_with_lacks(values, node_ids):
            indexes[rows] = len(texts)
            texts.append(text)
        return pa.array(texts, pa.string()).take(indexes)

    @abstractmethod
    def _path_to(self, node_id: int) -> str: ...

    def _paths_with_lacks(self, values: Array, node_ids: Array) -> Iterable[tuple[Array, str]]:
        """Rows whose node alone does not tell their path, with that path."""
        return ()


def paths_for(description: Description) -> Paths:
    if description.rules:
        return _RulePaths(description.rules)
    [tree] = description.trees
    kind = _SharedPaths if tree.branches.shares_rows else _WholePaths
    return kind(tree, description)


class _RulePaths(Paths):
    def __init__(self, rules: DescribedRules) -> None:
        super().__init__()
        self._rules = rules

    def _path_to(self, node_id: int) -> str:
        conditions = self._rules.wording.all_of(self._rules.conditions[node_id])
        return f"Rule {node_id}: {conditions}" if conditions else f"Default class ({DEFAULT_RULE})"


class _TreePaths(Paths):
    def __init__(self, tree: DescribedTree, description: Description) -> None:
        super().__init__()
        self._branches, self._outcomes = tree.branches, tree.outcomes
        self._wording = tree.wording.brief()
        self._inputs, self._features = description.inputs, description.schema.features
        self._conditions_from = lru_cache(_REMEMBERED_FORKS)(tree.branches.conditions_from)

    def _path_to(self, node_id: int) -> str:
        return self._steps(0, node_id) or ALWAYS

    def _steps(self, top: int, end: int) -> str:
        steps = list(map(self._wording.condition, self._conditions_from(top)(end)))
        if not self._branches.is_leaf(end):
            name = self._wording.names.of_feature(self._branches.features[end])
            steps.append(f"{name} has a value that no training row had here")
        return " and ".join(steps)

    def _lacks(self, values: Array) -> Array:
        """Those of each input, as (inputs, rows)."""
        lacks = np.empty((len(self._inputs), values.shape[1]), np.int8)
        for own, feature in zip(lacks, self._inputs, strict=True):
            own[:] = lacks_of(values[feature], self._features[feature].is_categorical)
        return lacks

    def _lacks_in_words(self, lacks: Array) -> dict[int, str]:
        """By feature, for one row."""
        return {
            feature: f"{self._wording.names.of_feature(feature)} is {Lack(lack)}"
            for feature, lack in zip(self._inputs, lacks.tolist(), strict=True)
            if lack
        }


class _WholePaths(_TreePaths):
    """Of a tree in which every row has one leaf."""

    def _paths_with_lacks(self, values: Array, node_ids: Array) -> Iterator[tuple[Array, str]]:
        """Where a value could not be read, say so in place of the condition that it joined."""
        lacks = self._lacks(values)
        rows = np.flatnonzero(lacks.any(axis=0))
        if len(rows) == 0:
            return
        cases = np.column_stack([node_ids[rows], lacks[:, rows].T])
        distinct, indexes, counts = np.unique(
            cases, axis=0, return_inverse=True, return_counts=True
        )
        by_case = np.split(rows[np.argsort(indexes.ravel())], np.cumsum(counts)[:-1])
        for case, own_rows in zip(distinct, by_case, strict=True):
            lacking = self._lacks_in_words(case[1:])
            path = self._conditions_from(0)(case[0])
            steps = (lacking.get(step.feature) or self._wording.condition(step) for step in path)
            yield own_rows, " and ".join(steps)


class _SharedPaths(_TreePaths):
    """Of a tree that shares a row with a missing value among its branches."""

    def _paths_with_lacks(self, values: Array, node_ids: Array) -> Iterator[tuple[Array, str]]:
        tree, lacks = self._branches.tree, self._lacks(values)
        forks = first_forks(tree, values)
        for arrivals in route(tree, values, np.ones(len(node_ids))):
            shared = arrivals[arrivals["weight"] < 1]
            by_row = np.split(shared, 1 + np.flatnonzero(np.diff(shared["row"])))
            for parts in filter(len, by_row):
                row = parts["row"][0]
                yield row, self._shared_path(parts, lacks[:, row], forks[row])

    def _shared_path(self, parts: Array, lacks: Array, fork: int) -> str:
        """`fork` is the first test that shares the row."""
        heaviest = parts[np.lexsort((parts["node"], -parts["weight"]))][:_MOST_PARTS]
        lacking, missing, shares = self._lacks_in_words(lacks), [], []
        for node, weight in heaviest[["node", "weight"]].tolist():
            path = self._conditions_from(fork)(node)
            missing += [lacking[step.feature] for step in path if step.feature in lacking]
            steps, prediction = self._steps(fork, node), self._outcomes.in_words(node)
            shares.append(f"{100 * weight:.3g}% as ({steps}) -> {prediction}")
        if len(parts) > len(heaviest):
            rest = 1 - heaviest["weight"].sum()
            shares.append(f"{100 * rest:.3g}% over {len(parts) - len(heaviest):,} more leaves")
        known = map(self._wording.condition, self._conditions_from(0)(fork))
        before = " and ".join([*known, *dict.fromkeys(missing)])
        return f"{before}, so the row is shared: {'; '.join(shares)}"
