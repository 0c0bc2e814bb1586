"""How one column of cells becomes a typed column, and how to say so."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._text import forms
from .._text.findings import Findings
from .cells import NO_TEXT


class Conversion(NamedTuple):
    source: int  # The index of the column of cells.
    type: pa.DataType
    form: forms.Form | None = None
    markers: tuple[str, ...] = ()
    spellings: Mapping[str, str] = {}  # The text that each other spelling stands for.
    strips_units: bool = False
    if_missing: float | None = None
    codes: tuple[float, ...] = ()  # The numbers that mean a missing value.

    def apply(self, columns: list[pa.Array], zone: tzinfo) -> pa.Array:
        column = columns[self.source]
        is_encoded = pa.types.is_dictionary(column.type)
        values = column.dictionary if is_encoded else column.cast(self.type)
        if self.markers:
            values = pc.if_else(pc.is_in(values, pa.array(self.markers)), NO_TEXT, values)
        if self.spellings:
            places = pc.index_in(values, pa.array(list(self.spellings)))
            values = pc.coalesce(pa.array(list(self.spellings.values())).take(places), values)
        if self.strips_units:
            values = forms.without_units(values)[0]
        if self.form:
            values = self.form.convert(values, self.type, zone)
        if self.codes and (pa.types.is_integer(self.type) or pa.types.is_floating(self.type)):
            is_code = np.isin(values.to_numpy(zero_copy_only=False), self.codes)
            values = pc.if_else(is_code, pa.scalar(None, self.type), values)
        cells = values.take(column.indices) if is_encoded else values
        return cells if self.if_missing is None else cells.fill_null(self.if_missing)

    def changes(self, found: Findings) -> list[str]:
        """What reading does to some of the cells, in words."""
        markers = sorted(found.markers.keys() & set(self.markers) - set(forms.ERRORS))
        errors = sum(found.markers[text] for text in forms.ERRORS if text in self.markers)
        serials = found.counts[forms.SERIAL] if self.form in forms.DATES else 0
        said = [f"{' and '.join(markers)} is missing"] if markers else []
        if errors:
            said.append(f"{_cells(errors, 'error cell')} missing")
        if serials:
            said.append(f"{_cells(serials, 'serial number')} read as dates")
        if isinstance(self.form, forms.DateForm) and found.short_years:
            first = self.form.first_year
            years = sorted((year - first) % 100 + first for year in found.short_years)
            said.append(f"years of two digits are from {years[0]} to {years[-1]}")
        if self.spellings and found.words:
            cells = sum(found.words[text] for text in self.spellings)
            said.append(f"{_cells(cells, 'cell')} taken in the usual spelling")
        return said


def _cells(count: int, noun: str) -> str:
    return f"1 {noun} is" if count == 1 else f"{count:,} {noun}s are"
