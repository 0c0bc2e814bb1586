"""What help() and an editor show of the public classes."""

import doctest
import inspect
import json
import runpy
import warnings
from pathlib import Path

import jedi
import pandas as pd
import pytest
from support import questions
from support.processes import CREDIT, ROOT

import c45spark
import c45spark.sklearn
from c45spark.cli import main


def documented(module):
    """Each public function and class, and each method of ours but the params' accessors."""
    found = {}
    for name in module.__all__:
        thing = found[name] = getattr(module, name)
        accessors = {
            f"{verb}{param}".lower()
            for verb in ("get", "set")
            for param in getattr(thing, "_declared", ())
        }
        for key, member in (
            inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else []
        ):
            is_ours = str(getattr(member, "__module__", "")).startswith("c45spark")
            is_refusal = str(member.__doc__).startswith("Refuses.")
            if is_ours and not (key.startswith("_") or key.lower() in accessors or is_refusal):
                found[member.__qualname__] = member
    return found


PUBLIC = documented(c45spark) | {
    f"sklearn.{name}": each for name, each in documented(c45spark.sklearn).items()
}


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    """What the examples take for granted."""
    folder, rows = (
        tmp_path_factory.mktemp("help"),
        pd.read_csv(CREDIT).drop(columns=["loan_id", "applied"]),
    )
    loans, next_month = rows[:1500], rows[1500:2000]
    learner = c45spark.CompactTreeClassifier(
        labelCol="defaulted", orderedCols={"grade": list("ABCDEFG")}
    )
    tree = learner.fit(loans)
    tree.save(folder / "loans-model")
    for run_id in "ab":
        retrain = ["retrain", "--input", str(CREDIT), "--label", "defaulted", "--engine", "local"]
        assert (
            main(
                [
                    *retrain,
                    "--max-depth",
                    "2",
                    "--store",
                    str(folder / "loans-store"),
                    "--run-id",
                    run_id,
                ]
            )
            == 0
        )
    return {
        **{name: getattr(c45spark, name) for name in c45spark.__all__},
        **{"json": json, "warnings": warnings, "Path": Path, "folder": folder},
        **{
            "loans": loans,
            "next_month": next_month,
            "learner": learner,
            "tree": tree,
            "model": tree,
        },
        "later": tree.refit(next_month),
        "comparison": tree.compare(tree, next_month),
        "regression": c45spark.CARTRegressor(labelCol="income", maxDepth=2).fit(loans),
        "forest": c45spark.C45ForestClassifier(labelCol="defaulted", numTrees=2).fit(loans),
        "policies": questions.policies(500),
        "rates": c45spark.CARTRegressor(**questions.RATES, maxDepth=2).fit(questions.policies(500)),
        "campaign": questions.campaign(1000),
        "effects": c45spark.UpliftTree(**questions.EFFECTS).fit(questions.campaign(1000)),
        "store": c45spark.Store(folder / "loans-store"),
        "X": loans.drop(columns="defaulted"),
        "y": (loans.defaulted == "yes").astype(int),
        "estimator": c45spark.sklearn.C45Classifier(),
    }


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_names_each_argument_and_has_an_example_that_runs(name, names, monkeypatch):
    thing, doc = PUBLIC[name], inspect.getdoc(PUBLIC[name])
    is_made_for_the_user = name.endswith(
        ("Model", "Summary", "Result", "Comparison", "Error", "Warning")
    )
    if not is_made_for_the_user:
        arguments = inspect.signature(thing).parameters.keys() - {"self"}
        assert [
            each for each in arguments if f"    {each}:" not in doc and f"    {each} (" not in doc
        ] == []
    examples = doctest.DocTestParser().get_examples(doc)
    assert examples
    monkeypatch.chdir(names["folder"])
    scope = names | {"learner": names["learner"].copy()}
    if name.startswith("sklearn."):
        scope |= vars(c45spark.sklearn)
    for example in examples:
        exec(example.source, scope)


def test_the_stubs_are_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write_keywords.py"))
    assert script["STUBS"].read_text() == script["stubs"]()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("c45spark.CompactTreeClassifier(maxL", "maxLeaves="),
        ("c45spark.C45ForestClassifier(numT", "numTrees="),
        ("c45spark.C45Classifier().setMaxD", "setMaxDepth"),
        ("c45spark.sklearn.CARTRegressor(max_d", "max_depth="),
    ],
)
@pytest.mark.integration
def test_an_editor_completes_params_without_running_the_code(typed, offered, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    script = jedi.Script(f"import c45spark, c45spark.sklearn\n{typed}", project=jedi.Project(ROOT))
    assert offered in [each.name for each in script.complete()]
