"""The parts of a page that needs no script and no network."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

import numpy as np

from .._model.fitted import Fitted
from .._words import counted
from .frames import by_importance
from .palette import colour
from .picture.content import PictureContent
from .picture.layout import lay_out
from .picture.shapes import to_svg

# Only a whole page sets the paper: a notebook's cell must leave that to the notebook.
_PAPER = "@page { margin: 14mm; } @page landscape { size: landscape; margin: 10mm; }"
_WIDEST_UPRIGHT = 750  # In points. A wider picture would print too small to read.
_META = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
_MOST_FEATURES = 30


def page(title: str, parts: list[str]) -> str:
    head = f"<head>{_META}<title>{escape(title)}</title><style>{_PAPER}</style></head>"
    body = styled([f"<h1>{escape(title)}</h1>", *parts])
    return f'<!DOCTYPE html>\n<html lang="en">{head}<body>{body}</body></html>\n'


def styled(parts: list[str]) -> str:
    style = files(__package__).joinpath("style.css").read_text("utf-8")
    return f'<style>{style}</style><div class="c45">{"".join(parts)}</div>'


def picture(content: PictureContent) -> str:
    laid_out = lay_out(content)
    is_wide = laid_out.width > max(_WIDEST_UPRIGHT, laid_out.height)
    kind = "picture landscape" if is_wide else "picture"
    return f'<div class="{kind}">{to_svg(laid_out)}</div>'


def class_key(number: int, name: str) -> str:
    key = f'<i class="key" style="background:{colour(number)}"></i>'
    return f'<span class="class">{key}{escape(name)}</span>'


def note(text: str) -> str:
    return f'<p class="quiet">{escape(text)}</p>'


def bar(shares: Iterable[tuple[int, float]], kind: str = "bar") -> str:
    parts = (
        f'<i style="width:{share:.1%};background:{colour(label)}"></i>' for label, share in shares
    )
    return f'<span class="{kind}">{"".join(parts)}</span>'


def importances(fitted: Fitted) -> str:
    used, rows = by_importance(fitted), []
    for feature in used[:_MOST_FEATURES]:
        name, share = fitted.names.of_feature(feature), fitted.importances[feature]
        rows.append((escape(name), f"{bar([(0, share)], 'bar wide')}{share:.1%}"))
    return html_table(("feature", "importance"), rows, len(used) - len(rows), "feature")


def html_table(
    header: tuple[str, ...], rows: Iterable[Sequence[str]], left_out: int = 0, noun: str = ""
) -> str:
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead>{body}</table>"
    if left_out:
        table += note(f"{counted(left_out, f'more {noun}')} left out.")
    return table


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
