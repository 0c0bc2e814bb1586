"""A test that a person states in the table's own values, as a tree of just that test."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from .._algorithm.single_precision import as_decimals
from .._algorithm.tree import LEAF, ROUTE, UNLISTED, Tree, new_tree
from .._errors import InputError, first_few, suggestion
from .._schema.columns import DATE, DURATION, NUMBER, TIMESTAMP, Column, Schema, Value, value_text
from .._schema.times import MICROSECONDS_A_DAY, from_clock

Cut = Value | date | timedelta | Decimal
Cuts = Cut | Sequence[Cut]  # What `at` may be.
Groups = Sequence[Sequence[Value]]


def cut_at(schema: Schema, feature: int, at: Cuts) -> Tree:
    """Each branch but the last takes the values up to and with its cut."""
    column = schema.features[feature]
    stated: list[Any] = list(at) if _is_list(at) else [at]
    if column.is_categorical and not column.ordered:
        raise InputError(
            f"The values of {column.name!r} have no order, so at= cannot cut them. Use groups=, "
            "or list them in orderedCols and fit again."
        )
    cuts = [
        _code_of(column, each) if column.is_categorical else as_threshold(schema, column, each)
        for each in stated
    ]
    if not cuts or any(low >= high for low, high in pairwise(cuts)):
        raise InputError(f"at= must list one cut or more, in rising order, not {at!r}.")
    branches = {code: bisect_left(cuts, code) for code in range(column.code_count)}
    stump = _stump(feature, len(cuts) + 1, branches)
    stump.nodes["threshold"][0], stump.nodes["band_start"][3:] = cuts[0], cuts[1:]
    return stump


def in_groups(schema: Schema, feature: int, groups: Groups, possible: Collection[int]) -> Tree:
    """A branch for each group, and a last one if any other of the `possible` codes is left."""
    column = schema.features[feature]
    if not column.is_categorical:
        raise InputError(f"{column.name!r} is continuous, so it has no groups. Use at=.")
    branches: dict[int, int] = {}
    for branch, group in enumerate(_as_lists(groups)):
        for value in group:
            if branches.setdefault(_code_of(column, value), branch) != branch:
                raise InputError(f"groups has {value!r} in two groups. Keep it in one.")
    others, last = set(possible) - branches.keys(), max(branches.values()) + 1
    stump = _stump(feature, last + 1 if others else last, branches | dict.fromkeys(others, last))
    if others:
        stump.nodes["rest"][0] = last
    return stump


def _stump(feature: int, branch_count: int, branches: Mapping[int, int]) -> Tree:
    root = new_tree(1 + branch_count, 0)
    node = root.nodes[0]
    node["feature"], node["child_count"], node["route_count"] = feature, branch_count, len(branches)
    node["grouped"], node["rest"], node["runner_up"] = bool(branches), UNLISTED, LEAF
    node["first_child"], node["below"], node["above"] = 1, np.nan, np.nan
    return root._replace(routes=np.array(sorted(branches.items()), ROUTE))


def _is_list(value: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _as_lists(groups: Groups) -> list[list[Value]]:
    listed = list(groups) if _is_list(groups) else []
    lists = [list(group) if _is_list(group) else [] for group in listed]
    if not (lists and all(lists)):
        raise InputError(
            f"groups must be a list of lists of categories, such as [['A', 'B'], ['C']], not "
            f"{groups!r}."
        )
    return lists


def _code_of(column: Column, value: object) -> int:
    value = value.item() if isinstance(value, np.generic) else value
    texts = list(map(value_text, column.categories))
    text = value_text(value) if isinstance(value, Value) else str(value)
    if text in texts:
        return texts.index(text)
    if text in map(value_text, column.pooled) or column.other is not None:
        raise InputError(
            f"{value!r} is pooled with the other rare values of {column.name!r}, so it cannot "
            "have a branch of its own. Lower minCategoryWeight, and fit again."
        )
    hint = suggestion(text, texts) or f" It has {first_few(column.categories, 12)}."
    raise InputError(f"{column.name!r} has no category {value!r}.{hint}")


def as_threshold(schema: Schema, column: Column, at: Cut) -> float:
    """A value of a continuous column, in the unit that its tests compare."""
    if column.kind != NUMBER:
        return _moment(schema, column, at)
    if column.type == DURATION and isinstance(at, timedelta | np.timedelta64):
        return float(pd.Timedelta(at).total_seconds())
    if isinstance(at, bool) or not isinstance(at, Real | Decimal) or not math.isfinite(at):
        raise InputError(f"{column.name!r} holds numbers, so at= must be one, not {at!r}.")
    return float(as_decimals(np.array([float(at)]))[0] if isinstance(at, np.float32) else at)


def _as_timestamp(at: object) -> pd.Timestamp | None:
    """Text must be in ISO's form, which leaves no doubt about day and month."""
    if isinstance(at, str):
        with suppress(ValueError):
            at = datetime.fromisoformat(at)
    if isinstance(at, date | np.datetime64) and not pd.isna(at):
        return pd.Timestamp(at)
    return None


def _moment(schema: Schema, column: Column, at: Cut) -> float:
    """A time that names no zone is on the clock that the model's timestamps are shown in."""
    moment = _as_timestamp(at)
    if moment is None:
        raise InputError(
            f"{column.name!r} is a {column.kind}, so at= must be one, such as '2026-01-31', not "
            f"{at!r}."
        )
    is_instant = column.kind == TIMESTAMP
    if moment.tzinfo and not is_instant:
        raise InputError(f"{column.name!r} has no time zone, so at= must have none either.")
    microseconds = np.array([moment.as_unit("us").asm8]).view(np.int64)
    if is_instant and not moment.tzinfo:
        microseconds = from_clock(microseconds, schema.zone)
    return float(microseconds[0] // MICROSECONDS_A_DAY if column.kind == DATE else microseconds[0])
