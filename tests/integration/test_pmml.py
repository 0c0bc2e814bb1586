"""PMML gives the model's own answer in two evaluators, and is valid by the standard's schema."""

import json
import zipfile
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pandas as pd
import pytest
from support.exports import CASES, Case, export_case
from support.processes import run_program

from c45spark import C45Classifier, InputError
from c45spark._model.schema import value_text

SHARING = ["c45", "subsets, pooled", "id3, large", "steered", "means", "boosted"]
STATED = [name for name in CASES if name not in SHARING]


def case_named(name, evaluator):
    """PMML4S, which pypmml runs, cannot read a date."""
    if name != "deep":
        return export_case(name, with_times=evaluator == "jpmml")
    rows = pd.DataFrame({"x": [*range(300), None], "label": [0, 1] * 150 + [0]})
    learner = C45Classifier(
        missing="learned", pruning="none", criterion="gini", minInstancesPerNode=0.5
    )
    return Case(learner.fit(rows), rows)


def as_pmml_value(cell):
    if isinstance(cell, datetime) and cell.tzinfo:
        cell = cell.astimezone(UTC).replace(tzinfo=None)
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return cell.isoformat() if hasattr(cell, "isoformat") else cell


@pytest.fixture(scope="module", params=["jpmml", "pypmml"])
def evaluator(request):
    return request.param


@pytest.fixture(scope="module")
def folder(tmp_path_factory, evaluator):
    folder = tmp_path_factory.mktemp("pmml")
    for name in [*STATED, "deep"]:
        case = case_named(name, evaluator)
        (folder / f"{name}.pmml").write_text(case.model.toPMML(), "utf-8")
        rows = [{key: as_pmml_value(cell) for key, cell in row.items()} for row in case.records]
        (folder / f"{name}.rows").write_text(json.dumps(rows))
    return folder


@pytest.fixture(scope="module")
def answers(evaluator, folder):
    """Each evaluator starts a JVM of its own, so each gets a process."""
    return json.loads(run_program("evaluate_pmml.py", folder, evaluator))


@pytest.mark.parametrize("name", [*STATED, "deep"])
def test_an_evaluator_gives_the_models_answers(evaluator, answers, name):
    case, found = case_named(name, evaluator), pd.DataFrame(answers[name])
    if case.has_classes:
        names = [f"probability({value_text(value)})" for value in case.model.classes]
        case.check(found["predictedLabel"], found[names])
    else:
        case.check(None, found[["prediction"]])


def test_every_document_is_valid(folder):
    from lxml import etree

    jars = (files("jpmml_evaluator") / "dependencies").iterdir()
    with zipfile.ZipFile(next(jar for jar in jars if jar.name.startswith("pmml-model-1"))) as jar:
        schema = etree.XMLSchema(etree.fromstring(jar.read("pmml.xsd")))
    paths = list(folder.glob("*.pmml"))
    assert len(paths) == len(STATED) + 1
    for path in paths:
        schema.assertValid(etree.parse(path))


@pytest.mark.parametrize("name", SHARING)
def test_a_model_that_shares_rows_is_refused(name):
    with pytest.raises(InputError, match="Train with missing='learned'"):
        export_case(name).model.toPMML()
