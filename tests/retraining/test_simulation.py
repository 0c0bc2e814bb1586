"""Months of retraining with default settings, while feeds and the scheduler go wrong."""

import random
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from support.feeds import month, scrambled

from c45spark import Store
from c45spark._storage.local_files import LocalFiles

BAD_FEEDS = {
    "empty": lambda rows: rows[:0],
    "partial": lambda rows: rows[:150],
    "null column": lambda rows: rows.assign(income=np.nan),
    "scrambled labels": scrambled,
    "changed unit": lambda rows: rows.eval("income = income * 100"),
    "flipped labels": lambda rows: rows.replace({"good": "bad", "bad": "good"}),
    "a leak": lambda rows: rows.assign(written_off=rows.label == "bad"),
}
ENDS = pd.date_range("2025-02-01", periods=24, freq="MS").strftime("%F")


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step):
    """From that step on no file changes, so nothing is cleaned up."""
    steps = iter(range(step))

    def counted(change):
        def call(*arguments):
            if next(steps, None) is None:
                raise Killed
            return change(*arguments)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("create", "remove"):
            patch.setattr(LocalFiles, name, counted(getattr(LocalFiles, name)))
        with pytest.raises(Killed):
            yield


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))]
)
def test_no_bad_model_goes_live_and_no_decision_is_lost(retrain, tmp_path, seed):
    chance, store, clean = random.Random(seed), Store(tmp_path / "store"), month(999, 4000)
    events = [
        *BAD_FEEDS,
        *chance.sample(list(BAD_FEEDS), 3),
        "backfill",
        "backfill",
        "retry",
        "retry",
        *["kill"] * 4,
    ]
    events += ["healthy"] * (23 - len(events))
    chance.shuffle(events)
    reports = {}
    for number, event in enumerate(["healthy", *events]):
        rows, run_id, flags = month(100 * seed + number), f"m{number}", f"--as-of {ENDS[number]}"
        before = store.current
        if event in BAD_FEEDS:
            rows = BAD_FEEDS[event](rows)
        elif event == "backfill":
            flags = "--as-of 2025-01-01"
        elif event == "kill":
            with killed_at(chance.randrange(9)):
                retrain(rows, run_id, flags)
            assert store.load().evaluate(clean).accuracy > 0.8
        reports[run_id] = retrain(rows, run_id, flags)
        if event == "retry":
            assert retrain(rows, run_id, flags) == reports[run_id] | {"repeated": True}
        if event in (*BAD_FEEDS, "backfill"):
            assert store.current == before, event
        elif not reports[run_id]["promoted"]:  # Even a healthy feed can give a poor tree.
            rejected = store.load(reports[run_id]["version"])
            assert rejected.evaluate(clean).auc < store.load().evaluate(clean).auc
        assert store.load().evaluate(clean).accuracy > 0.8, event
    history = store.history()
    assert history[["runId", "version"]].to_numpy().tolist() == [
        [run_id, report["version"]] for run_id, report in reports.items()
    ]
    assert len(list(tmp_path.glob("store/versions/*"))) == 24


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "rows"),
    [("c45", 300), ("c45", 2000), ("c45", 20_000), ("compact", 20_000), ("rules", 20_000)],
)
def test_noise_alone_seldom_rejects(retrain, capsys, algorithm, rows):
    reports = [retrain(month(seed, rows), seed, f"--algorithm {algorithm}") for seed in range(201)]
    rejected = sum(not report["promoted"] for report in reports)
    with capsys.disabled():
        print(f"\n{algorithm}, {rows:,} rows a month: {rejected} of 200 rejected")
    assert rejected <= 10
