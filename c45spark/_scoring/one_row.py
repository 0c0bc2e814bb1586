"""Scoring a single row with the code of the Python export, since arrays would take far longer."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from .._errors import InputError
from .._exports.python.runtime import PlainModel
from .._exports.python.scoring_tables import scoring_tables
from .._model.fitted import Fitted
from .._schema.columns import TEXT, TIMESTAMP
from .._schema.spellings import REFUSE, matched_codes

AnyRow = Any  # A mapping, a pandas Series, a Spark Row or an MLlib vector.


def is_one_row(rows: object) -> bool:
    kind = type(rows)  # A table would take these names for those of columns.
    return (
        isinstance(rows, dict | Mapping | pd.Series)
        or hasattr(kind, "asDict")
        or hasattr(kind, "toArray")
    )


class RowScorer:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self._model = fitted, PlainModel(scoring_tables(fitted.describe()))
        schema = fitted.schema
        self._tested = [schema.features[feature] for feature in fitted.used_features]
        self._names = {schema.vector} if schema.vector else {each.name for each in self._tested}

    def estimates(self, row: AnyRow) -> list[float]:
        """The probability of each class, or the one predicted number."""
        cells = self._cells(row)
        try:
            values = self._model.read(cells)
        except ValueError as error:
            raise InputError(str(error)) from None
        if self.fitted.handle_invalid == REFUSE:
            self._refuse_near_misses(cells)
        return self._model.estimates(values)

    def prediction(self, row: AnyRow) -> Any:
        return self._model.prediction(self.estimates(row))

    def _cells(self, row: AnyRow) -> Mapping[str, Any]:
        """By the model's own names."""
        cells: Mapping[str, Any] = row if type(row) is dict else self._as_mapping(row)
        if cells.keys() >= self._names:
            return cells
        # As in a table, case does not matter, and a name need not be text.
        folded = {str(name).lower(): cell for name, cell in cells.items()}
        found = {name: folded[name.lower()] for name in self._names if name.lower() in folded}
        return found | {name: cells[name] for name in self._names if name in cells}

    def _as_mapping(self, row: AnyRow) -> Mapping[str, Any]:
        if isinstance(row, pd.Series):
            return dict(zip(row.index, row.array, strict=True))
        if isinstance(row, Mapping):
            return row
        if hasattr(type(row), "asDict"):
            # Spark gives a timestamp on this machine's clock, and with no zone.
            instants = {each.name.lower() for each in self._tested if each.kind == TIMESTAMP}
            return {
                name: cell.astimezone()
                if isinstance(cell, datetime) and name.lower() in instants
                else cell
                for name, cell in row.asDict().items()
            }
        if not self.fitted.schema.vector:
            raise InputError("The model reads named columns, and not a vector. Give it a dict.")
        return {self.fitted.schema.vector: row.toArray()}

    def _refuse_near_misses(self, cells: Mapping[str, Any]) -> None:
        for column in self._tested:
            if column.kind == TEXT and column.slot is None and isinstance(cells[column.name], str):
                matched_codes(column, pa.array([cells[column.name]]), REFUSE)
