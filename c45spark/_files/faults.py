"""What can be wrong with a file. A message gives a line's place, since its text may be private."""

from .._errors import InputError

_LEAST_SPARSE_CELLS, _MOST_CELLS_PER_VALUE = 10_000_000, 500


class WrongEncoding(InputError):
    """The bytes are not text in the encoding that was tried."""


class HeaderIsData(InputError):
    """The first row holds values, and no names."""


class BadLine(InputError):
    """A fault in one line. A task knows only its text, by which the driver finds its number.

    `text` is a part of the line. A line break on either side of it stands for that end.
    """

    text: str

    def placed(self, path: str, line: int | None) -> InputError:
        return InputError(f"Line {line:,} of {path} {self}" if line else f"A line of {path} {self}")


def bad_line(fault: str, line: str) -> BadLine:
    """`fault` completes the sentence "Line 7 of the file ..."."""
    first = line.strip("\r\n").partition("\n")[0]
    return line_with(f"\n{first}\n", fault)


def line_with(text: str, fault: str) -> BadLine:
    error = BadLine(fault)
    error.text = text
    return error


def ragged(text: str, found: int, expected: str, remedy: str = "Fix it.") -> BadLine:
    return bad_line(f"is a ragged row: it has {found} cells, and not {expected}. {remedy}", text)


def wrong_encoding(path: str) -> WrongEncoding:
    return WrongEncoding(
        f"{path} has bytes that are not valid in its encoding. Name the right one with "
        "--encoding, such as gbk, windows-1252 or utf-16."
    )


def not_json_lines(path: str) -> InputError:
    return InputError(
        f"{path} is not JSON Lines, with one object on each line, nor one valid array."
    )


def no_such_path(path: str) -> InputError:
    return InputError(f"Cannot read {path}: there is no such file or folder.")


def empty(path: str) -> InputError:
    return InputError(f"{path} is empty: it holds no data. Check --input.")


def could_be_too_sparse(columns: int) -> bool:
    return columns > _MOST_CELLS_PER_VALUE


def check_density(path: str, rows: int, columns: int, values: int) -> None:
    """A table costs memory for each cell, however few of them are filled."""
    if rows * columns > max(_LEAST_SPARSE_CELLS, _MOST_CELLS_PER_VALUE * values):
        raise InputError(
            f"{path} has {rows:,} rows and {columns:,} columns, but only {values:,} values. Past "
            f"{_LEAST_SPARSE_CELLS:,} cells, at least one in {_MOST_CELLS_PER_VALUE} must be "
            "filled. Give the rows the same columns: a name that varies belongs in a value."
        )
