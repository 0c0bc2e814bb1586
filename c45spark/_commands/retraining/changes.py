"""What differs between the current model and a candidate."""

from typing import Any

from ..._model.fitted import Fitted
from ..._model.fitted_leaves import FittedLeaves
from ..._model.fitted_tree import FittedTree
from ..._model.schema import value_text
from ..._views.words import Names, Words, plain

_TOP_TESTS = 7
_MOST_CATEGORIES = 20
_LEAST_SHIFT = 0.01


def top_splits(fitted: Fitted) -> list[str]:
    """The first tests of a tree, level by level, or the first rules.

    An ensemble has no top, so its most important features stand in.
    """
    if not isinstance(fitted, FittedLeaves):
        features = (-fitted.importances).argsort(kind="stable")[:_TOP_TESTS]
        return [Names(fitted).name(each) for each in features if fitted.importances[each]]
    words = Words(fitted, brief=True)
    if not isinstance(fitted, FittedTree):
        return [
            words.all_of(rule) for rule in fitted.conditions_of(fitted.leaf_ids[:-1][:_TOP_TESTS])
        ]
    nodes, splits = fitted.tree.nodes, []
    for index in (nodes["feature"] >= 0).nonzero()[0][:_TOP_TESTS]:
        *above, own = fitted.path_to(nodes["first_child"][index])
        test = (
            words.condition(own)
            if own.codes is None or nodes["grouped"][index]
            else words.name(own.feature)
        )
        splits.append(f"{test}, where {words.all_of(above)}" if above else test)
    return splits


def changes(current: Fitted, candidate: Fitted) -> dict[str, Any]:
    before, after = (
        {column.name: column for column in fitted.without_rare_values().schema.features}
        for fitted in (current, candidate)
    )
    both = [(before[name], column) for name, column in after.items() if name in before]
    new_values = {
        new.name: sorted(
            set(map(value_text, new.categories + new.pooled))
            - set(map(value_text, old.categories + old.pooled))
        )
        for old, new in [*both, (current.schema.label, candidate.schema.label)]
    }
    return {
        "topSplits": {"current": top_splits(current), "candidate": top_splits(candidate)},
        "columnsAdded": [name for name in after if name not in before],
        "columnsLost": [name for name in before if name not in after],
        "kindsChanged": {
            new.name: {"current": old.kind, "candidate": new.kind}
            for old, new in both
            if old.kind != new.kind
        },
        "newCategories": {name: values for name, values in new_values.items() if values},
        "rareValues": {
            new.name: {"current": old.rare_values, "candidate": new.rare_values}
            for old, new in both
            if old.rare_values != new.rare_values
        },
        "missingRates": {
            new.name: {"current": old.missing_rate, "candidate": new.missing_rate}
            for old, new in both
            if abs(new.missing_rate - old.missing_rate) >= _LEAST_SHIFT
        },
    }


def change_lines(found: dict[str, Any]) -> list[str]:
    def listed(values: list[str]) -> str:
        more = len(values) - _MOST_CATEGORIES
        return ", ".join(map(plain, values[:_MOST_CATEGORIES])) + f" and {more:,} more" * (more > 0)

    splits = found["topSplits"]
    lines = ["Top splits are the same."]
    if splits["current"] != splits["candidate"]:
        lines = [
            f"Top splits, {side}:" + "".join(f"\n  {split}" for split in splits[side])
            for side in splits
        ]
    lines += [
        f"Columns {verb.lower()}: {listed(found[f'columns{verb}'])}"
        for verb in ("Added", "Lost")
        if found[f"columns{verb}"]
    ]
    lines += [
        f"{plain(name)} was {kinds['current']} and is {kinds['candidate']}"
        for name, kinds in found["kindsChanged"].items()
    ]
    lines += [
        f"New categories in {plain(name)}: {listed(values)}"
        for name, values in found["newCategories"].items()
    ]
    for name, counts in found.get("rareValues", {}).items():  # Older reports have none.
        before, now = counts["current"], counts["candidate"]
        lines.append(f"Rare values in {plain(name)}: {before:,} before, {now:,} now")
    for name, rates in found["missingRates"].items():
        lines.append(
            f"Missing in {plain(name)}: {rates['current']:.1%} before, {rates['candidate']:.1%} now"
        )
    return lines
