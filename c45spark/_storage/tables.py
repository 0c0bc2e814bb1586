"""A fitted model as tables, and as a header in the metadata."""

from dataclasses import replace
from functools import singledispatch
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
from .._model.fitted import Fitted, FittedFromTrees, ModelFields, TreeFields
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.missing_codes import with_missing_codes
from .._model.origin import Origin
from .._model.schema import Schema
from .migration import (
    origin_from_metadata,
    with_decimal_edges,
    with_decimal_thresholds,
    with_roots_at_depth_0,
)
from .saved import Saved, SavedTable

ModelHeader = dict[str, Any]
# What an earlier release means by the node fields that it did not save.
_EARLIER_DEFAULTS = {"missing": UNKNOWN, "below": np.nan, "above": np.nan, "forced": False}
_NOT_SAVED = ("given",)


def to_saved(fitted: Fitted) -> Saved:
    fitted = fitted.without_rare_values()
    header = {
        "schema": fitted.schema.to_dict(),
        "smoothing": fitted.smoothing,
        "costs": None if fitted.costs is None else fitted.costs.tolist(),
        "thresholds": None if fitted.thresholds is None else fitted.thresholds.tolist(),
        "positive": fitted.positive,
        "calibration": fitted.calibration,
        "profile": fitted.profile,
        "displayNames": fitted.display_names,
        "reading": fitted.reading,
        "classFactors": None if fitted.class_factors is None else fitted.class_factors.tolist(),
        "origin": fitted.origin._asdict(),
    }
    own_header, tables = _own_parts(fitted)
    return Saved({"model": header | own_header}, tables)


def from_saved(saved: Saved) -> Fitted:
    """The keys that format 1 lacks are read with a default."""
    header, tables = saved.metadata["model"], saved.tables
    schema = Schema.from_dict(header["schema"])
    profile = [Distribution(*each) for each in header["profile"]] if header.get("profile") else None
    if saved.metadata["formatVersion"] < 3:
        tables = with_decimal_thresholds(tables, schema)
        profile = profile and with_decimal_edges(profile, schema)
    if saved.metadata["formatVersion"] < 4:
        schema = with_missing_codes(schema, header.get("reading"))
        if "nodes" in tables:
            tables = with_roots_at_depth_0(tables, _tree_sizes(header, tables))
    totals = np.array(header["totals"]) if "totals" in header else _gather(tables["nodes"])[0]
    common = ModelFields(
        schema=schema,
        smoothing=header["smoothing"],
        costs=_array_or_none(header.get("costs")),
        thresholds=_array_or_none(header.get("thresholds")),
        positive=header.get("positive", positive_index(None, schema.label, totals)),
        profile=profile,
        display_names=header.get("displayNames"),
        class_factors=_array_or_none(header.get("classFactors")),
        origin=Origin(**header["origin"]) if "origin" in header else origin_from_metadata(saved),
    )
    fitted: Fitted
    if "rules" in tables:
        fitted = _read_rules(tables, totals, common)
    elif "ensemble" in header:
        fitted = _read_ensemble(header["ensemble"], tables, totals, _tree_fields(header, common))
    else:
        fitted = _read_tree(tables, _tree_fields(header, common))
    calibration = Calibration(*header["calibration"]) if header.get("calibration") else None
    return replace(fitted, calibration=calibration, reading=header.get("reading"))


def _tree_sizes(header: ModelHeader, tables: dict[str, SavedTable]) -> Array:
    if "ensemble" in header:
        return np.array(header["ensemble"]["sizes"])[:, 0]
    return np.array([len(tables["nodes"]["depth"])])


@singledispatch
def _own_parts(fitted: Fitted) -> tuple[ModelHeader, dict[str, SavedTable]]:
    """What only this kind of model saves."""
    raise TypeError(type(fitted))


@_own_parts.register
def _rules_parts(fitted: FittedRules) -> tuple[ModelHeader, dict[str, SavedTable]]:
    rules = fitted.rules
    tables = {
        "rules": {"label": rules.labels, "end": rules.starts[1:]} | _as_columns(fitted.covered),
        "tests": _fields(rules.tests),
        "codes": {"code": rules.codes},
    }
    return {"totals": fitted.totals.tolist()}, tables


def _read_rules(tables: dict[str, SavedTable], totals: Array, common: ModelFields) -> FittedRules:
    listed = tables["rules"]
    tests, starts = _records(tables["tests"], TEST), np.concatenate([[0], listed["end"]])
    rules = Rules(tests, starts, listed["label"].copy(), tables["codes"]["code"].copy())
    return FittedRules(rules=rules, covered=_gather(listed), totals=totals, **common)


@_own_parts.register
def _tree_parts(fitted: FittedTree) -> tuple[ModelHeader, dict[str, SavedTable]]:
    tree = fitted.tree
    tables = {
        "nodes": _fields(tree.nodes) | _as_columns(tree.stats),
        "routes": _fields(tree.routes),
    }
    if fitted.grown_path is not None:
        tables["path"] = _as_columns(fitted.grown_path)
    return _tree_header(fitted), tables


def _read_tree(tables: dict[str, SavedTable], fields: TreeFields) -> FittedTree:
    nodes, routes = _records(tables["nodes"], NODE), _records(tables["routes"], ROUTE)
    tree = Tree(nodes, _gather(tables["nodes"]), routes, np.array([len(nodes), len(routes)]))
    path = _gather(tables["path"]) if "path" in tables else None
    return FittedTree(tree=tree, grown_path=path, **fields)


@_own_parts.register
def _ensemble_parts(fitted: FittedEnsemble) -> tuple[ModelHeader, dict[str, SavedTable]]:
    """The trees follow one another. A node has `class_count` rows in `counts`."""
    trees, header = fitted.trees, _tree_header(fitted)
    header["totals"] = fitted.totals.tolist()
    header["ensemble"] = {
        "sizes": [[len(tree.nodes), len(tree.routes)] for tree in trees],
        "weights": fitted.tree_weights.tolist(),
        "outOfBagError": fitted.out_of_bag_error,
        "heldOutErrors": fitted.held_out_errors,
        "undoesCostWeights": fitted.undoes_cost_weights,
    }
    nodes, routes, _, classes, weights = map(np.concatenate, zip(*trees, strict=True))
    class_counts = np.concatenate([np.diff(tree.starts) for tree in trees])
    tables = {
        "nodes": _fields(nodes) | {"class_count": class_counts},
        "routes": _fields(routes),
        "counts": {"class": classes, "weight": weights},
    }
    return header, tables


def _read_ensemble(
    header: ModelHeader, tables: dict[str, SavedTable], totals: Array, fields: TreeFields
) -> FittedEnsemble:
    return FittedEnsemble(
        trees=_packed_trees(tables, np.array(header["sizes"])),
        tree_weights=np.array(header["weights"]),
        totals=totals,
        out_of_bag_error=header["outOfBagError"],
        held_out_errors=header["heldOutErrors"],
        undoes_cost_weights=header.get("undoesCostWeights", False),
        **fields,
    )


def _packed_trees(tables: dict[str, SavedTable], sizes: Array) -> list[PackedTree]:
    nodes, routes = _records(tables["nodes"], NODE), _records(tables["routes"], ROUTE)
    if "counts" in tables:
        starts = np.append(0, np.cumsum(tables["nodes"]["class_count"]))
        classes, weights = tables["counts"]["class"], tables["counts"]["weight"]
    else:  # Format 2 has a column for each class.
        whole = PackedTree.of(Tree(nodes, _gather(tables["nodes"]), routes, sizes.sum(axis=0)))
        starts, classes, weights = whole.starts, whole.classes, whole.weights
    trees, ends = [], np.cumsum(sizes, axis=0)
    for (first, first_route), (end, route_end) in zip(ends - sizes, ends, strict=True):
        entries = slice(starts[first], starts[end])
        tree = PackedTree(
            nodes=nodes[first:end],
            routes=routes[first_route:route_end],
            starts=starts[first : end + 1] - starts[first],
            classes=classes[entries].copy(),
            weights=weights[entries].copy(),
        )
        trees.append(tree)
    return trees


def _tree_header(fitted: FittedFromTrees) -> ModelHeader:
    return {
        "criterion": CRITERIA[fitted.criterion],
        "shrinkage": fitted.shrinkage,
        "directions": fitted.directions,
        "hasHeldOutErrors": fitted.has_held_out_errors,
    }


def _tree_fields(header: ModelHeader, common: ModelFields) -> TreeFields:
    return {
        **common,
        "criterion": CRITERIA.index(header["criterion"]),
        "shrinkage": header.get("shrinkage", 0.0),
        "directions": tuple(header.get("directions", ())),
        "has_held_out_errors": header["hasHeldOutErrors"],
    }


def _array_or_none(numbers: object) -> Array | None:
    return None if numbers is None else np.array(numbers)


def _fields(records: Array) -> SavedTable:
    return {name: np.ascontiguousarray(records[name]) for name in _saved_names(records.dtype)}


def _saved_names(dtype: np.dtype[np.void]) -> list[str]:
    return [name for name in dtype.names or () if name not in _NOT_SAVED]


def _records(table: SavedTable, dtype: np.dtype[np.void]) -> Array:
    names = _saved_names(dtype)
    records = np.zeros(len(table[names[0]]), dtype)
    for name in names:
        records[name] = table[name] if name in table else _EARLIER_DEFAULTS[name]
    return records


def _as_columns(matrix: Array) -> SavedTable:
    return {f"stat_{index}": np.ascontiguousarray(column) for index, column in enumerate(matrix.T)}


def _gather(table: SavedTable) -> Array:
    width = sum(name.startswith("stat_") for name in table)
    return np.column_stack([table[f"stat_{index}"] for index in range(width)])
