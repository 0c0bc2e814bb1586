"""Fitting a calibration to labelled rows."""

import numpy as np

from .._algorithm.jit import Array
from .._errors import InputError
from .._model.calibration import Calibration
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.sums import ClassificationSums
from .by_node import count_by_node
from .measuring import LabelledRows, measure_one


def calibration_by_leaves(rows: LabelledRows, fitted: FittedLeaves) -> Calibration:
    counts = count_by_node(rows, fitted)[:, :-1]
    _require_two_classes(counts.sum(axis=0))
    return Calibration.fit(fitted.estimates, counts)


def calibration_by_curves(rows: LabelledRows, fitted: Fitted) -> Calibration:
    sums = measure_one(rows, fitted)
    assert isinstance(sums, ClassificationSums)
    sums.check_labels()
    _require_two_classes(sums.confusion[:-1].sum(axis=1))
    return Calibration.fit_curves(sums.curves)


def _require_two_classes(class_weights: Array) -> None:
    if np.count_nonzero(class_weights) < 2:
        raise InputError("The table has only one class, so it cannot calibrate. Use more rows.")
