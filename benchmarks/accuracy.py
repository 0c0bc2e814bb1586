"""Error and size of the learners and prunings, and of the peers."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pyspark.ml.evaluation import BinaryClassificationEvaluator

from c45spark import C45Classifier, CARTClassifier, ID3Classifier

from . import peers
from .bench import Bench, say, say_quality, say_ratio

ACCURATE: dict[str, Any] = {"pruning": "cost_complexity", "minInstancesPerNode": 25}


def choices(bench: Bench) -> None:
    """Each learner and pruning, fitted once."""
    train, test = bench.tables()
    for learner, params in (
        (C45Classifier, {}),
        (C45Classifier, {"pruning": "pep"}),
        (C45Classifier, {"pruning": "reduced_error"}),
        (C45Classifier, {"pruning": "cost_complexity"}),
        (C45Classifier, {"maxLeaves": 500}),
        (ID3Classifier, {}),
        (CARTClassifier, {}),
        (CARTClassifier, ACCURATE),
        (CARTClassifier, {"maxLeaves": 500, "minInstancesPerNode": 25}),
    ):
        started = time.perf_counter()
        model = learner(**params).fit(train)
        say_quality(
            f"{learner.__name__} {params} in {time.perf_counter() - started:.0f} s", model, test
        )


def single_machine(bench: Bench) -> None:
    """YDF's CART and scikit-learn, from a pandas table that is already in memory."""
    train, test = bench.tables()
    rows, test_rows = train.toPandas(), test.toPandas()
    default, accurate = C45Classifier(), CARTClassifier(**ACCURATE)
    contenders: dict[str, Callable[[], Any]] = {
        "C4.5": partial(default.fit, train),
        "CART": partial(accurate.fit, train),
    }
    for warm_up in contenders.values():
        warm_up()
    fits = bench.in_turns(contenders | {"YDF": partial(peers.fit_ydf, rows)}, warm_up=False)
    slowest = {"scikit-learn": partial(peers.fit_sklearn, rows)}
    fits |= replace(bench, runs=1).in_turns(dict(slowest), warm_up=False)
    for ours, theirs in (("C4.5", "scikit-learn"), ("C4.5", "YDF"), ("CART", "YDF")):
        say_ratio(fits, ours, theirs)
    say_quality("CART", fits["CART"].result, test)
    predictions = {
        "YDF": fits["YDF"].result.predict(test_rows) > 0.5,
        "scikit-learn": fits["scikit-learn"].result.predict(peers.as_codes(test_rows)),
    }
    for name, predicted in predictions.items():
        say(f"{name}: error {(predicted != test_rows['label']).mean():.2%}")


def rare(bench: Bench) -> None:
    """AUC with 1% positives."""
    train, test = bench.tables(label="rare")
    auc = BinaryClassificationEvaluator(rawPredictionCol="probability", numBins=0).evaluate
    ranking = {
        "pruning": "none",
        "collapse": False,
        "minInstancesPerNode": 500,
        "criterion": "gain",
        "categoricalSplit": "binary",
    }
    for params in ({}, ranking):
        model = C45Classifier(**params).fit(train)
        say(f"C45Classifier {params}: AUC {auc(model.transform(test)):.4f}")
    for depth in (6, 8, 10, 12, 14):
        say(f"MLlib depth {depth}: AUC {auc(peers.fit_mllib(train, depth).transform(test)):.4f}")
