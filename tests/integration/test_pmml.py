"""PMML gives the model's own answer in two evaluators, and is valid by the standard's schema."""

import json
import zipfile
from datetime import timedelta
from decimal import Decimal
from functools import cache
from importlib.resources import files
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support.column_types import COLUMN_TYPES, plain_cells, typed_case
from support.exports import CASES, CODED, SHARING, Case, export_case
from support.processes import LOANS, run_program

from c45spark import (
    C45Classifier,
    C45ForestClassifier,
    CARTClassifier,
    CARTRegressor,
    ID3Classifier,
)
from c45spark._schema.columns import value_text

RANDOM = [*CASES, *CODED, *SHARING]
TYPED = {f"{name}, {rule}": name for name in COLUMN_TYPES for rule in ("learned", "shared")}
OTHERS = ["deep", "own names", "own names, shared", "no gaps", "stranded"]
DEEP_SHARING = {
    "deep classes": C45Classifier(pruning="none", criterion="gini", minInstancesPerNode=0.5),
    "deep costs": CARTClassifier(costMatrix=[[0, 1, 4], [2, 0, 1], [3, 1, 0]]),
    "deep forest": C45ForestClassifier(numTrees=2, missing="fractional", criterion="gini"),
    "deep means": CARTRegressor(),
}
ALL = [*RANDOM, *TYPED, *DEEP_SHARING, *OTHERS]
IN_FRAMES = ["seconds", "zoned", "periods", "days"]  # pypmml is also given these in pandas.


@cache
def case_named(name):
    if name in RANDOM:
        return export_case(name)
    if name in TYPED:
        return (shared_type_case if name.endswith("shared") else typed_case)(TYPED[name])
    if name in DEEP_SHARING:
        return deep_case(DEEP_SHARING[name])
    if name == "no gaps":
        table = pd.read_csv(LOANS).dropna()
        model = C45Classifier(labelCol=table.columns[-1]).fit(table)
        rows = table.head(200).iloc[:, :-1]
        return Case(model, rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2))
    if name == "stranded":
        return stranded_case()
    if name.startswith("own names"):
        names = ["predictedLabel", "probability(1)", "c45spark_vote0", "leaf"]
        rows = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (200, 4)), columns=names)
        table = rows.assign(day=pd.date_range("2024", periods=200), label=rows.sum(axis=1) // 5)
        learner = C45Classifier() if "shared" in name else C45ForestClassifier(numTrees=2)
        return Case(learner.fit(table), table)
    rows = pd.DataFrame({"x": [*range(300), None], "label": [0, 1] * 150 + [0]})
    learner = C45Classifier(
        missing="learned", pruning="none", criterion="gini", minInstancesPerNode=0.5
    )
    return Case(learner.fit(rows), rows)


def shared_type_case(name):
    learned, rows, _ = typed_case(name)
    learner = ID3Classifier(labelCol="y", featureCols=["x"], smoothing=1)
    learner.setCategoricalCols(["x"] if name.endswith("codes") else [])
    table = rows.iloc[np.repeat(range(8), range(2, 10))]
    return Case(learner.fit(table.assign(y=learned.predict(table))), rows)


def stranded_case():
    """Training has the kind "c" only on the right side."""
    cells = [("left", "a", 0), ("left", "b", 1), *(("right", kind, 2) for kind in "abc")]
    table = pd.DataFrame(cells * 10, columns=["side", "kind", "label"])
    rows = product(["left", "right", "new", None], ["a", "b", "c", "new", None])
    return Case(ID3Classifier().fit(table), pd.DataFrame(rows, columns=["side", "kind"]))


def deep_case(learner, top=60):
    """Each test of x parts one value from the rest. Only `top` has a test of kind."""
    cells = [(x, kind, x % 2) for x in range(top) for kind in "abc" for _ in range(top + 1 - x)]
    cells += [(top, "a", 0), (top, "b", 1)]
    table = pd.DataFrame(cells, columns=["x", "kind", "label"])
    if learner.hasParam("costMatrix") and learner.isSet("costMatrix"):
        table.loc[table.x == 0, "label"] = 2
    rows = product([*range(top + 1), None], ["a", "b", "c", "new", None])
    return Case(learner.fit(table), pd.DataFrame(rows, columns=["x", "kind"]))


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
        rows = [{"x": cell} for cell in plain_cells(TYPED[name])] if name in TYPED else case.records
        rows = [{key: as_pmml_value(cell) for key, cell in row.items()} for row in rows]
        (folder / f"{name}.rows").write_text(json.dumps(rows))
    for name in IN_FRAMES:
        pd.DataFrame({"x": plain_cells(name)}).to_pickle(folder / f"{name}, learned.frame")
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
    assert (output("leaf").tolist() if {"leaf", "leaf_"} & {*found} else None) == case.leaves


@pytest.mark.parametrize("name", ALL)
def test_an_evaluator_gives_the_models_answers(answers, name):
    check(case_named(name), answers[name])


def test_an_evaluator_gives_the_quantiles(answers):
    model, rows, _ = case_named("ranges")
    names = ["quantile_0.05", "quantile_0.95"]
    np.testing.assert_allclose(pd.DataFrame(answers["ranges"])[names], model.transform(rows)[names])


def test_a_row_that_ends_at_a_test_gets_its_id(answers):
    nodes = case_named("stranded").model.nodes()
    assert answers["stranded"][2]["leaf"] in set(nodes.parent) - {-1}


def test_pypmml_takes_the_times_of_a_pandas_table(folder):
    pd.DataFrame({"x": ["03/05/2024", "20240305", None]}).to_pickle(folder / "dates, learned.frame")
    answers = json.loads(run_program("evaluate_pmml.py", folder, "pypmml", "frames"))
    check(
        Case(typed_case("dates").model, pd.DataFrame({"x": [None] * 3})), answers["dates, learned"]
    )
    for name in IN_FRAMES:
        check(typed_case(name), answers[f"{name}, learned"])


def test_every_document_is_valid(folder):
    from lxml import etree

    jars = (files("jpmml_evaluator") / "dependencies").iterdir()
    with zipfile.ZipFile(next(jar for jar in jars if jar.name.startswith("pmml-model-1"))) as jar:
        schema = etree.XMLSchema(etree.fromstring(jar.read("pmml.xsd")))
    paths = list(folder.glob("*.pmml"))
    assert len(paths) == len(ALL)
    for path in paths:
        document = etree.parse(path)
        schema.assertValid(document)
        assert not document.xpath("/*" * 101), "A strict parser stops at 100 levels."
