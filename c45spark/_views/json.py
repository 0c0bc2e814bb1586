"""The JSON export. docs/views.md describes the format."""

import json
import math
from datetime import date
from typing import Any

from .._model.conditions import Condition
from .._model.fitted import Fitted
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.schema import Schema
from .outline import Line, outline
from .tables import predictions
from .text import rules_shown

EXPORT_VERSION = 1


def to_json(fitted: Fitted, max_depth: int | None) -> str:
    schema, outcomes = fitted.schema, _outcomes(fitted)
    document: dict[str, Any] = {
        "format": "c45spark",
        "version": EXPORT_VERSION,
        "label": schema.label.name,
        "classes": None if schema.regression else list(map(_plain, schema.classes)),
        "costMatrix": None if fitted.costs is None else fitted.costs.tolist(),
        "thresholds": None if fitted.thresholds is None else fitted.thresholds.tolist(),
        "features": [
            {
                "name": column.name,
                "kind": column.kind,
                "categories": list(map(_plain, column.categories + column.pooled)),
            }
            for column in schema.features
        ],
    }
    if isinstance(fitted, FittedTree):
        document["nodes"] = [
            _node(fitted, line) | outcomes[line.node] for line in outline(fitted, max_depth)
        ]
    elif isinstance(fitted, FittedRules):
        document["rules"] = [
            {
                "id": rule,
                "conditions": [_condition(schema, each) for each in fitted.conditions(rule)],
            }
            | outcomes[rule]
            for rule in [*rules_shown(fitted, max_depth), len(outcomes) - 1]
        ]
    return json.dumps(document, ensure_ascii=False, allow_nan=False)


def _outcomes(fitted: Fitted) -> list[dict[str, Any]]:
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
