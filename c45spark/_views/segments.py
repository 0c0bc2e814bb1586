"""How each leaf or rule does on new rows."""

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._algorithm.tree import MEAN
from .._model.fitted_leaves import FittedLeaves
from .._model.sums import whole_if_possible
from .tables import rule_table

_Z = 1.959964  # A 95% interval.


def segment_table(fitted: FittedLeaves, sums: Array, brief: bool = False) -> pd.DataFrame:
    """`sums` are by node. A test that some rows cannot pass is a segment too."""
    node_ids = np.union1d(fitted.leaf_ids, np.flatnonzero(sums.any(axis=1)))
    with np.errstate(invalid="ignore", divide="ignore"):
        if fitted.schema.regression:
            figures = _means(fitted, sums, node_ids)
        else:
            figures = _rates(fitted, sums, node_ids)
    conditions = rule_table(fitted, node_ids, brief)["conditions"]
    conditions[~np.isin(node_ids, fitted.leaf_ids)] += ", and then a value with no branch"
    rows = figures.pop("rows")

    columns = {
        "id": node_ids,
        "conditions": conditions.to_numpy(),
        "rows": whole_if_possible(rows),
        "share": rows / rows.sum(),
    }
    table = pd.DataFrame(columns | figures).sort_values(
        "rate", ascending=False, kind="stable", ignore_index=True
    )
    found = (table["rows"] * table["rate"]).fillna(0)
    return table.assign(capture=found.cumsum() / found.sum())


def _rates(fitted: FittedLeaves, sums: Array, node_ids: Array) -> dict[str, Array]:
    """With Wilson's interval, which holds for few rows and for rates near 0 or 1."""
    classes, rows = fitted.shown_columns(fitted.estimates[node_ids]), sums[node_ids].sum(axis=1)
    rates, trained = sums[node_ids, classes] / rows, fitted.class_weights[node_ids]
    centre = (rates * rows + _Z**2 / 2) / (rows + _Z**2)
    margin = _Z * np.sqrt(rates * (1 - rates) * rows + _Z**2 / 4) / (rows + _Z**2)
    return {
        "rows": rows,
        "rate": rates,
        "low": np.minimum(centre - margin, rates).clip(0),
        "high": np.maximum(centre + margin, rates).clip(max=1),
        "trainingRate": trained[np.arange(len(trained)), classes] / trained.sum(axis=1),
        "lift": rates / (sums.sum(axis=0)[classes] / sums.sum()),
    }


def _means(fitted: FittedLeaves, sums: Array, node_ids: Array) -> dict[str, Array]:
    rows, misses, squares = sums[node_ids].T
    means = fitted.estimates[node_ids, 0] + misses / rows
    margin = _Z * np.sqrt((squares - misses**2 / rows).clip(0) / (rows - 1) / rows)
    return {
        "rows": rows,
        "rate": means,
        "low": means - margin,
        "high": means + margin,
        "trainingRate": fitted.class_weights[node_ids, MEAN],
        "lift": means / (np.nansum(rows * means) / rows.sum()),
    }
