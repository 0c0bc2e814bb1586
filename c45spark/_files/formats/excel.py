"""Workbooks. A sheet has at most a million rows, so the driver reads it."""

import io
from datetime import date, time
from typing import Any
from zipfile import BadZipFile

import pyarrow as pa

from ..._errors import InputError
from ..cells import PADDING, Cells
from ..engines.interface import Engine, Source
from ..faults import empty
from ..options import ReadOptions
from .header import Row, find_header
from .rows import table_cells
from .sheet_xml import prepared

_HEAD_ROWS = 200


def read_excel(engine: Engine, source: Source, options: ReadOptions) -> Cells:
    if len(source.files) > 1:
        raise InputError(f"{source.path} holds {len(source.files)} workbooks. Name one of them.")
    rows = _sheet(engine.content(source.files[0]), source.path, options)
    if not rows:
        raise empty(source.path)
    header = find_header(rows[:_HEAD_ROWS], options, source.path)
    columns = {f"c{index}": cells for index, cells in enumerate(zip(*rows, strict=True))}
    return table_cells(
        source.path, engine.of_batch(pa.record_batch(columns)), header, "\0", 1, options
    )


def _sheet(content: bytes, path: str, options: ReadOptions) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(prepared(content, path)))
        names, remembered = book.sheet_names, options.remembered.sheet
        name = options.given.sheet or (remembered if remembered in names else names[0])
        if name not in names:
            raise InputError(
                f"{path} has no sheet {name!r}. Name one of {', '.join(map(repr, names))}."
            )
        sheet = book.get_sheet_by_name(str(name))
        rows = sheet.iter_rows() if sheet.height else ()
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"Cannot read the workbook {path}: {error}.") from None
    return list(filter(any, (list(map(_text, row)) for row in rows)))


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        # A fourth decimal shows that the point does not part thousands.
        text = repr(cell).removesuffix(".0")
        return text + "0" * (text[-4:-3] == "." and text[-3:].isdigit())
    return cell.isoformat() if isinstance(cell, date | time) else str(cell).strip(PADDING)
