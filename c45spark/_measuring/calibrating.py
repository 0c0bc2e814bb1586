"""Fitting a calibration to labelled rows."""

from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._errors import InputError
from .._model.calibration import Calibration
from .._model.fitted import AnyFitted, Fitted
from .._model.fitted_leaves import FittedLeaves
from .._targets.class_metrics import ClassificationSums
from .metrics import count_by_node, measure_one
from .one_pass import Batch, MeasuredRows

# Where so many rows of a class are expected, one table in 1,000 has none.
_MOST_MISSED_BY_CHANCE = 7


def calibration_on(rows: MeasuredRows[Batch], fitted: Fitted) -> Calibration:
    return (
        _by_leaves(rows, fitted) if isinstance(fitted, FittedLeaves) else _by_curves(rows, fitted)
    )


def calibrated_by(
    fitted: AnyFitted, calibration: Calibration, weight_name: str | None
) -> AnyFitted:
    origin = fitted.origin._replace(calibration_weight=weight_name)
    return replace(fitted.calibrated(calibration), origin=origin)


def _by_leaves(rows: MeasuredRows[Batch], fitted: FittedLeaves) -> Calibration:
    found = count_by_node(rows, fitted)
    counts = found.sums[:, :-1]
    _check_classes(fitted, counts.sum(axis=0), found.effective_rows.sum())
    weights = counts.sum(axis=1)
    scales = found.effective_rows / np.where(weights > 0, weights, 1)
    return Calibration.fit(fitted.estimates, counts * scales[:, None])


def _by_curves(rows: MeasuredRows[Batch], fitted: Fitted) -> Calibration:
    sums = measure_one(rows, fitted)
    assert isinstance(sums, ClassificationSums)
    sums.check_labels()
    effective_rows = sums.weight**2 / sums.squared_weights
    _check_classes(fitted, sums.confusion.sum(axis=1), effective_rows)
    scale = effective_rows / sums.weight
    return Calibration.fit_curves(curve.scaled(scale) for curve in sums.curves)


def _check_classes(fitted: Fitted, class_weights: Array, rows: float) -> None:
    """A rare class may be absent by chance, and then keeps its probabilities."""
    trained = fitted.observed(fitted.class_totals)
    expected = np.where(class_weights > 0, 0, rows * trained / trained.sum())
    if expected.max() > _MOST_MISSED_BY_CHANCE:
        absent = int(expected.argmax())
        name = fitted.schema.label.shown(fitted.schema.classes[absent])
        raise InputError(
            f"The table has no row of the class {name!r}, which "
            f"{trained[absent] / trained.sum():.1%} of the training rows had, so it cannot "
            "calibrate. Use rows of every class."
        )
    if np.count_nonzero(class_weights) < 2:
        raise InputError("The table has only one class, so it cannot calibrate. Use more rows.")
