import subprocess
import sys

EXECUTORS_IMPORTS = """
import importlib, pkgutil, sys
import c45spark._engine as engine, c45spark._views.scores
for module in pkgutil.walk_packages(engine.__path__, "c45spark._engine."):
    importlib.import_module(module.name)
print(*sys.modules)
"""


def test_what_runs_on_executors_needs_none_of_the_drivers_libraries():
    loaded = subprocess.check_output([sys.executable, "-c", EXECUTORS_IMPORTS], text=True).split()
    assert "c45spark._engine.text.survey" in loaded
    assert not {"graphviz", "sqlglot", "tabulate", "tqdm", "pyspark.ml"} & set(loaded)
