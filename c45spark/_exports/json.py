"""The JSON export. docs/views.md describes the format."""

import json
import math
from datetime import date

from .._algorithm.jit import Array
from .._model.branches import ChosenTest
from .._model.conditions import Condition
from .._model.description import DescribedRules, DescribedTree, Description, Outcomes
from .._model.outline import outline
from .._schema.columns import Schema, Value

EXPORT_VERSION = 1
JsonObject = dict[str, object]


def to_json(description: Description, max_depth: int | None) -> str:
    schema, decision = description.schema, description.target.decision
    document: JsonObject = {
        "format": "c45spark",
        "version": EXPORT_VERSION,
        "label": schema.label.name,
        "classes": list(map(_plain, schema.classes)) if decision else None,
        "classNames": list(schema.label.class_names) or None,
        "costMatrix": _listed(decision.costs) if decision else None,
        "thresholds": _listed(decision.thresholds) if decision else None,
        "features": [
            {
                "name": column.name,
                "kind": column.kind,
                "categories": list(map(_plain, column.categories + column.pooled)),
                "rareValues": column.rare_values,
                "missingCodes": _missing_codes(schema, feature),
                **({"spellings": dict(column.spellings)} if column.spellings else {}),
                **({} if column.other is None else {"other": column.other}),
            }
            for feature, column in enumerate(schema.features)
        ],
    }
    if description.rules:
        document["rules"] = _rules(schema, description.rules, max_depth)
    elif votes := description.votes:
        document["trees"] = [
            {"weight": weight, "nodes": _nodes(schema, tree, max_depth)}
            for weight, tree in zip(votes.weights.tolist(), description.trees, strict=True)
        ]
        document["calibration"] = votes.calibration._asdict() if votes.calibration else None
    else:
        document["nodes"] = _nodes(schema, description.trees[0], max_depth)
    return json.dumps(document, ensure_ascii=False, allow_nan=False)


def _missing_codes(schema: Schema, feature: int) -> list[Value]:
    column = schema.features[feature]
    if column.is_categorical:
        return list(map(_plain, column.missing_codes))
    return [_plain(schema.decode(feature, float(code))) for code in column.missing_codes]


def _rules(schema: Schema, rules: DescribedRules, limit: int | None) -> list[JsonObject]:
    outcomes, default = _outcomes(rules.outcomes), len(rules.conditions) - 1
    entries: list[JsonObject] = []
    for rule in [*range(default)[:limit], default]:
        conditions = [_condition(schema, each) for each in rules.conditions[rule]]
        entries.append({"id": rule, "conditions": conditions, **outcomes[rule]})
    return entries


def _nodes(schema: Schema, tree: DescribedTree, max_depth: int | None) -> list[JsonObject]:
    outcomes, shares, entries = _outcomes(tree.outcomes), tree.branches.shares, []
    for line in outline(tree.branches, max_depth):
        entry: JsonObject = {
            "id": line.node,
            "parent": int(tree.branches.parents[line.node]),
            "condition": _condition(schema, line.condition) if line.condition else None,
            "share": float(shares[line.node]) if line.node else 1.0,
            "hidden": line.hidden,
        }
        if not tree.branches.is_leaf(line.node):
            entry["test"] = _test(schema, tree.branches.test_at(line.node))
        excluded = tree.branches.excluded.get(line.node)
        if excluded or tree.branches.is_forced(line.node):
            entry["forced"] = True
        if excluded:
            entry["excluded"] = [schema.features[feature].name for feature in excluded]
        entries.append(entry | outcomes[line.node])
    return entries


def _outcomes(outcomes: Outcomes) -> list[JsonObject]:
    columns = outcomes.predictions.tolist(), outcomes.weights.tolist(), outcomes.errors.tolist()
    entries: list[JsonObject] = [
        {"prediction": _plain(prediction), "weight": weight, "errors": errors}
        for prediction, weight, errors in zip(*columns, strict=True)
    ]
    target = outcomes.target
    names = target.estimate_names(target.estimate_prefix)
    for entry, estimates in zip(entries, outcomes.estimates.tolist(), strict=True):
        entry |= (
            {"probabilities": estimates} if target.decision else zip(names, estimates, strict=True)
        )
    return entries


def _test(schema: Schema, test: ChosenTest) -> JsonObject:
    return {
        "feature": schema.features[test.feature].name,
        "gain": test.gain,
        "splitInfo": test.split_info,
        "gainRatio": test.gain / test.split_info,
        "runnerUp": None if test.runner_up is None else schema.features[test.runner_up].name,
        "runnerUpRatio": None if test.runner_up is None else test.runner_up_ratio,
    }


def _condition(schema: Schema, condition: Condition) -> JsonObject:
    column = schema.features[condition.feature]
    entry: JsonObject = {"feature": column.name}
    if condition.codes is not None:
        values = column.values_of(sorted(condition.codes))
        entry["notIn" if condition.negated else "in"] = list(map(_plain, values))
    for key, threshold in (("above", condition.above), ("upTo", condition.up_to)):
        if threshold is not None:
            entry[key] = _plain(schema.decode(condition.feature, threshold))
    if condition.missing is not None:
        entry["missing"] = condition.missing
    return entry


def _listed(numbers: Array | None) -> object:
    return None if numbers is None else numbers.tolist()


def _plain(value: Value | date) -> Value:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value
