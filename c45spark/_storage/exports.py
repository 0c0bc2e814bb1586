"""A file that holds one view of a model."""

import re
from pathlib import Path

from .._errors import InputError
from .files import new_draft
from .ownership import in_the_way

_HEAD_BYTES = 1 << 16
# How each view starts, or what only it contains near its start.
_SIGNS = re.compile(
    rb"""\A\Z | c45spark_row | <div\ class="c45"> | \A<svg\ [^>]*class="c45spark"
    | \A\x89PNG(?s:.*)Software\0c45spark | \A%PDF(?s:.*)/Creator\ \(c45spark\)
    | \A\{"format":\ "c45spark"
    | \Aid,conditions,prediction,coverage
    | \Adigraph\ \{\s+node\ \[fontname=Helvetica\ fontsize=11\ shape=box\ style=rounded\]
    | <!--\ Generated\ by\ graphviz(?s:.*)\ \([\d.e/-]+\)</text>
    | \A(?:(?:.*:|\ {4}.*)\n)*.*\ \(\d[\d.e-]*(?:/[\d.e-]+)?\)(?:\ \[.*\])?\n""",
    re.VERBOSE,
)


def check_export(path: Path, overwrite: bool) -> None:
    """Refuse to replace an export unasked, or anything else at all."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file instead.")
    if path.is_file():
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            if head.startswith(b"%PDF"):  # Its creator is named near the end.
                head += stream.read()
            if not _SIGNS.search(head.replace(b"\r\n", b"\n")):
                raise in_the_way(str(path.parent), [path.name], "an export")
        if not overwrite:
            raise InputError(f"{path} already exists. Add --overwrite to replace it.")


def write_export(path: Path, content: bytes) -> None:
    """The earlier export stays until the new one is whole."""
    if path.exists() and not path.is_file():  # A pipe or a terminal cannot be renamed over.
        path.write_bytes(content)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(new_draft(str(path.parent)))
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
