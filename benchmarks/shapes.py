"""Tables on which a plain pass would be slow."""

from c45spark import C45Classifier

from .bench import Bench, say, say_ratio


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
