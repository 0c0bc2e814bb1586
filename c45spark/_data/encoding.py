"""From the scan's profile to the model's schema, and from blocks to encoded rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.settings import WEIGHT_SLACK
from .._errors import InputError, warn
from .._model.drift import Distribution
from .._model.schema import CODE, NUMBER, TEXT, Column, Schema, Value
from .._model.unseen import Unseen, folded
from .blocks import Block, Cells, Layout
from .profile import TRAINING, Profile, too_many_classes


@dataclass(frozen=True)
class Encoder:
    features: tuple[Column, ...]
    indexes: tuple[int, ...]  # Each feature's row in a block's numbers or texts.

    def column(self, block: Block | Cells, feature: int) -> Array:
        column, index = self.features[feature], self.indexes[feature]
        return block.texts[index].encode(column) if column.is_categorical else block.numbers[index]

    def values(self, block: Block | Cells) -> Array:
        """The (features, rows) numbers and category codes."""
        values = np.empty((len(self.features), block.numbers.shape[1]))
        for feature, row in enumerate(values):
            row[:] = self.column(block, feature)
        return values


class ScoringEncoder:
    """Reads only the features that a model tests."""

    def __init__(
        self,
        schema: Schema,
        tested: list[int],
        label: Column | None = None,
        weight: str | None = None,
    ) -> None:
        features = tuple(schema.features[feature] for feature in tested)
        read = replace(schema, features=features, label=label or schema.label)
        self.layout = Layout(read, label is not None, weight)
        self._encoder = Encoder(features, self.layout.indexes)
        self._tested, self._width = tested, len(schema.features)

    def values(self, cells: Cells, unseen: Unseen | None = None) -> Array:
        """The (features, rows) values. Those of untested features are not filled in."""
        values, encoder = np.empty((self._width, cells.numbers.shape[1])), self._encoder
        for index, (feature, column) in enumerate(zip(self._tested, encoder.features, strict=True)):
            values[feature] = encoder.column(cells, index)
            if unseen and column.is_categorical:
                unseen.add(column, cells.texts[encoder.indexes[index]].as_arrow(), values[feature])
        return values


def complete_features(layout: Layout, profile: Profile, least_weight: float) -> Encoder:
    """The usable features, with their categories. Values lighter than the limit are pooled."""
    features, indexes, left_out = [], [], []
    rows = profile.checksums[TRAINING].rows
    for column, index in zip(layout.schema.features, layout.indexes, strict=True):
        missing = profile.missing[index + column.is_categorical * len(layout.numeric)]
        column = replace(column, missing_rate=float(missing / rows))
        if column.is_categorical:
            weights = profile.categories[index]
            if weights is None:
                left_out.append(column.name)
                continue
            column = _with_categories(column, _by_value(column, weights), least_weight)
        elif column.kind == NUMBER and column.type == "bigint":
            _check_digits(column, max(-profile.lowest[index], profile.highest[index]))
        features.append(column)
        indexes.append(index)
    if left_out:
        _report_left_out(left_out, profile.limits.categories, bool(features))
    return Encoder(tuple(features), tuple(indexes))


def complete_label(layout: Layout, profile: Profile, regression: bool) -> tuple[Column, Array]:
    """The label with its classes, and the weight of each class or of all rows."""
    label = layout.schema.label
    if regression:
        if not layout.has_numeric_label:
            raise InputError(
                f"The label {label.name!r} is {label.type}, but regression needs a number."
            )
        if max(-profile.lowest[-1], profile.highest[-1]) > 1e100:
            raise InputError(
                f"The label {label.name!r} holds an infinite or enormous value. "
                "Filter those rows out."
            )
        return layout.numeric[-1], np.array([profile.weights.total])
    if profile.categories[-1] is None:
        raise too_many_classes(label)
    weights = _by_value(label, profile.categories[-1])
    label = _with_categories(label, weights, 0)
    _warn_if_continuous(label, profile.checksums[TRAINING].rows)
    return label, np.array(list(weights.values()))


def distributions(encoder: Encoder, profile: Profile) -> list[Distribution]:
    """What a model keeps of each feature, to measure drift."""
    found = []
    for column, index in zip(encoder.features, encoder.indexes, strict=True):
        if column.is_categorical:
            rows = profile.category_rows[index] or profile.categories[index] or {}
            codes = column.encode(pa.array(list(rows), pa.string())).astype(np.intp)
            counts = np.bincount(codes, np.array(list(rows.values()), float), column.code_count)
            found.append(Distribution([], counts.astype(int).tolist()))
        else:
            found.append(profile.deciles[index])
    return found


def _by_value(column: Column, by_text: dict[str, float]) -> dict[Value, float]:
    weights = dict[Value, float]()
    for text, weight in by_text.items():
        value = column.parse(text)
        weights[value] = weights.get(value, 0.0) + weight
    return dict(sorted(weights.items()))


def _with_categories(column: Column, weights: dict[Value, float], least: float) -> Column:
    if column.ordered:
        for value in weights.keys() - set(column.categories):
            raise InputError(
                f"{column.name!r} holds {value!r}, which orderedCols does not list. "
                "Add it in its place in the order, or make it null."
            )
        return column
    _warn_of_look_alikes(column, weights)
    rare = {value for value, weight in weights.items() if weight < least - WEIGHT_SLACK}
    return replace(
        column,
        categories=tuple(value for value in weights if value not in rare),
        pooled=tuple(value for value in weights if value in rare),
    )


def _warn_of_look_alikes(column: Column, values: Iterable[Value]) -> None:
    first: dict[str, Value] = {}
    for value in values if column.kind == TEXT else ():
        other = first.setdefault(folded(str(value)), value)
        if other != value:
            shown = ascii if normalize("NFC", str(value)) == normalize("NFC", str(other)) else repr
            warn(
                f"{column.name!r} has values that differ only in case, spaces or Unicode form, "
                f"such as {shown(other)} and {shown(value)}. They count as different. If they "
                "are one, spell them alike."
            )
            return


def _warn_if_continuous(label: Column, rows: int) -> None:
    count = len(label.categories)
    has_fractions = any(isinstance(value, float) and value % 1 for value in label.categories)
    is_many = count > 50 or count > max(10, rows / 3)
    if label.kind == CODE and (is_many or (has_fractions and count > 5)):
        warn(
            f"The label {label.name!r} looks continuous, and each of its {count:,} values becomes "
            "a class. For regression, use CARTRegressor or --algorithm cart-regression."
        )


def _report_left_out(names: list[str], limit: int, others_remain: bool) -> None:
    message = (
        f"Left out columns with more than {limit:,} distinct values: "
        f"{', '.join(map(repr, names))}. "
        "Raise maxCategories to use them, or name them in excludeCols."
    )
    if not others_remain:
        raise InputError(f"No feature remains. {message}")
    warn(message)


def _check_digits(column: Column, magnitude: float) -> None:
    if magnitude > 2**53:
        warn(
            f"{column.name!r} holds whole numbers beyond 2^53, whose last digits the tree cannot "
            "tell apart. Subtract an offset, or name it in categoricalCols or excludeCols."
        )
