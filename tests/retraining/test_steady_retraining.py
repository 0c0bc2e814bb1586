"""train --start-from, retrain --refit, the gate max_changed, and compare."""

import json

import pytest
from support.credit import loans
from support.tables import shape_of

from c45spark import C45ForestClassifier, CompactTreeClassifier, load

COMPACT = "--label bad --algorithm compact --max-leaves 8"


@pytest.fixture
def steered(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    root = CompactTreeClassifier(labelCol="bad", maxLeaves=1).fit(loans())
    tree = root.split(0, loans(), "purpose", groups=[["debt"]])
    tree.save(tmp_path / "steered")
    return tree


def test_train_grows_a_saved_tree(run, steered, tmp_path):
    printed = run("train --input @loans.csv --start-from @steered --model @grown --max-leaves 6")
    assert "[next test is forced]" in printed.out
    assert shape_of(load(tmp_path / "grown")) == shape_of(steered.grow(loans(), maxLeaves=6))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--start-from @steered --folds 3", "--folds does not go with --start-from"),
        ("--start-from @steered --algorithm cart", "CompactTreeClassifier made the model"),
        ("--start-from @steered --exclude-cols income,yeras", "Did you mean"),
        ("--start-from @forest", "grows one tree"),
    ],
)
def test_train_refuses_what_a_given_tree_cannot_do(run, steered, tmp_path, flags, message):
    C45ForestClassifier(labelCol="bad", numTrees=2).fit(loans()).save(tmp_path / "forest")
    assert message in run(f"train --input @loans.csv --model @grown {flags}", status=2).err


def test_a_refit_keeps_the_rules_and_changes_fewer_decisions(engine, retrain, tmp_path):
    def month(seed):
        return loans(seed=seed).assign(id=lambda rows: rows.index + 10_000 * seed)

    flags = f"{COMPACT} --holdout-key id"
    first = retrain(month(0), "a", flags)
    rules = load(tmp_path / "store").rules().conditions
    anew = retrain(month(1), "b", f"{flags} --dry-run")
    refitted = retrain(month(1), "c", f"{flags} --refit")
    assert (first["changed"], refitted["promoted"], refitted["refitted"]) == (None, True, True)
    assert refitted["changed"] < anew["changed"]
    model = load(tmp_path / "store")
    assert model.rules().conditions.tolist() == rules.tolist()
    assert model.nodes().weight[0] == refitted["rows"]
    rejected = retrain(month(1), "d", f"{flags} --gate max_changed=0.001")
    assert not rejected["promoted"]
    assert "above max_changed = 0.001" in rejected["reason"]


def test_a_steered_tree_enters_a_store_and_stays(run, steered, tmp_path):
    line = "retrain --input @loans.csv --store @store --refit --run-id"
    assert "has none" in run(f"{line} a", status=2).err
    run(f"{line} a --start-from @steered")
    assert "the prediction changes for 0.0%" in run(f"{line} b").out
    assert load(tmp_path / "store").nodes().forced.tolist() == [True, False, False]
    assert "--refit keeps its params" in run(f"{line} c --max-depth 3", status=2).err


def test_compare_prints_and_writes_what_changed(run, engine, steered, tmp_path):
    grown = steered.grow(loans(), maxLeaves=10)
    grown.save(tmp_path / "grown")
    line = "compare --model @grown --against @steered --input"
    expected = grown.compare(steered, loans())
    printed = run(f"{line} @loans.csv --output @page.html").out
    assert f"changes for {expected.changed:.1%} of 3,000 rows" in printed
    assert (tmp_path / "page.html").read_text() == expected.toHTML()
    loans().drop(columns="bad").to_csv(tmp_path / "open.csv", index=False)
    unlabelled = json.loads(run(f"{line} @open.csv --json").out)
    assert (unlabelled["changed"], unlabelled["metrics"]) == (expected.changed, None)
    assert "already exists" in run(f"{line} @loans.csv --output @page.html", status=2).err
