"""Tables whose rates, ranges and effects are known."""

import numpy as np
import pandas as pd

RATES = {"labelCol": "claims", "exposureCol": "years"}
RANGES = {"labelCol": "minutes", "quantiles": [0.05, 0.95]}
EFFECTS = {"labelCol": "bought", "treatmentCol": "arm", "control": "none"}


def people(random, rows):
    table = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows).astype(float),
            "town": random.choice(["north", "south", "east", "west"], rows),
            "idle": random.normal(size=rows).round(3),
        }
    )
    return table.assign(idle=table.idle.mask(random.random(rows) < 0.1))


def true_rates(table):
    return np.where(table.age <= 30, 0.6, 0.1) * np.where(table.town == "north", 2, 1)


def policies(rows=8000, seed=0):
    random = np.random.default_rng(seed)
    table = people(random, rows)
    years = random.integers(1, 25, rows) / np.where(table.town == "east", 48, 12)
    return table.assign(years=years, claims=random.poisson(true_rates(table) * years))


def trips(rows=6000, seed=0):
    random = np.random.default_rng(seed)
    table = people(random, rows)
    spreads = np.where(table.town == "north", 10, 2)
    minutes = np.where(table.age <= 40, 20, 50) + spreads * random.exponential(size=rows)
    return table.assign(minutes=minutes)


def true_effects(table):
    return np.where(table.age <= 40, 0.3, 0.0) - np.where(table.town == "west", 0.15, 0)


def campaign(rows=12_000, seed=0, chances=lambda table: 0.4):
    random = np.random.default_rng(seed)
    table = people(random, rows)
    is_treated = random.random(rows) < chances(table)
    rates = np.where(table.town == "north", 0.6, 0.2) + np.where(is_treated, true_effects(table), 0)
    bought = np.where(random.random(rows) < rates, "yes", "no")
    return table.assign(arm=np.where(is_treated, "mail", "none"), bought=bought)
