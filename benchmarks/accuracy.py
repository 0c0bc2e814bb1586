"""Error and size of the learners and prunings, and of the peers."""

import time

from pyspark.ml.evaluation import BinaryClassificationEvaluator

from c45spark import C45Classifier, CARTClassifier, ID3Classifier

from . import peers
from .bench import Bench, say, say_quality
from .comparison import ACCURATE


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
