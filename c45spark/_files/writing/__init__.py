"""A table as a folder of part files. Both engines write the same layout."""

import re

# Text that a spreadsheet would run. A plain signed number is safe.
FORMULA = r"^(?![+-]?\d+(?:[.,]\d+)?$)(?=[\t\r]|\s*[=+\-@])"
DELIMITERS = {"csv": ",", "tsv": "\t"}


def as_text_cell(text: str) -> str:
    return re.sub(FORMULA, "'", text)
