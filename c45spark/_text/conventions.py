"""How a file writes its cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """A model keeps those of its training file."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    missing: Sequence[str] = ()
    number_cols: Sequence[str] = ()
    text_cols: Sequence[str] = ()
    skip_starting: Sequence[str] = ()
    units: Mapping[str, str] = field(default_factory=dict)  # By a column's name in lower case.
    forms: Mapping[str, str] = field(default_factory=dict)  # Their names, likewise.
    # Of the hundred years that two digits stand for, by a column's name in lower case.
    first_year: Mapping[str, int] = field(default_factory=dict)
    width: int = 0  # The columns of a file with no header. 0 if it has one.
