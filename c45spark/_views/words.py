"""Names, values, conditions and predictions in words."""

import json
import math
from collections.abc import Iterable
from datetime import date
from functools import cached_property

import numpy as np

from .._algorithm.jit import Array
from .._model.conditions import Condition
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_tree import FittedTree
from .._model.schema import DURATION, NUMBER, Value, value_text

DEFAULT_RULE = "otherwise"
_UNKNOWN = "is unknown"
_MOST_VALUES_IN_A_PICTURE = 6


def plain(value: Value) -> str:
    """The value, in quotes if it could be misread on a line of text."""
    text = value_text(value)
    clear = text and text == text.strip() and text.isprintable() and not {",", "{", "}"} & set(text)
    return text if clear else json.dumps(text, ensure_ascii=False)


def amount(weight: float) -> str:
    return f"{weight:.2g}" if 0 < weight < 0.05 and weight > 1e-9 else f"{max(weight, 0):.1f}"


def percent(share: float) -> str:
    """It says 0% or 100% only where that is exact."""
    if 0 < min(share, 1 - share) < 0.0005:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


class Names:
    """What views call a model's columns."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._schema = fitted, fitted.schema

    def name(self, feature: int) -> str:
        return self.shown_name(self._schema.features[feature].name)

    def shown_name(self, name: str) -> str:
        shown = (self._fitted.display_names or {}).get(name)
        return shown if shown and shown.isprintable() else plain(shown or name)

    def outcome_name(self) -> str:
        """What the rates are of."""
        label, positive = self.shown_name(self._schema.label.name), self._fitted.positive
        return (
            label if positive is None else f"{label} = {plain(self._schema.class_name(positive))}"
        )


class Words(Names):
    """With `brief`, long sets of values are cut short."""

    _fitted: FittedLeaves

    def __init__(self, fitted: FittedLeaves, brief: bool = False) -> None:
        super().__init__(fitted)
        self._most = _MOST_VALUES_IN_A_PICTURE if brief else None
        self._known: dict[Condition, str] = {}

    def rate(self, value: float) -> str:
        """A probability, or a mean to the digits in which the nodes differ."""
        if not self._schema.regression:
            return percent(value)
        return (
            f"{round(value, self._decimals) + 0.0:,.{max(self._decimals, 0)}f}"
            if abs(self._decimals) < 10
            else f"{value:.4g}"
        )

    @cached_property
    def _decimals(self) -> int:
        means = self._fitted.estimates[:, 0]
        return 3 - math.floor(math.log10(np.ptp(means) or abs(means[0]) or 1))

    def all_of(self, conditions: Iterable[Condition]) -> str:
        return " and ".join(map(self.condition, conditions))

    def condition(self, condition: Condition) -> str:
        if condition not in self._known:
            name, demand = self.name(condition.feature), self._demand_of_values(condition)
            text = f"{name} {demand}"
            if condition.above is not None and condition.up_to is not None:
                text = f"{self._threshold(condition.feature, condition.above)} < {text}"
            self._known[condition] = (
                f"({text} or unknown)" if self._adds_unknown(condition) else text
            )
        return self._known[condition]

    def demand(self, condition: Condition) -> str:
        """The part that follows the feature's name."""
        return self._demand_of_values(condition) + " or unknown" * self._adds_unknown(condition)

    def _adds_unknown(self, condition: Condition) -> bool:
        """A column with no gap in training sends gaps with the most rows, which goes unsaid."""
        has_gaps = self._schema.features[condition.feature].missing_rate > 0
        return bool(
            condition.missing and has_gaps and self._demand_of_values(condition) != _UNKNOWN
        )

    def _demand_of_values(self, condition: Condition) -> str:
        if condition.takes_no_value:
            return _UNKNOWN
        if condition.up_to is not None:
            return f"<= {self._threshold(condition.feature, condition.up_to)}"
        if condition.above is not None:
            return f"> {self._threshold(condition.feature, condition.above)}"
        column = self._schema.features[condition.feature]
        if condition.takes_every_value:
            return "is known"
        codes, negated = sorted(condition.codes or ()), condition.negated
        if negated and (column.ordered or 2 * len(codes) >= column.code_count):
            codes, negated = condition.allowed(column.code_count), False
        if len(codes) in (0, column.code_count):
            return "is known" if negated or codes else _UNKNOWN
        if column.ordered and 1 < len(codes) == codes[-1] - codes[0] + 1:
            first, last = (plain(column.categories[codes[end]]) for end in (0, -1))
            if codes[0] == 0 or codes[-1] == column.code_count - 1:
                return f">= {first}" if codes[0] else f"<= {last}"
            return f"from {first} to {last}"
        profile = self._fitted.profile
        if self._most and len(codes) > self._most and profile:  # The heaviest are the ones shown.
            codes.sort(key=lambda code: -profile[condition.feature].counts[code])
        values = [plain(value) for code in codes for value in column.values_of(code)]
        if len(values) == 1:
            return f"{'!=' if negated else '='} {values[0]}"
        if self._most and len(values) > self._most:
            values[self._most - 1 :] = [f"and {len(values) - self._most + 1:,} more"]
        return f"{'not in' if negated else 'in'} {{{', '.join(values)}}}"

    def prediction(self, node_id: int) -> str:
        """Of a node or rule."""
        if self._schema.regression:
            return f"{round(self._fitted.estimates[node_id, 0], self._decimals + 2) + 0.0:.15g}"
        return plain(self._schema.class_name(self._fitted.labels[node_id]))

    def outcome(self, node_id: int) -> str:
        """The prediction with its (rows/errors)."""
        weight, errors = self._fitted.weights[node_id], self._fitted.errors[node_id]
        wrong = "" if self._schema.regression or errors < 1e-6 else f"/{amount(errors)}"
        text, fitted = f"{self.prediction(node_id)} ({amount(weight)}{wrong})", self._fitted
        if isinstance(fitted, FittedTree) and fitted.is_adjusted and fitted.positive is not None:
            positive = plain(self._schema.class_name(fitted.positive))
            text += f" [{percent(fitted.rates[node_id])} {positive}]"
        return text

    def scores(self, index: int) -> list[str]:
        """Why a node has its test."""
        assert isinstance(self._fitted, FittedTree)
        node: Array = self._fitted.tree.nodes[index]
        gain, info = node["gain"], node["split_info"]
        parts = [f"gain {gain:.3g}, split info {info:.3g}, ratio {gain / info:.3g}"]
        if node["runner_up"] >= 0:
            name, ratio = self.name(int(node["runner_up"])), node["runner_up_ratio"]
            parts.append(f"runner-up {name}, ratio {ratio:.3g}")
        return parts

    def _threshold(self, feature: int, threshold: float) -> str:
        column = self._schema.features[feature]
        if column.kind == NUMBER:
            threshold = self._fitted.shown_threshold(feature, threshold)
        if column.type == DURATION:
            return f"{value_text(threshold)} s"
        value = self._schema.decode(feature, threshold)
        return str(value) if isinstance(value, date) else value_text(value)
