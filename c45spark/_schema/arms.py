"""The two arms of an experiment that are compared."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._errors import InputError, first_few
from .columns import Value, value_text

OTHER_ARM = -1


class Arms(NamedTuple):
    control: str
    treatment: str
    allows_others: bool  # Both were named, so the rows of any other arm are left out.

    @staticmethod
    def among(
        texts: Iterable[str], control: Value | None, treatment: Value | None, column: str
    ) -> "Arms":
        """From the column's values and the params. One that is unset must leave no doubt."""
        found = {arm_key(text): text.strip() for text in sorted(texts)}
        listed = f"{column!r} holds {first_few(list(found.values()), 6)}"
        named = {"control": control, "treatment": treatment}
        keys = {param: arm_key(value) for param, value in named.items() if value is not None}
        for param, key in keys.items():
            if key not in found:
                raise InputError(f"{param} is {named[param]!r}, but {listed}. Name one of those.")
        if len(set(keys.values())) < len(keys):
            raise InputError(f"control and treatment are both {control!r}. Name two arms.")
        if len(found) < 2:
            raise InputError(f"An effect needs two arms, but {listed} alone. Check treatmentCol.")
        if not keys and found.keys() == {0, 1}:
            return Arms(found[0], found[1], allows_others=False)
        unset, others = named.keys() - keys.keys(), found.keys() - keys.values()
        if unset and (len(unset) > 1 or len(others) > 1):
            params = " and ".join(sorted(unset))
            raise InputError(f"{listed}. Say which to compare, in {params}.")
        keys |= dict(zip(unset, others, strict=False))
        return Arms(found[keys["control"]], found[keys["treatment"]], allows_others=not unset)

    @property
    def keys(self) -> tuple[str | float, str | float]:
        return arm_key(self.control), arm_key(self.treatment)

    def codes(self, texts: list[str], column: str) -> Array:
        """0 for the control, 1 for the treatment, and else OTHER_ARM."""
        known = {key: code for code, key in enumerate(self.keys)}
        codes = np.array([known.get(arm_key(text), OTHER_ARM) for text in texts], float)
        if "" in map(str.strip, texts):
            raise without_arm(column)
        if OTHER_ARM in codes and not self.allows_others:
            raise InputError(
                f"{column!r} holds {texts[codes.argmin()]!r}, but the model compares "
                f"{self.treatment!r} with {self.control!r}. Filter those rows out."
            )
        return codes


def without_arm(column: str) -> InputError:
    return InputError(f"Some rows have no arm in {column!r}. Fill it in, or filter those rows out.")


def arm_key(value: Value) -> str | float:
    """It is equal for 1, "1.0" and "true", since each source types the column in its own way."""
    text = value_text(value).strip()
    with suppress(ValueError):
        if np.isfinite(number := float(text)):
            return number
    return {"false": 0.0, "true": 1.0}.get(text.lower(), text)
