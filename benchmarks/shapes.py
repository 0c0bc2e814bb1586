"""Awkward tables, each beside MLlib at depth 10."""

from functools import partial
from typing import Any

from c45spark import C45Classifier

from .bench import Bench, say, say_quality, say_ratio
from .peers import fit_mllib

# The share of --rows, the table's shape, and what MLlib needs to run on it.
_SHAPES: dict[str, tuple[float, dict[str, Any], dict[str, Any]]] = {
    "1,000 columns": (0.025, {"numbers": 992}, {}),
    "50 classes": (0.25, {"label": "classes"}, {}),
    "5,000 categories": (0.25, {"values": 5000}, {"bins": 5000}),
    "1% positives": (0.25, {"label": "rare"}, {}),
}


def shapes(bench: Bench) -> None:
    """Wide, many-class, many-valued, and skewed tables."""
    for name, (share, shape, needs) in _SHAPES.items():
        if bench.only and bench.only not in name:
            continue
        train, test = bench.tables(share, **shape)
        partitions = train.rdd.getNumPartitions()
        say(f"-- {name}: {int(share * bench.rows):,} rows in {partitions} partitions")
        ours, theirs = (
            partial(C45Classifier(maxDepth=10).fit, train),
            partial(fit_mllib, train, 10, **needs),
        )
        fits = bench.in_turns({"C4.5": ours, "MLlib": theirs})
        say_ratio(fits, "C4.5", "MLlib")
        for learner, timed in fits.items():
            say_quality(learner, timed.result, test)


def skewed(bench: Bench) -> None:
    """A table on which 60 levels each take a few rows off, beside the plain table."""
    (plain, _), (flagged, _) = bench.tables(0.5), bench.tables(0.5, label="peeling")
    learner = C45Classifier()
    fits = bench.in_turns(
        {"peeling": lambda: learner.fit(flagged), "plain": lambda: learner.fit(plain)}
    )
    say_ratio(fits, "peeling", "plain")
    say(f"depth {fits['peeling'].result.depth}")


def grouping(bench: Bench) -> None:
    """Value grouping with a column of 1,000 values."""
    train, _ = bench.tables(0.05, values=1000)
    learner = C45Classifier(categoricalSplit="subset", featureCols=["c0", "x4", "x5"])
    bench.in_turns({"subset": lambda: learner.fit(train)})
