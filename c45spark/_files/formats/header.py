"""The top of a table of text: its titles, its header, and the names of its columns."""

import logging
import re
from collections import Counter
from typing import NamedTuple

from ..._errors import InputError
from ..._text.forms import markers
from ..cells import check_names
from ..faults import HeaderIsData
from ..options import ReadOptions
from ..writing import without_guard

Row = list[str]
_LEAST_ROWS_UNDER_UNITS = 4
_VALUE = re.compile(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?|\d+[-/.]\d+[-/.]\d+.*|\?")


class Header(NamedTuple):
    names: list[str]
    cells: Row | None = None  # As the file has it. None if it has no header.
    titles: tuple[Row, ...] = ()  # The other rows that are no data.
    row_names: str | None = None
    repeats: tuple[str, ...] = ()  # The new names of columns whose own came before.


def find_header(rows: list[Row], options: ReadOptions, path: str) -> Header:
    """`rows` are the first that are not blank."""
    wanted = wanted_in_lower_case(options)
    usual_width = Counter(map(len, rows)).most_common(1)[0][0]
    index = _header_index(rows, wanted, usual_width)
    cells, below = rows[index], rows[index + 1 :]
    has_header = options.has_header
    if has_header is None:
        has_header = not options.remembered.width or bool(wanted & set(map(str.lower, cells)))
    if not has_header:
        return Header(_numbered(usual_width, options, path))

    log = logging.getLogger("c45spark").info
    if index:
        log("skipping what stands above the header: %d of the lines", index)
    if options.has_header is None and _is_data(cells, below, options):
        raise HeaderIsData(
            f"The header of {path} looks like a row of data. If it is one, add --no-header: the "
            f"columns are then _c0 to _c{len(cells) - 1}, also for --label. If it does hold names, "
            "add --no-header false."
        )
    named, titles = cells, rows[:index]
    if joined := _joined_with_second_row(cells, below):
        log("the header has two rows, so their names are joined")
        named, titles, below = joined, [*titles, below[0]], below[1:]
    if _starts_with_units(below):
        log("skipping the row of units under the header")
        titles, below = [*titles, below[0]], below[1:]
    if _has_row_names(cells, below):
        log("the header is one cell short, so the first cell of each row is taken for its name")
        named = ["", *cells]
    elif below and all(row[len(cells) :] == [""] for row in below):
        named = [*cells, ""]  # Each row, but not the header, ends in a delimiter.
    names = [_as_in_model(name, options) or f"_c{index}" for index, name in enumerate(named)]
    row_names = names[0] if not named[0] and _are_names([row[0] for row in below]) else None
    check_names(list(filter(options.is_used, names)), path)
    numbered = _with_repeats_numbered(names)
    return Header(numbered, cells, tuple(titles), row_names, tuple(set(numbered) - set(names)))


def is_value(cell: str) -> bool:
    """Whether it looks like a number or a date."""
    return bool(_VALUE.fullmatch(cell))


def wanted_names(options: ReadOptions) -> list[str]:
    if options.known is None:
        return [options.label or "label"]
    return [column.name for column in options.known]


def wanted_in_lower_case(options: ReadOptions) -> set[str]:
    return set(map(str.lower, wanted_names(options)))


def _with_repeats_numbered(names: list[str]) -> list[str]:
    """As in pandas: x, x.1, x.2."""
    taken, times, numbered = set(names), Counter[str](), []
    for name in names:
        own = f"{name}.{times[name]}" if times[name] else name
        while times[name] and own in taken:
            own += ".1"
        times[name] += 1
        taken.add(own)
        numbered.append(own)
    return numbered


def _starts_with_units(rows: list[Row]) -> bool:
    """The first row has words above columns of numbers, and nothing that its column has again."""
    if len(rows) < _LEAST_ROWS_UNDER_UNITS or any(map(is_value, rows[0])):
        return False
    first, gaps = rows[0], markers(())
    columns = zip(*(row for row in rows[1:] if len(row) == len(first)), strict=True)
    units, others = 0, 0
    for cell, below in zip(first, columns, strict=False):
        filled = [text for text in below if text.lower() not in gaps]
        if cell.lower() in gaps:
            continue
        if cell in filled:
            return False
        if filled and all(map(is_value, filled)):
            units += 1
        else:
            others += 1
    return units > others


def _as_in_model(name: str, options: ReadOptions) -> str:
    """`predict` writes a name such as @timestamp with an apostrophe before it."""
    plain = without_guard(name)
    return plain if options.column(plain) and not options.column(name) else name


def _header_index(rows: list[Row], wanted: set[str], usual_width: int) -> int:
    """Failing the wanted names, it is the first row that is more than half full."""
    filled = [sum(map(bool, row)) for row in rows]
    first_full = next(index for index, count in enumerate(filled) if 2 * count > max(filled))
    if len(rows[first_full]) == usual_width == filled[first_full]:
        return first_full
    named = (
        index
        for index, row in enumerate(rows)
        if index >= first_full and wanted & set(map(str.lower, row))
    )
    return next(named, first_full)


def _numbered(width: int, options: ReadOptions, path: str) -> list[str]:
    """A file to score may lack the label, wherever the training file had it."""
    trained = options.remembered.width
    names = [f"_c{index}" for index in range(trained or width)]
    if options.known is not None and width == len(names) - 1:
        return [name for name in names if name != options.label][:width]
    if width != len(names):
        raise InputError(
            f"{path} has {width} columns and no header, but the model's training file had "
            f"{trained}. Give it the same columns, with or without the label."
        )
    return names


def _is_data(cells: Row, below: list[Row], options: ReadOptions) -> bool:
    """Most cells are numbers or dates, or come again in their own column."""
    others = [row for row in below if len(row) == len(cells) and row != cells]
    wanted, are_values = wanted_in_lower_case(options), []
    for index, cell in enumerate(cells):
        comes_again = bool(cell) and any(row[index] == cell for row in others)
        if cell.lower() in wanted and (options.known is not None or not comes_again):
            return False
        are_values.append(comes_again or is_value(cell))
    is_numbered = len(cells) > 2 and cells == list(map(str, range(len(cells))))  # As by pandas.
    return not is_numbered and 2 * sum(are_values) > sum(map(bool, cells))


def _joined_with_second_row(cells: Row, below: list[Row]) -> Row | None:
    """Some names span several columns, and the next row is filled under just those."""
    if not below or len(below[0]) != len(cells) or not cells[0]:
        return None
    upper: Row = []
    for cell in cells:
        upper.append(cell or upper[-1])
    counts, lower = Counter(upper), below[0]
    spans = [counts[name] > 1 for name in upper]
    is_named_below = [cell not in ("", name) for cell, name in zip(lower, upper, strict=True)]
    if is_named_below != spans or all(spans) or not any(spans):
        return None
    pairs = zip(upper, lower, spans, strict=True)
    return [f"{name} {part}" if is_span else name for name, part, is_span in pairs]


def _has_row_names(cells: Row, below: list[Row]) -> bool:
    """R's write.table gives its column of row names no cell in the header."""
    if not below or any(len(row) != len(cells) + 1 for row in below):
        return False
    return _are_names([row[0] for row in below]) and any(row[-1] for row in below)


def _are_names(cells: Row) -> bool:
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in cells)
    return all(cells) and len(set(cells)) == len(cells) > 1 and not has_fractions
