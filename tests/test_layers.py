import ast
import graphlib
import re
import subprocess
import sys

import pytest
from support.processes import ROOT
from support.source import MODULES, PACKAGE

# Each may import only from those before it.
LAYERS = [
    *(
        "_version",
        "_pickles",
        "_errors",
        "_interrupts",
        "_words",
        "_session",
        "_machine_code",
        "_algorithm",
        "_schema",
        "_text",
        "_targets",
        "_model",
        "_views",
    ),
    *("_exports", "_storage", "_data", "_backends", "_scoring", "_measuring", "_training"),
    *(
        "_files",
        "_ml",
        "_retraining",
        "sklearn",
        "mlflow",
        "_commands",
        "cli",
        "__init__",
        "__main__",
    ),
]
WITHOUT_SPARK = (
    "_algorithm",
    "_schema",
    "_text",
    "_targets",
    "_model",
    "_views",
    "_exports",
    "_data",
    "_scoring",
    "_measuring",
    "_training",
)
EXECUTORS_IMPORTS = """
import importlib, pkgutil, sys
for name in ("_backends", "_scoring", "_measuring", "_training", "_files"):
    package = importlib.import_module(f"c45spark.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"c45spark.{name}."):
        importlib.import_module(module.name)
print(*sys.modules)
"""


def imported_by(module, tree):
    """The modules that one imports, also inside a function or only for its types."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = module.split(".")[: -node.level] if node.level else []
            origin = ".".join([*start, node.module] if node.module else start)
            names = [own_module(f"{origin}.{alias.name}") or origin for alias in node.names]
        else:
            names = []
        yield from (own_module(name) or name for name in names)


def own_module(name):
    return next((each for each in (name, f"{name}.__init__") if each in MODULES), None)


def layer_of(module):
    return module.split(".")[1]


IMPORTS = {module: set(imported_by(module, tree)) for module, tree in MODULES.items()}


@pytest.mark.parametrize(
    ("line", "module"),
    [
        ("import c45spark", "c45spark.__init__"),
        ("from c45spark import load", "c45spark.__init__"),
        ("from .. import load", "c45spark.__init__"),
        ("from . import loading", "c45spark._ml.loading"),
        ("def later():\n    from .._model.fitted import Fitted", "c45spark._model.fitted"),
    ],
)
def test_every_kind_of_import_is_seen(line, module):
    assert list(imported_by("c45spark._ml.persistence", ast.parse(line))) == [module]


def test_imports_run_one_way_between_layers():
    entries = {path.name.removesuffix(".py") for path in PACKAGE.iterdir()}
    assert entries - {"__pycache__", "py.typed"} == set(LAYERS)
    upwards = [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others & MODULES.keys()
        if LAYERS.index(layer_of(module)) < LAYERS.index(layer_of(other))
    ]
    assert upwards == []


def test_imports_run_one_way_between_files():
    order = list(graphlib.TopologicalSorter(IMPORTS).static_order())  # It refuses a cycle.
    assert order.index("c45spark._model.fitted") < order.index("c45spark._model.fitted_tree")


def test_learners_models_and_the_scorer_know_nothing_of_spark():
    knowing = {
        layer_of(module)
        for module, others in IMPORTS.items()
        if any({"pyspark", "spark"} & set(other.split(".")) for other in others)
    }
    assert "_backends" in knowing
    assert not knowing & set(WITHOUT_SPARK)


def test_exports_read_only_the_description():
    read = set().union(*(others for module, others in IMPORTS.items() if "._exports." in module))
    assert "c45spark._model.description" in read
    assert [name for name in read if "._model.fitted" in name or "._views" in name] == []


def private_members_in(tree):
    """But for an object's own, and for Spark's, which has no public way to its JVM's log."""
    return [
        ast.unparse(node)
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and re.fullmatch("_[^_].*", node.attr)
        if ast.unparse(node.value) not in ("self", "SparkContext") and node.attr != "_replace"
    ]


def test_the_commands_reach_into_no_private_member():
    assert private_members_in(ast.parse("self.model._fitted.schema")) == ["self.model._fitted"]
    commands = [tree for module, tree in MODULES.items() if layer_of(module) == "_commands"]
    assert commands
    assert [member for tree in commands for member in private_members_in(tree)] == []


def test_what_runs_on_executors_needs_none_of_the_drivers_libraries():
    command = [sys.executable, "-c", EXECUTORS_IMPORTS]
    loaded = subprocess.check_output(command, text=True, cwd=ROOT).split()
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
