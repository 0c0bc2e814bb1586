"""A tree or a rule set as a page, or as a notebook's cell. A tree is nested <details> elements."""

from collections.abc import Iterator
from html import escape

import numpy as np

from .._algorithm.jit import Array
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.outline import Line, outline
from .._words import amount, counted, percent
from .frames import rule_table
from .html import bar, class_key, html_table, importances, note, page, picture, styled
from .picture.content import PictureOptions, TreeContent
from .text import choice_texts, node_marks, node_text, rules_shown, rules_size, tree_size

_PAGE_LEAVES, _CELL_LEAVES = 1000, 100
_PAGE_RULES, _CELL_RULES = 200, 30
_MOST_LEVELS = 100  # Browsers stop nesting elements at 512.
_OPEN_LEVELS = 4
_MOST_CLASSES = 40


def tree_page(fitted: FittedTree, max_depth: int | None, scores: bool) -> str:
    deepest = _MOST_LEVELS if max_depth is None else max_depth
    leaves = fitted.leaf_ids[fitted.branches.depths[fitted.leaf_ids] <= deepest]
    heaviest = leaves[np.argsort(-fitted.weights[leaves], kind="stable")][:_PAGE_RULES]
    parts = [
        _key(fitted, tree_size(fitted)),
        "<h2>Tree</h2>",
        picture(TreeContent(fitted, PictureOptions(max_depth, scores))),
        _tree(fitted, min(deepest, _MOST_LEVELS), _PAGE_LEAVES, scores),
    ]
    return _page(fitted, parts, heaviest)


def tree_cell(fitted: FittedTree) -> str:
    outlined = _key(fitted, tree_size(fitted)) + _tree(fitted, _MOST_LEVELS, _CELL_LEAVES, False)
    details = f"<details><summary>As an outline</summary>{outlined}</details>"
    return styled([picture(TreeContent(fitted, PictureOptions())), details])


def rules_page(fitted: FittedRules, limit: int | None, scores: bool) -> str:
    shown = _first_rules(fitted, _PAGE_RULES if limit is None else limit)
    return _page(fitted, [_key(fitted, rules_size(fitted))], shown)


def rules_cell(fitted: FittedRules) -> str:
    return styled(
        [_key(fitted, rules_size(fitted)), _rules(fitted, _first_rules(fitted, _CELL_RULES))]
    )


def _first_rules(fitted: FittedRules, limit: int) -> Array:
    return np.array([*rules_shown(fitted, limit), fitted.default_rule])


def _page(fitted: FittedLeaves, opening: list[str], leaf_ids: Array) -> str:
    parts = [
        *opening,
        "<h2>Feature importances</h2>",
        importances(fitted),
        "<h2>Rules</h2>",
        _rules(fitted, leaf_ids),
    ]
    return page(f"Predicting {fitted.names.of_label}", parts)


def _key(fitted: FittedLeaves, size: str) -> str:
    schema = fitted.schema
    keys = [
        class_key(label, schema.label.class_text(label))
        for label in range(min(len(schema.classes), _MOST_CLASSES))
    ]
    if fitted.origin.is_compact:
        counts = "those"
    else:
        counts = "(rows/errors)" if fitted.target.decision else "(rows)"
    return f'<p class="quiet">{size}. Counts are {counts} in training.</p><p>{" ".join(keys)}</p>'


def _tree(fitted: FittedTree, levels: int, max_leaves: int, scores: bool) -> str:
    lines = list(outline(fitted.branches, levels, max_leaves))
    nested, hidden = "".join(_nested(fitted, lines, scores)), sum(line.hidden for line in lines)
    if not hidden:
        return nested
    return (
        note(f"Showing the top {counted(len(lines), 'node')}; {hidden:,} more are left out.")
        + nested
    )


def _nested(fitted: FittedTree, lines: list[Line], scores: bool) -> Iterator[str]:
    wording, depth = fitted.wording.brief(), 0
    for line in lines:
        yield "</div></details>" * (depth - line.depth)
        depth = line.depth + 1 if line.opened else line.depth
        condition = escape(wording.condition(line.condition)) if line.condition else "all rows"
        outcome = escape(node_text(fitted, line.node))
        text = f"{_class_bar(fitted, line.node)}<b>{condition}</b>: {outcome}"
        for mark in node_marks(fitted, line.node):
            text += f'<span class="more">{escape(mark)}</span>'
        if line.hidden:
            text += f'<span class="more">{counted(line.hidden, "more node")} left out</span>'
        if line.opened:
            if scores:
                text += (
                    f'<span class="why">{escape("; ".join(choice_texts(fitted, line.node)))}</span>'
                )
            state = " open" if line.depth < _OPEN_LEVELS else ""
            yield f'<details{state}><summary>{text}</summary><div class="branches">'
        else:
            yield f'<div class="end">{text}</div>'
    yield "</div></details>" * depth


def _class_bar(fitted: FittedTree, index: int) -> str:
    """With no classes, it shows the node's prediction within the range of all nodes'."""
    if not fitted.target.decision:
        low, high = fitted.mean_range
        return bar([(0, (fitted.estimates[index, 0] - low) / (high - low or 1))])
    shares = fitted.observed(fitted.stats[index]) / (fitted.observed_rows[index] or 1)
    return bar((label, shares[label]) for label in np.flatnonzero(shares >= 0.01).tolist())


def _rules(fitted: FittedLeaves, node_ids: Array) -> str:
    table, rows = rule_table(fitted, node_ids, brief=True), []
    for node_id, conditions, _, coverage, errors, confidence, lift in table.itertuples():
        prediction = fitted.outcomes.in_words(node_id)
        row = [
            str(node_id),
            escape(conditions),
            escape(prediction),
            amount(coverage),
            amount(errors),
        ]
        if not np.isnan(confidence):
            row += [escape(percent(confidence)), f"{lift:.2f}"]
        rows.append(row)
    figures = (
        ("errors", "confidence", "lift") if fitted.target.decision else (fitted.target.error_name,)
    )
    header = ("id", "if", "then", "coverage", *figures)
    return html_table(header, rows, fitted.leaf_count - len(rows), "rule")
