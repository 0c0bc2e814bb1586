"""Params that name classes: their weights, the costs of mistakes, and the positive one."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.pruning.leaf_errors import regrets
from .._errors import InputError, first_few
from .._schema.columns import Column, Value, value_text

ClassWeights = str | Mapping[Value, float]
Costs = Sequence[Sequence[float]] | Mapping[Value, Mapping[Value, float]]

_LEAST_FACTOR = 1e-6  # Of the greatest. A class whose mistakes are free must still weigh something.
_FALSE_AND_TRUE = (("false", "true"), ("False", "True"), ("FALSE", "TRUE"), ("0", "1"), ("-1", "1"))


def class_factors(wanted: ClassWeights | None, label: Column, weights: Array) -> Array:
    """What each class's row weights are multiplied by."""
    factors = np.ones(len(weights))
    if isinstance(wanted, Mapping):
        for name, factor in wanted.items():
            factors[class_index(name, label, "classWeights")] = factor
    elif wanted == "balanced":
        present = weights > 0
        factors[present] = _rounded(weights.sum() / present.sum() / weights[present])
    return factors


def cost_table(costs: Costs | None, label: Column, earlier: Sequence[Value] = ()) -> Array | None:
    """The cost of each (actual, predicted) pair. A mistake that is not listed costs 1.

    In an edit, a list may be of the classes that the model had `earlier`.
    """
    size = len(label.categories)
    if costs is None:
        return None
    table = 1 - np.eye(size)
    if not isinstance(costs, Mapping):
        places = _places_of_listed(len(costs), label, earlier)
        if len(costs) != len(places):
            raise InputError(
                f"costMatrix has {len(costs)} rows, but {label.name!r} has {size} classes. "
                f"Give one row and one column for each of {_listing(label)}."
            )
        table[np.ix_(places, places)] = costs
        return table
    for actual, row in costs.items():
        for predicted, cost in row.items():
            pair = (class_index(name, label, "costMatrix") for name in (actual, predicted))
            table[tuple(pair)] = cost
    return table


def cost_factors(costs: Array | None, weights: Array) -> Array:
    """A factor for each class, in proportion to what its mistakes cost.

    With two classes, the heavier class under these factors is the one of least expected cost.
    The total becomes Kish's effective number of rows, since a costly row is no more evidence.
    """
    if costs is None:
        return np.ones(len(weights))
    mistakes = regrets(costs).sum(axis=1)
    if not mistakes @ weights:
        return np.ones(len(weights))
    mistakes = mistakes.clip(_LEAST_FACTOR * mistakes.max())
    return _rounded(mistakes * (mistakes @ weights) / (mistakes**2 @ weights))


def _rounded(factors: Array) -> Array:
    """The last bits of a sum depend on the order of the rows."""
    return np.array([float(f"{factor:.11g}") for factor in factors])


def positive_index(name: Value | None, label: Column, weights: Array | None) -> int | None:
    """The class that views show. With two classes and no name, it is true, 1, or the rarer one.

    Without `weights`, rarity is not used.
    """
    if name is not None:
        return class_index(name, label, "positiveClass")
    if len(label.categories) != 2:
        return None
    if tuple(map(value_text, label.categories)) in _FALSE_AND_TRUE:
        return 1
    return None if weights is None else int(weights[1] <= weights[0])


def threshold_list(
    thresholds: Sequence[float] | None, label: Column, costs: object, earlier: Sequence[Value] = ()
) -> Array | None:
    """A class that the model did not have `earlier` gets the mean, and so is not favoured."""
    if thresholds is None:
        return None
    if costs is not None:
        raise InputError("thresholds and costMatrix both decide the class. Set only one.")
    places = _places_of_listed(len(thresholds), label, earlier)
    if len(thresholds) != len(places):
        raise InputError(f"thresholds must have one number for each of {_listing(label)}.")
    for_each_class = np.full(len(label.categories), np.mean(thresholds))
    for_each_class[places] = thresholds
    return for_each_class


def _places_of_listed(count: int, label: Column, earlier: Sequence[Value]) -> list[int]:
    """The index of each class that a list of that length is about."""
    return list(map(label.code_of, earlier if count == len(earlier) > 0 else label.categories))


def class_index(name: Value, label: Column, param: str) -> int:
    """Config files can only name a class by its text."""
    for index, value in enumerate(label.categories):
        if name in (value, str(value), label.shown(value)) or value_text(name) == value_text(value):
            return index
    raise InputError(
        f"{param} names the class {name!r}, which {label.name!r} does not have. "
        f"Use {_listing(label)}."
    )


def _listing(label: Column) -> str:
    return first_few(label.categories, 20)
