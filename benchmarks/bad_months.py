"""Real feeds through `Store.retrain` with default gates, healthy and damaged."""

import tempfile
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from c45spark import C45Classifier, CompactTreeClassifier, RetrainResult, Store

from .bench import Bench, say
from .real_tables import flights_by_week, flights_with_months

Damage = Callable[[pd.DataFrame], pd.DataFrame]

_WEATHER = [
    *("temp", "dewp", "humid", "precip", "pressure", "visib"),
    *("wind_dir", "wind_speed", "wind_gust"),
]
_LEARNERS = {
    "compact": (CompactTreeClassifier(), False),
    "C4.5": (C45Classifier(), False),
    "refit": (CompactTreeClassifier(), True),
}


def _with_late_outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    has_arrived = np.random.default_rng(0).random(len(rows)) < 0.3
    return rows.assign(label=rows["label"].where(has_arrived, 0))


def _with_wrong_join(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    others = rows[columns].sample(frac=1, random_state=0).set_axis(rows.index)
    return rows.assign(**{name: others[name] for name in columns})


_OF_ANY_TABLE: dict[str, Damage] = {
    "flipped labels": lambda rows: rows.assign(label=1 - rows["label"]),
    "late outcomes": _with_late_outcomes,
    "a leak": lambda rows: rows.assign(compensated=rows["label"] == 1),
    "each row three times": lambda rows: pd.concat([rows] * 3, ignore_index=True),
    "a wrong join": lambda rows: _with_wrong_join(rows, ["label"]),
}
_OF_NEW_YORK: dict[str, Damage] = {
    "no weather": lambda rows: rows.assign(**dict.fromkeys(_WEATHER, np.nan)),
    "weather of zeros": lambda rows: rows.assign(**dict.fromkeys(_WEATHER, 0.0)),
    "Celsius": lambda rows: rows.assign(
        temp=(rows["temp"] - 32) / 1.8, dewp=(rows["dewp"] - 32) / 1.8
    ),
    "one airport": lambda rows: rows[rows["origin"] == "EWR"],
}


def bad_months(_: Bench) -> None:
    """New York's flights by month. Each month from February on is also fed with each damage."""
    months = [rows.drop(columns="month") for _, rows in flights_with_months().groupby("month")]
    _simulate(months, _OF_ANY_TABLE | _OF_NEW_YORK)


def bad_weeks(bench: Bench) -> None:
    """The same for three million flights by week, from --flights. Three weeks are damaged."""
    if bench.flights:
        _simulate(flights_by_week(bench.flights), _OF_ANY_TABLE, every=8)


def _simulate(feeds: list[pd.DataFrame], damages: dict[str, Damage], every: int = 1) -> None:
    for name in _LEARNERS:
        results = pd.DataFrame(
            _decisions(name, feeds, damages, every), columns=["feed", "damage", "result"]
        )
        say(f"{name}:")
        for damage, own in results.groupby("damage", sort=False):
            promoted = own["feed"][[each.promoted for each in own["result"]]].tolist()
            held = own["feed"][[each.report["held"] for each in own["result"]]].tolist()
            shown = f"held {held}" if damage == "healthy" else promoted or ""
            say(f"  {damage}: {len(promoted)} of {len(own)} promoted {shown}")


def _decisions(
    name: str, feeds: list[pd.DataFrame], damages: dict[str, Damage], every: int
) -> Iterator[tuple[int, str, RetrainResult]]:
    """A person promotes a healthy feed that was held."""
    learner, refits = _LEARNERS[name]
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        store.retrain(learner, feeds[0], "1")
        for number, rows in enumerate(feeds[1:], 2):
            for damage, damaged in damages.items() if number % every == 0 else ():
                yield number, damage, store.retrain(None, damaged(rows), refit=refits, dryRun=True)
            result = store.retrain(None, rows, str(number), refit=refits)
            yield number, "healthy", result
            if result.report["held"]:
                store.promote(str(result.version))
