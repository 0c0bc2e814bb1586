"""The one scorer: it encodes a table's rows, and scores them in blocks of bounded size."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.routing import run_length
from .._data.arrow_table import ArrowTable
from .._data.blocks import Layout, Texts
from .._data.fields import Fields, role_columns
from .._model.fitted import Fitted
from .._schema.columns import Column
from .._schema.roles import EXPOSURE, Role
from .encoding import ScoringEncoder
from .outputs import OutputColumn, Score, Style, Wanted, contribution_names, output_columns
from .paths import Paths, paths_for
from .reasons import Reasons


class Scorer:
    def __init__(self, fitted: Fitted, wanted: Wanted) -> None:
        self.fitted, self._wanted = fitted, wanted

    def columns(
        self, fields: Fields, style: Style, kept: Fields | None = None
    ) -> list[OutputColumn]:
        """What scoring adds to a table with those fields, of which it may keep only some."""
        has_exposure = bool(self.exposure_in(fields))
        return output_columns(self.fitted, self._wanted, style, kept or fields, has_exposure)

    def exposure_in(self, fields: Fields) -> dict[Role, Column]:
        """As a layout's roles. It is empty unless the model has that column, and the table too."""
        name = self.fitted.target.roles.get(EXPOSURE)
        return role_columns(fields, {EXPOSURE: name}) if name and name in fields else {}

    def encoder(self, fields: Fields) -> ScoringEncoder:
        """It reads the tested features of a table with those fields."""
        return ScoringEncoder(fields, self.fitted, self.fitted.used_features)

    def blocks(self, table: ArrowTable) -> Iterator[Array]:
        """The (features, rows) values of one block after another. There is at least one."""
        encoder, schema = self.encoder(table), self.fitted.schema
        unseen = encoder.new_unseen()
        size = min(Layout(schema).block_rows, run_length(len(schema.classes)))
        for start in range(0, max(len(table), 1), size):
            yield encoder.values(table.cells(encoder.layout, start, start + size), unseen)
        unseen.warn()

    def scores(
        self, values: Array, needed: list[Score], roles: Mapping[Role, Texts | Array]
    ) -> dict[str, pa.Array]:
        """Those scores of one block, in the types of `SCORE_TYPES`."""
        estimates, node_ids = self.fitted.score(values)

        makers = {
            Score.CHOICE: lambda: pa.array(self.fitted.target.choices(estimates), pa.int32()),
            Score.ESTIMATES: lambda: _lists(estimates),
            Score.EXPECTED: lambda: _expected(estimates[:, 0], np.asarray(roles[EXPOSURE])),
            Score.NODE_ID: lambda: pa.array(node_ids, pa.int32()),
            Score.PATH: lambda: self._paths.of_rows(values, node_ids),
            Score.REASONS: lambda: self._reasons.of_rows(
                values, self.fitted.reason_columns(estimates)
            ),
            Score.CONTRIBUTIONS: lambda: _lists(self._contributions(values, estimates)),
        }
        return {score: makers[score]() for score in needed}

    def estimates(self, table: ArrowTable) -> Array:
        """A line for each row."""
        return np.concatenate(
            [self.fitted.score(values).estimates for values in self.blocks(table)]
        )

    def predictions(self, table: ArrowTable) -> Array:
        fitted = self.fitted
        parts = (fitted.score(values).estimates for values in self.blocks(table))
        return np.concatenate(list(map(fitted.target.predictions, parts)))

    def contributions(self, table: ArrowTable) -> pd.DataFrame:
        names, parts = contribution_names(self.fitted.schema), []
        for values in self.blocks(table):
            parts.append(self._contributions(values, self.fitted.score(values).estimates))
        return pd.DataFrame(np.concatenate(parts), table.frame.index, names)

    def _contributions(self, values: Array, estimates: Array) -> Array:
        """A column for each of `contribution_names`."""
        found = self.fitted.explain(values, self.fitted.shown_columns(estimates))
        matrix = np.zeros((len(found.baselines), len(self.fitted.schema.features) + 1))
        matrix[:, self.fitted.used_features] = found.contributions
        matrix[:, -1] = found.baselines
        return matrix

    @cached_property
    def _paths(self) -> Paths:
        return paths_for(self.fitted.describe())

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.fitted.describe(), self._wanted.most_reasons)


def _expected(rates: Array, exposures: Array) -> pa.Array:
    """It is null where the exposure is missing or negative."""
    return pa.array(rates * exposures, mask=~(exposures >= 0))


def _lists(matrix: Array) -> pa.Array:
    offsets = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, matrix.ravel())
