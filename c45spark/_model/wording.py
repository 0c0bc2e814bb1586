"""Names, values and conditions in words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from .._schema.columns import DURATION, NUMBER, Column, Schema, plain, value_text
from .branches import Branches
from .conditions import Condition
from .drift import Distribution

ALWAYS, DEFAULT_RULE = "always", "otherwise"  # For a tree's only leaf, and for the last rule.
_UNKNOWN = "is unknown"
_MOST_VALUES_IN_BRIEF = 6


@dataclass(frozen=True)
class Names:
    """What a model's columns are called where people read them."""

    schema: Schema
    display_names: Mapping[str, str]

    def of_feature(self, feature: int) -> str:
        return self.of_column(self.schema.features[feature].name)

    def of_column(self, name: str) -> str:
        shown = self.display_names.get(name)
        return shown if shown and shown.isprintable() else plain(shown or name)

    @property
    def of_label(self) -> str:
        return self.of_column(self.schema.label.name)


@dataclass(frozen=True)
class Wording:
    """Conditions in words. A tree's `branches` let its thresholds be shortened."""

    names: Names
    profile: list[Distribution] | None
    branches: Branches | None = None
    is_brief: bool = False  # Long sets of values are cut short.
    # If long sets are named in place of that: each one's number, by its feature and codes.
    named_sets: dict[tuple[int, tuple[int, ...]], int] | None = None

    def brief(self) -> "Wording":
        return replace(self, is_brief=True)

    def naming_sets(self) -> "Wording":
        """It collects them, for a page that then lists each."""
        return replace(self, named_sets={})

    def all_of(self, conditions: Iterable[Condition]) -> str:
        return " and ".join(map(self.condition, conditions))

    def condition(self, condition: Condition) -> str:
        if condition not in self._texts:
            text = f"{self.names.of_feature(condition.feature)} {self._on_values(condition)}"
            if condition.above is not None and condition.up_to is not None:
                text = f"{self._threshold(condition.feature, condition.above)} < {text}"
            if self._adds_unknown(condition):
                text = f"({text} or unknown)"
            self._texts[condition] = text
        return self._texts[condition]

    def demand(self, condition: Condition) -> str:
        """The part that follows the feature's name."""
        text = self._on_values(condition)
        return f"{text} or unknown" if self._adds_unknown(condition) else text

    @cached_property
    def _texts(self) -> dict[Condition, str]:
        return {}

    def _adds_unknown(self, condition: Condition) -> bool:
        """If training had no gap in a column, and gaps go with the most rows, that goes unsaid."""
        if not condition.missing or self._on_values(condition) == _UNKNOWN:
            return False
        has_gaps = self.names.schema.features[condition.feature].missing_rate > 0
        return has_gaps or bool(self.branches and condition.feature in self.branches.places_gaps)

    def _on_values(self, condition: Condition) -> str:
        if condition.takes_no_value:
            return _UNKNOWN
        if condition.takes_every_value:
            return "is known"
        if condition.up_to is not None:
            return f"<= {self._threshold(condition.feature, condition.up_to)}"
        if condition.above is not None:
            return f"> {self._threshold(condition.feature, condition.above)}"
        return self._on_categories(condition)

    def _on_categories(self, condition: Condition) -> str:
        column = self.names.schema.features[condition.feature]
        codes, negated = sorted(condition.codes or ()), condition.negated
        if negated and (column.ordered or 2 * len(codes) >= column.code_count):
            codes, negated = condition.allowed(column.code_count), False
        if len(codes) in (0, column.code_count):
            return "is known" if negated or codes else _UNKNOWN
        is_range = len(codes) > 1 and len(codes) == codes[-1] - codes[0] + 1
        if column.ordered and is_range:
            return _range(column, codes[0], codes[-1])
        if self.named_sets is not None and len(column.values_of(codes)) > _MOST_VALUES_IN_BRIEF:
            key = condition.feature, tuple(codes)
            number = self.named_sets.setdefault(key, len(self.named_sets) + 1)
            return f"{'not in' if negated else 'in'} set {number}"
        if self.is_brief and len(codes) > _MOST_VALUES_IN_BRIEF and self.profile:
            counts = self.profile[condition.feature].counts
            codes.sort(key=lambda code: -counts[code])  # The heaviest are the ones shown.
        values = column.texts_of(codes)
        if len(values) == 1:
            return f"{'!=' if negated else '='} {values[0]}"
        if self.is_brief and len(values) > _MOST_VALUES_IN_BRIEF:
            shown = _MOST_VALUES_IN_BRIEF - 1
            values = [*values[:shown], f"and {len(values) - shown:,} more"]
        return f"{'not in' if negated else 'in'} {{{', '.join(values)}}}"

    def _threshold(self, feature: int, threshold: float) -> str:
        schema = self.names.schema
        column = schema.features[feature]
        if column.kind == NUMBER and self.branches:
            threshold = self.branches.short_threshold(feature, threshold)
        if column.type == DURATION:
            return f"{value_text(threshold)} s"
        value = schema.decode(feature, threshold)
        return str(value) if isinstance(value, date) else value_text(value)


def _range(column: Column, first: int, last: int) -> str:
    low, high = plain(column.categories[first]), plain(column.categories[last])
    if first == 0:
        return f"<= {high}"
    if last == column.code_count - 1:
        return f">= {low}"
    return f"from {low} to {high}"
