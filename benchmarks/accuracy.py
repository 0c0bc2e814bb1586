"""Error and size of the learners and prunings, and of the peers."""

import time

from pyspark.ml.evaluation import BinaryClassificationEvaluator

from c45spark import C45Classifier, CARTClassifier, CompactTreeClassifier, ID3Classifier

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
        (CompactTreeClassifier, {}),
        (CompactTreeClassifier, {"maxLeaves": 500}),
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
    for name, learner in {
        "C4.5": C45Classifier(),
        "compact": CompactTreeClassifier(),
        "compact, 200 leaves": CompactTreeClassifier(maxLeaves=200),
    }.items():
        say(f"{name}: AUC {auc(learner.fit(train).transform(test)):.4f}")
    for depth in (8, 10, 12):
        say(f"MLlib depth {depth}: AUC {auc(peers.fit_mllib(train, depth).transform(test)):.4f}")
