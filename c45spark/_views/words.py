"""Figures and predictions in words."""

import math

from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_tree import FittedTree
from .._model.schema import Schema
from .._model.wording import plain


def amount(weight: float) -> str:
    return f"{weight:.2g}" if 1e-9 < weight < 0.05 else f"{max(weight, 0):.1f}"


def percent(share: float) -> str:
    """It says 0% or 100% only where that is exact. Near them, it shows two digits of the gap."""
    gap = min(share, 1 - share)
    if not 0 < gap < 0.001:
        return f"{share:.1%}"
    if gap < 1e-8:
        return "<0.000001%" if share < 0.5 else ">99.999999%"
    decimals = 1 - math.floor(math.log10(100 * gap))
    return f"{100 * share:.{decimals}f}".rstrip("0") + "%"


def counted(count: int, noun: str, plural: str = "") -> str:
    plural = plural or f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def rate_text(fitted: FittedLeaves, value: float) -> str:
    """A probability, or a mean to the digits in which the nodes differ."""
    if not fitted.schema.regression:
        return percent(value)
    decimals = fitted.outcomes.decimals
    if abs(decimals) >= 10:
        return f"{value:.4g}"
    return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"


def outcome_text(fitted: FittedLeaves, node_id: int) -> str:
    """The prediction with its (rows/errors)."""
    weight, errors = fitted.observed_rows[node_id], fitted.observed_errors[node_id]
    wrong = "" if fitted.schema.regression or errors < 1e-6 else f"/{amount(errors)}"
    return f"{fitted.outcomes.in_words(node_id)} ({amount(weight)}{wrong})"


def node_text(fitted: FittedTree, node_id: int) -> str:
    """As `outcome_text`, with the rate where the counts do not tell it."""
    text = outcome_text(fitted, node_id)
    if (fitted.is_adjusted or fitted.class_factors is not None) and fitted.positive is not None:
        positive = plain(fitted.schema.class_name(fitted.positive))
        text += f" [estimated {percent(fitted.rates[node_id])} {positive}]"
    return text


def forced_mark(fitted: FittedTree, node_id: int) -> str:
    """Empty unless a person chose the node's test, or made it a leaf."""
    if not fitted.branches.is_forced(node_id):
        return ""
    return "forced leaf" if fitted.branches.is_leaf(node_id) else "next test is forced"


def choice_texts(fitted: FittedTree, node_id: int) -> list[str]:
    """Why a node has its test."""
    test = fitted.branches.test_at(node_id)
    ratio = test.gain / test.split_info
    texts = [f"gain {test.gain:.3g}, split info {test.split_info:.3g}, ratio {ratio:.3g}"]
    if test.runner_up is not None:
        name = fitted.names.of_feature(test.runner_up)
        texts.append(f"runner-up {name}, ratio {test.runner_up_ratio:.3g}")
    return texts


def columns_in_words(schema: Schema) -> str:
    features = counted(len(schema.features), "feature")
    if schema.regression:
        return features
    return f"{counted(len(schema.classes), 'class', 'classes')}, {features}"
