"""An export gives the model's own answer, in a bare Python and in onnxruntime.

tests/integration/test_pmml.py does the same for PMML, which needs Java.
"""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from support import local
from support.credit import GRADES, loans
from support.exports import CASES, CODED, Case, by_bare_python, export_case, onnx_inputs

from c45spark import C45Classifier, CompactTreeClassifier, InputError
from c45spark._exports.onnx import scoring
from c45spark._exports.pmml import document
from c45spark._exports.python import module

every_case = pytest.mark.parametrize("name", [*CASES, *CODED])


def check_python(case, folder):
    predictions, probabilities, reasons = zip(
        *by_bare_python(case.model.toPython(), case.records, folder), strict=True
    )
    if case.has_classes:
        assert list(probabilities[0]) == case.model.classes
        case.check(predictions, [list(each.values()) for each in probabilities])
    else:
        case.check(None, np.array(predictions)[:, None])
    return list(reasons)


def check_onnx(case):
    content = case.model.toONNX()
    onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
    session = onnxruntime.InferenceSession(content)
    inputs = onnx_inputs(session, case.rows)
    outputs, metadata = session.run(None, inputs), session.get_modelmeta().custom_metadata_map
    names = [each.name for each in session.get_outputs()]
    if case.has_classes:
        assert names[:2] == ["label", "probabilities"]
        assert json.loads(metadata["classes"]) == case.model.classes
        case.check(*outputs[:2])
    else:
        assert (names[0], metadata) == ("prediction", {})
        case.check(None, outputs[0][:, None])
    assert (outputs[-1].tolist() if names[-1] == "leaf" else None) == case.leaves
    assert len(session.run(None, {name: cells[:0] for name, cells in inputs.items()})[0]) == 0


@every_case
def test_python(name, tmp_path):
    case = export_case(name)
    reasons = check_python(case, tmp_path)
    if case.model.hasParam("reasonsCol"):
        assert reasons == case.model.copy().setReasonsCol("why").transform(case.meant).why.tolist()
    else:
        paths = case.model.copy().setPathCol("path").transform(case.meant).path
        assert [" and ".join(each) for each in reasons] == [
            path.partition(": ")[2] for path in paths
        ]


@every_case
def test_onnx(name):
    check_onnx(export_case(name))


@every_case
def test_one_row(name):
    case = export_case(name)
    estimate = (
        case.model.predictProba if case.has_classes else lambda row: [case.model.predict(row)]
    )
    for rows in (case.records, [case.rows.iloc[row] for row in range(len(case.rows))]):
        case.check(map(case.model.predict, rows), list(map(estimate, rows)))


def test_a_very_deep_tree(tmp_path):
    case = Case(local.chain_model(600), pd.DataFrame({"f0": [np.nan, *range(-1, 700, 7)]}))
    check_python(case, tmp_path)
    check_onnx(case)


def test_a_small_tree_reads_as_its_conditions():
    root = CompactTreeClassifier(labelCol="bad", orderedCols={"grade": GRADES}, maxLeaves=1).fit(
        loans()
    )
    tree = root.split(0, loans(), "grade", at="B").split(2, loans(), "income", at=30000, missing=0)
    lines = [
        line.partition("return")[0]
        for line in tree.toPython().partition('quantiles."""\n    if')[2].splitlines()
    ]
    assert [line for line in lines[:7] if line.strip()] == [
        " row['grade'] in {'A', 'B'}:",
        "    else:",
        "        if row['income'] is None or row['income'] <= 30000.0:",
        "        else:",
    ]


@pytest.mark.parametrize(
    ("export", "owner"), [("toPython", module), ("toONNX", scoring), ("toPMML", document)]
)
def test_a_model_past_the_limit_is_refused(export, owner, monkeypatch):
    monkeypatch.setattr(owner, "MAX_LEAVES", 19)
    with pytest.raises(InputError, match="it has 20 leaves with 40 estimates"):
        getattr(export_case("compact").model, export)()


@pytest.mark.parametrize(
    ("export", "name", "values", "message"),
    [
        ("toONNX", "kind", ["", "a"], "the empty text as a category"),
        ("toPMML", "kind", ["\x00", "\x01"], "XML forbids"),
    ],
)
def test_what_a_format_cannot_state_is_refused(export, name, values, message):
    rows = pd.DataFrame({name: values * 10, "y": [0, 1] * 10})
    model = C45Classifier(labelCol="y", missing="learned").fit(rows)
    with pytest.raises(InputError, match=message):
        getattr(model, export)()


def test_an_onnx_output_gives_way_to_an_input_of_its_name():
    names = ["label", "label_", "probabilities", "leaf", "c45spark_0", "N", ""]
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 7)) / 1, columns=names)
    model = C45Classifier(labelCol="y", pruning="none").fit(rows.assign(y=rows.sum(axis=1) > 3))
    session = onnxruntime.InferenceSession(model.toONNX())
    inputs = {name or "_": rows[[name]].to_numpy() for name in names}
    Case(model, rows).check(*session.run(["label__", "probabilities_"], inputs))
    assert session.run(["leaf_"], inputs)[0].tolist() == Case(model, rows).leaves


def test_onnx_lists_an_infinite_class_as_text():
    model = C45Classifier().fit(pd.DataFrame({"x": [0, 1] * 5, "label": [0.5, np.inf] * 5}))
    [entry] = onnx.load_from_string(model.toONNX()).metadata_props
    assert entry.value == '[0.5, "Infinity"]'


@pytest.mark.parametrize("name", CODED)
def test_a_table_takes_the_same_codes_for_missing(name):
    case = export_case(name)
    np.testing.assert_array_equal(Case(case.model, case.rows).estimates, case.estimates)


def test_json_lists_the_codes_for_missing_values():
    features = json.loads(export_case(CODED[0]).model.toJSON())["features"]
    codes = {each["name"]: each["missingCodes"] for each in features}
    assert [codes[name] for name in ("x", "day", "clock", "grade", "flag")] == [
        [-999],
        ["1900-01-01"],
        ["2100-01-01T00:00:00"],
        ["?"],
        [],
    ]


def test_the_command_writes_each_format(run, tmp_path):
    model = export_case("forest").model
    model.save(tmp_path / "model")
    for kind, expected in (
        ("python", model.toPython().encode()),
        ("onnx", model.toONNX()),
        ("pmml", model.toPMML().encode()),
    ):
        run(f"export --model @model --to {kind} --output @{kind}")
        assert (tmp_path / kind).read_bytes() == expected
    assert "Name the file" in run("export --model @model --to onnx", status=2).err
    assert "whole model" in run("export --model @model --to python --depth 2", status=2).err
