"""A page that needs no script and no network: the tree is nested <details> elements."""

from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

import numpy as np

from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_tree import FittedTree
from .outline import Line, outline
from .palette import colour
from .picture.layout import lay_out
from .picture.svg import to_svg
from .tables import rule_table
from .text import size_in_words
from .words import Names, Words, amount, counted, plain

_META = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
_PAGE_NODES, _CELL_NODES = 2000, 200
_PAGE_RULES, _CELL_RULES = 200, 30
_MOST_LEVELS = 100  # browsers stop nesting elements at 512
_OPEN_LEVELS = 4
_MOST_FEATURES, _MOST_CLASSES = 30, 40


def to_page(fitted: FittedLeaves, max_depth: int | None, scores: bool) -> str:
    parts = [_overview(fitted)]
    if isinstance(fitted, FittedTree):
        parts += [
            "<h2>Tree</h2>",
            picture(fitted, max_depth, scores),
            _tree(fitted, max_depth, _PAGE_NODES, scores),
        ]
    limit = _PAGE_RULES if max_depth is None or isinstance(fitted, FittedTree) else max_depth
    parts += [
        "<h2>Feature importances</h2>",
        importances(fitted),
        "<h2>Rules</h2>",
        _rules(fitted, limit, max_depth),
    ]
    return page(f"Predicting {Words(fitted).shown_name(fitted.schema.label.name)}", parts)


def to_notebook_cell(fitted: FittedLeaves) -> str:
    if not isinstance(fitted, FittedTree):
        return styled([_overview(fitted), _rules(fitted, _CELL_RULES, None)])
    outlined = _overview(fitted) + _tree(fitted, None, _CELL_NODES, False)
    return styled(
        [picture(fitted, None), f"<details><summary>As an outline</summary>{outlined}</details>"]
    )


def page(title: str, parts: list[str]) -> str:
    head = f"<head>{_META}<title>{escape(title)}</title></head>"
    body = styled([f"<h1>{escape(title)}</h1>", *parts])
    return f'<!DOCTYPE html>\n<html lang="en">{head}<body>{body}</body></html>\n'


def picture(fitted: FittedLeaves, max_depth: int | None, scores: bool = False) -> str:
    return f'<div class="picture">{to_svg(lay_out(fitted, max_depth, scores))}</div>'


def styled(parts: list[str]) -> str:
    style = files(__package__).joinpath("style.css").read_text("utf-8")
    return f'<style>{style}</style><div class="c45">{"".join(parts)}</div>'


def _overview(fitted: FittedLeaves) -> str:
    keys = [
        f'<span class="class"><i class="key" style="background:{colour(label)}"></i>'
        f"{escape(plain(value))}</span>"
        for label, value in enumerate(
            map(fitted.schema.label.shown, fitted.schema.classes[:_MOST_CLASSES])
        )
    ]
    counts = "(rows)" if fitted.schema.regression else "(rows/errors)"
    size = f"{size_in_words(fitted)}. Counts are {counts} in training."
    return f'<p class="quiet">{size}</p><p>{" ".join(keys)}</p>'


def _tree(fitted: FittedTree, max_depth: int | None, max_nodes: int, scores: bool) -> str:
    levels = _MOST_LEVELS if max_depth is None else min(max_depth, _MOST_LEVELS)
    lines = list(outline(fitted, levels, max_nodes))
    hidden = sum(line.hidden for line in lines)
    note = f"Showing the top {counted(len(lines), 'node')}; {hidden:,} more are left out."
    return f'<p class="quiet">{note}</p>' * bool(hidden) + "".join(_nested(fitted, lines, scores))


def _nested(fitted: FittedTree, lines: list[Line], scores: bool) -> Iterator[str]:
    words, depth = Words(fitted, brief=True), 0
    for line in lines:
        yield "</div></details>" * (depth - line.depth)
        depth = line.depth + line.opened
        condition = escape(words.condition(line.condition)) if line.condition else "all rows"
        text = (
            f"{_class_bar(fitted, line.node)}<b>{condition}</b>: {escape(words.outcome(line.node))}"
        )
        if line.opened:
            why = f'<span class="why">{escape("; ".join(words.scores(line.node)))}</span>'
            state = " open" * (line.depth < _OPEN_LEVELS)
            yield f'<details{state}><summary>{text}{why * scores}</summary><div class="branches">'
        else:
            more = f'<span class="more">{counted(line.hidden, "more node")} left out</span>'
            yield f'<div class="end">{text}{more * bool(line.hidden)}</div>'
    yield "</div></details>" * depth


def _class_bar(fitted: FittedTree, index: int) -> str:
    """For regression, the node's mean within the range of all nodes' means."""
    if fitted.schema.regression:
        low, high = fitted.mean_range
        return _bar([(0, (fitted.estimates[index, 0] - low) / (high - low or 1))])
    shares = fitted.tree.stats[index] / fitted.weights[index]
    return _bar((label, shares[label]) for label in np.flatnonzero(shares >= 0.01).tolist())


def _bar(shares: Iterable[tuple[int, float]], kind: str = "bar") -> str:
    parts = (
        f'<i style="width:{share:.1%};background:{colour(label)}"></i>' for label, share in shares
    )
    return f'<span class="{kind}">{"".join(parts)}</span>'


def importances(fitted: Fitted) -> str:
    shares = fitted.importances
    used = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    rows = [
        (
            escape(Names(fitted).name(feature)),
            _bar([(0, shares[feature])], "bar wide") + f"{shares[feature]:.1%}",
        )
        for feature in used[:_MOST_FEATURES]
    ]
    return html_table(("feature", "importance"), rows, len(used) - len(rows), "feature")


def _rules(fitted: FittedLeaves, limit: int, max_depth: int | None) -> str:
    node_ids = every = fitted.leaf_ids
    if isinstance(fitted, FittedTree):
        deepest = _MOST_LEVELS if max_depth is None else max_depth
        node_ids = node_ids[fitted.tree.nodes["depth"][node_ids] <= deepest]
        node_ids = node_ids[np.argsort(-fitted.weights[node_ids], kind="stable")][:limit]
    else:
        node_ids = np.append(node_ids[:-1][:limit], node_ids[-1])
    words, table = Words(fitted), rule_table(fitted, node_ids, brief=True)
    rows = [
        (
            str(node_id),
            escape(conditions),
            escape(words.prediction(node_id)),
            amount(coverage),
            amount(errors),
        )
        + (f"{confidence:.1%}", f"{lift:.2f}") * (not np.isnan(confidence))
        for node_id, conditions, _, coverage, errors, confidence, lift in table.itertuples()
    ]
    figures = ("squared error",) if fitted.schema.regression else ("errors", "confidence", "lift")
    return html_table(
        ("id", "if", "then", "coverage", *figures), rows, len(every) - len(rows), "rule"
    )


def html_table(
    header: tuple[str, ...], rows: Iterable[tuple[str, ...]], left_out: int, noun: str
) -> str:
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    note = f'<p class="quiet">{counted(left_out, f"more {noun}")} left out.</p>' * bool(left_out)
    return f"<table><tr>{head}</tr>{body}</table>{note}"
