"""The forms in which one value reaches an export, depending on the program that sends it."""

from collections.abc import Iterable

import numpy as np

from .._model.schema import SINGLE, Column, Value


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
