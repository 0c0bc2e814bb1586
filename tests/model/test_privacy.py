"""A model, a report and a message hold no more of the rows than they need."""

import json
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support.tables import mixed

import c45spark
from c45spark import C45Classifier, InputError, load


def people(month=1):
    """Only the salary tells the label. Twenty rows share the town Bigtown, and 19 Smallville."""
    number = np.arange(200)
    return pd.DataFrame(
        {
            "name": [f"Person-{month}-{each // 4}" for each in number * 37 % 200],
            "town": np.repeat(["Bigtown", "Smallville", "Metropolis"], [20, 19, 161]),
            "account": 7_000_001.0 + 1009 * (number * 73 % 199),
            "salary": 1000.0 * (number * 17 % 200),
        }
    ).eval("label = salary > 99000")


def everything_in(model, folder):
    model.save(folder)
    saved = next(folder.glob("metadata/*")).read_text()
    return [saved, model.toJSON(), model.toHTML(), pickle.dumps(model).decode("latin-1")]


@pytest.mark.parametrize(
    "learner",
    ["C45Classifier", "CompactTreeClassifier", "C45RuleClassifier", "BoostedC45Classifier"],
)
def test_rare_values_of_an_untested_column_are_only_counted(learner, tmp_path):
    model = getattr(c45spark, learner)(minCategoryWeight=5).fit(people())
    secrets = ["Person-", "Smallville", *people().account.astype(int).astype(str)]
    for text in (*everything_in(model, tmp_path), model.report(people())):
        assert [secret for secret in secrets if secret in text] == []
    name, town, *_ = json.loads(model.toJSON())["features"]
    assert (name["rareValues"], town["categories"]) == (50, ["Bigtown", "Metropolis"])
    drift = load(tmp_path).drift(people())
    assert (drift.psi.max(), drift.unseen.max()) == pytest.approx((0, 0))


def test_a_column_that_is_pruned_away_sheds_its_values(tmp_path):
    table = people().assign(label=lambda rows: rows.town == "Smallville")
    model = C45Classifier(featureCols=["town"]).fit(table)
    assert "Smallville" in model.toJSON()
    assert "Smallville" not in "".join(everything_in(model.prune(maxLeaves=1), tmp_path))


def test_retraining_counts_new_rare_values(run, tmp_path):
    said = ""
    for month in (1, 2):
        people(month)[: 100 * month].to_csv(tmp_path / "rows.csv", index=False)
        said += "".join(run(f"retrain --input @rows.csv --store @store --run-id {month}")[1:])
    stored = "".join(path.read_text() for path in tmp_path.rglob("*.json"))
    assert '"rareValues": {\n      "name"' in stored
    assert "Person-" not in said + stored


@pytest.mark.parametrize(
    "address",
    [
        "https://host/rows.csv?token=hunter22",
        "s3a://bucket/rows.csv?X-Amz-Date=1&X-Amz-Signature=hunter22",
        "s3a://key:hunter22@bucket/scratch",
    ],
)
def test_an_address_loses_its_credentials(run, address):
    learner = C45Classifier(scratchDir=address, excludeCols=["weight"])
    model = learner.fit(mixed())
    shown = [
        str(InputError(f"Cannot read {address}.")),
        run("show --model", address.partition("//")[2].replace("key:", "?sig="), status=2).err,
        *(each.explainParams() for each in (learner, model)),
        *(pickle.dumps(each).decode("latin-1") for each in (learner, model)),
    ]
    assert "hunter22" not in "".join(shown)
    assert learner.getScratchDir() == address


def test_reports_on_several_threads_leave_the_warning_filters_alone(model):
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(model.report, [mixed()] * 8))) == 1
    assert warnings.filters == before
