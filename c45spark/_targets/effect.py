"""An experiment: a leaf estimates the mean label with the treatment, less that without.

The tree grows by squared error on a *transformed outcome*, whose mean is the effect. It is
*honest*: the rows that chose the tests have no part in the effects.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from .._algorithm.assembly import parents
from .._algorithm.estimates import levels_below_root
from .._algorithm.jit import Array
from .._algorithm.tree import Tree
from .._errors import InputError
from .._schema.arms import Arms, arm_key
from .._schema.columns import Column, Value
from .._schema.roles import PROPENSITY, TREATMENT, Role
from .effect_metrics import UpliftSums, arm_weights, transformed
from .effective_rows import kish_rows
from .number import Number
from .sums import LabelledBlock, NodeSums, sums_at, whole_if_possible
from .tallies import SumsTally
from .target import Z_95, Detail, LabelMean, Setup

# A node's sums are its weight and squared weights, those of each arm, and its effective rows.
_WEIGHT, _SQUARED_WEIGHTS, _OF_CONTROL, _OF_TREATED = 0, 1, slice(2, 8), slice(8, 14)
# With fewer than five rows in an arm, a node has no interval, and its parent's effect.
_LEAST_ARM = 4.999
_ROUNDING = 1e-10  # Means that are so alike differ only by the order of their sums.
# A small arm may show no spread by chance, as when it has none of a rare outcome.
_LEAST_SHARE_OF_POOLED_VARIANCE = 0.5


class _Arm(NamedTuple):
    """At each node. Its mean is NaN if it has no rows."""

    rows: Array
    effective_rows: Array
    means: Array  # Less the target's centre.
    variances: Array  # Of a row.

    @staticmethod
    def of(sums: Array) -> "_Arm":
        rows, weights, totals, squares, by_label, by_squared_label = sums.T
        means, effective_rows = (
            totals / np.where(weights > 0, weights, np.nan),
            kish_rows(weights, squares),
        )
        spreads = (by_squared_label - 2 * means * by_label + means**2 * squares).clip(0)
        degrees = np.where(effective_rows > 1.001, effective_rows - 1, np.nan)
        variances = spreads / np.where(squares > 0, squares, np.nan) * effective_rows / degrees
        return _Arm(rows, effective_rows, means, variances)


@dataclass(frozen=True, eq=False)
class Effect(Number):
    treatment_column: str
    propensity_column: str | None
    arms: Arms
    treated_share: float  # Of the training rows.
    centre: float  # Their mean outcome.
    positive: int | None  # Which of a label's 0 and 1 is the outcome. None if it is a number.

    name, honest_share, has_tally = "effect", 0.5, True
    metrics: ClassVar[Mapping[str, bool]] = {
        "qini": True,
        "scaledQini": True,
        "averageEffect": True,
    }
    gated_metrics: ClassVar[Mapping[str, str]] = {"qini": "qini", "scaled_qini": "scaledQini"}
    twin_metrics: ClassVar[Mapping[str, str]] = {"scaledQini": "qini"}
    ranking_metric, purpose, figure = "scaledQini", "effects", "effect"
    is_signed = True
    legend = (
        "In brackets is the 95% interval, and a grey box may have no effect at all. Effects and "
        "shares come from rows that chose no test."
    )

    @classmethod
    def of(cls, label: Column, setup: Setup) -> Self:
        assert setup.arms
        if not 0 < setup.treated_share < 1:
            arm = setup.arms.control if setup.treated_share else setup.arms.treatment
            raise InputError(
                f"No row of the arm {arm!r} has a label and a weight. Check the input."
            )
        positive = _positive(label, setup)
        return cls(
            label,
            setup.roles[TREATMENT],
            setup.roles.get(PROPENSITY),
            setup.arms,
            setup.treated_share,
            1 - setup.label_mean if positive == 0 else setup.label_mean,
            positive,
        )

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "label"}
        return super().to_dict() | own

    @classmethod
    def from_dict(cls, label: Column, fields: Mapping[str, Any]) -> Self:
        own = {name: value for name, value in fields.items() if name != "name"}
        own["arms"] = Arms(*own["arms"])
        return cls(label, **own)

    @property
    def question(self) -> tuple[object, ...]:
        words = () if self.label.notation.is_yes_or_no else self.label.notation.words
        return self.name, self.arms.keys, words, self.positive == 0

    @property
    def roles(self) -> Mapping[Role, str]:
        names = {TREATMENT: self.treatment_column, PROPENSITY: self.propensity_column}
        return {role: name for role, name in names.items() if name}

    @property
    def compared_arms(self) -> Arms:
        return self.arms

    @property
    def positive_class(self) -> Value | None:
        words = self.label.notation.words
        return words[self.positive] if words and self.positive is not None else self.positive

    def centred(self, labels: Array) -> Array:
        """The outcomes, less the centre."""
        return np.asarray((1 - labels if self.positive == 0 else labels) - self.centre)

    def encoded(self, labels: Array, roles: Mapping[Role, Array]) -> Array:
        return transformed(self.centred(labels), roles, self.treated_share)

    @property
    def rows_for_one(self) -> float:
        """A branch needs its rows in each arm."""
        return 1 / min(self.treated_share, 1 - self.treated_share)

    def new_tally(self, tree: Tree) -> SumsTally:
        return SumsTally(tree, self.sums_by_node, self.as_node_sums)

    def node_sums(self, nodes: Array, block: LabelledBlock, stats: Array) -> Array:
        outcomes, size, rows = self.centred(block.rows.targets), len(stats), block.rows.weights
        factors = arm_weights(block.roles)
        weights, squares = rows * factors, block.squared_weights * factors**2
        of_arm = (
            rows,
            weights,
            weights * outcomes,
            squares,
            squares * outcomes,
            squares * outcomes**2,
        )
        places = 2 * nodes.astype(np.intp) + block.roles[TREATMENT].astype(np.intp)
        by_arm = sums_at(places, 2 * size, of_arm).reshape(size, -1)
        of_both = sums_at(nodes, size, [rows, block.squared_weights])
        return np.column_stack([of_both, by_arm, np.zeros(size)])

    def as_node_sums(self, added_up: list[Array]) -> NodeSums:
        """Few groups tell their own spread badly, so they are worth fewer rows, by Student's t."""
        found, by_group = NodeSums.of(added_up), added_up[3:]
        if not by_group:
            return found
        degrees = kish_rows(by_group[0].sum(axis=1), (by_group[0] ** 2).sum(axis=1)) - 2
        factors = (_students_t(degrees.clip(1)) / Z_95) ** 2 * (1 + 1 / degrees.clip(1))
        return found._replace(
            effective_rows=np.where(degrees > 1, found.effective_rows / factors, 0)
        )

    def estimates(self, stats: Array, weights: Array) -> tuple[Array, Array]:
        return np.nan_to_num(_effects(stats))[:, None], weights

    def shrunk(self, tree: Tree, stats: Array, weights: Array, shrinkage: float | None) -> Array:
        effects, above = _effects(stats), parents(tree)
        if np.isnan(effects[0]):
            raise InputError(
                "An arm has no row in the half that gives the effects. Use more rows or groups."
            )
        is_thin = np.isnan(self._margins(stats, stats[:, -1]))
        for level in levels_below_root(tree):
            thin = level[is_thin[level]]
            effects[thin] = effects[above[thin]]
        return effects[:, None]

    def errors(self, stats: Array, weights: Array, estimates: Array) -> Array:
        """Of the labels, around the mean of their arm."""
        squares = sum(np.nan_to_num(arm.rows * arm.variances) for arm in _arms(stats))
        return np.asarray(squares * weights / np.where(weights > 0, stats[:, _WEIGHT], 1))

    def variances(self, stats: Array, weights: Array, estimates: Array) -> Array:
        return np.nan_to_num(weights * (self._margins(stats, stats[:, -1]) / Z_95) ** 2)

    def observed_rates(self, stats: Array, weights: Array, columns: Array) -> Array:
        return _effects(stats)

    @classmethod
    def usual_metric(cls, has_costs: bool) -> str:
        return "qini"

    @classmethod
    def strength(cls, ranking_value: float) -> float:
        return max(cls.skill(ranking_value), 0)

    @classmethod
    def skill(cls, ranking_value: float) -> float:
        return 2 * ranking_value  # It reaches about a half if the effect alone makes the label.

    def label_means(self, totals: Array, weight: float) -> dict[str, LabelMean]:
        stats = totals[None]
        [[variance], [effect]] = self.variances(stats, np.array([weight]), stats), _effects(stats)
        means = {"the effect": LabelMean(effect, float(np.sqrt(variance)), is_signed=True)}
        for name, arm in zip(("the control's", "the treated"), _arms(stats), strict=True):
            spread = np.sqrt(arm.variances[0] * stats[0, _WEIGHT] / arm.rows[0])
            means[f"{name} mean"] = LabelMean(self.centre + arm.means[0], float(spread))
        return means

    def is_amount(self, estimates: Array) -> bool:
        return self.positive is not None

    def new_sums(self, label: Column, weight_name: str | None) -> UpliftSums:
        return UpliftSums(label, weight_name, self.centred)

    def segments(
        self, sums: Array, effective_rows: Array, stats: Array, columns: Array
    ) -> pd.DataFrame:
        (control, treated), effects = _arms(sums), _effects(sums)
        margins = self._margins(sums, effective_rows)
        figures = {
            "share": sums[:, _WEIGHT] / sums[:, _WEIGHT].sum(),
            "treatedRows": whole_if_possible(treated.rows),
            "controlRows": whole_if_possible(control.rows),
            "treatedMean": self.centre + treated.means,
            "controlMean": self.centre + control.means,
            "effect": effects,
            "low": effects - margins,
            "high": effects + margins,
        }
        return pd.DataFrame(figures)

    @property
    def task(self) -> str:
        return f"the effect of {self._compared}"

    @property
    def _compared(self) -> str:
        if self.arms.keys == (0, 1):
            return self.treatment_column
        return f"{self.arms.treatment} against {self.arms.control}"

    @property
    def _is_plain(self) -> bool:
        """Whether the label's name alone says what the effect is on."""
        return self.positive is None or arm_key(self.positive_class or 0) == 1

    def subject(self, name: str) -> str:
        outcome = name if self._is_plain else f"{name} = {self.positive_class}"
        unit = "" if self.positive is None else ", in percentage points"
        return f"{self._compared} on {outcome}{unit}"

    def shown(self, name: str) -> str:
        return f"the effect of {self.subject(name)}"

    def rate_text(self, rate: float, decimals: int) -> str:
        if self.positive is None:
            text = super().rate_text(rate, decimals - 1)
        else:
            text = super().rate_text(100 * rate, min(max(decimals - 4, 1), 3))
        return text if text.startswith("-") else f"+{text}"

    def prediction_text(self, prediction: Any, decimals: int) -> str:
        unit = "" if self.positive is None else " points"
        unit += "" if self._is_plain else f" of {self.positive_class}"
        return f"{self.rate_text(prediction, decimals)}{unit}"

    def detail(self, stats: Array, estimates: Array, decimals: int) -> Detail:
        [effect], [margin] = _effects(stats[None]), self._margins(stats[None], stats[-1:])
        if np.isnan(margin):
            return Detail("too few rows to tell", is_doubtful=True)
        low, high = (self.rate_text(each, decimals) for each in (effect - margin, effect + margin))
        if abs(effect) > margin:
            return Detail(f"{low} to {high}")
        return Detail(f"{low} to {high}: may be 0", is_doubtful=True)

    def _margins(self, sums: Array, effective_rows: Array) -> Array:
        """Half of Welch's 95% interval. It is wider where the rows of a group are alike."""
        arms = _arms(sums)
        rows = np.array([arm.effective_rows for arm in arms])
        rows = np.where((rows.min(axis=0) >= _LEAST_ARM) & (effective_rows > 0), rows, np.nan)
        variances = np.array([arm.variances for arm in arms])
        if self.positive is not None:  # One more row of each outcome keeps it from being certain.
            variances = np.maximum(variances, (rows + 1) / (rows + 2) ** 2)
        pooled = (variances * rows).sum(axis=0) / rows.sum(axis=0)
        of_means = np.maximum(variances, _LEAST_SHARE_OF_POOLED_VARIANCE * pooled) / rows
        total = of_means.sum(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            of_groups = kish_rows(sums[:, _WEIGHT], sums[:, _SQUARED_WEIGHTS]) / effective_rows
            degrees = total**2 / (of_means**2 / (rows - 1)).sum(axis=0)
        return np.asarray(_students_t(np.fmax(degrees, 1)) * np.sqrt(total * of_groups))


def _positive(label: Column, setup: Setup) -> int | None:
    """As for classes, it is the named one, or else yes, 1 or the rarer."""
    words, named = label.notation.words, setup.positive_class
    if named is None:
        has_order = not words or label.notation.is_yes_or_no
        return int(has_order or setup.label_mean <= 0.5) if setup.has_two_outcomes else None
    if not setup.has_two_outcomes:
        raise InputError(f"positiveClass has no meaning for the number {label.name!r}. Unset it.")
    keys = [arm_key(word.lower()) for word in words or ("0", "1")]
    if arm_key(str(named).lower()) not in keys:
        listed = " or ".join(map(repr, words or (0, 1)))
        raise InputError(f"positiveClass must be {listed}, not {named!r}.")
    return keys.index(arm_key(str(named).lower()))


def _arms(sums: Array) -> tuple[_Arm, _Arm]:
    return _Arm.of(sums[:, _OF_CONTROL]), _Arm.of(sums[:, _OF_TREATED])


def _effects(sums: Array) -> Array:
    control, treated = _arms(sums)
    effects = treated.means - control.means
    return np.where(np.abs(effects) < _ROUNDING * np.abs(control.means), 0, effects)


def _students_t(degrees: Array) -> Array:
    """Its 97.5% quantile, by Cornish and Fisher's series. That is within 0.4% from 3 degrees."""
    return np.asarray(
        Z_95 + 2.3723 / degrees + 2.8225 / degrees**2 + 2.5558 / degrees**3 + 1.59 / degrees**4
    )
