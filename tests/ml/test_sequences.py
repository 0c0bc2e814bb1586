"""Whatever is done to a model, its counts are true, and it gives one answer on every route."""

import json
import re
from collections import defaultdict
from xml.etree import ElementTree

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from support.sequences import COLUMNS, Sequence

from c45spark._algorithm.tree import LEAF, UNKNOWN, UNLISTED, routes_of

STEPS = 6
QUICK, SLOW = range(4), range(4, 2000)
TEXTS = ["kind", "shop", "grade"]
ONNX_OPTIONS = onnxruntime.SessionOptions()
ONNX_OPTIONS.intra_op_num_threads = 1


@pytest.mark.parametrize(
    "seed", [*QUICK, *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW)]
)
def test_a_sequence_of_edits(seed, tmp_path):
    sequence = Sequence(seed, tmp_path / "model")
    scored = sequence.table(40, is_new=True)
    scored = scored.mask(np.random.default_rng(seed).random(scored.shape) < 0.1)[COLUMNS]
    for model, counted, steps in sequence.states(STEPS):
        print(steps[-1])  # pytest shows the steps of a sequence that fails.
        for tree in getattr(model, "trees", [model] if hasattr(model, "nodes") else []):
            check_structure(tree._fitted.tree, sequence.is_regression)
        if not hasattr(model, "trees"):
            check_counts(model, counted)
            check_views(model, pd.concat([scored, counted[COLUMNS].head(60)], ignore_index=True))
        check_exports(model, scored)


def check_structure(tree, is_regression):
    nodes, seen = tree.nodes, [0]
    assert nodes["depth"][0] == 0
    assert not nodes["given"].any()
    if not is_regression:
        np.testing.assert_allclose(tree.stats.sum(axis=1), nodes["weight"], atol=1e-9)
    for index, node in enumerate(nodes):
        count, routes = node["child_count"], routes_of(tree, index)
        if node["feature"] == LEAF:
            assert count == len(routes) == 0
            continue
        children = nodes[node["first_child"] :][:count]
        seen += range(node["first_child"], node["first_child"] + count)
        assert node["feature"] >= 0
        assert node["first_child"] > index
        assert count >= 2
        assert (children["depth"] == node["depth"] + 1).all()
        assert children["share"].sum() == pytest.approx(1)
        assert children["weight"].sum() <= node["weight"] + 1e-9
        assert node["missing"] in (UNKNOWN, *range(count))
        assert (np.diff(routes["category"]) > 0).all()
        assert {node["rest"] if len(routes) else 0, *routes["branch"]} <= {UNLISTED, *range(count)}
    assert sorted(seen) == list(range(len(nodes)))


def records_of(rows):
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def meets(value, condition):
    """As docs/views.md says of a known value."""
    if "in" in condition:
        return value in condition["in"]
    if "notIn" in condition:
        return value not in condition["notIn"]
    return float(condition.get("above", "-inf")) < value <= float(condition.get("upTo", "inf"))


class PlainTree:
    """The JSON export's tree, read by plain Python."""

    def __init__(self, document):
        self.nodes = {node["id"]: node for node in document["nodes"]}
        self._features = {each["name"]: each for each in document["features"]}
        self._children = defaultdict(list)
        for node in document["nodes"]:
            self._children[node["parent"]].append(node["id"])

    def arrivals(self, records, weights, shares_of):
        """The weight of each record at each node that it passes, and at those where it ends."""
        passing, ending = defaultdict(dict), defaultdict(dict)
        passing[0] = dict(enumerate(weights))
        for node in self.nodes:
            children, shared = self._children[node], {}
            for row, weight in passing[node].items():
                child = self._child(node, records[row]) if children else node
                if child is None:
                    shared[row] = weight
                else:
                    (ending if child == node else passing)[child][row] = weight
            known = [sum(passing[child].values()) for child in children]
            for child, share in zip(children, shares_of(children, known), strict=True):
                passing[child] |= {row: weight * share for row, weight in shared.items()}
        return passing, ending

    def _child(self, node, record):
        """None if the row is shared, and the node itself if no branch takes it."""
        conditions = {child: self.nodes[child]["condition"] for child in self._children[node]}
        feature = self._features[self.nodes[node]["test"]["feature"]]
        value = record[feature["name"]]
        is_unseen = feature["kind"] != "number" and value not in feature["categories"]
        if all("missing" not in each for each in conditions.values()) and (
            value is None or is_unseen
        ):
            return None
        takers = [
            child
            for child, condition in conditions.items()
            if (condition["missing"] if value is None else meets(value, condition))
        ]
        assert len(takers) <= 1
        return takers[0] if takers else node


def first_rules(document, records):
    categories = {each["name"]: each["categories"] for each in document["features"]}

    def holds(condition, value):
        known = categories[condition["feature"]]
        return value is not None and (not known or value in known) and meets(value, condition)

    def matches(rule, record):
        return all(holds(each, record[each["feature"]]) for each in rule["conditions"])

    return [next(each for each in document["rules"] if matches(each, row)) for row in records]


def check_counts(model, rows):
    document, records = json.loads(model.toJSON()), records_of(rows)
    weights = (rows.n if model.getCountCol() else pd.Series(1.0, rows.index)).astype(float)
    if model.getWeightCol():
        weights *= rows.weight / np.average(rows.weight, weights=weights)
    if "rules" in document:
        fired = [rule["id"] for rule in first_rules(document, records)]
        expected = np.bincount(fired, weights, len(document["rules"]))
        np.testing.assert_allclose(model.rules().coverage, expected)
        return
    stored = model._fitted.tree.nodes["share"]

    def shares_of(children, known):
        """A test that knows no row keeps the shares that it had."""
        return np.divide(known, sum(known)) if sum(known) else stored[children]

    passing = PlainTree(document).arrivals(records, weights, shares_of)[0]
    for node in model.nodes().itertuples():
        labels, own = [records[row]["label"] for row in passing[node.id]], passing[node.id].values()
        assert node.weight == pytest.approx(sum(own), abs=1e-6), node.id
        if document["classes"]:
            by_class = dict.fromkeys(document["classes"], 0)
            for label, weight in zip(labels, own, strict=True):
                by_class[label] += weight
            assert node.distribution == pytest.approx(list(by_class.values()), abs=1e-6), node.id
        elif node.weight:
            errors = np.dot(list(own), (np.array(labels) - node.prediction) ** 2)
            assert node.errors == pytest.approx(errors, abs=1e-6), node.id


def estimates_of(model, rows):
    return model.predictProba(rows) if hasattr(model, "classes") else model.predict(rows)[:, None]


def check_views(model, rows):
    document, records = json.loads(model.toJSON()), records_of(rows)
    entries = {each["id"]: each for each in document.get("nodes") or document["rules"]}
    if "rules" in document:
        ending = defaultdict(dict)
        for row, rule in enumerate(first_rules(document, records)):
            ending[rule["id"]][row] = 1
    else:

        def shares_of(children, _):
            return [entries[child]["share"] for child in children]

        ending = PlainTree(document).arrivals(records, np.ones(len(rows)), shares_of)[1]
    scored = model.copy().setLeafCol("leaf").setPathCol("path").transform(rows)
    predicted, blended = model.predict(rows), np.zeros_like(estimates_of(model, rows))
    for node, parts in ending.items():
        entry = entries[node]
        for row, part in parts.items():
            blended[row] += part * np.array(entry.get("probabilities", entry["prediction"]))
            if part == 1:
                assert scored.leaf[row] == node
                assert predicted[row] == pytest.approx(entry["prediction"])
    np.testing.assert_allclose(blended, estimates_of(model, rows), atol=1e-9)
    shown = {node: entry["prediction"] for node, entry in entries.items()}
    assert model.rules().prediction.to_dict().items() <= shown.items()
    check_picture(model, entries)
    if "nodes" in document:
        assert model.nodes().prediction.to_dict() == shown
    if document["classes"]:
        check_classes_in_words(model, entries, shown)


def check_picture(model, entries):
    """A leaf's figure stands before its id."""
    svg = ElementTree.fromstring(model.toSVG(ids=True, scores=True))
    texts = [text.text for text in svg.iterfind("{*}text")]
    pairs = re.findall(r"^(?:(\w+): )?([-\d.,]+)(%?)\n#(\d+),", "\n".join(texts), re.M)
    assert pairs
    for name, figure, is_share, node in pairs:
        entry, figure = entries[int(node)], float(figure.replace(",", ""))
        if "test" in entry and (model._fitted.calibration or model.getMonotone()):
            continue  # It shows the mean of its leaves.
        if is_share:
            rated = name or re.search(r"is (\w+)$", texts[0])[1]
            expected = 100 * entry["probabilities"][model.classes.index(rated)]
            assert name in ("", entry["prediction"])
        else:
            expected = entry["prediction"]
        assert figure == pytest.approx(expected, abs=0.051)


def check_classes_in_words(model, entries, shown):
    leaves = [node for node, entry in entries.items() if "test" not in entry]
    in_words = r"(\w+)(?: \(\d|, chance of )"
    assert re.findall(in_words, model.toText()) == [shown[leaf] for leaf in leaves]
    in_dot = dict(re.findall(rf'\t(\d+) \[label="(?:predicts )?{in_words}', model.toDot()))
    assert in_dot == {str(leaf): shown[leaf] for leaf in leaves}
    in_page = re.findall(r"<tr><td>(\d+)</td><td>[^<]*</td><td>(\w+)<", model.toHTML(scores=True))
    assert in_page
    assert all(shown[int(leaf)] == name for leaf, name in in_page)
    for node in ElementTree.fromstring(model.toPMML()).iterfind(".//{*}Node[@score][@id]"):
        assert node.get("score") == shown[int(node.get("id"))]


def check_exports(model, rows):
    has_classes, records = hasattr(model, "classes"), records_of(rows)
    predicted, estimates = model.predict(rows).tolist(), estimates_of(model, rows)

    def check(route, predictions, own_estimates):
        own = np.array(own_estimates if has_classes else predictions, float).reshape(len(rows), -1)
        np.testing.assert_allclose(own, estimates, rtol=0, atol=1e-9, err_msg=route)
        assert not has_classes or list(predictions) == predicted, route

    def if_classes(function):
        return [function(record) for record in records] if has_classes else None

    check("one row", list(map(model.predict, records)), if_classes(lambda r: model.predictProba(r)))

    module = {}
    exec(model.toPython(), module)
    probabilities = if_classes(lambda record: list(module["predict_proba"](record).values()))
    check("Python", list(map(module["predict"], records)), probabilities)
    if model.hasParam("reasonsCol"):
        reasons = model.copy().setReasonsCol("why").transform(rows).why
        assert list(map(module["reasons"], records)) == list(map(list, reasons))

    database = duckdb.connect()
    database.register("rows", rows.astype(dict.fromkeys(TEXTS, "string")).reset_index())
    found = database.sql(model.toSQL("rows", "duckdb")).df().sort_values("index")
    names = [f"probability_{value}" for value in getattr(model, "classes", [])]
    check("SQL", found["predictedLabel" if has_classes else "prediction"], found[names])

    session = onnxruntime.InferenceSession(model.toONNX(), ONNX_OPTIONS)
    outputs = session.run(
        None, {each.name: onnx_input(rows, each) for each in session.get_inputs()}
    )
    check("ONNX", outputs[0], outputs[1] if has_classes else None)


def onnx_input(rows, declared):
    cells = rows[declared.name]
    if declared.type != "tensor(string)":
        return cells.to_numpy(float)[:, None]
    texts = cells.astype("string").str.lower() if cells.name == "flag" else cells
    return texts.fillna("").to_numpy(object)[:, None]
