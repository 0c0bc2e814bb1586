"""CSV and its kin: the delimiter, the header, and the rows that are not data."""

import csv
import io
import logging
import re
from collections import Counter
from functools import reduce
from itertools import zip_longest
from operator import or_

from pyspark.sql import Column
from pyspark.sql import functions as F

from ..._errors import InputError
from ..session import Job
from .cells import BOM, PADDING, Cells, check_decoded, check_names, read_lines, text_reader

_DELIMITERS = "\t;|,"  # of equals the first wins, because a comma may be a decimal mark
_HEAD_LINES = 200
_RAW = "raw"

Row = list[str]


def read_delimited(job: Job, path: str, wanted: list[str]) -> Cells:
    """The header is the row near the top that has the `wanted` names."""
    head = _head(job, path)
    delimiter = _given_delimiter(job) or max(
        _DELIMITERS, key=lambda mark: _evenness(_rows(head, mark))
    )
    rows = _rows(head, delimiter)
    if not rows:
        raise InputError(f"{path} is empty: it holds no data. Check --input.")
    index = _header_place(rows, wanted)
    header, titles = rows[index], rows[:index]
    for title in titles:
        logging.getLogger("c45spark").info(
            "skipping a line above the header: %r", delimiter.join(title)[:80]
        )
    columns = [f"c{index}" for index in range(len(header))]
    # Spark would go by the first line's ending, though an appended part may have another.
    ending = "\r" if head.count("\r") > head.count("\n") + 1 else "\n"
    defaults = {"escape": '"', "lineSep": ending}
    reader = text_reader(job, "csv").options(**defaults | job.options.get("options", {}))
    reader.options(
        sep=delimiter,
        header=False,
        multiLine=True,
        columnPruning=False,
        mode="PERMISSIVE",
        columnNameOfCorruptRecord=_RAW,
    )
    reader.options(ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True, inferSchema=False)
    table = reader.schema(", ".join(f"{name} string" for name in [*columns, _RAW])).load(path)
    cells = [
        f"nullif(btrim(replace({name}, '\r\n', '\n'), '{PADDING}'), '') as {name}"
        for name in columns
    ]
    table = table.selectExpr(*cells, _RAW, "input_file_name() as file")
    blank = F.expr(f"coalesce({', '.join(columns)}, null) is null") & ~F.coalesce(
        F.col(_RAW), F.lit("")
    ).rlike(f'[^\\s"{re.escape(delimiter)}]')
    table = table.where(~reduce(or_, [_equals(title, len(header)) for title in titles], blank))
    table = table.withColumns(
        {"header": _equals(header, len(header)), "problem": _problem(len(header), delimiter)}
    )
    names = [name or f"_c{index}" for index, name in enumerate(header)]
    return Cells(
        path, table.select(*columns, "problem", "header", "file"), check_names(names, path)
    )


def _head(job: Job, path: str) -> str:
    head = read_lines(job, path).select("line", F.input_file_name().alias("file")).head(_HEAD_LINES)
    text = "\n".join(row.line for row in head if row.file == head[0].file)
    return check_decoded(text, path).lstrip(BOM)


def _given_delimiter(job: Job) -> str | None:
    reader_options = job.options.get("options", {})
    given = (
        job.options.get("delimiter") or reader_options.get("sep") or reader_options.get("delimiter")
    )
    delimiter: str | None = "\t" if given in ("\\t", "tab") else given
    if delimiter and len(delimiter) > 1:
        raise InputError(f"--delimiter must be one character, or tab, not {delimiter!r}.")
    return delimiter


def _rows(text: str, delimiter: str) -> list[Row]:
    csv.field_size_limit(2**31 - 1)
    rows = (
        [cell.replace("\r\n", "\n").strip(PADDING) for cell in row]
        for row in csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
    )
    return list(filter(any, rows))


def _evenness(rows: list[Row]) -> int:
    """How many rows have the commonest number of cells, if that is more than one."""
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    return count if width > 1 else 0


def _header_place(rows: list[Row], wanted: list[str]) -> int:
    """Failing the names, it is the first row that is more than half full."""
    names, filled = {name.lower() for name in wanted}, [sum(map(bool, row)) for row in rows]
    first_full = next(index for index, count in enumerate(filled) if 2 * count > max(filled))
    usual_width = Counter(map(len, rows)).most_common(1)[0][0]
    if len(rows[first_full]) == usual_width == filled[first_full]:
        return first_full
    named = (
        index
        for index, row in enumerate(rows)
        if index >= first_full and names & {cell.lower() for cell in row}
    )
    return next(named, first_full)


def _equals(row: Row, width: int) -> Column:
    cells = F.array(
        *(F.lit(cell or None).cast("string") for cell, _ in zip_longest(row[:width], range(width)))
    )
    return F.expr(f"array({', '.join(f'c{index}' for index in range(width))})").eqNullSafe(cells)


def _problem(width: int, delimiter: str) -> Column:
    ragged = F.concat(
        F.lit(f"a ragged row, without the header's {width} cells: "),
        F.substring(F.btrim(_RAW, F.lit(PADDING)), 1, 200),
    )
    # A quote that never closes swallows the following rows into the last cell.
    mark, last = re.escape(delimiter), F.col(f"c{width - 1}")
    swallowed = last.rlike(f"(\\n([^{mark}\\n]*{mark}){{{max(width - 1, 1)}}}[^{mark}\\n]*){{2}}")
    unclosed = F.concat(F.lit("a quote that is never closed: "), F.substring(last, 1, 60))
    return F.when(F.col(_RAW).isNotNull(), ragged).when(swallowed, unclosed)
