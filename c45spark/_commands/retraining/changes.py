"""What differs between the current model and a candidate."""

from typing import Any

from ..._ml.model import FittedModel
from ..._schema.columns import plain, value_text
from ..._views.by_model import views_of

_MOST_CATEGORIES = 20
_LEAST_SHIFT = 0.01


def changes(current: FittedModel, candidate: FittedModel) -> dict[str, Any]:
    old_schema, new_schema = current._fitted.shown_schema, candidate._fitted.shown_schema
    before = {column.name: column for column in old_schema.features}
    after = {column.name: column for column in new_schema.features}
    both = [(before[name], column) for name, column in after.items() if name in before]
    new_values = {
        new.name: sorted(
            set(map(value_text, new.categories + new.pooled))
            - set(map(value_text, old.categories + old.pooled))
        )
        for old, new in [*both, (old_schema.label, new_schema.label)]
    }
    return {
        "topSplits": {
            "current": views_of(current._fitted).top(current._fitted),
            "candidate": views_of(candidate._fitted).top(candidate._fitted),
        },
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
        text = ", ".join(map(plain, values[:_MOST_CATEGORIES]))
        return f"{text} and {more:,} more" if more > 0 else text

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
