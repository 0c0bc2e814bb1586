"""How each leaf or rule does on new rows."""

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.settings import TIE
from .._algorithm.tree import MEAN
from .._model.fitted_leaves import FittedLeaves
from .._model.sums import NodeSums, whole_if_possible
from .tables import rule_table

_Z = 1.959964  # A 95% interval.


def segment_table(fitted: FittedLeaves, found: NodeSums, brief: bool = False) -> pd.DataFrame:
    """In the model's own ranking. A test that some rows cannot pass is a segment too."""
    node_ids = np.union1d(fitted.leaf_ids, np.flatnonzero(found.sums.any(axis=1)))
    classes = fitted.shown_columns(fitted.estimates[node_ids])
    order = np.lexsort((node_ids, -fitted.rates[node_ids], classes))
    node_ids, classes = node_ids[order], classes[order]
    regression, sums = fitted.schema.regression, found.sums[node_ids]
    rows = sums[:, 0] if regression else sums.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        # Kish's number of rows: it does not depend on the unit of the weights.
        effective_rows = rows**2 / found.squared_weights[node_ids]
        if regression:
            rates, low, high = _means(fitted.rates[node_ids], sums, effective_rows)
            amounts = np.nan_to_num(rows * rates)
            totals = np.full(len(rows), amounts.sum())
        else:
            amounts, totals = sums[np.arange(len(sums)), classes], sums.sum(axis=0)[classes]
            rates = amounts / rows
            low, high = _wilson_interval(rates, effective_rows)
        lift = rates / (totals / rows.sum())
        capture = pd.Series(amounts).groupby(classes).cumsum() / totals
    conditions = rule_table(fitted, node_ids, brief)["conditions"]
    conditions[~np.isin(node_ids, fitted.leaf_ids)] += ", and then a value with no branch"
    table = pd.DataFrame(
        {
            "id": node_ids,
            "conditions": conditions.to_numpy(),
            "prediction": fitted.outcomes.predictions[node_ids],
            "rows": whole_if_possible(rows),
            "share": rows / rows.sum(),
            "rate": rates,
            "low": low,
            "high": high,
            "trainingRate": fitted.observed_rates[node_ids],
            "lift": lift,
            "capture": capture,
        }
    )
    can_be_negative = regression and (found.negative_labels or fitted.stats[:, MEAN].min() < 0)
    return table.drop(columns=["lift", "capture"]) if can_be_negative else table


def _wilson_interval(rates: Array, rows: Array) -> tuple[Array, Array]:
    """It holds for few rows, and for rates near 0 or 1."""
    centre = (rates * rows + _Z**2 / 2) / (rows + _Z**2)
    margin = _Z * np.sqrt(rates * (1 - rates) * rows + _Z**2 / 4) / (rows + _Z**2)
    return (centre - margin).clip(0, rates), (centre + margin).clip(rates, 1)


def _means(estimates: Array, sums: Array, rows: Array) -> tuple[Array, Array, Array]:
    """With the ends of their intervals. One row gives none."""
    weights, misses, squares = sums.T
    variances = (squares / weights - (misses / weights) ** 2).clip(0)
    margins = _Z * np.sqrt(variances / np.where(rows > 1 + TIE, rows - 1, np.nan))
    means = estimates + misses / weights
    return means, means - margins, means + margins
