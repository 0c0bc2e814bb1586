"""Write c45spark/_ml/keywords.pyi, from which editors complete params. Run it if one changes."""

from collections.abc import Iterator
from pathlib import Path

from c45spark._ml import checks, params
from c45spark._ml.checked_params import CheckedParam, ParamGroup, capitalised, snake

STUBS = Path(__file__).parents[1] / "c45spark" / "_ml" / "keywords.pyi"
_OPENING = """# scripts/write_keywords.py writes this file.
from collections.abc import Iterable
from typing import Any, Self, TypedDict
"""
_LEARNERS = {
    "Rule": params.RULE_PARAMS,
    "RegressionTree": params.REGRESSION_TREE_PARAMS,
    "ClassificationTree": params.CLASSIFICATION_TREE_PARAMS,
    "Boosting": params.BOOSTING_PARAMS,
    "Forest": params.FOREST_PARAMS,
}
_WITH_ACCESSORS = (
    {
        "Selector": params.SELECTOR_PARAMS,
        "Evaluator": params.EVALUATOR_PARAMS,
    }
    | _LEARNERS
    | {"Uplift": params.UPLIFT_PARAMS}
)


def stubs() -> str:
    keys = (f"    {name}: {_type_of(each)}" for name, each in params.DATASET_PARAMS.items())
    classes = [["class DatasetKeywords(TypedDict, total=False):", *keys]]
    earlier: dict[str, ParamGroup] = {}
    for name, group in _WITH_ACCESSORS.items():
        # A class inherits the accessors of the largest one whose params it has.
        smaller = [each for each in earlier if earlier[each].keys() <= group.keys()]
        base = max(smaller, key=lambda each: len(earlier[each]), default=None)
        own = [group[key] for key in sorted(group) if not (base and key in earlier[base])]
        head = f"class {name}Keywords({base}Keywords):" if base else f"class {name}Keywords:"
        classes.append([head, *_constructor(group), *_accessors(own)])
        earlier[name] = group
    for name, group in _LEARNERS.items():
        own_params = {snake(key): group[key] for key in group if params.is_for_sklearn(key)}
        classes.append([f"class Snake{name}Keywords:", *_constructor(own_params)])
    return "\n".join([_OPENING, *("\n".join(lines) + "\n" for lines in classes)])


def _constructor(group: ParamGroup) -> Iterator[str]:
    yield "    def __init__(\n        self,\n        *,"
    yield from (f"        {name}: {_type_of(group[name])} = ...," for name in sorted(group))
    yield "    ) -> None: ..."


def _accessors(own: list[CheckedParam]) -> Iterator[str]:
    for param in own:
        yield f"    def get{capitalised(param.name)}(self) -> Any: ..."
        yield f"    def set{capitalised(param.name)}(self, value: {_type_of(param)}) -> Self: ..."


def _type_of(param: CheckedParam) -> str:
    """None restores a default."""
    shape = param.check.shape
    if shape is dict or param.check in (checks.ARM, checks.CLASS, checks.FEATURE_SUBSET):
        return "Any"
    if param.check is checks.QUANTILES:
        return "Iterable[float] | None"
    return f"{'Iterable[str]' if shape is list else shape.__name__} | None"


if __name__ == "__main__":
    STUBS.write_text(stubs())
