"""The closed set of kernels. The fixture `only_listed_signatures` holds every other test to it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numba.core import event
from support.questions import EFFECTS, RANGES, RATES, campaign, policies, trips
from support.tables import mixed

import c45spark
from c45spark._algorithm.single_precision import _POWERS, _shorten
from c45spark._machine_code.kernels import KERNELS
from c45spark._ml.learners import ALGORITHMS

PARAMS = [
    {},
    {"localRows": 50, "categoricalSplit": "subset", "pruning": "pep"},
    {"localRows": 50, "categoricalSplit": "binary", "missing": "learned"},
    {"pruning": "reduced_error", "minInstancesPerNode": 3},
    {"maxLeaves": 9, "monotone": {"x": 1}, "positiveClass": True},
]


def read_only(model):
    """As joblib's memory maps and Arrow's buffers give it."""
    buffers = []
    pickled = pickle.dumps(model._fitted, protocol=5, buffer_callback=buffers.append)
    model._fitted = pickle.loads(pickled, buffers=[bytes(each) for each in buffers])
    return model


def use(model, rows):
    model.evaluate(rows), model.report(rows), model.drift(rows), model.toJSON(), model.toSQL("t")
    model.transform(rows, {model.reasonsCol: "why"} if model.hasParam("reasonsCol") else {})
    model.toHTML()
    if not isinstance(model, c45spark.RuleSetModel):
        model.contributions(rows)
    if not isinstance(model, c45spark.EnsembleModel):
        model.segments(rows), model.toText(), model.toSVG(), model.rules()


def test_every_learner_and_view_runs_on_the_listed_signatures(monkeypatch):
    for kernel in KERNELS:
        monkeypatch.setattr(kernel, "_loaded", {})
    rows = mixed().astype({"weight": np.float32}).assign(label=lambda own: own.label == "top")
    with event.install_recorder("numba:compile") as compiles:
        use(read_only(c45spark.UpliftTree(**EFFECTS).fit(campaign(600))), campaign(600))
        use(read_only(c45spark.CARTRegressor(**RATES).fit(policies(600))), policies(600))
        use(read_only(c45spark.CARTRegressor(**RANGES).fit(trips(600))), trips(600))
        for name, kind in ALGORITHMS.items():
            for params in PARAMS:
                learner = kind(labelCol="weight" if "regression" in name else "label")
                counts_errors = "regression" in name and params.get("pruning") == "pep"
                if all(map(learner.hasParam, params)) and not (counts_errors or name == "uplift"):
                    use(read_only(learner.setParams(**params).fit(rows)), rows)
        c45spark.CARTClassifier(maxDepth=0).fit(rows).split(0, rows, "x", at=0)
        for bins in (300, 66_000):
            numbers = np.arange(bins + 1)
            many = pd.DataFrame({"x": numbers / 2, "label": numbers % 7 < 3})
            c45spark.CARTClassifier(maxBins=bins, localRows=0, maxDepth=2).fit(many)
    assert compiles.buffer == []
    unused = [each.name for each in KERNELS if len(each._loaded) < len(each.signatures)]
    assert unused == []


def test_only_kernels_that_read_bins_have_several_signatures():
    several = {each.__name__: len(each.signatures) for each in KERNELS if each.signatures[1:]}
    assert several == {"_descend": 4, "_route": 4, "_add": 3}


def test_other_types_cost_a_compile_and_give_the_right_result():
    numbers = np.array([0.1, 7, 0.2, 7], np.float32).astype(float)
    _shorten(numbers[::2], _POWERS)
    assert (numbers.tolist(), _shorten.was_compiled_here) == ([0.1, 7, 0.2, 7], True)
    _shorten.was_compiled_here = False
    with pytest.raises(ValueError, match="shorter"):
        _shorten(numbers)
