"""Fresh processes with an empty home and temporary folder, as a batch job has."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .bench import EVERY_ROW, Bench, folder_of, say_ratio

_ROOT = Path(__file__).parents[1]
_SUBMIT = [str(Path(sys.executable).with_name("spark-submit")), "--master=local-cluster[2,1,4096]"]
_SUBMIT += ["--driver-memory=4g", "--executor-memory=4g"]
_EACH_LEARNER = """
import sys, pandas, c45spark
rows = pandas.read_parquet(sys.argv[1])
for name in c45spark.__all__:
    if name.endswith(("Classifier", "Regressor")):
        getattr(c45spark, name)().fit(rows)
"""


def cold(bench: Bench) -> None:
    """spark-submit of jobs/train.py on two new executors, by both routes, and MLlib's job."""
    rows, model = folder_of(bench.tables()[0]), bench.folder / "cold-model"
    train = [str(_ROOT / "jobs" / "train.py"), f"--input={rows}", f"--model={model}", "--overwrite"]
    jobs = {
        "by the tasks": train,
        "through the JVM": [*train, f"--where={EVERY_ROW}"],
        "MLlib": [str(_ROOT / "benchmarks" / "mllib_job.py"), str(rows), f"{model}-mllib"],
        "only counting": [str(_ROOT / "benchmarks" / "counting_job.py"), str(rows)],
    }
    runs = {name: _first_and_again(bench, [*_SUBMIT, *job])[0] for name, job in jobs.items()}
    timed = bench.in_turns(runs, warm_up=False)
    for route in ("by the tasks", "through the JVM"):
        say_ratio(timed, route, "MLlib")


def first_fits(bench: Bench) -> None:
    """A script that fits each learner on 1,000 rows, for the first time and again."""
    rows = folder_of(bench.tables(1000 / bench.rows)[0])
    first, again = _first_and_again(bench, [sys.executable, "-c", _EACH_LEARNER, str(rows)])
    say_ratio(bench.in_turns({"first": first, "again": again}, warm_up=False), "first", "again")


def _first_and_again(
    bench: Bench, command: list[str]
) -> tuple[Callable[[], None], Callable[[], None]]:
    """Two ways to run the command: with a new home, and with the last one."""
    homes = []

    def first() -> None:
        homes.append(tempfile.TemporaryDirectory(dir=bench.folder))
        again()

    def again() -> None:
        empty = dict.fromkeys(("HOME", "TMPDIR", "NUMBA_CACHE_DIR"), homes[-1].name)
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        settings = os.environ | empty | path | {"PYTHONPATH": str(_ROOT)}
        subprocess.run(command, env=settings, capture_output=True, check=True)

    return first, again
