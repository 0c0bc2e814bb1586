"""An ensemble in overview. Its trees have their own views."""

from html import escape

from .._model.fitted_ensemble import FittedEnsemble
from .._words import counted, percent
from .frames import by_importance
from .html import html_table, importances, page, styled
from .text import TOP_SPLITS, columns_in_words

_MOST_TREES, _MOST_FEATURES = 100, 10
_HEADER = ("tree", "weight", "leaves", "depth", "first test")


def size_in_words(fitted: FittedEnsemble) -> str:
    parts = [
        counted(len(fitted.trees), "tree"),
        counted(fitted.leaf_count, "leaf", "leaves"),
        columns_in_words(fitted),
    ]
    if fitted.out_of_bag_error is not None:
        parts.append(f"out-of-bag error {percent(fitted.out_of_bag_error)}")
    if fitted.held_out_errors:
        parts.append(f"held-out error {percent(min(fitted.held_out_errors))}")
    return ", ".join(parts)


def top_features(fitted: FittedEnsemble) -> list[str]:
    """An ensemble has no top, so its most important features stand in."""
    return list(map(fitted.names.of_feature, by_importance(fitted)[:TOP_SPLITS]))


def to_text(fitted: FittedEnsemble, max_depth: int | None, scores: bool) -> str:
    from tabulate import tabulate

    rows = [
        (fitted.names.of_feature(feature), percent(fitted.importances[feature]))
        for feature in by_importance(fitted)[:_MOST_FEATURES]
    ]
    tables = (rows, ("feature", "importance")), (_tree_rows(fitted), _HEADER)
    return "\n\n".join(tabulate(cells, header, disable_numparse=True) for cells, header in tables)


def overview(fitted: FittedEnsemble) -> str:
    rows = [tuple(map(escape, row)) for row in _tree_rows(fitted)[:_MOST_TREES]]
    table = html_table(_HEADER, rows, len(fitted.trees) - len(rows), "tree")
    return f'<p class="quiet">{escape(size_in_words(fitted))}.</p>{table}'


def to_notebook_cell(fitted: FittedEnsemble) -> str:
    return styled([overview(fitted), importances(fitted)])


def to_page(fitted: FittedEnsemble, max_depth: int | None, scores: bool) -> str:
    parts = [overview(fitted), "<h2>Feature importances</h2>", importances(fitted)]
    return page(f"Predicting {fitted.names.of_label}", parts)


def _tree_rows(fitted: FittedEnsemble) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for number, (tree, weight) in enumerate(zip(fitted.trees, fitted.tree_weights, strict=True)):
        nodes = tree.nodes
        first = fitted.names.of_feature(nodes["feature"][0]) if len(nodes) > 1 else "-"
        rows.append(
            (str(number), f"{weight:.3g}", f"{tree.leaf_count:,}", str(nodes["depth"].max()), first)
        )
    return rows
