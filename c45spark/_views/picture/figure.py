"""A picture as a matplotlib figure, for PNG and PDF."""

from typing import TYPE_CHECKING

from ..plot import pyplot_or_advice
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
