"""The columns that folders such as day=2026-01-03 give, with the types that Spark would choose."""

from collections.abc import Callable
from datetime import tzinfo
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from .._errors import InputError
from .._schema import columns as schema
from .._text import forms
from .._text.forms import Form

NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
_NUMBER = Form("number", r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_DATE = Form("date", r"\d{4}-\d\d-\d\d")
_TIMESTAMP = Form("timestamp", r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?")


def split_folders(file: str) -> tuple[str, dict[str, str | None]]:
    """The folder above those that name columns, and their values from the top down."""
    folders, pairs = file.split("/")[:-1], list[tuple[str, str | None]]()
    while folders and "=" in folders[-1]:
        name, _, value = map(unquote, folders.pop().partition("="))
        pairs.append((name, None if value in ("", NULL_FOLDER) else value))
    return "/".join(folders), dict(reversed(pairs))


def folder_schema(
    path: str, files: list[str], is_text: Callable[[str], bool], zone: tzinfo
) -> pa.Schema:
    """As in Spark, a folder that the path itself names gives no column."""
    named = {unquote(part.partition("=")[0]) for part in path.split("/") if "=" in part}
    by_file = [split_folders(file)[1] for file in files]
    layouts = {tuple(name for name in values if name not in named) for values in by_file}
    if len(layouts) > 1:
        found = " and ".join("/".join(names) or "none" for names in sorted(layouts)[:2])
        raise InputError(
            f"The folders in {path} name different columns: {found}. Lay them out alike, or "
            "narrow --input."
        )
    types = {}
    for name in layouts.pop():
        texts = pa.array(list({values[name] for values in by_file}), pa.string()).drop_null()
        types[name] = pa.string() if is_text(name) else _type_of(texts, zone)
    return pa.schema(types)


def folder_columns(file: str, columns: pa.Schema, rows: int, zone: tzinfo) -> list[pa.Array]:
    values, found = split_folders(file)[1], []
    for column in columns:
        text = pa.array([values[column.name]], pa.string())
        if pa.types.is_temporal(column.type):
            value = forms.YEAR_FIRST.convert(text, column.type, zone)
        elif column.type == pa.string():
            value = text
        else:
            value = pc.ascii_ltrim(text, "+").cast(column.type)
        found.append(pa.repeat(value[0], rows))
    return found


def _type_of(texts: pa.Array, zone: tzinfo) -> pa.DataType:
    if len(texts) == 0:
        return pa.string()
    if forms.WHOLE.accepts(texts).all():
        greatest = max(abs(int(text)) for text in texts.to_pylist())
        return pa.int32() if greatest < 2**31 else pa.int64()
    if _NUMBER.accepts(texts).all() and not forms.CODE_LIKE.accepts(texts).any():
        return pa.float64()
    if forms.YEAR_FIRST.accepts(texts).all():
        are_dates = _DATE.accepts(texts)
        if (are_dates | _TIMESTAMP.accepts(texts)).all():
            return forms.YEAR_FIRST.type(schema.DATE if are_dates.all() else schema.TIMESTAMP, zone)
    return pa.string()
