"""Retraining through `Store`: the record, time, the learner, reruns, and a store that lasts."""

import json
import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest
from support.feeds import month, scrambled
from support.processes import ROOT

from c45spark import (
    C45Classifier,
    CARTClassifier,
    CompactTreeClassifier,
    CompactTreeRegressor,
    InputError,
    Store,
    tune,
)
from c45spark._storage.local_files import LocalFiles

SMALL = CompactTreeClassifier(maxLeaves=8)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store")
    assert store.retrain(SMALL, month(0), runId="a").promoted
    return store


def relabelled(rows, where, label):
    return rows.assign(label=rows.label.mask(where, label))


DAMAGE = {
    "flipped": (
        lambda rows: rows.replace({"good": "bad", "bad": "good"}),
        "worse than chance: auc is 0.0",
    ),
    "late": (
        lambda rows: relabelled(rows, rows.index % 10 < 7, "good"),
        "share of 'bad' in the label is 1",
    ),
    "leak": (lambda rows: rows.assign(written_off=rows.label == "bad"), "may leak: auc is 1.000"),
    "thrice": (lambda rows: pd.concat([rows] * 3), "comes 3.0 times, where the record has 1.0"),
    "shifted": (lambda rows: rows.eval("debt = debt - 5"), "'debt' seems to be in another unit"),
    "a code": (
        lambda rows: rows.assign(debt=rows.debt.mask(rows.index % 5 < 2, -999)),
        "'debt' is about -9",
    ),
    "two regions": (lambda rows: rows[rows.region > "s"], "'region' that held 5"),
    "wrong join": (
        lambda rows: rows.assign(income=rows.income[::-1].to_numpy()),
        "learned far less",
    ),
}


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_feed_is_held_until_a_person_makes_it_the_record(store, damage, refit):
    damaged, words = DAMAGE[damage]
    first, held = store.current, store.retrain(None, damaged(month(1)), runId="b", refit=refit)
    assert (held.promoted, held.report["held"], store.current) == (False, True, first)
    assert words in held.reason
    assert held.reason.endswith("promote this version")
    store.promote(held.version)
    assert not store.retrain(None, damaged(month(2)), refit=refit, dryRun=True).report["held"]


def test_a_leak_shows_beside_a_model_that_is_nearly_perfect(tmp_path):
    def priced(seed):
        rows = month(seed)
        return rows.assign(label=rows.debt + np.random.default_rng(seed + 9).normal(0, 0.04, 2000))

    store = Store(tmp_path)
    store.retrain(CompactTreeRegressor(), priced(0), runId="a")
    assert store.retrain(None, priced(1), dryRun=True).promoted
    assert "may leak" in store.retrain(None, priced(1).eval("invoice = label"), "b").reason


def test_a_feed_of_like_rows_is_held_if_it_was_loaded_twice(tmp_path):
    store, rows = Store(tmp_path), month(0, 6000).drop(columns="debt").round({"income": -3})
    store.retrain(SMALL, rows[:2000], runId="a")
    assert store.retrain(None, rows[2000:], dryRun=True).promoted
    assert "each row comes" in store.retrain(None, pd.concat([rows[4000:]] * 2), "b").reason


@pytest.mark.parametrize("kind", ["date", "timestamp"])
def test_a_feed_from_the_future_or_the_past_is_named(tmp_path, kind):
    def from_year(year):
        days = pd.Timestamp(year, 1, 1) + pd.to_timedelta(np.arange(2000) // 20, "D")
        return month(year).assign(day=days.date if kind == "date" else days)

    store = Store(tmp_path)
    store.retrain(CompactTreeClassifier(timeCol="day"), from_year(2021), runId="a")
    assert "'day' is in the future" in store.retrain(None, from_year(2121), "b").reason
    assert "it starts at 2021-03-2" in store.retrain(None, from_year(2020), "c").reason
    assert store.retrain(None, from_year(2022), runId="d").promoted


def test_a_numbers_level_is_in_the_record(tmp_path):
    store, learner = Store(tmp_path), CompactTreeRegressor(labelCol="income")
    store.retrain(learner, month(0), runId="a")
    assert store.retrain(None, month(1).eval("income = 1.1 * income"), dryRun=True).promoted
    assert (
        "the mean in the label"
        in store.retrain(None, month(1).eval("income = 3 * income"), "b").reason
    )


def test_a_model_that_has_faded_gives_way(store):
    rows = month(1)
    now_by_age = rows.assign(age=20 + rows.income.rank(pct=True) * 50, income=month(2).income)
    result = store.retrain(None, now_by_age, runId="b")
    assert result.report["metrics"]["current"]["auc"] < 0.65
    assert result.promoted


def test_a_season_may_move_on_while_its_models_are_rejected(store):
    def in_season(seed, kept_tenths):
        rows = month(seed, 4000)
        return rows[(rows.label == "good") | (rows.index % 10 < kept_tenths)]

    assert store.retrain(None, in_season(2, 3), dryRun=True).report["held"]
    assert not store.retrain(None, in_season(1, 5), runId="b", gates={"max_leaves": 1}).promoted
    assert not store.retrain(None, in_season(2, 3), dryRun=True).report["held"]


def test_what_counts_on_has_not_changed_its_unit(tmp_path):
    store = Store(tmp_path)
    for number in range(3):
        rows = month(number).assign(day=30 * number + np.arange(2000) % 30)
        assert store.retrain(SMALL, rows, runId=str(number)).promoted


def test_a_feed_that_was_rolled_back_stays_out(store):
    def with_fault(rows):
        return relabelled(
            rows, rows.region == "east", rows.label.map({"good": "bad", "bad": "good"})
        )

    store.retrain(None, month(1), runId="b")
    store.rollback()
    assert store.trim(keep=0) == []
    next_night = pd.concat([month(1)[60:], month(2)[:60]])
    assert "rolled back: it holds 9" in store.retrain(None, next_night, runId="c").reason
    store.promote(
        store.retrain(CompactTreeClassifier(), with_fault(month(3, 5000)), runId="d").version
    )
    store.rollback()
    assert (
        "rolled back: that has auc" in store.retrain(None, with_fault(month(4, 5000)), "e").reason
    )
    assert store.retrain(None, month(4), runId="f").promoted


def test_a_run_id_on_other_rows_is_a_new_attempt(store):
    rejected = store.retrain(None, scrambled(month(1)), runId="b")
    fixed = store.retrain(None, month(1), runId="b")
    assert (rejected.promoted, fixed.promoted, fixed.report["repeated"]) == (False, True, False)
    assert store.retrain(None, month(1)[::-1], runId="b").report == fixed.report | {
        "repeated": True
    }
    store.rollback()
    retried = store.retrain(None, month(1), runId="b")
    assert (retried.promoted, retried.version, len(store.history())) == (False, fixed.version, 4)
    assert store.retrain(None, month(1)[1:], runId="b").promoted
    assert store.load(rejected.version).numLeaves


def test_a_run_that_names_no_learner_has_the_current_ones(run, tmp_path):
    rows = month(0).rename(columns={"label": "outcome"})
    learner = CompactTreeClassifier(labelCol="outcome", maxLeaves=5, excludeCols=["age"])
    Store(tmp_path / "store").retrain(learner, rows, runId="a")
    rows.drop(columns="age").to_csv(tmp_path / "rows.csv", index=False)
    said = run("retrain --input @rows.csv --store @store --run-id b --smoothing 1").out
    model = Store(tmp_path / "store").load()
    assert (model.numLeaves, model.getMissing(), model.getSmoothing()) == (5, "learned", 1)
    assert said.startswith("Promoted b-")
    assert len(said.splitlines()) <= 12


@pytest.mark.parametrize(
    ("work", "edit"),
    [
        ("edits", lambda model: model.prune(node=model.numNodes - 1)),
        ("calibration", lambda model: model.calibrate(month(5))),
    ],
)
def test_a_persons_work_is_not_lost_unasked(store, work, edit):
    assert store.retrain(edit(store.load()), month(1), runId="b", refit=True).promoted
    assert f"would lose the current model's {work}" in store.retrain(None, month(2), "c").reason
    assert store.retrain(None, month(2), runId="d", refit=True).promoted
    asked = store.retrain(SMALL, month(3), runId="e")
    assert asked.promoted
    assert work in asked.report["notes"][0]


def with_days(seed, first_day):
    """A day has its own level and label, so rows of one day give each other away."""
    random, days = np.random.default_rng(seed), np.arange(100).repeat(20)
    return pd.DataFrame(
        {
            "day": (pd.Timestamp("2026-01-01") + pd.to_timedelta(first_day + days, "D")).date,
            "level": random.normal(size=100)[days] + random.normal(0, 1e-4, len(days)),
            "label": random.integers(2, size=100)[days],
        }
    )


@pytest.mark.parametrize("on_spark", [False, pytest.param(True, marks=pytest.mark.integration)])
def test_the_latest_rows_judge(tmp_path, request, on_spark):
    table = request.getfixturevalue("spark").createDataFrame if on_spark else pd.DataFrame
    store = Store(tmp_path)
    first = store.retrain(
        CARTClassifier(timeCol="day", gap="5 days"), table(with_days(0, 0)), "a"
    ).report
    assert (first["rows"], first["heldOutRows"]) == (75 * 20, 20 * 20)
    assert first["metrics"]["candidate"]["auc"] < 0.8
    # The last twenty days of this feed begin before those that the current model left out.
    second = store.retrain(None, table(with_days(1, -10)), dryRun=True).report
    assert second["heldOutRows"] == 10 * 20


def test_a_gap_lies_before_each_fold():
    rows = with_days(0, 0).assign(label=np.arange(2000) // 500 % 2, level=np.arange(2000))

    def accuracy(gap):
        return tune(
            CARTClassifier(timeCol="day", gap=gap), rows, {"maxDepth": [9]}, folds=7
        ).results["mean"][0]

    assert accuracy(12) == accuracy("288h") != accuracy(0)
    with pytest.raises(InputError, match="Give a number in its unit"):
        tune(CARTClassifier(timeCol="level", gap="7 days"), rows, {"maxDepth": [1]})
    with pytest.raises(InputError, match="gap needs timeCol"):
        CARTClassifier(gap=1).fit(rows)


def test_a_candidate_that_is_too_sure_of_itself_loses(store):
    sure = CompactTreeClassifier(maxLeaves=8, classWeights={"bad": 8})
    gates = {"max_accuracy_drop": 1}
    assert "its logLoss is" in store.retrain(sure, month(1), gates=gates, dryRun=True).reason


def test_a_counted_table_is_held_out_as_its_rows_are(tmp_path):
    rows = month(0).eval("low = income < 2500")[["low", "region", "label"]]
    counted = rows.value_counts().reset_index()
    plain = Store(tmp_path).retrain(C45Classifier(), rows, dryRun=True).report
    own = Store(tmp_path).retrain(C45Classifier(countCol="count"), counted, dryRun=True).report
    assert (own["rows"], own["heldOutRows"]) == (plain["rows"], plain["heldOutRows"])


def test_the_arguments_of_the_command(store):
    rows = month(1).assign(key=np.arange(2000))
    result = store.retrain(SMALL, rows, "b", holdoutKey="key", asOf=date(2026, 3, 1))
    assert result.report["holdout"]["columns"] == ["key"]
    older = store.retrain(None, month(2), "c", validation=month(3), asOf="2026-02-01")
    assert (older.report["heldOutRows"], "older" in older.reason) == (2000, True)
    assert not SMALL.isSet("excludeCols")
    for wrong, message in [({}, "runId"), ({"runId": "d", "asOf": "May"}, "asOf must be a date")]:
        with pytest.raises(InputError, match=message):
            store.retrain(SMALL, rows, **wrong)


def test_trim_keeps_what_a_rollback_needs_and_the_history(run, store, tmp_path):
    versions = [store.current]
    for number, gates in enumerate([{}, {}, {"max_leaves": 1}, {"max_leaves": 1}], 1):
        versions.append(store.retrain(None, month(number), str(number), gates=gates).version)
    history = store.history()
    assert json.loads(run("trim --store @store --keep 1 --json").out)["deleted"] == versions[::3]
    assert store.trim(0) == versions[4:]
    assert {path.name for path in tmp_path.glob("store/versions/*")} == set(versions[1:3])
    pd.testing.assert_frame_equal(store.history(), history)
    assert store.retrain(None, month(4), "4").version == versions[4]
    assert store.rollback() == versions[1]
    with pytest.raises(InputError, match="was trimmed"):
        store.rollback()


def test_an_older_store_keeps_its_history_through_a_trim(tmp_path):
    store = Store(shutil.copytree(ROOT / "tests/fixtures/store-2", tmp_path / "store"))
    for _ in range(2):
        store.promote(store.current)
    history = store.history()
    assert store.trim(0)
    for _ in range(9):
        store.promote(store.current)
    pd.testing.assert_frame_equal(store.history()[: len(history)], history)


def test_reads_do_not_grow_with_the_ledger(store, monkeypatch):
    reads, read = [], LocalFiles.read
    monkeypatch.setattr(
        LocalFiles, "read", lambda files, path: reads.append(path) or read(files, path)
    )

    def reads_after(promotions):
        for _ in range(promotions):
            store.promote(store.current)
        reads.clear()
        store.retrain(None, month(1), dryRun=True)
        store.history()
        return len(reads)

    assert reads_after(10) == reads_after(32)
