"""Calibrating an edited model again, on rows that do not flatter it."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .._data.row_splits import ALL_ROWS, Purpose, RowSet
from .._errors import InputError
from .._measuring.calibrating import calibrated_by, calibration_on
from .._measuring.one_pass import Batch, MeasuredRows
from .._model.fitted import AnyFitted, Fitted
from .._model.fitted_leaves import FittedLeaves
from .held_out_rows import HeldOutRows
from .training_set import TrainingSet

# A thin leaf's own rows flatter it. That matters if such leaves hold more than a small share.
_THIN_ROWS, _MOST_IN_THIN_LEAVES = 30, 0.1
_HELD_OUT_SHARE = 1 / 3


def calibrated_again(
    new: AnyFitted,
    old: Fitted,
    on_rows: Callable[[RowSet], Fitted],
    training: TrainingSet,
    reweighted: MeasuredRows[Batch] | None,
) -> AnyFitted:
    """`on_rows` makes the same edit on only some of the rows.

    `reweighted` are all the rows, if the old calibration had other weights than the model.
    """
    assert old.calibration
    table, label = training.table, new.schema.label
    if not _has_same_rows(new, old):
        if _has_full_leaves(new):
            rows = reweighted or HeldOutRows(table, label, ALL_ROWS)
            return calibrated_by(new, calibration_on(rows, new.calibrated(None)), rows.weight_name)
        if not reweighted:
            split = ALL_ROWS.hold_out(Purpose.TEST, training.config.seed, _HELD_OUT_SHARE)
            with suppress(InputError):  # The table may be too small to hold rows out.
                rows = HeldOutRows(table, label, split.held_out)
                calibration = calibration_on(rows, on_rows(split.training).calibrated(None))
                return calibrated_by(new, calibration.widened(), rows.weight_name)
    # The old calibration comes from rows that gave no counts, which this table cannot offer.
    calibration = old.calibration.widened().for_classes(old.schema.classes, new.schema.classes)
    return calibrated_by(new, calibration, old.origin.calibration_weight)


def _has_full_leaves(fitted: Fitted) -> bool:
    if not isinstance(fitted, FittedLeaves):
        return False
    rows = fitted.observed_rows[fitted.leaf_ids]
    return bool(rows[rows < _THIN_ROWS].sum() <= _MOST_IN_THIN_LEAVES * rows.sum())


def _has_same_rows(new: Fitted, old: Fitted) -> bool:
    """Whether the edit counted the very rows that the old model did, as far as both can tell."""
    if new.schema.classes != old.schema.classes or not (old.profile and new.profile):
        return False
    tested = set(old.used_features) & set(new.used_features)
    are_alike = all(old.profile[each].counts == new.profile[each].counts for each in tested)
    return are_alike and np.allclose(old.class_totals, new.class_totals, rtol=1e-9)
