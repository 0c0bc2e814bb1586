"""Workbooks. A sheet has at most a million rows, so the driver reads it."""

import io
import re
import shlex
import zipfile
from datetime import date, time
from itertools import islice
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import pyarrow as pa

from ..._errors import InputError
from ..._text.forms import PADDING
from ..cells import FileCells
from ..engines.interface import Engine, Source
from ..faults import check_density, empty
from ..options import ReadOptions
from .header import Row, find_header, wanted_in_lower_case
from .rows import table_cells

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_HEAD_ROWS = 200


def read_excel(engine: Engine, source: Source, options: ReadOptions) -> FileCells:
    if len(source.files) > 1:
        raise InputError(f"{source.path} holds {len(source.files)} workbooks. Name one of them.")
    rows = _chosen_rows(engine.content(source.files[0]), source.path, options)
    if not rows:
        raise empty(source.path)
    header = find_header(_top(rows), options, source.path)
    columns = {f"c{index}": cells for index, cells in enumerate(zip(*rows, strict=True))}
    return table_cells(
        source.path, engine.of_batch(pa.record_batch(columns)), header, "\0", 1, options
    )


def _top(rows: list[Row]) -> list[Row]:
    return list(islice(filter(any, rows), _HEAD_ROWS))


def _chosen_rows(content: bytes, path: str, options: ReadOptions) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(prepared(content, path)))
        sheets, given = book.sheets_metadata, options.given.sheet
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        names, remembered = book.sheet_names, options.remembered.sheet
        name = given or (str(remembered) if remembered in names else [*visible, *names][0])
        if name not in names:
            raise InputError(
                f"{path} has no sheet {name!r}. Name one of {', '.join(map(repr, names))}."
            )
        rows = _rows(book, name)
        if not (given or _has_wanted_header(rows, options)):
            _refuse_if_elsewhere(book, name, visible, path, options)
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"Cannot read the workbook {path}: {error}.") from None
    return rows


def _refuse_if_elsewhere(
    book: "CalamineWorkbook", tried: str, names: list[str], path: str, options: ReadOptions
) -> None:
    for name in names:
        if name != tried and _has_wanted_header(_rows(book, name), options):
            raise InputError(
                f"The columns to read are not on the sheet {tried!r} of {path}, but on {name!r}. "
                f"Add --sheet {shlex.quote(name)}."
            )


def _has_wanted_header(rows: list[Row], options: ReadOptions) -> bool:
    """A sheet that explains the columns has their names too, but not at its top."""
    if options.has_header is False or options.remembered.width:
        return True
    widest = max((sum(map(bool, row)) for row in _top(rows)), default=0)
    top = [row for row in _top(rows) if 2 * sum(map(bool, row)) > widest][:2]
    found = {cell.lower() for row in top for cell in row}
    return bool(found & wanted_in_lower_case(options))


def _rows(book: "CalamineWorkbook", name: str) -> list[Row]:
    """Up to the last that is not blank. Each row of a merged range gets its value."""
    sheet = book.get_sheet_by_name(name)
    rows = [list(map(_text, row)) for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in filter(any, rows[first - top : last - top + 1]):
                row[column - left] = rows[first - top][column - left]
    while rows and not any(rows[-1]):
        rows.pop()
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, float):
        # A fourth decimal shows that the point does not part thousands.
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if re.search(r"\.\d{3}$", text) else text
    return cell.isoformat() if isinstance(cell, date | time) else str(cell).strip(PADDING)


_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_EMPTY_CELL = re.compile(rb"<(?:\w+:)?c [^>]*/>")
_REFERENCE = re.compile(rb'(<(?:\w+:)?(?:c|mergeCell)\b[^>]*? r(?:ef)?=")([A-Z\d:]+)')
_PLACE = re.compile(rb"([A-Z]+)(\d+)")


def prepared(content: bytes, path: str) -> bytes:
    """The workbook as it is to be read. One of another format stays as it is."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    book = zipfile.ZipFile(io.BytesIO(content))
    changed = {}
    for name in filter(_SHEET.fullmatch, book.namelist()):
        sheet = book.read(name)
        mended = sheet.replace(b' t="e"', b' t="str"')  # The reader would make errors into gaps.
        if _may_be_mostly_empty(sheet):
            mended = _without_gaps(mended, path)
        if mended != sheet:
            changed[name] = mended
    if not changed:
        return content
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as copy:
        for name in book.namelist():
            copy.writestr(name, changed.get(name) or book.read(name))
    return stream.getvalue()


def _may_be_mostly_empty(sheet: bytes) -> bool:
    corner = _DIMENSION.search(sheet, 0, 4096)
    return not corner or _column_number(corner[1]) * int(corner[2]) > len(sheet)


def _without_gaps(sheet: bytes, path: str) -> bytes:
    """The reader fills the rectangle around all cells, so those far away are moved up close."""
    filled = _EMPTY_CELL.sub(b"", _DIMENSION.sub(b'<dimension ref="A1"', sheet, 1))
    places = _PLACE.findall(b" ".join(found[2] for found in _REFERENCE.finditer(filled)))
    columns = sorted({column for column, _ in places}, key=_column_number)
    rows = sorted({row for _, row in places}, key=int)
    if not places or _column_number(columns[-1]) * int(rows[-1]) <= len(sheet):
        return sheet
    check_density(path, len(rows), len(columns), len(places))
    new_columns = {column: _column_name(number) for number, column in enumerate(columns, 1)}
    new_rows = {row: b"%d" % number for number, row in enumerate(rows, 1)}

    def moved(place: re.Match[bytes]) -> bytes:
        return new_columns[place[1]] + new_rows[place[2]]

    return _REFERENCE.sub(lambda found: found[1] + _PLACE.sub(moved, found[2]), filled)


def _column_number(name: bytes) -> int:
    return _column_number(name[:-1]) * 26 + name[-1] - ord("A") + 1 if name else 0


def _column_name(number: int) -> bytes:
    before, last = divmod(number - 1, 26)
    return (_column_name(before) if before else b"") + bytes([ord("A") + last])
