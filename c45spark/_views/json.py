"""The JSON export. docs/views.md describes the format."""

import json
import math
from datetime import date
from functools import singledispatch
from typing import Any

from .._model.conditions import Condition
from .._model.fitted import Fitted
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.schema import Schema
from .outline import Line, outline
from .tables import predictions
from .text import rules_shown

EXPORT_VERSION = 1


def to_json(fitted: Fitted, max_depth: int | None) -> str:
    schema = fitted.without_rare_values().schema
    document: dict[str, Any] = {
        "format": "c45spark",
        "version": EXPORT_VERSION,
        "label": schema.label.name,
        "classes": None if schema.regression else list(map(_plain, schema.classes)),
        "classNames": list(schema.label.class_names) or None,
        "costMatrix": None if fitted.costs is None else fitted.costs.tolist(),
        "thresholds": None if fitted.thresholds is None else fitted.thresholds.tolist(),
        "features": [
            {
                "name": column.name,
                "kind": column.kind,
                "categories": list(map(_plain, column.categories + column.pooled)),
                "rareValues": column.rare_values,
            }
            for column in schema.features
        ],
    }
    return json.dumps(document | _content(fitted, max_depth), ensure_ascii=False, allow_nan=False)


@singledispatch
def _content(fitted: Fitted, max_depth: int | None) -> dict[str, Any]:
    raise TypeError(type(fitted))


@_content.register
def _nodes(fitted: FittedTree, max_depth: int | None) -> dict[str, Any]:
    outcomes = _outcomes(fitted)
    return {
        "nodes": [_node(fitted, line) | outcomes[line.node] for line in outline(fitted, max_depth)]
    }


@_content.register
def _rules(fitted: FittedRules, max_depth: int | None) -> dict[str, Any]:
    outcomes, schema = _outcomes(fitted), fitted.schema
    rules = [
        {"id": rule, "conditions": [_condition(schema, each) for each in fitted.conditions(rule)]}
        | outcomes[rule]
        for rule in [*rules_shown(fitted, max_depth), len(outcomes) - 1]
    ]
    return {"rules": rules}


@_content.register
def _trees(fitted: FittedEnsemble, max_depth: int | None) -> dict[str, Any]:
    pairs = zip(fitted.tree_weights.tolist(), fitted.members, strict=True)
    return {
        "trees": [{"weight": weight} | _nodes(tree, max_depth) for weight, tree in pairs],
        "calibration": fitted.calibration and fitted.calibration._asdict(),
    }


def _outcomes(fitted: FittedLeaves) -> list[dict[str, Any]]:
    columns = predictions(fitted), fitted.weights, fitted.errors, fitted.estimates
    return [
        {"prediction": _plain(prediction), "weight": weight, "errors": errors}
        | ({} if fitted.schema.regression else {"probabilities": estimates})
        for prediction, weight, errors, estimates in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def _node(fitted: FittedTree, line: Line) -> dict[str, Any]:
    node, features = fitted.tree.nodes[line.node], fitted.schema.features
    entry: dict[str, Any] = {
        "id": line.node,
        "parent": int(fitted.parents[line.node]),
        "condition": line.condition and _condition(fitted.schema, line.condition),
        "hidden": line.hidden,
    }
    if node["feature"] >= 0:
        has_runner_up = node["runner_up"] >= 0
        entry["test"] = {
            "feature": features[node["feature"]].name,
            "gain": node["gain"],
            "splitInfo": node["split_info"],
            "gainRatio": node["gain"] / node["split_info"],
            "runnerUp": features[node["runner_up"]].name if has_runner_up else None,
            "runnerUpRatio": node["runner_up_ratio"] if has_runner_up else None,
        }
    return entry


def _condition(schema: Schema, condition: Condition) -> dict[str, Any]:
    column = schema.features[condition.feature]
    entry: dict[str, Any] = {"feature": column.name}
    if condition.codes is not None:
        values = [
            _plain(value) for code in sorted(condition.codes) for value in column.values_of(code)
        ]
        entry["notIn" if condition.negated else "in"] = values
    for key, threshold in (("above", condition.above), ("upTo", condition.up_to)):
        if threshold is not None:
            entry[key] = _plain(schema.decode(condition.feature, threshold))
    if condition.missing is not None:
        entry["missing"] = condition.missing
    return entry


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value
