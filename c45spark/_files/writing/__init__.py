"""A table as a folder of part files. Both engines write the same layout."""

import re

_SIGNS_ALONE = r"[-+]+|\+/-|[=@]"
_SIGNED_NUMBER = r"[+-][$€£]?[\d.,]*\d(?:[eE][+-]?\d+)?%?"
# Where text starts that a spreadsheet would run.
FORMULA = rf"^(?!(?:{_SIGNS_ALONE}|{_SIGNED_NUMBER})$)(?=[\t\r]|\s*[=+\-@])"
DELIMITERS = {"csv": ",", "tsv": "\t"}


def as_text_cell(text: str) -> str:
    return re.sub(FORMULA, "'", text)
