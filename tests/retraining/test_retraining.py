import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support.feeds import held_out_by
from support.processes import ROOT
from support.tables import mixed

from c45spark import C45Classifier, InputError, Store, load
from c45spark._retraining.gates import Gates
from c45spark._retraining.holdout import Holdout
from c45spark._storage.local_files import LocalFiles
from c45spark._storage.store import StoreFolder
from c45spark._targets.classes import Classes
from c45spark._targets.number import Number
from c45spark.cli import main


def test_promote_reject_repeat_and_roll_back(run, engine, retrain, tmp_path):
    first = retrain(mixed(), "2026-01-01T00:00:00+00:00", "--max-depth 1")
    rejected = retrain(mixed(), "b", "--max-depth 0 --gate max_accuracy_drop=0.01")
    assert (first["promoted"], rejected["promoted"], rejected["current"]) == (
        True,
        False,
        first["version"],
    )
    assert "the drop in accuracy" in rejected["reason"]
    assert rejected["metrics"]["current"] == first["metrics"]["candidate"]
    assert "below min_rows" in retrain(mixed().head(0), "empty", "--gate min_rows=10")["reason"]
    second = retrain(mixed(), "c", "--max-depth 3")
    assert retrain(mixed(), "c") == second | {"repeated": True}
    assert len(list(tmp_path.glob("store/versions/*"))) == 4
    assert load(tmp_path / "store").getMaxDepth() == 3
    assert first["version"] in run("rollback --store @store").out
    assert "depth 1" in run("show --model @store").out
    assert "no earlier promoted version" in run("rollback --store @store", status=2).err


@pytest.mark.parametrize("flags", ["", "--holdout-key id"])
def test_the_current_model_never_saw_the_held_out_rows(retrain, flags):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(
        {"id": range(900), "x": random.random(900), "label": random.integers(0, 2, 900)}
    )
    retrain(noise[:800], "a", f"--algorithm cart {flags}")
    changed = noise.assign(extra=1, id=noise.id.astype(float)).sample(frac=1, random_state=0)[
        ["label", "extra", "x", "id"]
    ]
    report = retrain(changed, "b", f"--algorithm cart --holdout-fraction 0.5 {flags}")
    assert report["metrics"]["current"]["accuracy"] < 0.62  # it knows its own rows by heart
    assert 130 < report["heldOutRows"] < 230


def test_the_report_says_what_changed(run, engine, retrain, tmp_path):
    mixed(seed=1).to_csv(tmp_path / "check.csv", index=False)
    retrain(mixed(), "a", "--validation-input @check.csv")
    later = mixed(missing=0.3).drop(columns="size").assign(fresh=1.0).replace("grey", "mauve")
    mixed(seed=1).assign(fresh=1.0).to_csv(tmp_path / "check.csv", index=False)
    changes = retrain(later, "b", "--validation-input @check.csv")["changes"]
    assert (changes["columnsAdded"], changes["columnsLost"], changes["newCategories"]) == (
        ["fresh"],
        ["size"],
        {"colour": ["mauve"]},
    )
    assert changes["missingRates"]["x"] == pytest.approx(
        {"current": 0.1, "candidate": 0.3}, abs=0.06
    )
    assert changes["topSplits"]["current"][0].startswith("x <= ")
    assert "was decided before" in run("retrain --store @store --run-id b").out


def test_runs_at_once_each_get_one_decision(tmp_path):
    mixed().to_parquet(tmp_path / "rows.parquet")

    def retrain_as(run_id):
        return main(
            [
                "retrain",
                "--engine=local",
                "--input",
                str(tmp_path / "rows.parquet"),
                "--store",
                str(tmp_path / "store"),
                "--run-id",
                run_id,
            ]
        )

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(retrain_as, "aab")) == [0, 0, 0]
    store = StoreFolder(LocalFiles(), str(tmp_path / "store"))
    first, second = store.history().entries
    assert {first["runId"], second["runId"]} == {"a", "b"}
    assert store.read_report(second["version"])["comparedWith"] == first["version"]
    assert len(list(tmp_path.glob("store/versions/*"))) == 2


@pytest.mark.parametrize("step", ["write_report", "append"])
def test_a_twin_may_decide_and_clear_the_files_of_a_run(step, tmp_path, monkeypatch):
    rows, store = mixed(), Store(tmp_path / "store")
    own_step = getattr(StoreFolder, step)

    def after_the_twin(*arguments):
        monkeypatch.undo()
        store.retrain(C45Classifier(), rows, runId="a")
        return own_step(*arguments)

    monkeypatch.setattr(StoreFolder, step, after_the_twin)
    result = store.retrain(C45Classifier(), rows, runId="a")
    assert list(store.history().version) == [result.version]
    assert [folder.name for folder in tmp_path.glob("store/versions/*")] == [result.version]


@pytest.mark.parametrize(
    ("gate", "passes", "fails"),
    [
        ("min_r2", 0.5, 0.6),
        ("max_rmse", 3, 2.9),
        ("max_mae_increase", 1, 0.9),
        ("max_r2_drop", 0.2, 0.1),
        ("max_leaves", 7, 6),
        ("min_rows", 10, 11),
    ],
)
def test_each_gate_passes_at_its_limit(gate, passes, fails):
    figures = (
        {"rows": 10, "leaves": 7},
        {"r2": 0.5, "rmse": 3, "mae": 2},
        {"r2": 0.7, "rmse": 2, "mae": 1},
    )
    assert Gates({gate: passes}, Number).failures(*figures) == []
    [reason] = Gates({gate: fails}, Number).failures(*figures)
    assert gate in reason


def test_an_unknown_gate_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean min_accuracy"):
        Gates({"min_acuracy": "0.5"}, Classes)


def test_held_out_keys_are_the_same_on_every_java(spark):
    keys = spark.range(3000).selectExpr("id * 3074457345618259 as long", "id as short")

    def held_out(name, scheme):
        rows = held_out_by(Holdout([name], 0.2, True, scheme), keys, "short")
        return sum(row.short for row in rows.collect())

    assert held_out("long", 2) == 870_756  # Measured on Java 17 and on Java 21.
    assert held_out("short", 2) == held_out("short", 1)


@pytest.mark.parametrize(("flags", "notes"), [("--holdout-key id", 0), ("", 1)])
def test_a_store_of_the_first_scheme_is_comparable_or_says_why_not(
    engine, retrain, tmp_path, flags, notes
):
    rows = mixed().reset_index(names="id")
    retrain(rows, "a", flags)
    [path] = tmp_path.glob("store/versions/*/report.json")
    report = json.loads(path.read_text())
    del report["holdout"]["scheme"]
    path.write_text(json.dumps(report))
    assert sum("older scheme" in note for note in retrain(rows, "b", flags)["notes"]) == notes


def test_drift_is_named_whether_gated_or_not(retrain):
    retrain(mixed(), "a", "--max-depth 1")
    scaled = mixed().eval("x = x * 3")
    gated = retrain(
        scaled,
        "b",
        "--gate max_psi=0.25 --gate max_unseen=0 --gate min_recall=0.99 --gate max_brier=0.01",
    )
    assert re.findall(r"(\w+) = ", gated["reason"]) == ["max_psi", "min_recall", "max_brier"]
    free = retrain(scaled, "c", "--max-depth 1")
    assert (free["promoted"], [note[:19] for note in free["notes"]]) == (
        True,
        ["Strong drift in 'x'"],
    )


def test_a_store_of_format_1_retrains_and_says_that_it_has_no_profile(retrain, tmp_path):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1" / "store", tmp_path / "store")
    report = retrain(mixed(), "new", "--gate max_psi=0")
    assert report["promoted"]
    assert any("has no profile" in note for note in report["notes"])
