"""A made-up table of loans, in which a worse grade and a lower income raise the risk."""

import re

import numpy as np
import pandas as pd

GRADES = list("ABCDEFG")
CONSTRAINED = {
    "labelCol": "bad",
    "positiveClass": "yes",
    "orderedCols": {"grade": GRADES},
    "monotone": {"grade": 1, "income": -1},
}


def loans(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    ranks, incomes = random.binomial(6, 0.35, rows), random.lognormal(10.8, 0.5, rows).round(2)
    purposes = random.choice(["car", "home", "debt", "school", "other"], rows)
    years = random.integers(0, 20, rows).astype(float)
    no_job = random.random(rows) < 0.1
    risk = 0.5 * ranks - 1.2 * (np.log(incomes) - 10.8) + 0.7 * (purposes == "debt") + no_job - 3
    return pd.DataFrame(
        {
            "grade": np.array(GRADES)[ranks],
            "income": np.where(random.random(rows) < 0.05, np.nan, incomes),
            "purpose": purposes,
            "years": np.where(no_job, np.nan, years),
            "bad": np.where(random.random(rows) < 1 / (1 + np.exp(-risk)), "yes", "no"),
        }
    )


def feature_of(reason):
    return re.search("grade|income|purpose|years|bad", reason)[0]


def holds(reason, row):
    """Whether the row meets a reason, as it is worded."""
    name = feature_of(reason)
    value = row[name]
    if reason.endswith("known"):
        return pd.isna(value) == reason.endswith("unknown")
    if name == "grade" and re.search("[<>]", reason):
        return eval(reason, {name: value} | {grade: grade for grade in GRADES})
    if isinstance(value, str):
        return (value in re.findall(r"\w+", reason)[1:]) != ("!=" in reason or " not in " in reason)
    return eval(reason, {name: value})
