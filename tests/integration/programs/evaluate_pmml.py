"""Score the rows beside each PMML file in this folder, with the evaluator that is named."""

import json
import sys
from pathlib import Path

import pandas as pd


def jpmml(path):
    from jpmml_evaluator import make_evaluator

    return make_evaluator(str(path), backend="jpype").verify().evaluate


def pypmml(path):
    from pypmml import Model

    model = Model.fromFile(str(path))
    return lambda row: dict(model.predict(row))


def by_row(path):
    evaluate = {"jpmml": jpmml, "pypmml": pypmml}[sys.argv[1]](path.with_suffix(".pmml"))
    return list(map(evaluate, json.loads(path.read_text())))


def as_frame(path):
    from pypmml import Model

    model = Model.fromFile(str(path.with_suffix(".pmml")))
    return model.predict(pd.read_pickle(path)).to_dict("records")


score, pattern = (as_frame, "*.frame") if "frames" in sys.argv else (by_row, "*.rows")
print(json.dumps({path.stem: score(path) for path in Path.cwd().glob(pattern)}))
