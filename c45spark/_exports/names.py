"""Names that no column has, and the forms in which one value may reach an export."""

from collections.abc import Collection, Iterable

import numpy as np

from .._schema.columns import SINGLE, Column, Value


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


def spellings(column: Column, values: Iterable[Value]) -> list[Value]:
    """Those categories or codes for missing values, each in all its forms."""
    forms: list[Value] = []
    for value in values:
        if column.type == SINGLE:  # It comes as its shortest decimal, or widened to a double.
            forms += [float(np.float32(value)), float(str(np.float32(value)))]
        elif other := column.aliases.get(value):
            forms += [value, other]
        else:
            forms.append(value)
    return list(dict.fromkeys(forms))
