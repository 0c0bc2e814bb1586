"""What a picture is made of. Lengths are in points, from the top left."""

import unicodedata
from dataclasses import dataclass, field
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
