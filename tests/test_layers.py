import ast
import subprocess
import sys

from support.processes import ROOT

PACKAGE = ROOT / "c45spark"
# Each may import only from those before it.
LAYERS = [
    *("_errors", "_session", "_algorithm", "_model", "_views", "_storage", "_data", "_backends"),
    *("_training", "_files", "_ml", "sklearn", "_commands", "cli", "__init__", "__main__"),
]
WITHOUT_SPARK = ("_algorithm", "_model", "_views", "_data", "_training")
EXECUTORS_IMPORTS = """
import importlib, pkgutil, sys
import c45spark._views.scores
for name in ("_backends", "_training", "_files"):
    package = importlib.import_module(f"c45spark.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"c45spark.{name}."):
        importlib.import_module(module.name)
print(*sys.modules)
"""


def imports():
    """Pairs of a layer and a module that it imports, also inside a function."""
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                start = parts[: len(parts) - node.level] if node.level else ()
                for name in node.names:
                    yield (
                        parts[1],
                        [*start, *filter(None, (node.module or "").split(".")), name.name],
                    )
            elif isinstance(node, ast.Import):
                yield from ((parts[1], name.name.split(".")) for name in node.names)


def test_imports_run_one_way():
    assert {path.stem for path in PACKAGE.iterdir()} - {"__pycache__"} == set(LAYERS)
    own = {(layer, name[1]) for layer, name in imports() if name[0] == "c45spark" and name[1:]}
    assert ("_training", "_data") in own
    assert [pair for pair in own if LAYERS.index(pair[0]) < LAYERS.index(pair[1])] == []


def test_learners_and_models_know_nothing_of_spark():
    knowing = {layer for layer, name in imports() if {"pyspark", "spark"} & set(name)}
    assert "_backends" in knowing
    assert not knowing & set(WITHOUT_SPARK)


def test_what_runs_on_executors_needs_none_of_the_drivers_libraries():
    loaded = subprocess.check_output([sys.executable, "-c", EXECUTORS_IMPORTS], text=True).split()
    assert "c45spark._files.survey" in loaded
    assert not {
        "graphviz",
        "sqlglot",
        "tabulate",
        "tqdm",
        "pyspark.ml",
        "psutil",
        "python_calamine",
        "xxhash",
    } & set(loaded)
