"""A fitted model as tables, and as a header in the metadata."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.packed import PackedTree
from .._algorithm.rules.matching import TEST, Rules
from .._algorithm.settings import CRITERIA
from .._algorithm.tree import NODE, ROUTE, Tree
from .._model.branches import NO_EXCLUSIONS
from .._model.calibration import Calibration
from .._model.drift import Distribution
from .._model.fitted import Fitted, FittedFromTrees, ModelFields, TreeFields
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.kept_estimates import KeptEstimates
from .._model.origin import Family, Kind, Origin
from .._schema.columns import Schema
from .._targets import target_from_dict
from .._targets.tallies import Tallied
from .saved import Saved, SavedTable

ModelHeader = dict[str, Any]
_NOT_SAVED = ("given",)


def to_saved(fitted: Fitted) -> Saved:
    fitted = fitted.without_rare_values()
    header = {
        "schema": fitted.schema.to_dict(),
        "target": fitted.target.to_dict(),
        "calibration": fitted.calibration,
        "profile": fitted.profile,
        "displayNames": fitted.display_names,
        "reading": fitted.reading,
        "classFactors": None if fitted.class_factors is None else fitted.class_factors.tolist(),
        "origin": fitted.origin._asdict(),
    }
    own_header, tables = _own_parts(fitted)
    if kept := fitted.kept:
        tables["kept"] = {"leaf": kept.leaves, "weight": kept.weights} | _as_columns(kept.estimates)
    return Saved({"model": header | own_header}, tables)


def from_saved(saved: Saved) -> Fitted:
    """It must be in today's format."""
    header, tables = saved.metadata["model"], saved.tables
    schema, origin = Schema.from_dict(header["schema"]), header["origin"]
    kind, *settings = origin["family"]
    common = ModelFields(
        schema=schema,
        target=target_from_dict(schema.label, header["target"]),
        profile=header["profile"] and [Distribution(*each) for each in header["profile"]],
        display_names=header["displayNames"],
        class_factors=None if header["classFactors"] is None else np.array(header["classFactors"]),
        origin=Origin(**origin | {"family": Family(Kind(kind), *settings)}),
    )
    fitted: Fitted
    if "rules" in tables:
        fitted = _read_rules(tables, np.array(header["totals"]), common)
    elif "ensemble" in header:
        totals, fields = np.array(header["totals"]), _tree_fields(header, common)
        fitted = _read_ensemble(header["ensemble"], tables, totals, fields)
    else:
        fitted = _read_tree(tables, _tree_fields(header, common))
    calibration = Calibration(*header["calibration"]) if header["calibration"] else None
    if kept := tables.get("kept"):
        fitted = replace(fitted, kept=KeptEstimates(kept["leaf"], kept["weight"], stats_in(kept)))
    return replace(fitted, calibration=calibration, reading=header["reading"])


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
    return FittedRules(rules=rules, covered=stats_in(listed), totals=totals, **common)


@_own_parts.register
def _tree_parts(fitted: FittedTree) -> tuple[ModelHeader, dict[str, SavedTable]]:
    tree = fitted.tree
    tables = {
        "nodes": _fields(tree.nodes) | _as_columns(tree.stats),
        "routes": _fields(tree.routes),
    }
    if fitted.grown_path is not None:
        tables["path"] = _as_columns(fitted.grown_path)
    if tallied := fitted.tallied:
        tables["tally"] = {"weight": tallied.weights} | _as_columns(tallied.stats)
    return _tree_header(fitted), tables


def _read_tree(tables: dict[str, SavedTable], fields: TreeFields) -> FittedTree:
    nodes, routes = _records(tables["nodes"], NODE), _records(tables["routes"], ROUTE)
    tree = Tree(nodes, stats_in(tables["nodes"]), routes, np.array([len(nodes), len(routes)]))
    path = stats_in(tables["path"]) if "path" in tables else None
    tally = tables.get("tally")
    tallied = Tallied(stats_in(tally), tally["weight"]) if tally else None
    return FittedTree(tree=tree, grown_path=path, tallied=tallied, **fields)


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
        undoes_cost_weights=header["undoesCostWeights"],
        **fields,
    )


def _packed_trees(tables: dict[str, SavedTable], sizes: Array) -> list[PackedTree]:
    nodes, routes = _records(tables["nodes"], NODE), _records(tables["routes"], ROUTE)
    starts = np.append(0, np.cumsum(tables["nodes"]["class_count"]))
    classes, weights = tables["counts"]["class"], tables["counts"]["weight"]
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
        "exclusions": fitted.exclusions,
    }


def _tree_fields(header: ModelHeader, common: ModelFields) -> TreeFields:
    return {
        **common,
        "criterion": CRITERIA.index(header["criterion"]),
        "shrinkage": header["shrinkage"],
        "directions": tuple(header["directions"]),
        "has_held_out_errors": header["hasHeldOutErrors"],
        "exclusions": tuple(map(tuple, header.get("exclusions", NO_EXCLUSIONS))),
    }


def _fields(records: Array) -> SavedTable:
    return {name: np.ascontiguousarray(records[name]) for name in _saved_names(records.dtype)}


def _saved_names(dtype: np.dtype[np.void]) -> list[str]:
    return [name for name in dtype.names or () if name not in _NOT_SAVED]


def _records(table: SavedTable, dtype: np.dtype[np.void]) -> Array:
    names = _saved_names(dtype)
    records = np.zeros(len(table[names[0]]), dtype)
    for name in filter(table.__contains__, names):  # An older format lacks some, which are 0.
        records[name] = table[name]
    return records


def _as_columns(matrix: Array) -> SavedTable:
    return {f"stat_{index}": np.ascontiguousarray(column) for index, column in enumerate(matrix.T)}


def stats_in(table: SavedTable) -> Array:
    width = sum(name.startswith("stat_") for name in table)
    return np.column_stack([table[f"stat_{index}"] for index in range(width)])
