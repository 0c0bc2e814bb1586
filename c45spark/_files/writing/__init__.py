"""A table as a folder of part files. Both engines write the same layout."""

import re

_SIGNS_ALONE = r"[-+]+|\+/-|[=@]"
_SIGNED_NUMBER = r"[+-][$€£]?[\d.,]*\d(?:[eE][+-]?\d+)?%?"
# Where text starts that a spreadsheet would run.
FORMULA = rf"^(?!(?:{_SIGNS_ALONE}|{_SIGNED_NUMBER})$)(?=[\t\r]|\s*[=+\-@])"
DELIMITERS = {"csv": ",", "tsv": "\t"}


def as_text_cell(text: str) -> str:
    return re.sub(FORMULA, "'", text)


def without_guard(cell: str) -> str:
    """The text that `as_text_cell` made the cell from."""
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell[1:]) else cell
