"""Reading the conformance sets, and comparing trees with Release 8's."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from c45spark._algorithm.routing import Rows

FOLDER = Path(os.environ.get("C45SPARK_CONFORMANCE", "/nonexistent"))
NAMES = sorted(path.parent.name for path in FOLDER.glob("*/schema.json"))
needs_sets = pytest.mark.skipif(not NAMES, reason="C45SPARK_CONFORMANCE names no folder of sets")


class DataSet:
    def __init__(self, name):
        self.folder = FOLDER / name
        schema = self.read("schema.json")
        self.classes, self.features = schema["classes"], schema["features"]
        self.table = pd.read_csv(
            self.folder / "data.csv", dtype=str, keep_default_na=False, na_values=[""]
        )
        columns = []
        for feature in self.features:
            column = self.table[feature["name"]]
            if "values" in feature:
                columns.append(column.map({v: i for i, v in enumerate(feature["values"])}))
            else:
                self.table[feature["name"]] = column.map(float).astype(float)
                columns.append(self.table[feature["name"]])
        targets = self.table["class"].map(self.classes.index).to_numpy(float)
        self.rows = Rows(np.array(columns, float), targets, np.ones(len(targets)))
        self.categories = [len(feature.get("values", ())) for feature in self.features]
        self.folds = np.loadtxt(self.folder / "folds.txt", dtype=int)

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def assert_same_tree(self, tree, expected):
        pending = [(0, expected)]
        while pending:
            index, theirs = pending.pop()
            node = tree.nodes[index]
            assert tree.stats[index] == pytest.approx(theirs["dist"], rel=1e-4, abs=1e-4)
            if "children" not in theirs:
                assert node["feature"] < 0
                counts = tree.stats[index]
                assert counts[self.classes.index(theirs["class"])] == pytest.approx(counts.max())
                continue
            assert node["feature"] >= 0
            feature = self.features[node["feature"]]
            assert feature["name"] == theirs["feature"]
            if "threshold" in theirs:
                assert node["threshold"] == theirs["threshold"]
            filled = [i for i, child in enumerate(theirs["children"]) if child["n"] > 0]
            assert node["child_count"] == len(filled)
            for route in tree.routes[node["first_route"] :][: node["route_count"]]:
                value = feature["values"][route["category"]]
                assert value in theirs["values"][filled[route["branch"]]]
            pending += [
                (node["first_child"] + i, theirs["children"][j]) for i, j in enumerate(filled)
            ]

    def predict_with(self, expected):
        """Classify the rows with one of Release 8's trees."""
        scores = np.zeros((len(self.table), len(self.classes)))

        def descend(node, parent, rows, weights):
            if "children" not in node:
                source = node if node["n"] > 0 else parent
                scores[rows] += np.outer(weights, source["dist"]) / source["n"]
                return
            column = self.table[node["feature"]].to_numpy()[rows]
            if "threshold" in node:
                takes = [column <= node["threshold"], column > node["threshold"]]
            else:
                takes = [pd.Series(column).isin(values).to_numpy() for values in node["values"]]
            unknown = ~np.any(takes, axis=0)
            for child, take in zip(node["children"], takes, strict=True):
                parts = weights * (take + unknown * child["n"] / node["n"])
                descend(child, node, rows[parts > 0], parts[parts > 0])

        descend(expected, None, np.arange(len(scores)), np.ones(len(scores)))
        return scores.round(6).argmax(axis=1)


def size_of(expected):
    return (expected["n"] > 0) + sum(map(size_of, expected.get("children", ())))


data_set = cache(DataSet)
