"""An ensemble in overview. Its trees have their own views."""

from html import escape

from .._model.fitted_ensemble import FittedEnsemble
from .html import html_table, importances, page, styled
from .words import Names, counted, percent

_MOST_TREES, _MOST_FEATURES = 100, 10
_HEADER = ("tree", "weight", "leaves", "depth", "first test")


def size_in_words(fitted: FittedEnsemble) -> str:
    parts = [
        counted(len(fitted.trees), "tree"),
        counted(fitted.leaf_count, "leaf", "leaves"),
        counted(len(fitted.schema.classes), "class", "classes"),
        counted(len(fitted.schema.features), "feature"),
    ]
    if fitted.out_of_bag_error is not None:
        parts.append(f"out-of-bag error {percent(fitted.out_of_bag_error)}")
    if fitted.held_out_errors:
        parts.append(f"held-out error {percent(min(fitted.held_out_errors))}")
    return ", ".join(parts)


def to_text(fitted: FittedEnsemble) -> str:
    from tabulate import tabulate

    names, shares = Names(fitted), fitted.importances
    features = [feature for feature in (-shares).argsort(kind="stable") if shares[feature]]
    rows = [
        (names.name(feature), percent(shares[feature])) for feature in features[:_MOST_FEATURES]
    ]
    tables = (rows, ("feature", "importance")), (_tree_rows(fitted), _HEADER)
    return "\n\n".join(tabulate(cells, header, disable_numparse=True) for cells, header in tables)


def overview(fitted: FittedEnsemble) -> str:
    rows = [tuple(map(escape, row)) for row in _tree_rows(fitted)[:_MOST_TREES]]
    table = html_table(_HEADER, rows, len(fitted.trees) - len(rows), "tree")
    return f'<p class="quiet">{escape(size_in_words(fitted))}.</p>{table}'


def to_notebook_cell(fitted: FittedEnsemble) -> str:
    return styled([overview(fitted), importances(fitted)])


def to_page(fitted: FittedEnsemble) -> str:
    parts = [overview(fitted), "<h2>Feature importances</h2>", importances(fitted)]
    return page(f"Predicting {Names(fitted).shown_name(fitted.schema.label.name)}", parts)


def _tree_rows(fitted: FittedEnsemble) -> list[tuple[str, ...]]:
    names, rows = Names(fitted), list[tuple[str, ...]]()
    for number, (tree, weight) in enumerate(zip(fitted.trees, fitted.tree_weights, strict=True)):
        nodes = tree.nodes
        first = names.name(nodes["feature"][0]) if len(nodes) > 1 else "-"
        rows.append(
            (str(number), f"{weight:.3g}", f"{tree.leaf_count:,}", str(nodes["depth"].max()), first)
        )
    return rows
