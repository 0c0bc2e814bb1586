"""A picture as SVG, which needs no library and takes its fonts from the viewer."""

from html import escape

from .shapes import PAPER, Picture

_FONTS = "'DejaVu Sans', 'Segoe UI', Helvetica, Arial, sans-serif"


def to_svg(picture: Picture) -> str:
    parts = [f'<rect width="100%" height="100%" fill="{PAPER}"/>']
    for x, y, end_x, end_y, thickness, colour in picture.branches:
        middle = (x + end_x) / 2
        bend = f"{middle:.1f} {y:.1f} {middle:.1f} {end_y:.1f}"
        curve = f"M{x:.1f} {y:.1f}C{bend} {end_x:.1f} {end_y:.1f}"
        parts.append(
            f'<path d="{curve}" fill="none" stroke="{colour}" stroke-width="{thickness:.2f}"/>'
        )
    for x, y, width, height, fill, outline, radius in picture.boxes:
        parts.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
            f'rx="{radius:g}" fill="{fill}" stroke="{outline}" stroke-width="0.6"/>'
        )
    for x, y, text, size, colour, bold in picture.texts:
        weight = ' font-weight="bold"' if bold else ""
        parts.append(
            f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}" font-size="{size:g}" fill="{colour}"'
            f"{weight}>{escape(text)}</text>"
        )
    width, height = round(picture.width), round(picture.height)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="c45spark" role="img" width="{width}pt" '
        f'height="{height}pt" viewBox="0 0 {width} {height}" font-family="{_FONTS}">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
