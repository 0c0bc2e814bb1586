"""A pickle carries the saved format, and names only what every release has."""

import json
import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from support.tables import mixed

from c45spark import C45Classifier, GainRatioSelector, InputError, sklearn

FIXTURES = Path(__file__).parents[1] / "fixtures" / "pickles"


class WithNote(C45Classifier):
    def __init__(self, note):
        super().__init__(maxDepth=2)
        self.note = note


def test_a_pickle_names_nothing_that_may_move(model, rule_model):
    estimator = sklearn.C45ForestClassifier(num_trees=2).fit(
        mixed()[["x", "colour"]], mixed().label
    )
    selector = GainRatioSelector(numTopFeatures=1).fit(mixed())
    for each in (model, rule_model, estimator, selector, C45Classifier()):
        texts = [
            value
            for _, value, _ in pickletools.genops(pickle.dumps(each))
            if isinstance(value, str)
        ]
        modules = {text for text in texts if text.startswith(("c45spark", "pyspark", "pandas"))}
        assert modules <= {"c45spark._pickles", "c45spark.sklearn"}


@pytest.mark.parametrize("name", ["model", "estimator"])
def test_a_pickle_of_format_3_still_opens(name):
    expected = json.loads((FIXTURES / "expected.json").read_text())
    opened, rows = joblib.load(FIXTURES / f"{name}.joblib"), pd.DataFrame(expected["rows"])
    scores = opened.predictProba(rows) if name == "model" else opened.predict_proba(rows)
    np.testing.assert_allclose(scores, expected[name])
    assert name != "model" or opened.nodes().forced.tolist() == [True, False, False]


def test_a_subclass_keeps_its_class_and_attributes():
    twin = pickle.loads(pickle.dumps(WithNote("mine").setScratchDir("/scratch")))
    assert (type(twin), twin.note, twin.getMaxDepth()) == (WithNote, "mine", 2)
    assert twin.getScratchDir() == "/scratch"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b'"formatVersion": 4', b'"formatVersion": 9', "Upgrade"), (b'"blue"', b'"blur"', "checksum")],
)
def test_a_newer_or_damaged_pickle_is_refused(model, old, new, message):
    with pytest.raises(InputError, match=message):
        pickle.loads(pickle.dumps(model).replace(old, new))
