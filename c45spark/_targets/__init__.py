"""What a model predicts. `target.py` says what the rest of the package may ask of it."""

from collections.abc import Mapping
from typing import Any

from .._schema.columns import Column
from .classes import Classes
from .effect import Effect
from .number import Number
from .ranges import Ranges
from .rate import Rate
from .target import Target

TARGETS: dict[str, type[Target]] = {
    each.name: each for each in (Classes, Number, Rate, Ranges, Effect)
}
# Of every target: each metric, and whether more is better.
METRICS = {name: rises for each in TARGETS.values() for name, rises in each.metrics.items()}


def target_from_dict(label: Column, fields: Mapping[str, Any]) -> Target:
    """The reverse of a target's `to_dict`."""
    return TARGETS[fields["name"]].from_dict(label, fields)


def target_with(figures: Mapping[str, Any]) -> type[Target]:
    """The one whose metrics those are. A retraining report does not name it."""
    return max(TARGETS.values(), key=lambda each: len(each.metrics.keys() & figures.keys()))


def strength_of(figures: Mapping[str, Any]) -> float:
    target = target_with(figures)
    return target.strength(figures[target.ranking_metric] or 0)
