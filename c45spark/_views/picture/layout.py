"""Placing a tree from left to right, with its leaves in one column.

Each subtree has a band of the page to itself, and a node's box lies to the left of all that is
below it. So nothing overlaps, however long the names are.
"""

from ..palette import is_dark, scale_colour
from .content import Item, PictureContent
from .shapes import INK, PAPER, QUIET, Box, Link, Picture, Text, text_width, wrapped

_MARGIN, _GAP_X, _GAP_Y, _PADDING = 18.0, 26.0, 5.0, 5.0
_SIZE, _SMALL, _LINE = 10.0, 8.5, 13.0
_MOST_TEXT_WIDTH, _MOST_LINES = 170.0, 8
_THINNEST, _THICKEST = 0.8, 18.0
_LEAST_WIDTH, _SCALE_WIDTH, _SCALE_STEPS = 460.0, 150.0, 30
_BRANCH, _OUTLINE, _BOX = "#b9c0c9", "#9aa3ae", "#f7f8fa"


def lay_out(content: PictureContent, title: str | None = None) -> Picture:
    picture = Picture()
    leaves: list[tuple[Item, float, float]] = []
    top = _MARGIN + 2 * _LINE  # The heading is placed once the width is known.
    _set_bands(content.root)
    _place(content.root, _MARGIN, top, picture, leaves)
    _add_leaves(picture, leaves)
    picture.width = max(picture.width, _LEAST_WIDTH)
    bottom = _add_legend(picture, content, top + content.root.band + _LINE)
    # Under the user's own title, the picture must still say what its figures are.
    subtitle = f"{content.meaning} {content.subtitle}" if title else content.subtitle
    shift = _add_heading(picture, title or content.title, subtitle, top)
    picture.height = bottom + shift + _MARGIN
    return picture


def _lines_of(item: Item) -> list[tuple[str, float, str]]:
    parts = [(text, _SIZE, INK) for text in item.conditions]
    parts += [(text, _SMALL, QUIET) for text in item.notes]
    return [
        (line, size, colour)
        for text, size, colour in parts
        for line in wrapped(text, size, _MOST_TEXT_WIDTH, _MOST_LINES)
    ]


def _set_bands(item: Item) -> None:
    """Work out the height that each item needs, with all below it."""
    for child in item.children:
        _set_bands(child)
    outcome = 0 if item.children else len(_outcome_lines(item)) * _LINE + 2 * _PADDING
    own = max(len(_lines_of(item)) * _LINE + _PADDING, outcome) + _GAP_Y
    item.band = max(own, sum(child.band for child in item.children))


def _place(
    item: Item, x: float, top: float, picture: Picture, leaves: list[tuple[Item, float, float]]
) -> float:
    """Draw the item and all below it. Returns the middle of its box."""
    lines, band = _lines_of(item), item.band
    width = max(text_width(line, size) for line, size, _ in lines) + 2 * _PADDING
    height, middles = len(lines) * _LINE + _PADDING, []
    below = top + (band - sum(child.band for child in item.children)) / 2
    for child in item.children:
        middles.append(_place(child, x + width + _GAP_X, below, picture, leaves))
        below += child.band
    y = (middles[0] + middles[-1]) / 2 if middles else top + band / 2
    y = min(max(y, top + (height + _GAP_Y) / 2), top + band - (height + _GAP_Y) / 2)
    shares = sum(child.share for child in item.children)
    start = y - _THICKEST * item.share / 2
    for child, middle in zip(item.children, middles, strict=True):
        room = _THICKEST * item.share * child.share / (shares or 1)  # Branches leave side by side.
        picture.branches.append(
            Link(
                x + width, start + room / 2, x + width + _GAP_X, middle, _thickness(child), _BRANCH
            )
        )
        start += room
    picture.boxes.append(Box(x, y - height / 2, width, height, _BOX, _OUTLINE))
    for number, (line, size, colour) in enumerate(lines):
        picture.texts.append(
            Text(x + _PADDING, _line_middle(y, number, len(lines)), line, size, colour)
        )
    if not item.children:
        leaves.append((item, x + width, y))
    return y


def _line_middle(y: float, number: int, count: int) -> float:
    """Of one of several lines that are centred on `y`."""
    return y + (number - (count - 1) / 2) * _LINE


def _thickness(item: Item) -> float:
    return max(_THICKEST * item.share, _THINNEST)


def _outcome_lines(item: Item) -> list[str]:
    return wrapped(item.outcome, _SIZE, _MOST_TEXT_WIDTH, _MOST_LINES)


def _add_leaves(picture: Picture, leaves: list[tuple[Item, float, float]]) -> None:
    x = max(end for _, end, _ in leaves) + _GAP_X / 2
    shares = [item.size for item, _, _ in leaves]
    width = 2 * _PADDING + max(
        text_width(line, _SIZE, True) for item, _, _ in leaves for line in _outcome_lines(item)
    )
    for (item, start, y), share in zip(leaves, shares, strict=True):
        lines, ink = _outcome_lines(item), PAPER if is_dark(item.fill) else INK
        height = len(lines) * _LINE + 2 * _PADDING
        picture.branches.append(Link(start, y, x, y, _thickness(item), _BRANCH))
        picture.boxes.append(Box(x, y - height / 2, width, height, item.fill, _OUTLINE))
        for number, line in enumerate(lines):
            line_y = _line_middle(y, number, len(lines))
            picture.texts.append(Text(x + _PADDING, line_y, line, _SIZE, ink, bold=True))
        picture.texts.append(Text(x + width + _PADDING, y, share, _SMALL + 0.5, QUIET))
    picture.width = (
        x + width + _PADDING + max(text_width(share, _SMALL + 0.5) for share in shares) + _MARGIN
    )


def _add_legend(picture: Picture, content: PictureContent, y: float) -> float:
    """Returns its bottom."""
    x, room = _MARGIN, picture.width - 2 * _MARGIN
    if content.by_class:
        for name, fill in content.classes:
            [name] = wrapped(name, _SMALL, _MOST_TEXT_WIDTH, 1)
            width = _LINE + text_width(name, _SMALL) + 2 * _PADDING
            if x + width > _MARGIN + room:
                x, y = _MARGIN, y + _LINE
            picture.boxes.append(Box(x, y - 4.5, 9, 9, fill, radius=1))
            picture.texts.append(Text(x + _LINE, y, name, _SMALL, QUIET))
            x += width
    else:
        low, high = content.scale
        picture.texts.append(Text(x, y, low, _SMALL, QUIET))
        x, step = x + text_width(low, _SMALL) + _PADDING, _SCALE_WIDTH / _SCALE_STEPS
        for number in range(_SCALE_STEPS):
            fill = scale_colour(number / (_SCALE_STEPS - 1))
            picture.boxes.append(Box(x + number * step, y - 4.5, step + 0.5, 9, fill, radius=0))
        picture.texts.append(Text(x + _SCALE_WIDTH + _PADDING, y, high, _SMALL, QUIET))
    for line in wrapped(content.remark, _SMALL, room, _MOST_LINES):
        y += _LINE + 1
        picture.texts.append(Text(_MARGIN, y, line, _SMALL, QUIET))
    return y


def _add_heading(picture: Picture, title: str, subtitle: str, top: float) -> float:
    """Move the rest down by as much as the heading needs, and return that."""
    room, y, texts = picture.width - 2 * _MARGIN, _MARGIN, []
    for text, size, colour, bold in ((title, 15.0, INK, True), (subtitle, _SIZE, QUIET, False)):
        for line in wrapped(text, size, room / text_width("0", 1, bold) * text_width("0", 1), 3):
            texts.append(Text(_MARGIN, y + size / 2, line, size, colour, bold))
            y += 1.5 * size
    shift = y + _PADDING - top
    picture.texts = texts + [text._replace(y=text.y + shift) for text in picture.texts]
    picture.boxes = [box._replace(y=box.y + shift) for box in picture.boxes]
    picture.branches = [
        each._replace(y=each.y + shift, end_y=each.end_y + shift) for each in picture.branches
    ]
    return shift
