"""A model in words, and in C4.5's indented layout."""

import numpy as np

from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.outline import outline
from .._model.wording import DEFAULT_RULE
from .._words import amount, counted, percent, rows_text

NOT_RENEWED = "not renewed"  # The mark of a leaf that keeps an earlier estimate.


def outcome_text(fitted: FittedLeaves, node_id: int) -> str:
    """The prediction with its (rows/errors)."""
    weight, errors = fitted.observed_rows[node_id], fitted.observed_errors[node_id]
    wrong = f"/{amount(errors)}" if fitted.target.decision and errors >= 1e-6 else ""
    return f"{fitted.outcomes.in_words(node_id)} ({amount(weight)}{wrong})"


def node_text(fitted: FittedTree, node_id: int) -> str:
    """A compact tree's is in words. Any other keeps C4.5's layout."""
    text = (_in_words if fitted.origin.is_compact else _classic)(fitted, node_id)
    detail = fitted.detail(node_id).text
    return f"{text} [{detail}]" if detail else text


def _classic(fitted: FittedTree, node_id: int) -> str:
    """As `outcome_text`, with the rate where the counts do not tell it."""
    text, shown = outcome_text(fitted, node_id), fitted.target.shown_column
    is_untold = fitted.is_adjusted or fitted.class_factors is not None
    if is_untold and fitted.target.decision and shown is not None:
        positive = fitted.schema.label.class_text(shown)
        text += f" [estimated {percent(fitted.rates[node_id])} {positive}]"
    return text


def _in_words(fitted: FittedTree, node_id: int) -> str:
    prediction, weight = fitted.outcomes.in_words(node_id), fitted.observed_rows[node_id]
    rows = f"{rows_text(weight)} {'row' if weight == 1 else 'rows'}"
    if not fitted.target.decision:
        return f"{prediction} ({rows})"
    [column] = fitted.shown_columns(fitted.estimates[[node_id]])
    name, count = fitted.schema.label.class_text(column), fitted.observed(fitted.stats[node_id])
    chance = f"chance of {name} {percent(fitted.rates[node_id])}"
    return f"predicts {prediction}, {chance} (seen in {rows_text(count[column])} of {rows})"


def constraint_names(fitted: FittedLeaves, node_id: int) -> str:
    """The features whose monotone constraints have moved the leaf's estimate, if any."""
    return " and ".join(map(fitted.names.of_feature, fitted.constraints.get(node_id, ())))


def node_marks(fitted: FittedTree, node_id: int, of_test: str = "next test is forced") -> list[str]:
    """What a person chose at the node, and whether it is not renewed."""
    branches, marks = fitted.branches, [] if fitted.is_renewed[node_id] else [NOT_RENEWED]
    if branches.is_forced(node_id):
        marks.append("forced leaf" if branches.is_leaf(node_id) else of_test)
    if excluded := branches.excluded.get(node_id):
        marks.append(f"forced to grow without {', '.join(map(fitted.names.of_feature, excluded))}")
    return marks


def choice_texts(fitted: FittedTree, node_id: int) -> list[str]:
    """Why a node has its test."""
    test = fitted.branches.test_at(node_id)
    ratio = test.gain / test.split_info
    texts = [f"gain {test.gain:.3g}, split info {test.split_info:.3g}, ratio {ratio:.3g}"]
    if test.runner_up is not None:
        name = fitted.names.of_feature(test.runner_up)
        texts.append(f"runner-up {name}, ratio {test.runner_up_ratio:.3g}")
    return texts


def columns_in_words(fitted: Fitted) -> str:
    features = counted(len(fitted.schema.features), "feature")
    return f"{fitted.target.task}, {features}" if fitted.target.decision else features


TOP_SPLITS = 7  # So many tests or rules stand for a model in a retraining report.


def tree_size(fitted: FittedTree) -> str:
    parts = [
        f"depth {fitted.branches.depths.max()}",
        counted(len(fitted.tree.nodes), "node"),
        counted(fitted.leaf_count, "leaf", "leaves"),
        columns_in_words(fitted),
    ]
    return ", ".join(parts)


def tree_text(fitted: FittedTree, max_depth: int | None, scores: bool) -> str:
    wording, lines = fitted.wording, []
    for line in outline(fitted.branches, max_depth):
        parts = []
        if line.condition:
            indent = "|   " * (line.depth - 1)
            parts.append(f"{indent}{wording.condition(line.condition)}:")
        if not line.opened:
            parts.append(node_text(fitted, line.node))
        if line.hidden:
            parts.append(f"[{counted(line.hidden, 'more node')}]")
        parts += (f"[{mark}]" for mark in node_marks(fitted, line.node))
        if scores and line.opened:
            parts.append(f"[{'; '.join(choice_texts(fitted, line.node))}]")
        if parts:
            lines.append(" ".join(parts))
    return "\n".join(lines)


def top_tests(fitted: FittedTree) -> list[str]:
    """The first tests, level by level."""
    branches, wording, texts = fitted.branches, fitted.wording.brief(), []
    by_depth = np.argsort(branches.depths, kind="stable")
    for index in by_depth[branches.features[by_depth] >= 0][:TOP_SPLITS]:
        *above, own = branches.path_to(branches.children(index)[0])
        has_branch_for_each = own.codes is not None and not fitted.tree.nodes["grouped"][index]
        test = (
            fitted.names.of_feature(own.feature) if has_branch_for_each else wording.condition(own)
        )
        texts.append(f"{test}, where {wording.all_of(above)}" if above else test)
    return texts


def rules_size(fitted: FittedRules) -> str:
    return f"{counted(fitted.default_rule, 'rule')}, {columns_in_words(fitted)}"


def rules_shown(fitted: FittedRules, limit: int | None) -> range:
    """A depth limit keeps that many rules, which are tried one after the other."""
    return range(fitted.default_rule)[:limit]


def rules_text(fitted: FittedRules, limit: int | None, scores: bool) -> str:
    wording, default, shown = fitted.wording, fitted.default_rule, rules_shown(fitted, limit)
    lines = []
    for rule in shown:
        lines.append(f"Rule {rule}:")
        lines += [f"    {wording.condition(condition)}" for condition in fitted.conditions(rule)]
        mark = "" if fitted.is_renewed[rule] else f" [{NOT_RENEWED}]"
        lines.append(f"    -> {outcome_text(fitted, rule)}{mark}")
    if len(shown) < default:
        lines.append(f"[{counted(default - len(shown), 'more rule')}]")
    lines.append(f"Default class ({DEFAULT_RULE}): {outcome_text(fitted, default)}")
    return "\n".join(lines)


def top_rules(fitted: FittedRules) -> list[str]:
    first = fitted.conditions_of(rules_shown(fitted, TOP_SPLITS))
    return list(map(fitted.wording.brief().all_of, first))
