"""A fitted tree or rule set as tables and a JSON description."""

from typing import Any

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.rules.matching import TEST, Rules
from .._algorithm.settings import CRITERIA
from .._algorithm.tree import MODEL_FIELDS, NODE, ROUTE, UNKNOWN, Tree
from .._model.calibration import Calibration
from .._model.classes import positive_index
from .._model.drift import Distribution
from .._model.fitted import Fitted
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.schema import Schema
from .saved import Table

# What format 1 means by the node fields that it lacks.
_FORMAT_1_DEFAULTS = {"missing": UNKNOWN, "below": np.nan, "above": np.nan}


def to_tables(fitted: Fitted) -> tuple[dict[str, Any], dict[str, Table]]:
    description: dict[str, Any] = {
        "schema": fitted.schema.to_dict(),
        "smoothing": fitted.smoothing,
        "costs": None if fitted.costs is None else fitted.costs.tolist(),
        "thresholds": None if fitted.thresholds is None else fitted.thresholds.tolist(),
        "positive": fitted.positive,
        "calibration": fitted.calibration,
        "profile": fitted.profile,
        "displayNames": fitted.display_names,
        "reading": fitted.reading,
    }
    if isinstance(fitted, FittedRules):
        rules = fitted.rules
        tables = {
            "rules": {"label": rules.labels, "end": rules.starts[1:]} | _as_columns(fitted.covered),
            "tests": _fields(rules.tests),
            "codes": {"code": rules.codes},
        }
        return description | {"totals": fitted.totals.tolist()}, tables
    assert isinstance(fitted, FittedTree)
    tree = fitted.tree
    tables = {
        "nodes": _fields(tree.nodes) | _as_columns(tree.stats),
        "routes": _fields(tree.routes),
    }
    if fitted.grown_path is not None:
        tables["path"] = _as_columns(fitted.grown_path)
    description["criterion"] = CRITERIA[fitted.criterion]
    description["shrinkage"], description["directions"] = fitted.shrinkage, fitted.directions
    description["hasHeldOutErrors"] = fitted.has_held_out_errors
    return description, tables


def from_tables(description: dict[str, Any], tables: dict[str, Table]) -> Fitted:
    """The keys that format 1 lacks are read with a default."""
    costs, thresholds, calibration, profile = map(
        description.get, ("costs", "thresholds", "calibration", "profile")
    )
    schema = Schema.from_dict(description["schema"])
    totals = np.array(description["totals"]) if "rules" in tables else _gather(tables["nodes"])[0]
    common: dict[str, Any] = {
        "schema": schema,
        "smoothing": description["smoothing"],
        "costs": None if costs is None else np.array(costs),
        "thresholds": None if thresholds is None else np.array(thresholds),
        "positive": description.get("positive", positive_index(None, schema.label, totals)),
        "calibration": calibration and Calibration(*calibration),
        "profile": profile and [Distribution(*each) for each in profile],
        "display_names": description.get("displayNames"),
        "reading": description.get("reading"),
    }
    if "rules" in tables:
        listed = tables["rules"]
        tests, starts = _records(tables["tests"], TEST), np.concatenate([[0], listed["end"]])
        rules = Rules(tests, starts, listed["label"].copy(), tables["codes"]["code"].copy())
        return FittedRules(rules=rules, covered=_gather(listed), totals=totals, **common)
    nodes, routes = _records(tables["nodes"], NODE), _records(tables["routes"], ROUTE)
    return FittedTree(
        tree=Tree(nodes, _gather(tables["nodes"]), routes, np.array([len(nodes), len(routes)])),
        criterion=CRITERIA.index(description["criterion"]),
        shrinkage=description.get("shrinkage", 0.0),
        directions=tuple(description.get("directions", ())),
        has_held_out_errors=description["hasHeldOutErrors"],
        grown_path=_gather(tables["path"]) if "path" in tables else None,
        **common,
    )


def _fields(records: Array) -> Table:
    return {name: np.ascontiguousarray(records[name]) for name in _saved_names(records.dtype)}


def _records(table: Table, dtype: np.dtype[Any]) -> Array:
    names = _saved_names(dtype)
    records = np.zeros(len(table[names[0]]), dtype)
    for name in names:
        records[name] = table[name] if name in table else _FORMAT_1_DEFAULTS[name]
    return records


def _saved_names(dtype: np.dtype[Any]) -> list[str]:
    return [name for name, _ in MODEL_FIELDS] if dtype == NODE else list(dtype.names or ())


def _as_columns(matrix: Array) -> Table:
    return {f"stat_{index}": np.ascontiguousarray(column) for index, column in enumerate(matrix.T)}


def _gather(table: Table) -> Array:
    width = sum(name.startswith("stat_") for name in table)
    return np.column_stack([table[f"stat_{index}"] for index in range(width)])
