"""The pass that compares a table's features with a model's training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._backends.interface import Backend, add_each, merger_of
from .._data.blocks import Cells, Layout, has_label
from .._data.fields import ColumnSpec, Fields, role_columns
from .._data.roles import MARK, WEIGHT
from .._errors import InputError
from .._model.drift import drift_table, no_profile
from .._model.fitted import Fitted
from .._schema.columns import BOOLEAN, NUMBER, TEXT, Column
from .encoding import ScoringEncoder, weight_for
from .matching import present_features

_ENOUGH_ROWS = 100


def measure_drift(backend: Backend, fitted: Fitted, columns: ColumnSpec) -> pd.DataFrame:
    """It counts the rows that training would, unless that leaves only a few.

    A feature that the model does not test may be absent, and is then missing in every row.
    """
    schema, profile, fields = fitted.schema, fitted.profile, backend.fields
    if profile is None:
        raise no_profile()
    present = sorted({*present_features(fields, schema), *fitted.used_features})
    absent = np.setdiff1d(range(len(schema.features)), present)
    lenient = replace(fitted, keeps_near_misses=True)
    weight = weight_for(fields, None, columns.roles.get(WEIGHT))
    label = _label_in(fields, replace(schema.label, name=columns.label))
    encoder = ScoringEncoder(fields, lenient, present, label, weight)
    mark = _indicator_in(fields, columns.roles.get(MARK))
    layout = replace(
        encoder.layout,
        roles={**encoder.layout.roles, **role_columns(fields, {MARK: mark} if mark else {})},
    )

    def histograms(cells: Cells) -> list[Array]:
        """Of each feature: that of all rows, above that of the rows which training would use."""
        values, is_usable = encoder.values(cells), _usable_rows(cells, layout)
        values[absent] = np.nan
        counts = []
        for distribution, own in zip(profile, values, strict=True):
            of_all = distribution.histogram(own)
            counts.append(np.vstack([of_all, of_all - distribution.histogram(own[~is_usable])]))
        return counts

    counts = backend.sum(
        layout, lambda parts: merger_of(map(histograms, parts), add_each), add_each
    )
    if counts is None:
        raise InputError("The table is empty. Check the input.")
    rows, usable_rows = counts[0].sum(axis=1)
    are_enough = usable_rows >= min(_ENOUGH_ROWS, rows / 2)
    return drift_table(
        schema.features, profile, [own[1] if are_enough else own[0] for own in counts]
    )


def _label_in(fields: Fields, label: Column) -> Column | None:
    """The label as the table has it, since only its gaps matter."""
    found = fields.find(label.name, "labelCol") if label.name in fields else None
    if found is None or found.kind not in (TEXT, BOOLEAN, NUMBER):
        return None
    codes = label.missing_codes if (found.kind == TEXT) == (label.kind == TEXT) else ()
    return Column(found.name, str(found.kind), found.type, missing_codes=codes)


def _indicator_in(fields: Fields, name: str | None) -> str | None:
    is_there = (
        name and name in fields and fields.find(name, "validationIndicatorCol").kind == BOOLEAN
    )
    return name if is_there else None


def _usable_rows(cells: Cells, layout: Layout) -> Array:
    is_usable = np.ones(cells.numbers.shape[1], bool)
    if layout.has_label:
        is_usable &= has_label(cells, layout)
    if WEIGHT in cells.roles:
        is_usable &= cells.roles[WEIGHT] != 0
    is_usable &= ~cells.held_out
    return is_usable
