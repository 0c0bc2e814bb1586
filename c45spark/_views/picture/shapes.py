"""What a picture is made of. Lengths are in points, from the top left."""

import unicodedata
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

INK, QUIET, PAPER = "#1c1c1c", "#5f6670", "#ffffff"


class Text(NamedTuple):
    x: float  # The left end.
    y: float  # The middle of the line.
    text: str
    size: float
    colour: str = INK
    bold: bool = False


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str = "none"
    radius: float = 4.0


class Link(NamedTuple):
    """An S-shaped curve that leaves and arrives level."""

    x: float
    y: float
    end_x: float
    end_y: float
    thickness: float
    colour: str


@dataclass
class Picture:
    width: float = 0.0
    height: float = 0.0
    branches: list[Link] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)


def text_width(text: str, size: float, bold: bool = False) -> float:
    """An upper estimate, for DejaVu Sans. Other common fonts are narrower."""
    return size * sum(map(_ems, text)) * (1.14 if bold else 1.0)


def wrapped(text: str, size: float, most_width: float, most_lines: int) -> list[str]:
    """Lines break at spaces, or anywhere in a word that is too long. What is left is cut."""
    lines = [""]
    for character in text:
        if text_width(lines[-1] + character, size) > most_width and character != " ":
            if len(lines) == most_lines:
                return [*lines[:-1], lines[-1][:-1] + "…"]
            kept, space, moved = lines[-1].rpartition(" ")
            lines[-1:] = [kept, moved] if space and kept else [lines[-1], ""]
        lines[-1] += character
    return lines


def _ems(character: str) -> float:
    if character in " .,:;!|'ijlI":
        return 0.34
    if character in "ftr()[]-/":
        return 0.42
    if character in "mwMW%@…":
        return 1.02
    if character.isascii() and (character.islower() or character.isdigit() or character in "{}_"):
        return 0.65
    # Where no font has a character, matplotlib draws a box that is wider than any letter.
    return 0.86 if _is_in_dejavu(character) else 1.2


def _is_in_dejavu(character: str) -> bool:
    """The scripts up to Arabic, further Latin and Greek letters, and narrow symbols."""
    is_listed = character < "\u0700" or "\u1e00" <= character < "\u2c00"
    return is_listed and unicodedata.east_asian_width(character) != "W"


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
