"""Fit and transform times on the benchmark table."""

import logging
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.sql import DataFrame

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    C45RuleClassifier,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
)

from .bench import Bench, say, say_quality, say_ratio
from .peers import fit_mllib, fit_mllib_forest, fit_xgboost
from .real_tables import flights


def fit(bench: Bench) -> None:
    """The default fit beside MLlib at depth 20."""
    train, test = bench.tables()
    fits = bench.in_turns(
        {"C4.5": lambda: C45Classifier().fit(train), "MLlib depth 20": lambda: fit_mllib(train, 20)}
    )
    say_ratio(fits, "C4.5", "MLlib depth 20")
    for name, timed in fits.items():
        say_quality(name, timed.result, test)


def depth10(bench: Bench) -> None:
    """C4.5 and CART at depth 10, each beside MLlib's tree with the same impurity."""
    labelled, numeric = bench.tables(), bench.tables(label="number")
    for learner, impurity, (train, test) in (
        (C45Classifier, "entropy", labelled),
        (CARTClassifier, "gini", labelled),
        (CARTRegressor, "variance", numeric),
    ):
        ours, theirs = learner.__name__, f"MLlib {impurity}"
        fits = bench.in_turns(
            {
                ours: partial(learner(maxDepth=10).fit, train),
                theirs: partial(fit_mllib, train, 10, impurity),
            }
        )
        say_ratio(fits, ours, theirs)
        for name, timed in fits.items():
            say_quality(name, timed.result, test)


def transform(bench: Bench) -> None:
    """Scoring with trees of about 100,000 nodes, all outputs computed."""
    train, _ = bench.tables()
    theirs = fit_mllib(bench.tables(0.5)[0], 20)
    ours = C45Classifier(leafCol="leaf").fit(train)
    nodes = theirs.stages[-1].setLeafCol("leaf").numNodes  # type: ignore[attr-defined]
    ours = ours.prune(maxLeaves=round(ours.numLeaves * nodes / ours.numNodes))
    say(f"nodes: {ours.numNodes:,} in C4.5's tree, {nodes:,} in MLlib's")
    models = {"C4.5": ours, "MLlib": theirs, "C4.5 with pathCol": ours.copy().setPathCol("path")}

    runs = bench.in_turns({name: partial(_score, model, train) for name, model in models.items()})
    say_ratio(runs, "C4.5", "MLlib")


def compact(bench: Bench) -> None:
    """A compact tree beside MLlib at depth 5, its reasons, and its figures on flights."""
    train, test = bench.tables()
    fits = bench.in_turns(
        {
            "compact": partial(CompactTreeClassifier().fit, train),
            "MLlib depth 5": partial(fit_mllib, train, 5),
        }
    )
    say_ratio(fits, "compact", "MLlib depth 5")
    for name, timed in fits.items():
        say_quality(name, timed.result, test)
    model = fits["compact"].result
    models = {"with reasons": model.copy().setReasonsCol("reasons"), "without": model}
    say_ratio(
        bench.in_turns({name: partial(_score, each, train) for name, each in models.items()}),
        *models,
    )
    rows, later = flights()
    summary = CompactTreeClassifier().fit(rows).evaluate(later)
    say(f"flights: AUC {summary.auc:.4f}, log loss {summary.logLoss:.4f}")


def forest(bench: Bench) -> None:
    """20 trees of depth 10 beside MLlib's forest: the fit, and then transform."""
    train, test = bench.tables()
    learner = C45ForestClassifier(maxDepth=10)
    learner.copy().setLocalRows(500).fit(train.limit(3000))
    fit_mllib_forest(train.limit(3000), 2, 10)
    contenders: dict[str, Callable[[], object]] = {
        "forest": partial(learner.fit, train),
        "MLlib": partial(fit_mllib_forest, train, 20, 10),
    }
    fits = bench.in_turns(contenders, warm_up=False)
    say_ratio(fits, "forest", "MLlib")
    for name, timed in fits.items():
        say_quality(name, timed.result, test)
    scoring = {
        f"{name} transform": partial(_score, timed.result, train) for name, timed in fits.items()
    }
    say_ratio(bench.in_turns(scoring, warm_up=False), *scoring)


def boosting(bench: Bench) -> None:
    """Ten boosted trials beside one default fit, and the error of gradient boosting."""
    train, test = bench.tables()
    learners: dict[str, Any] = {"boosted": BoostedC45Classifier(), "one tree": C45Classifier()}
    for learner in learners.values():
        learner.copy().setLocalRows(500).fit(train.limit(3000))
    fits = bench.in_turns(
        {name: partial(each.fit, train) for name, each in learners.items()}, warm_up=False
    )
    say_ratio(fits, *fits)
    say_quality("boosted", fits["boosted"].result, test)
    peer = {"xgboost.spark, 100 rounds": partial(fit_xgboost, train, 6, 100)}
    for name, timed in bench.in_turns(peer, warm_up=False).items():
        say_quality(name, timed.result, test)


def _score(model: Transformer, table: DataFrame) -> None:
    model.transform(table).write.format("noop").mode("overwrite").save()


def rules(bench: Bench) -> None:
    """A rule set beside a tree."""
    train, test = bench.tables()
    fits = bench.in_turns(
        {
            "rules": lambda: C45RuleClassifier().fit(train),
            "tree": lambda: C45Classifier().fit(train),
        }
    )
    say_ratio(fits, "rules", "tree")
    say_quality("rules", fits["rules"].result, test)


def page(bench: Bench) -> None:
    """Making the default tree's HTML page, and opening it in Chromium."""
    from playwright.sync_api import sync_playwright

    model, path = C45Classifier().fit(bench.tables()[0]), bench.folder / "tree.html"
    say(repr(model))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def draw() -> None:
            tab = browser.new_page()
            tab.goto(path.resolve().as_uri())
            tab.screenshot()

        bench.in_turns({"make": lambda: path.write_text(model.toHTML(), "utf-8"), "open": draw})


def small(bench: Bench) -> None:
    """A fit of 1,000 rows in a running session."""
    train, _ = bench.tables(1000 / bench.rows)
    bench.in_turns({"1,000 rows": lambda: C45Classifier().fit(train)})


def phases(bench: Bench) -> None:
    """Where a default fit spends its time, and the bare scan into Python."""
    train, _ = bench.tables()

    def drain(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch([[sum(map(len, batches))]], ["rows"])

    bench.in_turns({"bare scan": lambda: train.mapInArrow(drain, "rows long").collect()})
    C45Classifier().fit(train)
    marks: list[tuple[str, float]] = []
    handler, logger = logging.Handler(), logging.getLogger("c45spark")
    handler.emit = lambda record: marks.append((record.__dict__["phase"], time.perf_counter()))  # type: ignore[method-assign]
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    spent = Counter[str]()
    for _ in range(bench.runs):
        C45Classifier().fit(train)
        marks.append(("", time.perf_counter()))
    logger.removeHandler(handler)
    for (phase, started), (_, ended) in pairwise(marks):
        spent[phase.rstrip(" 0123456789")] += (ended - started) / bench.runs  # type: ignore[assignment]
    for phase in filter(None, spent):
        say(f"{phase}: {spent[phase]:.2f} s, {spent[phase] / spent.total():.0%}")
