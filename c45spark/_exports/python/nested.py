"""A small tree as nested conditions on the table's own names."""

import math
from collections.abc import Iterator

from ..._model.branches import Branch, Ways
from ..._model.description import DescribedTree
from ..._model.schema import NUMBER
from .literals import literal


class NestedTree:
    def __init__(self, tree: DescribedTree, keys: dict[int, str]) -> None:
        self._branches, self._outcomes, self._keys = tree.branches, tree.outcomes, keys
        self._schema = tree.outcomes.schema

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
                yield f"{indent}{keyword} {self._takes(branch, ways)}:{self._remark(ways)}"
                yield from self.lines(branch.child)
                keyword = "elif"
        yield f"{indent}else:"
        if last == node_id:  # No training row had the value here.
            yield f"{indent}    {self._return(node_id)}"
        else:
            yield from self.lines(last)

    def _last(self, ways: Ways) -> int:
        """The node for a row that meets no other branch's condition."""
        if ways.threshold is not None or ways.missing is not None:
            return ways.other
        has_route_for_all = len(ways.by_code) == self._schema.features[ways.feature].code_count
        return max(ways.shares) if has_route_for_all else ways.other

    def _cell(self, ways: Ways) -> str:
        return f"row[{self._keys[ways.feature]!r}]"

    def _is_unknown(self, ways: Ways) -> str:
        return f"{self._cell(ways)} {'in (None, UNSEEN)' if ways.threshold is None else 'is None'}"

    def _takes(self, branch: Branch, ways: Ways) -> str:
        cell, takes_missing = self._cell(ways), branch.child == ways.missing
        if ways.threshold is None:
            column = self._schema.features[ways.feature]
            values = column.values_of(sorted(branch.condition.codes or ()))
            listed = [*map(literal, values), *(["None"] if takes_missing else [])]
            if len(listed) == 1 and values:
                return f"{cell} == {listed[0]}"
            return f"{cell} in {{{', '.join(listed)}}}"
        if ways.threshold == math.inf and not takes_missing:
            return f"{cell} is not None"
        comparison = f"{cell} <= {literal(ways.threshold)}"
        if ways.missing is None:
            return comparison
        return (
            f"{cell} is None or {comparison}"
            if takes_missing
            else f"{cell} is not None and {comparison}"
        )

    def _remark(self, ways: Ways) -> str:
        """Dates and times are compared as numbers."""
        if ways.threshold in (None, math.inf) or self._schema.features[ways.feature].kind == NUMBER:
            return ""
        return f"  # {self._schema.decode(ways.feature, ways.threshold or 0)}"

    def _return(self, node_id: int) -> str:
        outcomes, remark = self._outcomes, f"node {node_id}"
        if not self._schema.regression:
            remark += f": {self._schema.classes[outcomes.labels[node_id]]!r}"
        return f"return {literal(outcomes.estimates[node_id].tolist())}  # {remark}"
