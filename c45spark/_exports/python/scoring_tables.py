"""A model as the plain tables that `runtime.PlainModel` reads."""

from collections import Counter
from typing import Any

from ..._model.conditions import Condition
from ..._model.description import DescribedRules, DescribedTree, Description
from ..._model.reasons import ReasonWords, Step
from ..._schema.columns import DURATION, SINGLE, TIMESTAMP, Column
from ..._targets.target import Decision
from ..._text.forms import DateForm, NumberForm, markers
from ..._text.notation import own_form, pattern_of, replacements
from ..names import matches_of, spellings
from .runtime import SHARED

Tables = dict[str, Any]


class ByCategory(dict[Any, Any]):
    """Its keys are categories, which need not be text."""


class NodesOnDemand(dict[int, list[Any]]):
    """A tree's nodes. Each is made when a row first gets there, so any tree is ready at once."""

    def __init__(self, tree: DescribedTree, keys: dict[int, str]) -> None:
        self._tree, self._keys = tree, keys

    def __missing__(self, node_id: int) -> list[Any]:
        is_leaf = self._tree.branches.is_leaf(node_id)
        estimates = self._tree.outcomes.estimates[node_id].tolist()
        self[node_id] = [estimates, None if is_leaf else self._test(node_id)]
        return self[node_id]

    def all(self) -> list[list[Any]]:
        return [self[node_id] for node_id in range(len(self._tree.branches.features))]

    def _test(self, node_id: int) -> list[Any]:
        ways = self._tree.branches.ways(node_id)
        column, routes = self._tree.wording.names.schema.features[ways.feature], None
        if not ways.cuts:
            routes = ByCategory(
                (value, child)
                for code, child in ways.by_code.items()
                for value in column.values_of([code])
            )
        unseen, missing = (
            SHARED if child is None else child for child in (ways.unseen, ways.missing)
        )
        shares = list(map(list, ways.shares.items()))
        return [
            self._keys[ways.feature],
            ways.cuts,
            routes,
            ways.other,
            unseen,
            missing,
            shares,
        ]


def keys_of(description: Description) -> dict[int, str]:
    """What each tested feature is called among a row's values. Slots may share their names."""
    columns = {feature: description.schema.features[feature] for feature in description.inputs}
    counts = Counter(column.name for column in columns.values())
    return {
        feature: column.name if counts[column.name] == 1 else f"{column.name}[{column.slot}]"
        for feature, column in columns.items()
    }


def scoring_tables(description: Description) -> Tables:
    """All but those of the reasons."""
    schema, votes, keys = description.schema, description.votes, keys_of(description)
    decision = description.target.decision
    merits = decision.merits if decision else None
    return {
        "classes": list(schema.classes),
        "vector": {"name": schema.vector, "size": schema.vector_size} if schema.vector else None,
        "columns": [_column(description, feature, key) for feature, key in keys.items()],
        "merits": None if merits is None else merits.tolist(),
        "tie": Decision.tie,
        "votes": votes.shares.tolist() if votes else [1.0],
        "calibration": list(votes.calibration) if votes and votes.calibration else None,
        "rules": _rules(description.rules, keys) if description.rules else None,
        "trees": [NodesOnDemand(tree, keys) for tree in description.trees],
    }


def reason_table(description: Description, most: int) -> Tables:
    """Each step's rises and words. A text stands once, and steps name it by its number."""
    words, keys = ReasonWords(description), keys_of(description)
    texts: dict[str, int] = {}
    named_by_value: set[int] = set()  # The features whose reason names the row's own category.
    wanted = description.target.explained_column
    columns = range(len(description.schema.classes)) if wanted is None else [wanted]

    def number_of_text(step: Step, is_merged: bool) -> int | None:
        text = words.of_step(step, is_merged)
        if text is None:
            branch = description.trees[step.tree].branches.into(step.node)
            named_by_value.add(branch.condition.feature)
            return None
        return texts.setdefault(text, len(texts))

    def steps_into(tree: int, node: int) -> dict[str, list[Any]]:
        found = {}
        for step in (Step(tree, node, column) for column in columns):
            if node and (any_rise := words.rise(step, is_known=False)):
                rise = words.rise(step, is_known=True)
                merges = bool(rise) and len(description.trees) == 1
                found[str(step.column)] = [
                    rise,
                    any_rise,
                    number_of_text(step, False),
                    number_of_text(step, merges),
                ]
        return found

    steps = [
        [steps_into(number, node) for node in range(len(tree.branches.features))]
        for number, tree in enumerate(description.trees)
    ]
    by_column = {
        key: _column_words(description, words, feature, feature in named_by_value)
        for feature, key in keys.items()
    }
    return {
        "column": wanted,
        "most": most,
        "columns": by_column,
        "texts": list(texts),
        "steps": steps,
    }


def _column_words(
    description: Description, words: ReasonWords, feature: int, by_value: bool
) -> Tables:
    column = description.schema.features[feature]
    name = description.trees[0].wording.names.of_feature(feature)
    values = ByCategory(
        (value, words.of_category(feature, code))
        for code in range(column.code_count if by_value else 0)
        for value in column.values_of([code])
    )
    return {"unknown": f"{name} is unknown", "unseen": f"{name} is unseen", "values": values}


def _column(description: Description, feature: int, key: str) -> Tables:
    schema, column = description.schema, description.schema.features[feature]
    entry: Tables = {"name": key, "kind": column.kind}
    if column.type == DURATION:
        entry["kind"] = "duration"
    elif column.type == SINGLE:
        entry["kind"] = f"32-bit {column.kind}"
    if column.is_categorical:
        entry["categories"] = [*column.categories, *column.pooled]
    if column.aliases:
        entry["aliases"] = column.aliases
    if matches_of(description, feature):
        entry["matches"] = True
    if column.other is not None:
        entry["other"] = column.other
    if column.takes_whole_numbers:
        entry["takes_whole_numbers"] = True
    if column.from_text:
        entry["notation"] = _notation(column)
    if column.missing_codes:
        entry["missing_codes"] = spellings(column, column.missing_codes)
    if column.kind == TIMESTAMP:
        offset = schema.zone.utcoffset(None)  # Only a zone that never changes has one.
        entry["zone"] = str(schema.zone) if offset is None else int(offset.total_seconds())
    if column.slot is not None:
        entry |= {"slot": column.slot, "slot_values": list(column.slot_values)}
    return entry


def _notation(column: Column) -> Tables:
    form = own_form(column)
    entry: Tables = {"pattern": pattern_of(column, form), "gaps": markers(column.notation.gaps)}
    if isinstance(form, NumberForm):
        entry["replacements"] = list(map(list, replacements(column)))
    if isinstance(form, DateForm):
        entry["first_year"] = form.first_year
    return entry


def _rules(rules: DescribedRules, keys: dict[int, str]) -> list[list[Any]]:
    def as_list(condition: Condition) -> list[Any]:
        column, values = rules.wording.names.schema.features[condition.feature], None
        if condition.codes is not None:
            values = column.values_of(sorted(condition.codes))
        return [
            keys[condition.feature],
            condition.above,
            condition.up_to,
            values,
            condition.negated,
        ]

    return [
        [estimates, list(map(as_list, conditions)), list(map(rules.wording.condition, conditions))]
        for estimates, conditions in zip(
            rules.outcomes.estimates.tolist(), rules.conditions, strict=True
        )
    ]
