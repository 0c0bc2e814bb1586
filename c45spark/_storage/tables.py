"""A fitted model as tables and a JSON description."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.packed import PackedTree
from .._algorithm.rules.matching import TEST, Rules
from .._algorithm.settings import CRITERIA
from .._algorithm.tree import NODE, ROUTE, UNKNOWN, Tree
from .._model.calibration import Calibration
from .._model.classes import positive_index
from .._model.drift import Distribution
from .._model.fitted import Fitted, FittedFromTrees
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.schema import Schema
from .migration import with_decimal_edges, with_decimal_thresholds
from .saved import Table

# What format 1 means by the node fields that it lacks.
_FORMAT_1_DEFAULTS = {"missing": UNKNOWN, "below": np.nan, "above": np.nan}


def to_tables(fitted: Fitted) -> tuple[dict[str, Any], dict[str, Table]]:
    fitted = fitted.without_rare_values()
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
    description["criterion"] = CRITERIA[fitted.criterion]
    description["shrinkage"], description["directions"] = fitted.shrinkage, fitted.directions
    description["hasHeldOutErrors"] = fitted.has_held_out_errors
    if isinstance(fitted, FittedEnsemble):
        description["totals"] = fitted.totals.tolist()
        description["ensemble"] = {
            "sizes": [[len(tree.nodes), len(tree.routes)] for tree in fitted.trees],
            "weights": fitted.tree_weights.tolist(),
            "outOfBagError": fitted.out_of_bag_error,
            "heldOutErrors": fitted.held_out_errors,
        }
        return description, _ensemble_tables(fitted.trees)
    assert isinstance(fitted, FittedTree)
    tree = fitted.tree
    tables = {
        "nodes": _fields(tree.nodes) | _as_columns(tree.stats),
        "routes": _fields(tree.routes),
    }
    if fitted.grown_path is not None:
        tables["path"] = _as_columns(fitted.grown_path)
    return description, tables


def _ensemble_tables(trees: Sequence[PackedTree]) -> dict[str, Table]:
    """The trees follow one another. A node has `class_count` rows in `counts`."""
    nodes, routes, _, classes, weights = map(np.concatenate, zip(*trees, strict=True))
    class_counts = np.concatenate([np.diff(tree.starts) for tree in trees])
    return {
        "nodes": _fields(nodes) | {"class_count": class_counts},
        "routes": _fields(routes),
        "counts": {"class": classes, "weight": weights},
    }


def _ensemble_trees(tables: dict[str, Table], sizes: Array) -> list[PackedTree]:
    nodes, routes = _records(tables["nodes"], NODE), _records(tables["routes"], ROUTE)
    if "counts" in tables:
        starts = np.append(0, np.cumsum(tables["nodes"]["class_count"]))
        classes, weights = tables["counts"]["class"], tables["counts"]["weight"]
    else:  # Format 2 has a column for each class.
        _, _, starts, classes, weights = PackedTree.of(
            Tree(nodes, _gather(tables["nodes"]), routes, sizes.sum(axis=0))
        )
    trees, ends = [], np.cumsum(sizes, axis=0)
    for (first, first_route), (end, route_end) in zip(ends - sizes, ends, strict=True):
        entries = slice(starts[first], starts[end])
        trees.append(
            PackedTree(
                nodes[first:end],
                routes[first_route:route_end],
                starts[first : end + 1] - starts[first],
                classes[entries].copy(),
                weights[entries].copy(),
            )
        )
    return trees


def from_tables(description: dict[str, Any], tables: dict[str, Table], version: int) -> Fitted:
    """The keys that format 1 lacks are read with a default."""
    costs, thresholds, calibration, profile = map(
        description.get, ("costs", "thresholds", "calibration", "profile")
    )
    schema = Schema.from_dict(description["schema"])
    profile = profile and [Distribution(*each) for each in profile]
    if version < 3:
        tables = with_decimal_thresholds(tables, schema)
        profile = profile and with_decimal_edges(profile, schema)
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
        "profile": profile,
        "display_names": description.get("displayNames"),
        "reading": description.get("reading"),
    }
    if "rules" in tables:
        listed = tables["rules"]
        tests, starts = _records(tables["tests"], TEST), np.concatenate([[0], listed["end"]])
        rules = Rules(tests, starts, listed["label"].copy(), tables["codes"]["code"].copy())
        return FittedRules(rules=rules, covered=_gather(listed), totals=totals, **common)
    of_trees: dict[str, Any] = common | {
        "criterion": CRITERIA.index(description["criterion"]),
        "shrinkage": description.get("shrinkage", 0.0),
        "directions": tuple(description.get("directions", ())),
        "has_held_out_errors": description["hasHeldOutErrors"],
    }
    if "ensemble" not in description:
        nodes, routes = _records(tables["nodes"], NODE), _records(tables["routes"], ROUTE)
        tree = Tree(nodes, _gather(tables["nodes"]), routes, np.array([len(nodes), len(routes)]))
        path = _gather(tables["path"]) if "path" in tables else None
        return FittedTree(tree=tree, grown_path=path, **of_trees)
    ensemble = description["ensemble"]
    return FittedEnsemble(
        trees=_ensemble_trees(tables, np.array(ensemble["sizes"])),
        tree_weights=np.array(ensemble["weights"]),
        totals=totals,
        out_of_bag_error=ensemble["outOfBagError"],
        held_out_errors=ensemble["heldOutErrors"],
        **of_trees,
    )


def _fields(records: Array) -> Table:
    return {name: np.ascontiguousarray(records[name]) for name in records.dtype.names or ()}


def _records(table: Table, dtype: np.dtype[Any]) -> Array:
    names = dtype.names or ()
    records = np.zeros(len(table[names[0]]), dtype)
    for name in names:
        records[name] = table[name] if name in table else _FORMAT_1_DEFAULTS[name]
    return records


def _as_columns(matrix: Array) -> Table:
    return {f"stat_{index}": np.ascontiguousarray(column) for index, column in enumerate(matrix.T)}


def _gather(table: Table) -> Array:
    width = sum(name.startswith("stat_") for name in table)
    return np.column_stack([table[f"stat_{index}"] for index in range(width)])
