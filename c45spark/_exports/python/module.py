"""The text of an exported module."""

import json
import math
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from ..._model.branches import Branch, Ways
from ..._model.description import DescribedTree, Description
from ..._schema.columns import NUMBER
from ..._version import __version__
from ..limits import require_size
from .scoring_tables import ByCategory, keys_of, reason_table, scoring_tables

MAX_LEAVES, MAX_ESTIMATES = 250_000, 2_000_000
MOST_NESTED_LEAVES, MOST_NESTED_LEVELS = 200, 40  # Python refuses 100 levels of indentation.

_OPENING = '''"""A model that c45spark {version} has exported. It needs only the standard library.

A row maps column names to values. None and NaN stand for a missing value.
"""

from __future__ import annotations

LABEL = {label}
CLASSES = {classes}
COLUMNS = {columns}


def predict(row):
    """The row's class, or its number."""
    return _MODEL.prediction(_estimates(_MODEL.read(row)))

{other_functions}
def reasons(row):
    """The conditions that raised the row's estimate most, the strongest first."""
    return _MODEL.reasons(_MODEL.read(row))


def _estimates(row):
    """The probability of each of the CLASSES, or the predicted number and any quantiles."""
'''
_PROBABILITIES = '''
def predict_proba(row):
    """The probability of each class."""
    return dict(zip(CLASSES, _estimates(_MODEL.read(row))))

'''
_QUANTILES = '''
def quantiles(row):
    """The label's quantiles, by the names of their columns."""
    return dict(zip({names}, _estimates(_MODEL.read(row))[1:]))

'''
_BEFORE_RUNTIME = (
    "# The code from here on is the same for every model. The model's tables follow it."
)


def to_python(description: Description, most_reasons: int) -> str:
    require_size(description, "Python", MAX_LEAVES, MAX_ESTIMATES)
    schema, keys = description.schema, keys_of(description)
    opening = _OPENING.format(
        version=__version__,
        label=literal(schema.label.name),
        classes=literal(list(schema.classes)),
        columns=literal([schema.vector] if schema.vector else list(keys.values())),
        other_functions=_other_functions(description),
    )
    body = ["    return _MODEL.estimates(row)"]
    if _is_small_tree(description):
        body = list(NestedTree(description.trees[0], keys).lines())
    parts = [
        opening + "\n".join(body),
        f"{_BEFORE_RUNTIME}\n{_runtime()}",
        _tables(description, most_reasons),
    ]
    return "\n\n\n".join(parts) + "\n_MODEL = PlainModel(_TABLES)\n"


def _other_functions(description: Description) -> str:
    if description.target.decision:
        return _PROBABILITIES
    quantiles = description.estimate_names[1:]
    return _QUANTILES.format(names=literal(quantiles)) if quantiles else ""


def _is_small_tree(description: Description) -> bool:
    if description.rules or description.votes or description.leaf_count > MOST_NESTED_LEAVES:
        return False
    return bool(description.trees[0].branches.depths.max() <= MOST_NESTED_LEVELS)


def _runtime() -> str:
    source = files(__package__).joinpath("runtime.py").read_text("utf-8")
    return source.partition("from __future__ import annotations")[2].strip()


def _tables(description: Description, most_reasons: int) -> str:
    tables = scoring_tables(description)
    tables["trees"] = [nodes.all() for nodes in tables["trees"]]
    if not description.rules:
        tables["reasons"] = reason_table(description, most_reasons)
    if description.leaf_count > MOST_NESTED_LEAVES:
        return f"_TABLES = from_json({as_json(tables)!r})"
    return "\n".join(literal_lines(tables, "_TABLES = "))


_WIDTH = 100


def literal(value: Any) -> str:
    """On one line."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
    return repr(value)


def literal_lines(value: Any, lead: str = "", depth: int = 0) -> Iterator[str]:
    """A list or mapping that is too wide for a line gets one for each item."""
    indent, text, comma = "    " * depth, literal(value), "," if depth else ""
    items = list(value.values()) if isinstance(value, dict) else value
    is_nested = isinstance(items, list) and any(isinstance(item, list | dict) for item in items)
    if len(indent + lead + text) < _WIDTH or not is_nested:
        yield f"{indent}{lead}{text}{comma}"
        return
    yield f"{indent}{lead}{text[0]}"
    leads = [f"{literal(key)}: " for key in value] if isinstance(value, dict) else [""] * len(items)
    for item, own_lead in zip(items, leads, strict=True):
        yield from literal_lines(item, own_lead, depth + 1)
    yield f"{indent}{text[-1]}{comma}"


def as_json(value: Any) -> str:
    """For `runtime.from_json`. Python reads a large table far sooner from this than from source."""
    return json.dumps(_with_pairs(value), separators=(",", ":"))


def _with_pairs(value: Any) -> Any:
    if isinstance(value, ByCategory):
        return {"pairs": list(value.items())}
    if isinstance(value, dict):
        return {key: _with_pairs(item) for key, item in value.items()}
    return list(map(_with_pairs, value)) if isinstance(value, list) else value


class NestedTree:
    def __init__(self, tree: DescribedTree, keys: dict[int, str]) -> None:
        self._branches, self._outcomes, self._keys = tree.branches, tree.outcomes, keys
        self._schema = tree.wording.names.schema

    def lines(self, node_id: int = 0) -> Iterator[str]:
        """The body of a function of `row`, which returns the estimates."""
        indent = "    " * (1 + int(self._branches.depths[node_id]))
        if self._branches.is_leaf(node_id):
            yield f"{indent}{self._return(node_id)}"
            return
        ways, keyword = self._branches.ways(node_id), "if"
        if ways.missing is None:
            yield f"{indent}if {self._is_unknown(ways)}:"
            yield f"{indent}    return _MODEL.estimates_from({node_id}, row)  # It is shared."
            keyword = "elif"
        last = self._last(ways)
        for branch in self._branches.out_of(node_id):
            if branch.child != last:
                yield f"{indent}{keyword} {self._takes(branch, ways)}:{self._remark(branch)}"
                yield from self.lines(branch.child)
                keyword = "elif"
        yield f"{indent}else:"
        if last == node_id:  # No training row had the value here.
            yield f"{indent}    {self._return(node_id)}"
        else:
            yield from self.lines(last)

    def _last(self, ways: Ways) -> int:
        """The node for a row that meets no other branch's condition."""
        if ways.cuts or ways.missing is not None:
            return ways.other
        has_route_for_all = len(ways.by_code) == self._schema.features[ways.feature].code_count
        return max(ways.shares) if has_route_for_all else ways.other

    def _cell(self, ways: Ways) -> str:
        return f"row[{self._keys[ways.feature]!r}]"

    def _is_unknown(self, ways: Ways) -> str:
        return f"{self._cell(ways)} {'is None' if ways.cuts else 'in (None, UNSEEN)'}"

    def _takes(self, branch: Branch, ways: Ways) -> str:
        cell, takes_missing = self._cell(ways), branch.child == ways.missing
        if not ways.cuts:
            column = self._schema.features[ways.feature]
            values = column.values_of(sorted(branch.condition.codes or ()))
            listed = [*map(literal, values), *(["None"] if takes_missing else [])]
            if len(listed) == 1 and values:
                return f"{cell} == {listed[0]}"
            return f"{cell} in {{{', '.join(listed)}}}"
        cut = ways.cuts[branch.child - min(ways.shares)]
        if cut == math.inf and not takes_missing:
            return f"{cell} is not None"
        comparison = f"{cell} <= {literal(cut)}"
        if ways.missing is None:
            return comparison
        return (
            f"{cell} is None or {comparison}"
            if takes_missing
            else f"{cell} is not None and {comparison}"
        )

    def _remark(self, branch: Branch) -> str:
        """Dates and times are compared as numbers."""
        feature, up_to = branch.condition.feature, branch.condition.up_to
        if up_to is None or self._schema.features[feature].kind == NUMBER:
            return ""
        return f"  # {self._schema.decode(feature, up_to)}"

    def _return(self, node_id: int) -> str:
        outcomes, remark = self._outcomes, f"node {node_id}"
        if outcomes.target.decision:
            remark += f": {outcomes.predictions.item(node_id)!r}"
        return f"return {literal(outcomes.estimates[node_id].tolist())}  # {remark}"
