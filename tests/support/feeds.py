"""A month's loans, as a feed delivers them."""

import numpy as np
import pandas as pd

from c45spark._data.fields import ColumnSpec
from c45spark._schema.roles import WEIGHT


def month(seed, rows=2000):
    """`income` tells most. The best accuracy is about 0.85."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": random.lognormal(8, 0.5, rows).round(),
            "debt": random.random(rows).round(2),
            "region": random.choice(["north", "south", "east", "west"], rows),
            "age": random.integers(20, 70, rows),
        }
    )
    score = 5 * (8 - np.log(table.income)) + 2 * (table.debt - 0.5) + (table.region == "west")
    is_bad = score + random.normal(0, 1.3, rows) > 0.8
    return table.assign(label=np.where(is_bad, "bad", "good"))


def held_out_by(holdout, table, label, weight=None):
    drawn = holdout.with_draws(
        table, "draw", ColumnSpec(label, roles={WEIGHT: weight} if weight else {})
    )
    return holdout.side(drawn, "draw", held_out=True)


def scrambled(table, seed=0):
    return table.assign(label=np.random.default_rng(seed).permutation(table.label))
