"""The picture and the pruning path as matplotlib figures, for PNG and PDF."""

from types import ModuleType
from typing import TYPE_CHECKING, cast

import pandas as pd

from ..._errors import InputError
from .shapes import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS_AN_INCH = 72
# matplotlib's own font has no Chinese, Japanese or Korean, so it falls back on these.
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei"),
    *("WenQuanYi Micro Hei", "Microsoft YaHei", "PingFang SC", "Hiragino Sans GB"),
    *("Arial Unicode MS", "Droid Sans Fallback"),
)


def to_figure(picture: Picture) -> "Figure":
    pyplot = pyplot_or_advice()
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.font_manager import get_font_names
    from matplotlib.patches import FancyBboxPatch, PathPatch
    from matplotlib.path import Path

    figure: Figure = pyplot.figure(
        figsize=(picture.width / _POINTS_AN_INCH, picture.height / _POINTS_AN_INCH), dpi=144
    )
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, picture.width), ylim=(picture.height, 0))
    axes.set_axis_off()
    for x, y, end_x, end_y, thickness, colour in picture.branches:
        middle = (x + end_x) / 2
        curve = Path(
            [(x, y), (middle, y), (middle, end_y), (end_x, end_y)],
            [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4],
        )
        axes.add_patch(
            PathPatch(curve, fill=False, color=colour, linewidth=thickness, capstyle="butt")
        )
    for x, y, width, height, fill, outline, radius in picture.boxes:
        style = f"round,pad=0,rounding_size={radius}"
        axes.add_patch(
            FancyBboxPatch(
                (x, y), width, height, style, facecolor=fill, edgecolor=outline, linewidth=0.6
            )
        )
    installed = set(get_font_names())
    fonts = ["DejaVu Sans", *(font for font in _FALLBACK_FONTS if font in installed)]
    for x, y, text, size, colour, bold in picture.texts:
        axes.text(
            x,
            y + 0.35 * size,
            text,
            size=size,
            color=colour,
            family=fonts,
            weight="bold" if bold else "normal",
            parse_math=False,
        )
    pyplot.close(figure)  # A notebook would otherwise show it twice.
    FigureCanvasAgg(figure)  # With no canvas, each text that is measured would keep a bitmap.
    return figure


if TYPE_CHECKING:
    from matplotlib.figure import Figure


def pyplot_or_advice() -> ModuleType:
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError:
        raise InputError(
            "The plot needs matplotlib. Install it with: pip install matplotlib"
        ) from None
    return pyplot


def plot_path(path: pd.DataFrame, leaves: int) -> "Figure":
    pyplot = pyplot_or_advice()
    curves = {"heldOutError": "held-out error", "impurity": "training impurity"}
    curves = {column: name for column, name in curves.items() if column in path}
    # An error and an impurity have different units, so each has a panel of its own.
    figure, panels = pyplot.subplots(
        len(curves),
        figsize=(6.4, 1.2 + 2.4 * len(curves)),
        sharex=True,
        squeeze=False,
        layout="constrained",
    )
    for axes, (column, name) in zip(panels.flat, curves.items(), strict=True):
        axes.plot(path["leaves"], path[column], drawstyle="steps-pre", label=name)
        axes.axvline(leaves, color="grey", linestyle=":", label="this tree")
        axes.set(xscale="log", ylabel=name)
    panels[-1, 0].set(xlabel="leaves")
    panels[0, 0].legend()
    pyplot.close(figure)  # or a notebook would show it twice
    return cast("Figure", figure)
