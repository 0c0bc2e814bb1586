"""PMML gives the model's own answer in two evaluators, and is valid by the standard's schema."""

import json
import zipfile
from datetime import timedelta
from decimal import Decimal
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from support.column_types import COLUMN_TYPES, plain_cells, typed_case
from support.exports import CASES, CODED, Case, export_case
from support.processes import run_program

from c45spark import C45Classifier, C45ForestClassifier, InputError
from c45spark._schema.columns import value_text

SHARING = ["c45", "subsets, pooled", "id3, large", "steered", "means", "boosted"]
STATED = [name for name in (*CASES, *CODED) if name.removesuffix(", with codes") not in SHARING]
ALL = [*STATED, *COLUMN_TYPES, "deep", "own names"]
IN_FRAMES = ["seconds", "zoned", "periods", "days"]  # pypmml is also given these in pandas.


@cache
def case_named(name):
    if name in STATED:
        return export_case(name)
    if name in COLUMN_TYPES:
        return typed_case(name)
    if name == "own names":
        names = ["predictedLabel", "probability(1)", "c45spark_vote0", "c45spark_time4"]
        rows = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (200, 4)), columns=names)
        table = rows.assign(day=pd.date_range("2024", periods=200), label=rows.sum(axis=1) // 5)
        return Case(C45ForestClassifier(numTrees=2).fit(table), table)
    rows = pd.DataFrame({"x": [*range(300), None], "label": [0, 1] * 150 + [0]})
    learner = C45Classifier(
        missing="learned", pruning="none", criterion="gini", minInstancesPerNode=0.5
    )
    return Case(learner.fit(rows), rows)


def as_pmml_value(cell):
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, Decimal):
        return str(cell)
    return cell.isoformat() if hasattr(cell, "isoformat") else cell


@pytest.fixture(scope="module", params=["jpmml", "pypmml"])
def evaluator(request):
    return request.param


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pmml")
    for name in ALL:
        case = case_named(name)
        (folder / f"{name}.pmml").write_text(case.model.toPMML(), "utf-8")
        rows = [{"x": cell} for cell in plain_cells(name)] if name in COLUMN_TYPES else case.records
        rows = [{key: as_pmml_value(cell) for key, cell in row.items()} for row in rows]
        (folder / f"{name}.rows").write_text(json.dumps(rows))
    for name in IN_FRAMES:
        pd.DataFrame({"x": plain_cells(name)}).to_pickle(folder / f"{name}.frame")
    return folder


@pytest.fixture(scope="module")
def answers(evaluator, folder):
    """Each evaluator starts a JVM of its own, so each gets a process."""
    return json.loads(run_program("evaluate_pmml.py", folder, evaluator))


def check(case, answers):
    found = pd.DataFrame(answers)

    def output(name):
        return found[f"{name}_" if name in case.rows else name]

    if case.has_classes:
        names = [f"probability({value_text(value)})" for value in case.model.classes]
        case.check(output("predictedLabel"), np.transpose(list(map(output, names))))
    else:
        case.check(None, found[["prediction"]])


@pytest.mark.parametrize("name", ALL)
def test_an_evaluator_gives_the_models_answers(answers, name):
    check(case_named(name), answers[name])


def test_an_evaluator_gives_the_quantiles(answers):
    model, rows, _ = case_named("ranges")
    names = ["quantile_0.05", "quantile_0.95"]
    np.testing.assert_allclose(pd.DataFrame(answers["ranges"])[names], model.transform(rows)[names])


def test_pypmml_takes_the_times_of_a_pandas_table(folder):
    pd.DataFrame({"x": ["03/05/2024", "20240305", None]}).to_pickle(folder / "dates.frame")
    answers = json.loads(run_program("evaluate_pmml.py", folder, "pypmml", "frames"))
    check(Case(case_named("dates").model, pd.DataFrame({"x": [None] * 3})), answers["dates"])
    for name in IN_FRAMES:
        check(case_named(name), answers[name])


def test_every_document_is_valid(folder):
    from lxml import etree

    jars = (files("jpmml_evaluator") / "dependencies").iterdir()
    with zipfile.ZipFile(next(jar for jar in jars if jar.name.startswith("pmml-model-1"))) as jar:
        schema = etree.XMLSchema(etree.fromstring(jar.read("pmml.xsd")))
    paths = list(folder.glob("*.pmml"))
    assert len(paths) == len(ALL)
    for path in paths:
        schema.assertValid(etree.parse(path))


@pytest.mark.parametrize("name", SHARING)
def test_a_model_that_shares_rows_is_refused(name):
    with pytest.raises(InputError, match="Train with missing='learned'"):
        export_case(name).model.toPMML()
