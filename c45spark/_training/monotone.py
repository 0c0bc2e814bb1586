"""From the param `monotone` to a direction for each feature."""

from .._data.columns import Fields, feature_index
from .._errors import InputError
from .._model.classes import positive_index
from .._model.schema import BOOLEAN, Schema
from .config import GrowthConfig


def monotone_directions(schema: Schema, fields: Fields, config: GrowthConfig) -> tuple[int, ...]:
    """1 or -1 where the last class's probability, or the mean, must rise or fall. Otherwise 0."""
    directions = [0] * len(schema.features)
    sign = _sign(schema, config) if config.monotone else 1
    for name, direction in (config.monotone or {}).items():
        index = feature_index(schema.features, fields, name, "monotone")
        column = schema.features[index]
        if direction and column.is_categorical and not (column.ordered or column.kind == BOOLEAN):
            raise InputError(
                f"monotone names {name!r}, whose values have no order. List them in orderedCols."
            )
        directions[index] = sign * direction
    return tuple(directions)


def _sign(schema: Schema, config: GrowthConfig) -> int:
    if schema.regression:
        return 1
    if len(schema.classes) != 2:
        raise InputError(
            f"monotone needs two classes or a number, but {schema.label.name!r} has "
            f"{len(schema.classes):,} classes."
        )
    positive = positive_index(config.monotone_class, schema.label, None)
    if positive is None:
        choices = " or ".join(map(repr, schema.classes))
        raise InputError(
            f"monotone must know whose probability it orders. Set positiveClass to {choices}."
        )
    return 1 if positive else -1
