"""Both models are measured alike, on rows that neither has seen."""

import json

import numpy as np
import pandas as pd
import pytest
from support.feeds import month

from c45spark import load
from c45spark._retraining.gates import Gates
from c45spark._targets.number import Number

ROWS = month(0, 600)


@pytest.fixture
def judged(retrain, tmp_path):
    """Retrain against a table of its own. It gives that table, as the first model predicts it."""
    check = month(1, 300).assign(weight=lambda rows: rows.age - 19.0)
    check.to_parquet(tmp_path / "check.parquet")
    validation = "--validation-input @check.parquet --max-depth 2"
    retrain(ROWS, "first", validation)
    check["predicted"] = load(tmp_path / "store").predict(check)

    def against_first(rows, flags=""):
        return retrain(rows, "second", f"{validation} {flags}")["metrics"], check

    return against_first


def test_the_current_model_pays_the_candidates_costs(judged):
    metrics, check = judged(ROWS, "--cost-matrix [[0,5],[1,0]]")
    costs = np.where(check.label == "bad", 5, 1) * (check.label != check.predicted)
    assert metrics["current"]["cost"] == pytest.approx(costs.mean())


def test_both_recalls_are_of_the_class_that_is_now_the_rarer(judged):
    metrics, check = judged(
        ROWS.drop(ROWS.query("label == 'good'").index[100:]).reset_index(drop=True)
    )
    recall = (check.query("label == 'good'").predicted == "good").mean()
    assert metrics["current"]["recall"] == pytest.approx(recall)


def test_the_current_model_is_measured_with_the_candidates_weights(judged):
    metrics, check = judged(ROWS.assign(weight=1.0), "--weight-col weight")
    accuracy = np.average(check.label == check.predicted, weights=check.weight)
    assert metrics["current"]["accuracy"] == pytest.approx(accuracy)


def test_after_a_new_key_the_whole_earlier_holdout_judges(retrain):
    rows = ROWS.assign(old=ROWS.index, new=ROWS.index + 1000)
    first = retrain(rows, "a", "--exclude-cols old,new --holdout-key old")
    second = retrain(rows, "b", "--exclude-cols old,new --holdout-key new")
    assert second["heldOutRows"] == first["heldOutRows"]
    assert second["rows"] < 0.85 * first["rows"]


def test_a_key_is_no_feature(retrain, tmp_path):
    retrain(ROWS, "a", "--holdout-key age")
    assert load(tmp_path / "store").featureNames == ["income", "debt", "region"]


def test_copies_that_share_a_key_are_no_more_evidence(retrain):
    rows, flags = ROWS.reset_index(names="id"), "--holdout-key id --max-depth 1 --dry-run"
    once = retrain(rows, "a", flags)["leadOverBaseRate"]
    repeated = retrain(rows.loc[rows.index.repeat(9)].reset_index(drop=True), "a", flags)[
        "leadOverBaseRate"
    ]
    assert repeated == pytest.approx(once, rel=0.2)


def test_the_missing_gate_is_on_the_worst_column(retrain):
    retrain(ROWS, "a")
    later = ROWS.assign(income=ROWS.income.mask(ROWS.index < 180))
    report = retrain(later, "b", "--gate max_missing=0.2")
    assert (report["promoted"], report["worstMissing"]) == (False, pytest.approx(0.3))


def test_a_gate_on_rmse_replaces_the_default_on_r2():
    assert Gates({"max_rmse_increase": "1"}, Number).has_gate_on("r2")
    assert not Gates({"max_mae": "1"}, Number).has_gate_on("r2")


def test_a_version_reads_files_as_its_training_file_was_read(run, tmp_path):
    ROWS.replace("west", "XX").to_csv(tmp_path / "a.csv", index=False)
    run("retrain --input @a.csv --store @store --run-id a --missing XX")
    line = "drift --input @a.csv --model @store"
    assert run(line).out == run(f"{line} --missing XX").out


@pytest.fixture
def coded(tmp_path):
    random = np.random.default_rng(0)
    x = random.integers(0, 1000, 600)
    rows = pd.DataFrame(
        {
            "x": np.where(random.random(600) < 0.3, -999, x / 2),
            "kind": random.choice(["p", "q", "it's unknown"], 600),
            "label": np.where(random.random(600) < np.where(x > 500, 0.8, 0.2), "bad", "ok"),
        }
    )
    rows.to_csv(tmp_path / "rows.csv", index=False)
    return rows


def test_a_row_keeps_its_side_with_a_code_or_with_a_gap(engine, run, retrain, coded):
    line = "retrain --input @rows.csv --store @store --json --run-id"
    first = json.loads(run(f"{line} 1 --max-depth 4", "--missing=-999,it's unknown").out)
    from_file = json.loads(run(f"{line} 2 --refit --dry-run").out)
    for again in (from_file, retrain(coded, "3", "--refit")):
        assert again["metrics"]["current"] == first["metrics"]["candidate"]


def test_a_new_code_loses_the_current_models_hold_out(run, coded):
    line = "retrain --input @rows.csv --store @store --json --run-id"
    run(f"{line} 1")
    second = json.loads(run(f"{line} 2 --missing=-999").out)
    assert not second["promoted"]
    assert second["metrics"]["current"] is None
    assert "a code for gaps in 'x' was a value for it" in str(second)


def test_a_code_that_no_cell_holds_changes_nothing(run, coded):
    line = "retrain --input @rows.csv --store @store --json --run-id"
    run(f"{line} 1")
    assert json.loads(run(f"{line} 2 --missing=-1").out)["promoted"]


def test_a_typed_table_keeps_the_stores_codes(engine, run, retrain, coded, tmp_path):
    line = "retrain --input @rows.csv --store @store --json --run-id 1 --max-depth 4"
    first = json.loads(run(line, "--missing=-999,it's unknown").out)
    before = load(tmp_path / "store").toJSON()
    second = retrain(coded, "2", "--max-depth 4")
    assert second["promoted"]
    assert second["metrics"]["candidate"] == first["metrics"]["candidate"]
    assert load(tmp_path / "store").toJSON() == before


def test_a_code_that_the_candidate_takes_for_a_value_is_drift(run, coded):
    line = "retrain --input @rows.csv --store @store --json --run-id"
    run(f"{line} 1 --missing=-999")
    assert "max_psi" in json.loads(run(f"{line} 2 --gate max_psi=0.25").out)["reason"]


def test_an_earlier_release_took_another_spelling_for_a_value(run, coded, tmp_path):
    line = "retrain --input @rows.csv --store @store --json --missing=-999 --run-id"
    run(f"{line} 1")
    assert json.loads(run(f"{line} 2 --dry-run").out)["promoted"]
    [report] = (tmp_path / "store").rglob("report.json")
    report.write_text(report.read_text().replace('"any_spelling": true', '"any_spelling": false'))
    assert "a code for gaps in 'x'" in json.loads(run(f"{line} 2").out)["reason"]
