"""Score the rows beside each PMML file in this folder, with the evaluator that is named."""

import json
import sys
from pathlib import Path


def jpmml(path):
    from jpmml_evaluator import make_evaluator

    return make_evaluator(str(path), backend="jpype").verify().evaluate


def pypmml(path):
    from pypmml import Model

    model = Model.fromFile(str(path))
    return lambda row: dict(model.predict(row))


answers = {}
for path in Path().glob("*.pmml"):
    evaluate = {"jpmml": jpmml, "pypmml": pypmml}[sys.argv[1]](path.resolve())
    answers[path.stem] = list(map(evaluate, json.loads(path.with_suffix(".rows").read_text())))
print(json.dumps(answers))
