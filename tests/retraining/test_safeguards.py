"""What retraining does with no gates set."""

import json

import numpy as np
import pandas as pd
import pytest
from support.feeds import month, scrambled

BAD_MONTHS = {
    "a single leaf": (month(1), "--max-depth 0", "clearly worse than the current model's"),
    "a stump on a weak column": (month(1), "--feature-cols debt", "its accuracy is"),
    "scrambled labels": (scrambled(month(1)), "", "not clearly better than the base rate"),
    "one class": (month(1).query("label == 'good'"), "", "the held-out rows have one label"),
    "twelve rows": (month(1).query("label == 'good'")[:12], "", "too few"),
    "no rows": (month(1)[:0], "", "no labelled row"),
    "no labels": (month(1).assign(label=pd.NA).astype({"label": "string"}), "", "no labelled row"),
    "a tenth of the rows": (month(1)[:200], "", "the feed may be partial"),
    "an empty column": (month(1).assign(income=np.nan), "", "'income' is 100% missing"),
    "a column of zeros": (month(1).assign(income=0.0), "", "'income' has only one value"),
    "cents": (month(1).eval("income = income * 100"), "", "about 100 times those of training"),
    "thousands": (month(1).eval("income = income / 1000"), "", "'income' seems to be in another"),
    "other labels": (month(1).replace({"good": "y", "bad": "n"}), "", "knows none of its labels"),
}


@pytest.mark.parametrize("fault", BAD_MONTHS)
def test_a_bad_month_is_rejected_with_its_cause(retrain, fault):
    rows, flags, cause = BAD_MONTHS[fault]
    first, second = retrain(month(0), "a"), retrain(rows, "b", flags)
    assert (second["promoted"], second["current"]) == (False, first["version"])
    assert cause in second["reason"]


def test_both_engines_test_alike(retrain, engine):
    retrain(month(0), "a")
    report = retrain(month(1).eval("income = income * 100"), "b", "--max-depth 1")
    assert "about 100 times" in report["reason"]
    found = report["heldOutRows"], round(report["leadOverBaseRate"], 3)
    assert found == (364, 8.382)  # The local engine's figures.


def test_a_regression_is_guarded_too(retrain):
    flags = "--algorithm compact-regression --label income"
    retrain(month(0), "a", flags)
    assert "its r2 is" in retrain(month(1), "b", f"{flags} --max-leaves 1")["reason"]
    assert "base rate" in retrain(scrambled(month(1)), "c", flags)["reason"]
    assert retrain(month(1), "d", flags)["promoted"]


@pytest.mark.parametrize(
    ("fault", "gates"),
    [
        ("a single leaf", "min_auc=0 max_accuracy_drop=1 max_log_loss=9"),
        ("a tenth of the rows", "min_rows=100"),
        ("an empty column", "max_missing=1 min_auc=0"),
        ("cents", "max_psi=100"),
    ],
)
def test_a_gate_replaces_the_default_for_its_figure(retrain, fault, gates):
    rows, flags, _ = BAD_MONTHS[fault]
    retrain(month(0), "a")
    assert not retrain(rows, "b", f"{flags} --gate max_leaves=999")["promoted"]
    assert retrain(rows, "c", f"{flags} --gate {gates.replace(' ', ' --gate ')}")["promoted"]


def test_a_column_that_the_model_does_not_test_may_be_empty(retrain):
    retrain(month(0), "a", "--max-depth 1")
    assert retrain(month(1).assign(age=np.nan), "b")["promoted"]


def test_a_model_that_never_worked_is_not_protected(retrain):
    retrain(month(0), "a", "--max-depth 0")
    assert retrain(month(1)[:60], "b")["promoted"]


def noise(rows=1500):
    """A deep tree knows its own rows by heart, and little of others."""
    table = month(0, rows).assign(batch=1, row_id=range(rows))
    return table.assign(label=table.label.where(table.index % 3 == 0, scrambled(table).label))


@pytest.mark.parametrize(
    ("flags", "change"),
    [
        ("--exclude-cols batch,row_id", {"batch": 2}),
        ("--feature-cols income,debt", {"age": 0}),
        ("--exclude-cols batch", {"row_id": range(5000, 6500)}),
        ("--exclude-cols row_id --weight-col batch", {"batch": 2}),
    ],
)
def test_a_column_that_is_no_feature_moves_no_row(retrain, flags, change):
    first = retrain(noise(), "a", f"--algorithm cart {flags}")
    second = retrain(noise().assign(**change), "b", f"--algorithm cart {flags}")
    assert second["heldOutRows"] == first["heldOutRows"]
    assert second["metrics"]["current"]["auc"] == pytest.approx(
        first["metrics"]["candidate"]["auc"]
    )


@pytest.mark.parametrize(
    ("flags", "later", "cause"),
    [
        ("", noise().drop(columns="age"), "'age' is gone"),
        ("--holdout-key row_id", noise().astype({"row_id": str}), "'row_id' has another type"),
        ("", noise().eval("income = income + 0.001"), "far above the 0.5"),
        ("--holdout-key row_id", noise().eval("row_id = row_id + 7"), "far above the 0.5"),
    ],
)
def test_a_holdout_that_cannot_be_found_leaves_the_decision_to_a_person(
    run, retrain, flags, later, cause
):
    retrain(noise(), "a", f"--algorithm cart {flags}")
    report = retrain(later, "b", f"--algorithm cart {flags}")
    assert (report["promoted"], report["metrics"]["current"]) == (False, None)
    assert cause in report["reason"]
    assert "To decide" in report["reason"]
    run(f"promote --store @store --version {report['version']}")
    assert retrain(later, "c", f"--algorithm cart {flags}")["promoted"]


def test_a_store_that_hashed_whole_rows_goes_on_with_a_full_comparison(retrain, tmp_path):
    rows, flags = month(0, 500).assign(batch=1), "--exclude-cols batch"
    first = retrain(
        rows, "a", f"{flags} --feature-cols income,debt,region,age --holdout-key {','.join(rows)}"
    )
    [path] = tmp_path.glob("store/versions/*/report.json")
    older = {"columns": sorted(rows), "fraction": 0.2, "keyed": False, "scheme": 3}
    report = json.loads(path.read_text()) | {"holdout": older}
    del report["leadOverBaseRate"]
    path.write_text(json.dumps(report))
    second = retrain(rows, "b", flags)
    assert (second["promoted"], second["metrics"]["current"]) == (
        True,
        first["metrics"]["candidate"],
    )
    assert second["holdout"]["columns"] == ["age", "debt", "income", "region"]


def test_a_model_that_trained_on_every_row_is_not_judged_on_them(retrain, tmp_path):
    month(5).to_parquet(tmp_path / "check.parquet")
    retrain(month(0), "a", "--validation-input @check.parquet")
    assert "trained with a validation input" in retrain(month(0), "b")["reason"]


def test_a_table_of_few_different_rows_is_held_out_evenly(retrain):
    rows = month(0).eval("low = income < 2500")[["low", "region", "label"]]
    report = retrain(rows, "a")
    assert 340 < report["heldOutRows"] < 460
    assert report["metrics"]["candidate"]["accuracy"] > 0.75


def test_a_feed_that_came_twice_does_not_flatter(retrain):
    report = retrain(pd.concat([noise()] * 2, ignore_index=True), "a", "--algorithm cart")
    assert report["metrics"]["candidate"]["accuracy"] < 0.65


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_long_keys_are_held_out_one_by_one(run, engine, tmp_path, ending):
    rows = month(0, 500).assign(key=np.arange(500) + 2**62)
    getattr(rows, f"to_{ending}")(tmp_path / f"rows.{ending}", index=False)
    line = f"retrain --input @rows.{ending} --store @store --run-id a --holdout-key key --json"
    assert json.loads(run(line).out)["heldOutRows"] == 92


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ("@in/rows.csv --validation-input @in/../in/rows.csv", "is the training input"),
        ("@in --validation-input @in/rows.csv", "shares files"),
        ("@in/rows.csv --validation-input @copy.csv", "the same rows"),
    ],
)
def test_the_training_input_is_no_validation_input(run, engine, tmp_path, paths, message):
    (tmp_path / "in").mkdir()
    month(0, 200).to_csv(tmp_path / "in" / "rows.csv", index=False)
    month(0, 200)[::-1].to_csv(tmp_path / "copy.csv", index=False)
    assert message in run(f"retrain --store @store --run-id a --input {paths}", status=2).err
    assert not (tmp_path / "store").exists()


def test_time_does_not_run_backwards(run, retrain):
    november = retrain(month(0), "november", "--as-of 2026-12-01")
    january = retrain(month(1), "january", "--as-of 2026-02-01")
    assert (january["current"], january["reason"]) == (
        november["version"],
        "its data is older than the current model's: as of 2026-02-01, against 2026-12-01",
    )
    assert retrain(month(2), "again", "--as-of 2026-11-30T19:00:00-05:00")["promoted"]
    assert retrain(month(3), "undated")["promoted"]
    assert not retrain(month(4), "february", "--as-of 2026-03-01")["promoted"]
    run(f"promote --store @store --version {january['version']}")
    assert retrain(month(4), "march", "--as-of 2026-04-01")["promoted"]
    assert "a date or a time" in run("retrain --store @store --as-of 1/2/26", status=2).err
