"""Write credit.csv: a made-up year of loans, and whether each one defaulted.

A worse grade, more debt, a lower income and a past default raise the risk. A gap in years_employed
means no job. The channel means nothing. From October on, debts and defaults are higher.
"""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 12_000
random = np.random.default_rng(4)
applied = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.sort(random.integers(0, 365, ROWS)), "D")
is_late_in_year = applied.month >= 10
rank = random.binomial(6, 0.38, ROWS)
income = (random.lognormal(10.8, 0.45, ROWS) / 500).round() * 500
debt_ratio = (random.beta(2.5, 5, ROWS) + np.where(is_late_in_year, 0.07, 0)).round(2)
purpose = random.choice(
    ["car", "home", "debts", "study", "business"], ROWS, p=[0.3, 0.2, 0.25, 0.1, 0.15]
)
has_no_job, past_default = random.random(ROWS) < 0.07, random.random(ROWS) < 0.04
risk = (
    -3.9
    + 0.55 * rank
    + np.where(debt_ratio > 0.45, 1.2, 0)
    - 0.9 * (np.log(income) - 10.8)
    + np.where(purpose == "business", 0.6, 0)
    + np.where(has_no_job, 1.3, 0)
    + np.where(past_default, 1.6, 0)
    + np.where(is_late_in_year, 0.3, 0)
)
table = pd.DataFrame(
    {
        "loan_id": [f"L{number:05}" for number in range(ROWS)],
        "applied": applied,
        "grade": np.array(list("ABCDEFG"))[rank],
        "income": pd.Series(income, dtype="Int64").mask(random.random(ROWS) < 0.05),
        "debt_ratio": debt_ratio,
        "purpose": purpose,
        "years_employed": pd.Series(random.integers(0, 25, ROWS), dtype="Int64").mask(has_no_job),
        "past_default": np.where(past_default, "yes", "no"),
        "channel": random.choice(["branch", "phone", "web"], ROWS),
        "defaulted": np.where(random.random(ROWS) < 1 / (1 + np.exp(-risk)), "yes", "no"),
    }
)
table.to_csv(Path(__file__).with_name("credit.csv"), index=False)
