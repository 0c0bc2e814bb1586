"""From the scan's profile to the model's schema, and from blocks to encoded rows."""

from dataclasses import dataclass, replace

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._algorithm.settings import WEIGHT_SLACK
from .._errors import InputError, warn
from .._model.schema import CODE, NUMBER, Column, Schema, Value
from .blocks import Block
from .parcels import changed_input
from .profile import TRAINING, Profile
from .request import Request


@dataclass(frozen=True)
class Encoder:
    schema: Schema
    places: tuple[int, ...]  # of each feature among a block's numbers or codes
    class_factors: Array
    quantum: float

    def rows(self, block: Block) -> Rows:
        values = np.empty((len(self.places), len(block.weights)))
        for row, place, column in zip(values, self.places, self.schema.features, strict=True):
            row[:] = block.encode(place, column) if column.is_categorical else block.numbers[place]
        if self.schema.regression:
            targets, weights = block.numbers[-1].copy(), block.weights
        else:
            targets = block.encode(-1, self.schema.label)
            if not (targets >= 0).all():
                raise changed_input()
            weights = block.weights * self.class_factors[targets.astype(np.intp)]
        return Rows(values, targets, np.maximum(np.rint(weights / self.quantum), 1) * self.quantum)


def complete_schema(
    schema: Schema, profile: Profile, request: Request
) -> tuple[Schema, tuple[int, ...]]:
    """The schema with its categories, and each feature's place in the blocks."""
    features, places, left_out, counts = [], [], [], [0, 0]
    rows = profile.tallies[TRAINING].rows
    for column in schema.features:
        place = counts[column.is_categorical]
        counts[column.is_categorical] += 1
        missing = profile.missing[place + column.is_categorical * len(profile.layout.numeric)]
        column = replace(column, missing_rate=float(missing / rows))
        if column.is_categorical:
            if profile.categories[place] is None:
                left_out.append(column.name)
                continue
            column = _with_categories(
                column, category_weights(profile, place), request.min_category_weight
            )
        elif column.kind == NUMBER and column.type == "bigint":
            _check_digits(column, max(-profile.lowest[place], profile.highest[place]))
        features.append(column)
        places.append(place)
    if left_out:
        _report_left_out(left_out, request.max_categories, bool(features))
    label = schema.label
    if label.is_categorical:
        label = _with_categories(label, category_weights(profile, -1), 0)
        _warn_if_continuous(label, rows)
    return replace(schema, features=tuple(features), label=label), tuple(places)


def category_weights(profile: Profile, place: int) -> dict[Value, float]:
    """By value, in sorted order."""
    column, weights = profile.layout.categorical[place], dict[Value, float]()
    for text, weight in (profile.categories[place] or {}).items():
        value = column.parse(text)
        weights[value] = weights.get(value, 0.0) + weight
    return dict(sorted(weights.items()))


def _with_categories(column: Column, weights: dict[Value, float], least: float) -> Column:
    rare = {value for value, weight in weights.items() if weight < least - WEIGHT_SLACK}
    return replace(
        column,
        categories=tuple(value for value in weights if value not in rare),
        pooled=tuple(value for value in weights if value in rare),
    )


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
