"""Rows in a folder for each value of some columns, under the names that Spark would give."""

import re
from collections.abc import Iterator
from datetime import datetime, tzinfo

import pandas as pd
import pyarrow as pa

from ..._data.arrow_types import without_dictionary
from ..._errors import InputError
from ..._schema.columns import java_text
from ..folders import NULL_FOLDER

MOST_PARTITIONS = 1000
_ESCAPED = re.compile(r"""[\x01-\x1f"#%'*/:=?\\\x7f{\[\]^]""")


def too_many_partitions() -> InputError:
    return InputError(
        f"--partition-by would write more than {MOST_PARTITIONS:,} folders. Name coarser columns, "
        "or score the rows in parts with --where."
    )


def by_partition(
    table: pa.Table, columns: list[str], zone: tzinfo
) -> Iterator[tuple[str, pa.Table]]:
    """Each partition's folder, and its rows without those columns."""
    names = pd.DataFrame({name: _folder_names(name, table[name], zone) for name in columns})
    groups = names.groupby(columns, sort=False)
    if groups.ngroups > MOST_PARTITIONS:
        raise too_many_partitions()
    others = table.drop_columns(columns)
    for folders, rows in groups:
        yield "/".join(map(str, folders)), others.take(rows.index.to_numpy())


def _folder_names(name: str, cells: pa.ChunkedArray, zone: tzinfo) -> "pd.Series[str]":
    encoded = without_dictionary(cells.combine_chunks()).dictionary_encode(null_encoding="encode")
    if len(encoded.dictionary) > MOST_PARTITIONS + 1:  # Null and the empty text share a folder.
        raise too_many_partitions()
    texts = [_folder_text(value, zone) for value in encoded.dictionary.to_pylist()]
    names = pa.array([f"{_escaped(name)}={_escaped(text) or NULL_FOLDER}" for text in texts])
    return pd.Series(names.take(encoded.indices).to_pandas())


def _folder_text(value: object, zone: tzinfo) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        on_clock = value.astimezone(zone) if value.tzinfo else value
        return f"{on_clock:%Y-%m-%d %H:%M:%S.%f}".rstrip("0").removesuffix(".")
    if isinstance(value, float):
        return java_text(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", text)
