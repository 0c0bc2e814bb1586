"""From the scan's profile to the model's features and classes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.settings import COUNTS, WEIGHT_SLACK
from .._algorithm.tree import UNSEEN
from .._errors import InputError, warn
from .._model.drift import Distribution
from .._schema.columns import (
    CODE,
    EXACT_DOUBLES,
    NUMBER,
    TEXT,
    Column,
    Value,
    both_shown,
    folded,
    is_whole_type,
)
from .blocks import Layout
from .profile import MAX_CLASSES, Profile, too_many_classes
from .row_reader import Encoder
from .weights import scale_for

AN_ID = "it looks like an ID"
_LEAST_STEPS = 1000  # A range of fewer doubles is mostly rounding.
_UNKNOWN_TO_INDEXER = "__unknown"  # StringIndexer's name for what it has not seen.


def complete_features(
    layout: Layout, profile: Profile, least_weight: float, are_named: bool, keeps_ids: bool
) -> Encoder:
    """The usable features, with their categories. Values lighter than the limit are pooled.

    Features that the user has named are never left out. With `keeps_ids`, only an ID of too many
    values is.
    """
    features, indexes, left_out = [], [], dict(layout.schema.left_out)
    rows = profile.rows
    least_weight /= scale_for(profile.weights.total, rows, profile.weights.greatest)
    for column, index in zip(layout.schema.features, layout.indexes, strict=True):
        if column.name in layout.schema.left_out:
            continue
        missing = profile.missing[layout.place(column, index)]
        column = replace(column, missing_rate=float(missing / rows))
        is_too_large = column.is_categorical and profile.categories[index] is None
        may_go = not are_named and (is_too_large or not keeps_ids)
        if may_go and is_identifier(column, index, profile):
            left_out[column.name] = AN_ID
            continue
        if column.is_categorical:
            column = _with_categories(column, _weights_of(column, index, profile), least_weight)
            if alike := _look_alikes(column):
                warn(f"{alike} They count as different. If they are one, spell them alike.")
        elif not keeps_ids:
            _check_digits(column, index, profile)
        features.append(column)
        indexes.append(index)
    if not are_named:
        _report_left_out(left_out, bool(features))
    return Encoder(tuple(features), tuple(indexes), left_out)


def complete_label(
    layout: Layout, profile: Profile, stats_kind: int, is_declared: bool, known: tuple[Value, ...]
) -> tuple[Column, Array]:
    """The label with its classes, and the weight of each class or of all rows.

    With `is_declared`, the user or the table has said that each of its values is a class.
    The `known` classes are a model's, which it keeps even if no row has them.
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
        _check_digits(layout.numeric[-1], -1, profile)
        return layout.numeric[-1], np.array([profile.weights.total])
    if profile.categories[-1] is None:
        raise too_many_classes(label)
    # As in MLlib, every index of an indexed label is a class, and so keeps its place.
    indexes = (index for index, name in enumerate(label.class_names) if name != _UNKNOWN_TO_INDEXER)
    absent = {str(index if is_whole_type(label.type) else float(index)): 0.0 for index in indexes}
    found = _by_value(label, absent | profile.categories[-1])
    weights = dict(sorted((dict.fromkeys(known, 0.0) | found).items()))
    if len(weights) > MAX_CLASSES:
        raise too_many_classes(label)
    label = _with_categories(label, weights, 0)
    if not (is_declared or label.class_names or len(weights) == len(known)):
        _check_classes(label, profile.rows)
    return label, np.array(list(weights.values()))


def distributions(encoder: Encoder, profile: Profile) -> list[Distribution]:
    """What a model keeps of each feature, to measure drift."""
    found = []
    for column, index in zip(encoder.features, encoder.indexes, strict=True):
        if column.is_categorical:
            rows = rows_by_text(profile, index)
            codes = column.encode(pa.array(list(rows), pa.string())).astype(np.intp)
            unseen, *counts = np.bincount(
                codes - UNSEEN, list(rows.values()), column.code_count + 1
            )
            found.append(Distribution([], list(map(int, counts)), int(unseen)))
        else:
            found.append(profile.deciles[index])
    return found


def rows_by_text(profile: Profile, index: int) -> Mapping[str, float]:
    """How many rows have each value of a categorical column."""
    return profile.category_rows[index] or profile.categories[index] or {}


def in_declared_order(column: Column, values: Iterable[Value]) -> Column:
    """An ordered column, once it is sure to list all of those values."""
    if unlisted := sorted(value for value in values if column.code_of(value) == UNSEEN):
        raise InputError(
            f"{column.name!r} holds {unlisted[0]!r}, which orderedCols does not list. "
            "Add it in its place in the order, or make it null."
        )
    return column


def too_many_values(column: Column, count: float, limit: int) -> InputError:
    return InputError(
        f"{column.name!r} has about {count:,.0f} different values, and maxCategories is "
        f"{limit:,}. Raise maxCategories, perhaps with minCategoryWeight to pool the rare ones, "
        "or name the column in excludeCols."
    )


def _weights_of(column: Column, index: int, profile: Profile) -> dict[Value, float]:
    by_text = profile.categories[index]
    if by_text is None:
        raise too_many_values(column, profile.overflows[index].estimate, profile.limits.categories)
    return _by_value(column, by_text)


def _by_value(column: Column, by_text: dict[str, float]) -> dict[Value, float]:
    weights = dict[Value, float]()
    for text, weight in by_text.items():
        value = column.parse(text)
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
    if column.kind != TEXT or column.ordered:
        return None
    first: dict[str, str] = {}
    for value in map(str, column.categories + column.pooled):
        other = first.setdefault(folded(value), value)
        if other != value:
            return (
                f"{column.name!r} has values that differ only in case, spaces or Unicode form, "
                f"such as {' and '.join(both_shown(other, value))}."
            )
    return None


def _check_classes(label: Column, rows: int) -> None:
    remedy = (
        "If each is a class of its own, name the label in categoricalCols (--categorical-cols)."
    )
    if alike := _look_alikes(label):
        raise InputError(f"The label {alike} Spell them alike. {remedy}")
    if label.kind == CODE and _looks_continuous(np.array(label.categories, float), rows):
        raise InputError(
            f"The label {label.name!r} looks continuous: it has {len(label.categories):,} values. "
            f"To predict a number, use CompactTreeRegressor or --algorithm compact-regression. "
            f"{remedy}"
        )


def _looks_continuous(values: Array, rows: int) -> bool:
    count = len(values)
    if (values != np.rint(values)).any():
        return count > 5
    are_numbered_classes = values[0] in (0, 1) and count >= 0.95 * values[-1]
    return count > max(10, rows / 3) or (count > 50 and not are_numbered_classes)


def _report_left_out(reasons: dict[str, str], others_remain: bool) -> None:
    if not reasons:
        return
    message = "Left out " + "; ".join(f"{name!r}, since {why}" for name, why in reasons.items())
    if AN_ID in reasons.values():
        message += ". To use an ID as a feature, name it in featureCols (--feature-cols)"
    if not others_remain:
        raise InputError(f"No feature remains. {message}.")
    warn(f"{message}.")


def _check_digits(column: Column, index: int, profile: Profile) -> None:
    magnitude = profile.magnitude(index)
    if column.kind != NUMBER or not is_whole_type(column.type) or magnitude <= EXACT_DOUBLES:
        return
    if profile.highest[index] - profile.lowest[index] < _LEAST_STEPS * np.spacing(magnitude):
        raise InputError(
            f"{column.name!r} holds whole numbers beyond 2^53 that differ only in their last "
            "digits, which doubles lose. Subtract an offset, or name it in categoricalCols or "
            "excludeCols."
        )


_LEAST_ROWS, _MOST_REPEATED = 10, 0.1
_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key)|^(id[\W_].*|row[\W_]?(id|number)|unnamed: 0))$|[a-z](Id|ID)$"
)


def is_identifier(column: Column, index: int, profile: Profile) -> bool:
    """Text that is nearly all different, or such whole numbers under a name like `loan_id`."""
    filled = profile.rows * (1 - column.missing_rate)
    if filled < _LEAST_ROWS or column.ordered:
        return False
    if column.is_categorical:
        known = profile.categories[index]
        distinct = profile.overflows[index].estimate if known is None else len(known)
        is_named = column.kind == TEXT or _has_name_of_id(column)
        return is_named and distinct >= (1 - _MOST_REPEATED) * filled
    if column.kind != NUMBER or not (_has_name_of_id(column) and profile.all_whole[index]):
        return False
    is_rounded = is_whole_type(column.type) and profile.magnitude(index) > EXACT_DOUBLES
    return is_rounded or profile.repeated_shares[index] <= _MOST_REPEATED


def looks_like_id(column: Column, index: int, profile: Profile) -> bool:
    """A weaker sign, which is only enough for advice."""
    rows = profile.rows
    if column.is_categorical:
        return column.code_count >= max(0.5 * rows, _LEAST_ROWS)
    is_dense = profile.highest[index] - profile.lowest[index] < 2 * rows
    is_counter = is_whole_type(column.type) and is_dense and not profile.repeated_shares[index]
    return (rows >= _LEAST_ROWS and bool(is_counter)) or is_identifier(column, index, profile)


def _has_name_of_id(column: Column) -> bool:
    return bool(_NAME.search(column.name))
