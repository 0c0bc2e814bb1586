"""Operating a store."""

import json
import shutil

import pytest
from support.feeds import month
from support.processes import ROOT

from c45spark import InputError, Store, TreeClassificationModel, load

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def versions(retrain):
    """Three that were promoted, of depth 1 to 3, and a single leaf that was rejected."""
    rows = month(0, 600)
    return [retrain(rows, f"r{depth}", f"--max-depth {depth}")["version"] for depth in (1, 2, 3, 0)]


def test_promote_roll_back_and_read_the_history(run, engine, versions, tmp_path):
    first, second, third, leaf = versions
    store = Store(tmp_path / "store")
    assert (
        f"promote --store {tmp_path}/store --version {leaf}"
        in run("retrain --store @store --run-id r0").out
    )
    run(f"promote --store @store --version {leaf} --reason", "the audit\nasks for it")
    assert (store.current, store.load().depth, store.load(first).depth) == (leaf, 0, 1)
    for _ in range(2):  # It shares its id with a retrain, as the tasks of one DAG run do.
        run("rollback --store @store --run-id r1")
    assert store.current == third
    run(f"rollback --store @store --to {first}")
    assert store.rollback(to=second) == second
    decisions = json.loads(run("history --store @store --json").out)
    assert [(each["action"], each["current"]) for each in decisions[3:]] == [
        ("rejected", third),
        ("promoted", leaf),
        ("rolled back", third),
        ("rolled back", first),
        ("rolled back", second),
    ]
    assert store.history().value.tolist() == [each["value"] for each in decisions]
    lines = run("history --store @store").out.splitlines()[2:]
    assert len(lines) == 8
    assert f"accuracy {decisions[3]['value']:.4f}  its auc is 0.5000" in lines[3]
    assert lines[4].endswith("the audit asks for it")


def test_a_repeated_promotion_does_nothing_more(versions, tmp_path):
    store = Store(tmp_path / "store")
    store.promote(versions[0], runId="once")
    store.promote(versions[1])
    assert store.promote(versions[0], runId="once") == versions[1]
    assert [store.rollback(), store.rollback()] == [versions[0], versions[2]]


def test_what_cannot_become_current(run, retrain, versions, tmp_path):
    store, empty = Store(tmp_path / "store"), retrain(month(0)[:0], "empty")["version"]
    shutil.rmtree(tmp_path / "store" / "versions" / versions[1] / "model" / "data")
    for change, message in [
        (lambda: store.promote(versions[0][:-1]), f"Did you mean {versions[0]}"),
        (lambda: store.promote(empty), "has no model"),
        (lambda: store.rollback(to=versions[3]), "use promote"),
        (store.rollback, "damaged"),
    ]:
        with pytest.raises(InputError, match=message):
            change()
    assert store.current == versions[2]
    assert "no store at" in run("history --store @elsewhere", status=2).err


def test_a_versions_own_folder_loads(versions, tmp_path):
    folder = tmp_path / "store" / "versions" / versions[0]
    assert load(folder).depth == TreeClassificationModel.load(str(folder)).depth == 1


def test_a_dry_run_stores_nothing(run, retrain, tmp_path):
    assert retrain(month(0), "a", "--dry-run")["promoted"]
    assert not (tmp_path / "store").exists()
    retrain(month(0), "a")
    before = sorted(tmp_path.rglob("*"))
    said = run("retrain --input @rows.parquet --store @store --dry-run --max-depth 0").out
    assert said.startswith("Dry run, so nothing is stored. It would be rejected")
    assert sorted(tmp_path.rglob("*")) == before


def test_the_report_names_its_input_without_credentials(run, tmp_path):
    month(0).assign(note="x").to_parquet(tmp_path / "rows.parquet")
    condition = "age > 30 and note != 'https://me:hunter22@host'"
    run("retrain --input @rows.parquet --store @store --run-id a --where", condition)
    [report] = tmp_path.glob("store/versions/*/report.json")
    assert json.loads(report.read_text())["source"] == {
        "input": str(tmp_path / "rows.parquet"),
        "where": condition.replace("me:hunter22", "***"),
    }


@pytest.mark.parametrize("folder", ["format-1/store", "format-2/store", "format-3/store"])
def test_an_older_store_can_be_operated(tmp_path, folder):
    store = Store(shutil.copytree(FIXTURES / folder, tmp_path / "store"))
    before, history = store.current, store.history()
    assert (history.current.iloc[-1], history.value.notna().all()) == (before, True)
    store.promote(history.version[0])
    assert store.rollback(to=before) == before


def test_store_version_2_still_opens():
    store = Store(FIXTURES / "store-2")
    history = store.history()
    assert history.action.tolist() == ["promoted", "rejected", "promoted", "rolled back"]
    assert str(history.asOf[0].date()) == "2026-02-01"
    assert (store.current, store.load().depth) == (history.version[0], 1)
