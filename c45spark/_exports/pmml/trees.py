"""A tree or a rule set as a TreeModel, which takes a row down one path."""

from collections import deque
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from ..._model.branches import Branch
from ..._model.conditions import Condition
from ..._model.description import DescribedRules, DescribedTree, Description, Outcomes
from .expressions import element
from .fields import all_of, known, or_unknown, predicate

MOST_NESTED = 40  # Parsers recurse, so below this depth a subtree's leaves are listed flat.
NO_LEAF = -1


def tree_model(root: Element, *header: Element, has_classes: bool = True) -> Element:
    function = function_name(has_classes)
    return element("TreeModel", *header, root, functionName=function, missingValueStrategy="none")


def function_name(has_classes: bool) -> str:
    return "classification" if has_classes else "regression"


def mining_schema(inputs: list[str], label: str | None = None) -> Element:
    target = [] if label is None else [element("MiningField", name=label, usageType="target")]
    return element("MiningSchema", *target, *(element("MiningField", name=name) for name in inputs))


def rule_nodes(description: Description, rules: DescribedRules) -> Element:
    """PMML's own RuleSet has no probabilities."""
    children = (
        _leaf(rules.outcomes, rule, all_of(description, conditions))
        for rule, conditions in enumerate(rules.conditions)
    )
    return element("Node", element("True"), *children, id="rules")


class TreeNodes:
    """Each node at which a row can end has its estimates. They hold if the row is not shared."""

    def __init__(self, description: Description, tree: DescribedTree) -> None:
        self._description = description
        self._branches, self._outcomes = tree.branches, tree.outcomes

    def root(self) -> Element:
        return self._node(0, element("True"))

    def end(self, node_id: int, condition: Element) -> Element:
        return _leaf(self._outcomes, node_id, condition)

    def ways(self, test: int) -> Iterator[Branch]:
        """Its branches. One more leads to the test itself, if a row can end there."""
        yield from self._branches.out_of(test)
        if stranded := self._stranded(test):
            yield Branch(test, test, stranded, 0.0)

    def entry(self, way: Branch, takes_shared: bool) -> Element:
        """What a row must meet to go that way."""
        if way.condition.missing is not None:
            return predicate(self._description, way.condition)
        if takes_shared:
            return or_unknown(self._description, way.condition)
        return self._whole([way.condition], frozenset([way.condition.feature]))

    def _node(self, node_id: int, condition: Element) -> Element:
        branches = self._branches
        if branches.is_leaf(node_id):
            return self.end(node_id, condition)
        if branches.depths[node_id] >= MOST_NESTED:
            return self._test(node_id, condition, self._ends_below(node_id))
        last = branches.otherwise(node_id) if branches.placing_tests[node_id] else None
        children = []
        for way in self.ways(node_id):
            if way.child != last:
                child = self.end if way.child == node_id else self._node
                children.append(child(way.child, self.entry(way, takes_shared=way.share == 1)))
        if last is not None:
            children.append(self._node(last, element("True")))
        return self._test(node_id, condition, children)

    def _test(self, test: int, condition: Element, children: Iterable[Element]) -> Element:
        return element("Node", condition, *children, id=test)

    def _ends_below(self, top: int) -> Iterator[Element]:
        """Each node at which a row can end, with the conditions on its way."""
        branches = self._branches
        merged, waiting = branches.conditions_from(top), deque([(top, frozenset[int]())])
        while waiting:
            node_id, shared = waiting.popleft()
            if branches.is_leaf(node_id):
                yield self.end(node_id, self._whole(merged(node_id), shared))
                continue
            if not branches.placing_tests[node_id]:
                shared |= {int(branches.features[node_id])}
            if stranded := self._stranded(node_id):
                yield self.end(node_id, self._whole([*merged(node_id), stranded], shared))
            waiting += [(child, shared) for child in branches.children(node_id)]

    def _stranded(self, test: int) -> Condition | None:
        column = self._description.schema.features[self._branches.features[test]]
        return self._branches.stranded(test, column.code_count)

    def _whole(self, conditions: list[Condition], shared: frozenset[int]) -> Element:
        """The row meets the conditions, and has a known value in each of those features."""
        checks = [known(self._description.schema, feature) for feature in sorted(shared)]
        decided = [each._replace(missing=bool(each.missing)) for each in conditions]
        return all_of(self._description, decided, *checks)


class LeafIds(TreeNodes):
    """The score is the id of the node where a row ends, or NO_LEAF if the row is shared."""

    def end(self, node_id: int, condition: Element) -> Element:
        return element("Node", condition, score=node_id)

    def _test(self, test: int, condition: Element, children: Iterable[Element]) -> Element:
        return element("Node", condition, *children, self.end(NO_LEAF, element("True")))


def _leaf(outcomes: Outcomes, node_id: int, condition: Element) -> Element:
    estimates, classes = outcomes.estimates[node_id].tolist(), outcomes.target.label.categories
    if not outcomes.target.decision:
        return element("Node", condition, id=node_id, score=estimates[0])
    rows = float(outcomes.weights[node_id]) or 1.0  # Some evaluators divide by it.
    distributions = (
        element(
            "ScoreDistribution",
            value=value,
            recordCount=rows * probability,
            probability=probability,
        )
        for value, probability in zip(classes, estimates, strict=True)
    )
    return element(
        "Node",
        condition,
        *distributions,
        id=node_id,
        score=classes[outcomes.labels[node_id]],
        recordCount=rows,
    )
