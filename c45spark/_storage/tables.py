"""A fitted model as tables and a JSON description."""

from typing import Any

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.rules.matching import TEST, Rules
from .._algorithm.settings import CRITERIA
from .._algorithm.tree import MODEL_FIELDS, NODE, ROUTE, UNKNOWN, Tree
from .._model.calibration import Calibration
from .._model.classes import positive_index
from .._model.drift import Distribution
from .._model.fitted import Fitted, FittedFromTrees
from .._model.fitted_ensemble import FittedEnsemble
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
    assert isinstance(fitted, FittedFromTrees)
    if isinstance(fitted, FittedEnsemble):
        description["totals"] = fitted.totals.tolist()
        description["ensemble"] = {
            "sizes": [tree.tree.used.tolist() for tree in fitted.trees],
            "weights": fitted.tree_weights.tolist(),
            "outOfBagError": fitted.out_of_bag_error,
            "heldOutErrors": fitted.held_out_errors,
        }
    first, arrays = fitted.members[0], (tree.tree[:3] for tree in fitted.members)
    nodes, stats, routes = map(np.concatenate, zip(*arrays, strict=True))
    tables = {"nodes": _fields(nodes) | _as_columns(stats), "routes": _fields(routes)}
    if first is fitted and first.grown_path is not None:
        tables["path"] = _as_columns(first.grown_path)
    description["criterion"] = CRITERIA[first.criterion]
    description["shrinkage"], description["directions"] = first.shrinkage, first.directions
    description["hasHeldOutErrors"] = first.has_held_out_errors
    return description, tables


def from_tables(description: dict[str, Any], tables: dict[str, Table]) -> Fitted:
    """The keys that format 1 lacks are read with a default."""
    costs, thresholds, calibration, profile = map(
        description.get, ("costs", "thresholds", "calibration", "profile")
    )
    schema = Schema.from_dict(description["schema"])
    totals = (
        np.array(description["totals"]) if "totals" in description else _gather(tables["nodes"])[0]
    )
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
    stats = _gather(tables["nodes"])
    of_trees: dict[str, Any] = common | {
        "criterion": CRITERIA.index(description["criterion"]),
        "shrinkage": description.get("shrinkage", 0.0),
        "directions": tuple(description.get("directions", ())),
        "has_held_out_errors": description["hasHeldOutErrors"],
    }
    if "ensemble" not in description:
        tree = Tree(nodes, stats, routes, np.array([len(nodes), len(routes)]))
        path = _gather(tables["path"]) if "path" in tables else None
        return FittedTree(tree=tree, grown_path=path, **of_trees)
    ensemble, of_trees["calibration"] = description["ensemble"], None
    sizes = np.array(ensemble["sizes"])
    node_ends, route_ends = np.cumsum(sizes, axis=0)[:-1].T
    arrays = np.split(nodes, node_ends), np.split(stats, node_ends), np.split(routes, route_ends)
    return FittedEnsemble(
        trees=[FittedTree(tree=tree, **of_trees) for tree in map(Tree, *arrays, sizes)],
        tree_weights=np.array(ensemble["weights"]),
        totals=totals,
        out_of_bag_error=ensemble["outOfBagError"],
        held_out_errors=ensemble["heldOutErrors"],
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
