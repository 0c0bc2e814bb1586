"""Scoring one row at a time, as a web service does."""

import runpy
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.tree import DecisionTreeClassifier

from c45spark import CompactTreeClassifier

from .bench import Bench, say_ratio
from .real_tables import flights

_CALLS, _STARTS = 10_000, 50


def one_row(bench: Bench) -> None:
    """10,000 single flights through a compact tree, beside scikit-learn's; and 50 new processes."""
    rows = flights()[0]
    model, numbers = (
        CompactTreeClassifier().fit(rows),
        rows.drop(columns="label").select_dtypes("number"),
    )
    peer = DecisionTreeClassifier(max_leaf_nodes=20).fit(numbers.to_numpy("float32"), rows["label"])
    records = rows.head(_CALLS).to_dict("records")
    arrays = list(numbers.head(_CALLS).to_numpy("float32")[:, None])  # What it reads soonest.
    bench.folder.mkdir(parents=True, exist_ok=True)
    (bench.folder / "exported.py").write_text(model.toPython(), "utf-8")
    module = runpy.run_path(str(bench.folder / "exported.py"))
    timed = bench.in_turns(
        {
            "exported module": partial(_each, module["predict_proba"], records),
            "predictProba": partial(_each, model.predictProba, records),
            "scikit-learn": partial(_each, peer.predict_proba, arrays),
        }
    )
    say_ratio(timed, "exported module", "scikit-learn")
    say_ratio(timed, "predictProba", "scikit-learn")
    scoring = f"import exported; nan = float('nan'); exported.predict_proba({records[0]})"
    start = partial(subprocess.run, check=True, cwd=bench.folder)
    programs = {"import and score": scoring, "bare Python": "pass"}
    timed = bench.in_turns(
        {
            name: partial(_each, start, [[sys.executable, "-S", "-E", "-c", program]] * _STARTS)
            for name, program in programs.items()
        }
    )
    say_ratio(timed, *programs)


def _each(function: Callable[[Any], object], arguments: list[Any]) -> None:
    for argument in arguments:
        function(argument)
