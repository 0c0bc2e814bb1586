"""Changes to the XML of an .xlsx file, for what its reader would get wrong."""

import io
import re
import zipfile

from ..faults import check_density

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
