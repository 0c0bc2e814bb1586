"""Rates, ranges and effects on real tables, beside their peers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from c45spark import CARTRegressor, CompactTreeRegressor, UpliftTree

from . import real_tables
from .bench import Bench, say, say_ratio
from .routes import fit_and_say_memory

_TURNOUT: dict[str, Any] = {"labelCol": "voted", "treatmentCol": "treated"}
_SHUFFLES = 200


def rates(bench: Bench) -> None:
    """The share of the test deviance that 8 and 20 leaves explain. It needs --claims."""
    from sklearn.metrics import d2_tweedie_score
    from sklearn.tree import DecisionTreeRegressor

    assert bench.claims
    rows, found = real_tables.motor_claims(bench.claims), defaultdict(list)
    features = pd.get_dummies(rows.drop(columns=["ClaimNb", "Exposure"]))
    observed, years = rows["ClaimNb"] / rows["Exposure"], rows["Exposure"]
    for train in _draws(rows, 0.8, 5):
        for leaves in (8, 20):
            ours = CompactTreeRegressor(
                labelCol="ClaimNb", exposureCol="Exposure", maxLeaves=leaves
            )
            theirs = DecisionTreeRegressor(
                criterion="poisson", max_leaf_nodes=leaves, min_samples_leaf=100
            ).fit(features[train], observed[train], sample_weight=years[train])
            predictions = {
                "c45spark": ours.fit(rows[train]).predict(rows[~train]),
                "scikit-learn": theirs.predict(features[~train]),
            }
            for name, own in predictions.items():
                d2 = d2_tweedie_score(observed[~train], own, sample_weight=years[~train], power=1)
                found[f"{name}, {leaves} leaves"].append(d2)
    for name, values in found.items():
        say(f"{name}: {np.mean(values):.3%}")


def ranges(bench: Bench) -> None:
    """How many delays of new flights lie from 5% to 95%. It needs --flights."""
    assert bench.flights
    rows = real_tables.us_flights(bench.flights).reset_index(drop=True)
    [train] = _draws(rows, 0.8, 1)
    for kind in (CompactTreeRegressor, CARTRegressor):
        model = kind(labelCol="delay", quantiles=[0.05, 0.95]).fit(rows[train])
        summary = model.evaluate(rows[~train])
        say(f"{model!r}: coverage {summary.coverage:.2%}, pinball {summary.pinball:.3f}")


def effects(bench: Bench) -> None:
    """The Qini area, false effects, and the time beside causalml's tree. It needs --turnout."""
    assert bench.turnout
    rows, areas = real_tables.turnout(bench.turnout), defaultdict(list)
    learners: dict[str, Callable[[pd.DataFrame], Any]] = {
        "c45spark": UpliftTree(**_TURNOUT).fit,
        "causalml": _CausalmlTree,
    }
    for train in _draws(rows, 0.7, 10):
        for name, fit in learners.items():
            areas[name].append(_qini(rows[~train], fit(rows[train]).predict(rows[~train])))
    for name, values in areas.items():
        say(f"{name}: a Qini area of {1000 * np.mean(values):.2f} for 1,000 people")
    random = np.random.default_rng(0)
    tables = (rows.assign(treated=random.permutation(rows["treated"])) for _ in range(_SHUFFLES))
    leaves = pd.concat(learners["c45spark"](table).segments() for table in tables)
    clear = (leaves["low"] > 0) | (leaves["high"] < 0)
    say(f"with shuffled arms, {clear.mean():.1%} of {len(leaves):,} intervals exclude 0")
    million = rows.sample(1_000_000, replace=True, random_state=0)
    timed = bench.in_turns({name: partial(fit, million) for name, fit in learners.items()})
    say_ratio(timed, "c45spark", "causalml")


def targets(bench: Bench) -> None:
    """The time and memory of each on Spark, beside those of the compact regressor."""
    learners: dict[str, Any] = {
        "number": CompactTreeRegressor(excludeCols=["events", "years", "arm"]),
        "ranges": CompactTreeRegressor(
            excludeCols=["events", "years", "arm"], quantiles=[0.05, 0.95]
        ),
        "rates": CompactTreeRegressor(
            labelCol="events", exposureCol="years", excludeCols=["label", "arm"]
        ),
        "effects": UpliftTree(treatmentCol="arm", excludeCols=["events", "years"]),
    }
    few, rows = (bench.tables(share, label="questions")[0] for share in (500_000 / bench.rows, 1))
    for learner in learners.values():  # This warms the session up.
        learner.fit(few)
    fits = {name: partial(fit_and_say_memory, each, rows) for name, each in learners.items()}
    timed = bench.in_turns(fits, warm_up=False)
    for name in list(learners)[1:]:
        say_ratio(timed, name, "number")


def _draws(rows: pd.DataFrame, share: float, count: int) -> Iterator[Any]:
    """For each seed, which rows are for training."""
    return (np.random.RandomState(seed).rand(len(rows)) < share for seed in range(count))


class _CausalmlTree:
    """With the best Qini area of 18 settings that were tried, and about 9 leaves."""

    def __init__(self, rows: pd.DataFrame) -> None:
        from causalml.inference.tree import UpliftTreeClassifier

        arms = np.where(rows["treated"], "treated", "control")
        self._tree = UpliftTreeClassifier(
            control_name="control",
            max_depth=4,
            min_samples_leaf=1000,
            evaluationFunction="Chi",
            normalization=False,
            random_state=0,
        )
        self._tree.fit(self._features(rows), treatment=arms, y=rows["voted"].to_numpy())

    def predict(self, rows: pd.DataFrame) -> Any:
        by_arm = self._tree.predict(self._features(rows))
        return by_arm[:, 1] - by_arm[:, 0]

    @staticmethod
    def _features(rows: pd.DataFrame) -> Any:
        return rows.drop(columns=list(_TURNOUT.values())).to_numpy(float)


def _qini(rows: pd.DataFrame, predicted: Any) -> float:
    """As `evaluate` has it, for any model."""
    treated, voted = rows["treated"], rows["voted"]
    sums = {"rows": 1, "treated": treated, "with": treated * voted, "without": ~treated * voted}
    top = pd.DataFrame(sums).groupby(-predicted).sum().cumsum()
    effects = top["with"] / top["treated"] - top["without"] / (top["rows"] - top["treated"])
    shares = np.append(0, top["rows"] / len(rows))
    above_random = shares * np.append(0, (effects - effects.iloc[-1]).fillna(0))
    return float(np.diff(shares) @ (above_random[1:] + above_random[:-1]) / 2)
