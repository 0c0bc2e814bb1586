import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support import local
from support.sql import ODD_NAME, odd_rows
from support.tables import ODD_VALUES, mixed

from c45spark import C45Classifier, C45RuleClassifier


@pytest.fixture(scope="module")
def small():
    rows = [("dry", n, "go" if 3 <= n < 6 else "stay") for n in range(9)] * 3 + [
        ("wet", n, "swim") for n in range(9)
    ]
    table = pd.DataFrame([*rows, ("wet", 4, "go")], columns=["sky", "wind", "label"])
    return C45Classifier().fit(table)


def test_text_has_c45s_layout_and_a_depth_limit(small):
    assert small.toText().splitlines() == [
        "sky = dry:",
        "|   wind <= 2: stay (9.0)",
        "|   wind > 2:",
        "|   |   wind <= 5: go (9.0)",
        "|   |   wind > 5: stay (9.0)",
        "sky = wet: swim (10.0/1.0)",
    ]
    assert small.toText(1).splitlines()[0] == "sky = dry: stay (27.0/9.0) [4 more nodes]"
    assert (
        repr(small) == "TreeClassificationModel: depth 3, 7 nodes, 4 leaves, 3 classes, 2 features"
    )


def test_rules_merge_the_conditions_on_a_feature(small):
    rule = small.rules().set_index("conditions").loc["sky = dry and 2 < wind <= 5"]
    assert rule.tolist() == ["go", 9, 0, 1, pytest.approx(3.7)]
    assert len(small.rules()) == 4


def test_a_twin_column_shows_as_an_equal_runner_up():
    model = C45Classifier(maxDepth=1).fit(mixed()[["x", "label"]].eval("twin = x * 2"))
    root = model.nodes().iloc[0]
    assert (root.feature, root.runnerUp) == ("x", "twin")
    assert root.runnerUpRatio == pytest.approx(root.gainRatio) == root.gain / root.splitInfo
    for view in (model.toText, model.toDot, model.toHTML, model.toSVG):
        assert f"runner-up twin, ratio {root.gainRatio:.3g}" in view(scores=True)
        assert "runner-up" not in view()


def test_a_path_says_what_was_unknown_and_how_the_row_was_shared(small):
    rows = pd.DataFrame({"sky": ["dry", None], "wind": [1, 4]})
    assert [
        (row.leaf, row.path)
        for row in small.copy().setLeafCol("leaf").setPathCol("path").transform(rows).itertuples()
    ] == [
        (3, "sky = dry and wind <= 2"),
        (
            5,
            "sky is unknown, so the row is shared: "
            "73% as (sky = dry and 2 < wind <= 5) -> go; 27% as (sky = wet) -> swim",
        ),
    ]


def test_json_describes_every_node(small):
    nodes = {node["id"]: node for node in json.loads(small.toJSON())["nodes"]}
    assert nodes[0]["test"]["feature"] == "sky"
    assert nodes[3]["condition"] == {"feature": "wind", "upTo": 2}
    assert (nodes[2]["condition"]["in"], nodes[2]["probabilities"]) == (["wet"], [0.1, 0, 0.9])
    assert [nodes[index]["parent"] for index in range(7)] == small.nodes().parent.tolist()


@pytest.mark.parametrize("learner", [C45Classifier, C45RuleClassifier])
def test_odd_names_and_values_stay_text(learner):
    rows = odd_rows(0).dropna()
    model = learner(featureCols=[ODD_NAME]).fit(rows.assign(label=rows[ODD_NAME]))
    assert json.loads(model.toJSON())["classes"] == sorted(ODD_VALUES)
    assert '"two\\nlines"' in model.toText()
    for page in (model.toHTML(), model._repr_html_()):
        assert "<script>" not in page
        assert "&lt;script&gt;" in page
    drawn = "".join(ElementTree.fromstring(model.toSVG()).itertext())
    assert [value for value in ODD_VALUES if value.replace("\n", "\\n") not in drawn] == []


def test_every_view_takes_a_deep_tree_and_a_regression_tree(regression_model):
    for model in (local.chain_model(2000), regression_model):
        assert len(model.toText().splitlines()) == model.toDot().count(" -> ") == model.numNodes - 1
        assert len(json.loads(model.toJSON())["nodes"]) == model.numNodes
        assert np.isclose(model.rules().coverage.sum(), model.nodes().weight[0])
        assert "left out" in model.toHTML(2)
