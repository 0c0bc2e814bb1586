"""Names that no column has, and the forms in which one value may reach an export."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from .._model.description import Description
from .._schema.columns import SINGLE, Column, Value


def free_prefix(names: Collection[str]) -> str:
    """None of the names starts with it."""
    prefix = "c45spark_"
    while any(name.startswith(prefix) for name in names):
        prefix += "_"
    return prefix


def spellings(column: Column, values: Iterable[Value]) -> list[Value]:
    """Those categories or codes for missing values, each in all its forms."""
    forms: list[Value] = []
    for value in values:
        if column.type == SINGLE:  # It comes as its shortest decimal, or widened to a double.
            forms += [float(np.float32(value)), float(str(np.float32(value)))]
        else:
            forms += [value, *column.aliases_by_value.get(value, ())]
    return list(dict.fromkeys(forms))


def matches_of(description: Description, feature: int) -> Mapping[str, str]:
    """The known text for each near miss, once that is folded."""
    return description.schema.features[feature].matches if description.matches_near_misses else {}
