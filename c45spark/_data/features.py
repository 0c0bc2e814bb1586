"""From the scan's profile to the model's features and classes."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.settings import COUNTS, WEIGHT_SLACK
from .._algorithm.tree import UNSEEN
from .._errors import InputError, warn
from .._model.drift import Distribution
from .._schema.columns import (
    EXACT_DOUBLES,
    NUMBER,
    OTHER,
    TEXT,
    Column,
    Value,
    both_shown,
    is_whole_type,
)
from .._schema.spellings import spelled_alike, usual_spellings
from .._words import free_name
from .blocks import Layout
from .identifiers import COUNTER, NAMING_ROWS, why_it_names_rows
from .profile import MAX_CLASSES, Profile, too_many_classes
from .row_reader import Encoder
from .weights import scale_for

_FEW_CLASSES = 10
_LEAST_STEPS = 1000  # A range of fewer doubles is mostly rounding.
_UNKNOWN_TO_INDEXER = "__unknown"  # StringIndexer's name for what it has not seen.


def complete_features(
    layout: Layout,
    profile: Profile,
    least_weight: float,
    left_out: Mapping[str, str],
    exact: Collection[str],
) -> Encoder:
    """The features that stay, with their categories. Values lighter than the limit are pooled.

    In the `exact` columns, each spelling is a value of its own.
    """
    features, indexes, rows = [], [], profile.rows
    least_weight /= scale_for(profile.weights.total, rows, profile.weights.greatest)
    for column, index in profiled_features(layout, profile):
        if column.name in left_out:
            continue
        if column.is_categorical:
            if column.name not in exact:
                column = _with_spellings(column, profile.rows_by_text(index))
            weights = _by_value(column, profile.categories[index] or {})
            column = _with_categories(column, weights, least_weight)
            if index in profile.pooled_rows:
                column = _pooling_others(column, profile.overflows[index].estimate)
            if alike := _look_alikes(column):
                warn(f"{alike} They count as different. If they are one, spell them alike.")
        features.append(column)
        indexes.append(index)
    return Encoder(tuple(features), tuple(indexes), left_out)


def profiled_features(layout: Layout, profile: Profile) -> Iterator[tuple[Column, int]]:
    """Each with its missing rate, and with its index among its kind."""
    for column, index in zip(layout.schema.features, layout.indexes, strict=True):
        missing = profile.missing[layout.place(column, index)]
        yield replace(column, missing_rate=float(missing / profile.rows)), index


def identifiers(layout: Layout, profile: Profile, only_overflows: bool) -> dict[str, str]:
    """The features that only name their rows, each with the reason.

    A counter stays if nothing else would, since it is then what the table is about.
    """
    reasons = {
        column.name: reason
        for column, index in profiled_features(layout, profile)
        if not only_overflows or (column.is_categorical and index in profile.overflows)
        if (reason := why_it_names_rows(column, index, profile))
    }
    if len(reasons) == len(layout.schema.features):
        return {name: reason for name, reason in reasons.items() if reason != COUNTER}
    return reasons


def complete_label(
    layout: Layout, profile: Profile, stats_kind: int, is_declared: bool, known: Column | None
) -> tuple[Column, Array]:
    """The label with its classes, and the weight of each class or of all rows.

    With `is_declared`, the user or the table has said that each of its values is a class.
    The `known` label is a model's, which keeps its classes even if no row has them.
    """
    label = layout.schema.label
    if stats_kind != COUNTS:
        if not layout.has_numeric_label:
            raise InputError(
                f"The label {label.name!r} is {label.type}, but regression needs a number."
            )
        if profile.magnitude(-1) > 1e100:
            raise InputError(
                f"The label {label.name!r} holds an infinite or enormous value. "
                "Filter those rows out."
            )
        check_digits(layout.numeric[-1], -1, profile)
        return layout.numeric[-1], np.array([profile.weights.total])
    if profile.categories[-1] is None:
        raise too_many_classes(label)
    # As in MLlib, every index of an indexed label is a class, and so keeps its place.
    indexes = (index for index, name in enumerate(label.class_names) if name != _UNKNOWN_TO_INDEXER)
    absent = {str(index if is_whole_type(label.type) else float(index)): 0.0 for index in indexes}
    if known:
        label = replace(label, spellings=known.spellings)
    elif not is_declared:
        label = _with_spellings(label, profile.rows_by_text(-1))
    classes = known.categories if known else ()
    found = _by_value(label, absent | profile.categories[-1])
    weights = dict(sorted((dict.fromkeys(classes, 0.0) | found).items()))
    if len(weights) > MAX_CLASSES:
        raise too_many_classes(label)
    label = _with_categories(label, weights, 0)
    if not (is_declared or label.class_names or len(weights) == len(classes)):
        _check_classes(label, profile.rows)
    return label, np.array(list(weights.values()))


def distributions(encoder: Encoder, profile: Profile) -> list[Distribution]:
    """What a model keeps of each feature, to measure drift."""
    found = []
    for column, index in zip(encoder.features, encoder.indexes, strict=True):
        if column.is_categorical:
            by_text = profile.rows_by_text(index)
            codes = [*column.encode(pa.array(list(by_text), pa.string())), column.other_code]
            rows = [*by_text.values(), profile.pooled_rows.get(index, 0)]
            unseen, *counts = np.bincount(
                np.array(codes, int) - UNSEEN, rows, column.code_count + 1
            )
            found.append(Distribution([], list(map(int, counts)), int(unseen)))
        else:
            found.append(profile.deciles[index])
    return found


def in_declared_order(column: Column, values: Iterable[Value]) -> Column:
    """An ordered column, once it is sure to list all of those values."""
    if unlisted := sorted(value for value in values if column.code_of(value) == UNSEEN):
        raise InputError(
            f"{column.name!r} holds {unlisted[0]!r}, which orderedCols does not list. "
            "Add it in its place in the order, or make it null."
        )
    return column


def _with_spellings(column: Column, rows: Mapping[str, float]) -> Column:
    if column.kind != TEXT or column.ordered or column.slot is not None:
        return column
    return replace(column, spellings=tuple(sorted(usual_spellings(rows).items())))


def _pooling_others(column: Column, distinct: float) -> Column:
    """A value that no category has then stands for all that the profile does not list."""
    listed = column.categories + column.pooled
    other: Value = free_name(OTHER, listed) if column.kind == TEXT else _free_number(listed)
    rare_values = max(round(distinct) - len(listed) - 1, 0)
    return replace(
        column, pooled=(*column.pooled, other), pools_others=True, rare_values=rare_values
    )


def _free_number(taken: Iterable[Value]) -> int:
    numbers = set(taken)
    return next(number for number in itertools.count(-1, -1) if number not in numbers)


def _by_value(column: Column, by_text: dict[str, float]) -> dict[Value, float]:
    weights, usual = dict[Value, float](), dict(column.spellings)
    for text, weight in by_text.items():
        value = column.parse(usual.get(text, text))
        weights[value] = weights.get(value, 0.0) + weight
    return dict(sorted(weights.items()))


def _with_categories(column: Column, weights: dict[Value, float], least: float) -> Column:
    if column.ordered:
        return in_declared_order(column, weights)
    rare = {value for value, weight in weights.items() if weight < least * (1 - WEIGHT_SLACK)}
    return replace(
        column,
        categories=tuple(value for value in weights if value not in rare),
        pooled=tuple(value for value in weights if value in rare),
    )


def _look_alikes(column: Column) -> str | None:
    """A sentence on two values that may be one."""
    alike = next(spelled_alike(column.by_folded.values()), None)
    if alike is None or column.ordered:
        return None
    return (
        f"{column.name!r} has values that differ only in case, spaces or Unicode form, "
        f"such as {' and '.join(both_shown(*alike))}."
    )


def _check_classes(label: Column, rows: int) -> None:
    remedy = (
        "If each is a class of its own, name the label in categoricalCols (--categorical-cols)."
    )
    if alike := _look_alikes(label):
        raise InputError(f"The label {alike} Spell them alike. {remedy}")
    numbers = pd.to_numeric(pd.Series(label.categories), errors="coerce").to_numpy(float)
    are_numbers = not (np.isnan(numbers).any() or any(map(_has_leading_zero, label.categories)))
    if are_numbers and _looks_continuous(np.sort(numbers), rows):
        raise InputError(
            f"The label {label.name!r} looks continuous: it has {len(label.categories):,} values. "
            f"To predict a number, use CompactTreeRegressor or --algorithm compact-regression. "
            f"{remedy}"
        )


def _has_leading_zero(value: Value) -> bool:
    return bool(re.match(r"0\d", str(value)))


def _looks_continuous(values: Array, rows: int) -> bool:
    count, are_halves = len(values), (2 * values == np.rint(2 * values)).all()
    if count <= _FEW_CLASSES or not are_halves:
        return count > _FEW_CLASSES
    are_numbered_classes = values[0] in (0, 1) and 0.95 * values[-1] <= count <= values[-1] + 1
    return count > rows / 3 or (count > 50 and not are_numbered_classes)


def report_left_out(reasons: Mapping[str, str], others_remain: bool) -> None:
    if not reasons:
        return
    message = "Left out " + "; ".join(f"{name!r}, since {why}" for name, why in reasons.items())
    if set(NAMING_ROWS) & set(reasons.values()):
        message += ". To use such a column, name it in featureCols (--feature-cols)"
    if not others_remain:
        raise InputError(f"No feature remains. {message}.")
    warn(f"{message}.")


def check_digits(column: Column, index: int, profile: Profile) -> None:
    magnitude = profile.magnitude(index)
    if column.kind != NUMBER or not is_whole_type(column.type) or magnitude <= EXACT_DOUBLES:
        return
    if profile.highest[index] - profile.lowest[index] < _LEAST_STEPS * np.spacing(magnitude):
        raise InputError(
            f"{column.name!r} holds whole numbers beyond 2^53 that differ only in their last "
            "digits, which doubles lose. Subtract an offset, or name it in categoricalCols or "
            "excludeCols."
        )
