"""A table of figures, each with a line that says what it means."""

from collections.abc import Iterable
from html import escape

import numpy as np

from ..html import html_table

CHANCE = "The dashed line is chance."


def figure_table(figures: Iterable[tuple[str, float | None, str]]) -> str:
    """Each is a name, a value and its meaning."""
    rows = [(name, figure_text(value), escape(meaning)) for name, value, meaning in figures]
    return f'<div class="figures">{html_table(("figure", "value", "what it means"), rows)}</div>'


def figure_text(value: float | None) -> str:
    if value is None or np.isnan(value):
        return "undefined"
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    # Four digits would round a figure that is nearly perfect to 1.
    return f"{value:.6f}" if 0.9995 < value < 1 else f"{value:.4g}"


def rows_text(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 100 or weight == round(weight) else f"{weight:.3g}"
