"""All that knows an older format. It restates what was saved in today's.

Format 2 added learned missing values, constraints, calibration, the profile and ensembles. Format 3
counts rare values, packs an ensemble's counts and takes 32-bit floats as decimals. Format 4 names
the target and the learner's family, and each column has its codes for missing values.

A store's entries and reports never change, so older ones are restated each time they are read.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.single_precision import greatest_up_to
from .._algorithm.tree import UNKNOWN
from .._errors import InputError, warn
from .._model.missing_codes import with_missing_codes
from .._model.origin import Family, Kind
from .._schema.columns import Column, Schema
from .._schema.spellings import MATCH
from .._targets import strength_of
from .._targets.class_params import class_factors, cost_table, positive_index
from .._targets.classes import Classes
from .._targets.number import Number
from .._targets.target import Target
from .ledger import RETRAIN, ROLLBACK, ROLLED_BACK, Entry
from .model_tables import ModelHeader, stats_in
from .saved import FORMAT_VERSION, Saved, SavedTable, encoded_params

# What an earlier release means by the keys and the node fields that it did not save.
_HEADER = dict.fromkeys(
    ("costs", "thresholds", "calibration", "profile", "displayNames", "reading")
)
_TREE_HEADER = {"shrinkage": 0.0, "directions": ()}
_NODE = {"missing": UNKNOWN, "below": np.nan, "above": np.nan}
# The same for a store's reports, and for the hold-outs in them.
_REPORT: dict[str, Any] = {
    "feed": None,
    "held": False,
    "moved": [],
    "asOf": None,
    "changed": None,
    "heldOutRows": 0,
}
_HOLDOUT = {"scheme": 1, "kinds": {}, "parts_copies": False}


def upgraded(saved: Saved) -> Saved:
    """An estimator, or anything else that is no fitted tree or rule set, has never changed."""
    version = saved.metadata["formatVersion"]
    if version == FORMAT_VERSION or "schema" not in saved.metadata.get("model", {}):
        return saved
    header: ModelHeader = _HEADER | _TREE_HEADER | saved.metadata["model"]
    tables, schema = dict(saved.tables), Schema.from_dict(header["schema"])
    totals = np.array(header["totals"]) if "totals" in header else stats_in(tables["nodes"])[0]
    if "nodes" in tables:
        _upgrade_nodes(tables, header)
    if version < 3:
        _take_singles_as_decimals(tables, header, schema)
    params = saved.default_params | saved.params
    header["schema"] = with_missing_codes(schema, header["reading"]).to_dict()
    header["target"] = _target(header, schema.label, params, totals).to_dict()
    header["origin"] = _origin(saved, header)
    if "classFactors" not in header:
        header["classFactors"] = _class_factors(params.get("classWeights"), schema.label, totals)
    applied = _applied_params(header, schema.label, params) if schema.classes else {}
    changed = {
        "model": header,
        "paramMap": encoded_params(saved.params | applied),
        "defaultParamMap": encoded_params(saved.default_params | {"handleInvalid": MATCH}),
    }
    return Saved(saved.metadata | changed, tables)


def upgraded_entry(entry: Entry) -> Entry:
    """Entries of store version 1 name no command."""
    return {"command": ROLLBACK if entry["action"] == ROLLED_BACK else RETRAIN} | entry


def upgraded_report(written: Mapping[str, Any]) -> dict[str, Any]:
    report: dict[str, Any] = _REPORT | dict(written)
    if report.get("holdout"):
        report["holdout"] = _HOLDOUT | report["holdout"]
    if "changes" in report:
        report["changes"] = {"rareValues": {}} | report["changes"]
    strength = 0.0
    if figures := report["metrics"]["candidate"]:
        strength = strength_of(figures)
        report["metrics"] = report["metrics"] | {"candidate": {"weightCol": None} | figures}
        if "cost" not in figures:  # Its costs, if it had any, were not measured.
            report["params"] = report["params"] | {"costMatrix": None}
    # Where no test was made, the lead is about this if the classes are of one size.
    return {"leadOverBaseRate": strength * math.sqrt(report["heldOutRows"]) / 2} | report


def _upgrade_nodes(tables: dict[str, SavedTable], header: ModelHeader) -> None:
    count = len(tables["nodes"]["depth"])
    nodes = {name: np.full(count, value) for name, value in _NODE.items()} | tables["nodes"]
    sizes = np.array([count])
    if "ensemble" in header:
        header["ensemble"] = {"undoesCostWeights": False} | header["ensemble"]
        sizes = np.array(header["ensemble"]["sizes"])[:, 0]
        if "counts" not in tables:  # Format 2 has a column for each class.
            stats = stats_in(nodes)
            nodes["class_count"] = np.count_nonzero(stats, axis=1)
            classes = np.nonzero(stats)[1].astype(np.int32)
            tables["counts"] = {"class": classes, "weight": stats[stats != 0]}
    # A subtree that was raised to the root kept its depths.
    of_roots = nodes["depth"][np.cumsum(sizes) - sizes]
    tables["nodes"] = nodes | {"depth": nodes["depth"] - np.repeat(of_roots, sizes)}


def _take_singles_as_decimals(
    tables: dict[str, SavedTable], header: ModelHeader, schema: Schema
) -> None:
    """Before format 3, a 32-bit float counted with all its digits. Each keeps its branch."""
    singles = [index for index, column in enumerate(schema.features) if column.is_single]
    if not singles:
        return
    name = "nodes" if "nodes" in tables else "tests"
    table = tables[name] = dict(tables[name])
    for field in table.keys() & {"threshold", "below", "above"}:
        moved = greatest_up_to(table[field])
        table[field] = np.where(np.isin(table["feature"], singles), moved, table[field])
    if header["profile"]:
        header["profile"] = [
            [greatest_up_to(np.array(edges)).tolist() if index in singles else edges, *counts]
            for index, (edges, *counts) in enumerate(header["profile"])
        ]


def _target(header: ModelHeader, label: Column, params: Mapping[str, Any], totals: Array) -> Target:
    if not label.is_categorical:
        return Number(label)
    costs, thresholds = (
        None if header[key] is None else np.array(header[key]) for key in ("costs", "thresholds")
    )
    positive = header.get("positive", positive_index(None, label, totals))
    is_named = params.get("positiveClass") is not None
    return Classes(label, header["smoothing"], costs, thresholds, positive, is_named)


def _origin(saved: Saved, header: ModelHeader) -> dict[str, Any]:
    """A model of format 2 has the uid of its estimator, which starts with that one's name."""
    name = str(saved.metadata.get("uid")).rpartition("_")[0]
    learner = name if name.endswith(("Classifier", "Regressor")) else ""
    noted = {"release": saved.metadata.get("c45sparkVersion", ""), "learner": learner}
    return dict(header.get("origin", noted), family=_family(saved, "ensemble" in header))


def _family(saved: Saved, is_ensemble: bool) -> Family:
    """The defaults that the model has kept tell its learner."""
    defaults = saved.default_params
    if "rules" in saved.tables:
        return Family(Kind.RULES)
    learner = saved.metadata["model"].get("origin", {}).get("learner")
    if defaults["thresholdStyle"] == "midpoint" or learner == "C45ForestClassifier":
        return Family(Kind.FOREST if is_ensemble else Kind.TREE, False, False, False)
    if is_ensemble:
        return Family(Kind.BOOSTED)
    if defaults.get("growth") == "best_first":
        return Family(scale_min_cases=False)
    is_id3 = defaults["pruning"] == "none"
    return Family(threshold_cost=not is_id3, scale_min_cases=not is_id3)


def _class_factors(class_weights: object, label: Column, totals: Array) -> list[float] | None:
    """Only listed ones can be found again."""
    if isinstance(class_weights, Mapping):
        with suppress(InputError):
            return list(class_factors(class_weights, label, totals).tolist())
    if class_weights:
        warn(
            "An earlier release saved the model with its class weights in its counts, so its "
            "training rates and shares include them. Train it again to see those of the rows."
        )
    return None


def _applied_params(
    header: ModelHeader, label: Column, params: Mapping[str, Any]
) -> dict[str, Any]:
    """Release 0.1.0 saved params that were set after the fit, and never applied them."""
    applied = {}
    if params["smoothing"] != header["smoothing"]:
        applied["smoothing"] = header["smoothing"]
    if not _states_costs(params.get("costMatrix"), label, header["costs"]):
        applied["costMatrix"] = header["costs"]
    for name in applied:
        warn(
            f"The model was saved with {name}={params[name]!r}, which it never applied. It scores "
            "as it did then. Set the param again to apply it."
        )
    return applied


def _states_costs(stated: Any, label: Column, costs: list[list[float]] | None) -> bool:
    try:
        table = cost_table(stated, label)
    except InputError:
        return False
    return costs == (None if table is None else table.tolist())
