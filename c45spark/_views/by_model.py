"""The views that each kind of model has."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._model.fitted import Fitted
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from . import ensemble, pages, text

_Limited = Callable[[Any, int | None, bool], str]  # It also takes maxDepth and scores.


class Views(NamedTuple):
    """Each is a function of the fitted model."""

    size: Callable[[Any], str]  # In words.
    top: Callable[[Any], list[str]]  # A few lines that stand for it in a retraining report.
    text: _Limited
    page: _Limited
    cell: Callable[[Any], str]  # Of a notebook.


_VIEWS: dict[type[Fitted], Views] = {
    FittedTree: Views(
        text.tree_size,
        text.top_tests,
        text.tree_text,
        pages.tree_page,
        pages.tree_cell,
    ),
    FittedRules: Views(
        text.rules_size,
        text.top_rules,
        text.rules_text,
        pages.rules_page,
        pages.rules_cell,
    ),
    FittedEnsemble: Views(
        ensemble.size_in_words,
        ensemble.top_features,
        ensemble.to_text,
        ensemble.to_page,
        ensemble.to_notebook_cell,
    ),
}


def views_of(fitted: Fitted) -> Views:
    return _VIEWS[type(fitted)]
