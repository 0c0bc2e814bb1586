"""What an edit of a tree costs, and how steady a refit keeps it."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import pandas as pd

from c45spark import CompactTreeClassifier, Dataset

from .bench import Bench, say, say_ratio
from .real_tables import flights_with_months


def steering(bench: Bench) -> None:
    """candidates, split and refit beside a compact fit, on Spark."""
    train, _ = bench.tables()
    tree = CompactTreeClassifier().fit(train)
    leaf = tree.rules().sort_values("coverage").index[-1]
    feature = tree.nodes()["feature"][0]
    with Dataset(train) as dataset:
        edits: dict[str, Callable[[], object]] = {
            "candidates at the root": partial(tree.candidates, 0, dataset),
            "candidates at a leaf": partial(tree.candidates, leaf, dataset),
            "split at the best test": partial(tree.split, leaf, dataset, feature),
            "split at a threshold": partial(tree.split, 0, dataset, feature, at=0.123),
            "refit": partial(tree.refit, train),
        }
        timed = bench.in_turns({"fit": partial(CompactTreeClassifier().fit, train), **edits})
    for name in edits:
        say_ratio(timed, name, "fit")


def months(bench: Bench) -> None:
    """Flights, month after month: a refit of January's compact tree beside a new fit."""
    rows = flights_with_months()
    by_month = [own.drop(columns="month") for _, own in rows.groupby("month")]
    for class_weights in (None, "balanced"):
        say(f"classWeights={class_weights}")
        _month_after_month(CompactTreeClassifier(classWeights=class_weights), by_month)


def _month_after_month(learner: CompactTreeClassifier, by_month: list[pd.DataFrame]) -> None:
    """Each month's model is compared with the last one on the month that follows."""
    models = dict.fromkeys(("refit", "new fit"), learner.fit(by_month[0]))
    results = []
    for number, (month, following) in enumerate(pairwise(by_month[1:]), 2):
        newer = {"refit": models["refit"].refit(month), "new fit": learner.fit(month)}
        for name, model in newer.items():
            found = model.compare(models[name], following)
            results.append((number, name, found.changed, model.evaluate(following).auc))
        models = newer
    table = pd.DataFrame(results, columns=["month", "way", "changed", "auc"])
    say(table.pivot(index="month", columns="way").round(3).to_string())
    say(table.groupby("way")[["changed", "auc"]].agg(["min", "mean", "max"]).round(3).to_string())
