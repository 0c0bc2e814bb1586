"""Names for an export's own values and outputs, which no column of the table may have."""

from collections.abc import Collection


def free_prefix(names: Collection[str]) -> str:
    """None of the names starts with it."""
    prefix = "c45spark_"
    while any(name.startswith(prefix) for name in names):
        prefix += "_"
    return prefix


def free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
