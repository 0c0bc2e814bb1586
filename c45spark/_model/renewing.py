"""Which leaves of an edited model have too few new rows to overrule what was learned."""

from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.settings import WEIGHT_SLACK
from .fitted import AnyFitted, Fitted
from .fitted_ensemble import FittedEnsemble
from .fitted_leaves import FittedLeaves
from .kept_estimates import KeptEstimates

_ENOUGH_ROWS, _ENOUGH_SHARE = 30, 0.1  # Either will do. The share is of the leaf's earlier rows.
_CLEAR_DIFFERENCE = 2.0  # In standard errors. With that, fewer rows will do too.
_LEAST_IN_ENSEMBLE = 10  # A lighter leaf of one of many trees has learned too little to keep.


def with_kept_estimates(
    new: AnyFitted, old: Fitted, least_rows: float, changed: Array
) -> AnyFitted:
    """A node of the old model must have the same id in the new one. Those `changed` keep none."""
    if isinstance(new, FittedLeaves) and isinstance(old, FittedLeaves):
        kept = _kept(new, old, least_rows, 0)
        kept = KeptEstimates(*(each[~np.isin(kept.leaves, changed)] for each in kept))
    else:
        assert isinstance(new, FittedEnsemble)
        assert isinstance(old, FittedEnsemble)
        parts = []
        for number, first in enumerate(new.first_nodes[:-1]):
            own = _kept(new.member(number), old.member(number), least_rows, _LEAST_IN_ENSEMBLE)
            parts.append(own._replace(leaves=first + own.leaves))
        kept = KeptEstimates(*map(np.concatenate, zip(*parts, strict=True)))
    return replace(new, kept=kept if len(kept.leaves) else None)


def _kept(
    new: FittedLeaves, old: FittedLeaves, least_rows: float, least_earlier: float
) -> KeptEstimates:
    leaves, earlier_weights = np.intersect1d(new.leaf_ids, old.leaf_ids), old.weights.copy()
    if old.kept:
        earlier_weights[old.kept.leaves] = old.kept.weights
    weights, earlier_weights = new.weights[leaves], earlier_weights[leaves]
    own = new.target.estimates(new.stats[leaves], weights)[0]
    earlier = _in_classes_of(new, old, old.uncalibrated[leaves])
    if old.class_factors is not None or new.class_factors is not None:
        # The same rate gives another estimate under other class weights.
        ones = np.ones(own.shape[1])
        earlier = _in_classes_of(new, old, old.observed(old.uncalibrated[leaves])) / new.observed(
            ones
        )
        earlier /= earlier.sum(axis=1, keepdims=True)
    variances = np.maximum(
        *(
            each.target.variances(each.stats[leaves], each.weights[leaves], earlier)
            for each in (old, new)
        )
    )
    agrees = weights * ((own - earlier) ** 2).sum(axis=1) <= _CLEAR_DIFFERENCE**2 * variances
    is_few = weights < np.minimum(_ENOUGH_ROWS, _ENOUGH_SHARE * earlier_weights)
    is_too_few = weights < np.minimum(least_rows, earlier_weights) * (1 - WEIGHT_SLACK)
    keeps = (is_too_few | (is_few & agrees)) & (earlier_weights >= least_earlier)
    return KeptEstimates(leaves[keeps], earlier_weights[keeps], earlier[keeps])


def with_kept_rates(new: AnyFitted, old: Fitted) -> AnyFitted:
    """Both are calibrated. A kept leaf gets the score that the new calibration maps to its rate."""
    if not (new.kept and new.calibration and isinstance(old, FittedLeaves)):
        return new
    calibration = new.calibration.widened()
    scores = calibration.scores_of(_in_classes_of(new, old, old.estimates[new.kept.leaves]))
    return replace(new, calibration=calibration, kept=new.kept._replace(estimates=scores))


def _in_classes_of(new: Fitted, old: Fitted, estimates: Array) -> Array:
    """The old model's estimates, with 0 for any class that it lacks."""
    if not old.schema.classes:
        return estimates
    wider = np.zeros((len(estimates), len(new.schema.classes)))
    wider[:, [new.schema.classes.index(name) for name in old.schema.classes]] = estimates
    return wider
