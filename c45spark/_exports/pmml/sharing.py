"""A tree that shares rows, as averages within averages.

Each test is a weighted average, with a segment for each branch. A known value meets one segment,
whose weight then cancels. An unknown value meets all, and their weights are the shares.

A TreeModel has `weightedConfidence` for this, but JPMML refuses it, PMML4S gives no
probabilities with it, and it covers neither numbers nor costs.
"""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ..._model.conditions import Condition
from ..._model.description import DescribedTree, Description
from ..._schema.columns import Value
from .expressions import element, figure
from .fields import known_flag, predicate
from .trees import TreeNodes, function_name, mining_schema, tree_model

# A level nests three elements, and a strict XML parser stops at 100.
_MOST_LEVELS = 24


def average(segments: list[Element], *header: Element, has_classes: bool) -> Element:
    segmentation = element("Segmentation", *segments, multipleModelMethod="weightedAverage")
    return element("MiningModel", *header, segmentation, functionName=function_name(has_classes))


def estimate_figures(names: list[str], classes: Sequence[Value]) -> list[Element]:
    """Under those names, a model's probability of each class, or its number."""
    if not classes:
        return [figure(names[0], feature="predictedValue")]
    pairs = zip(names, classes, strict=True)
    return [figure(name, feature="probability", value=value) for name, value in pairs]


def repeating(names: list[str], classes: Sequence[Value], *header: Element) -> Element:
    """A model whose estimates are those fields."""
    terms = (element("NumericPredictor", name=name, coefficient=1) for name in names)
    if not classes:
        table = element("RegressionTable", *terms, intercept=0)
        return element("RegressionModel", *header, table, functionName="regression")
    tables = (
        element("RegressionTable", term, intercept=0, targetCategory=value)
        for term, value in zip(terms, classes, strict=True)
    )
    return element(
        "RegressionModel",
        *header,
        *tables,
        functionName="classification",
        normalizationMethod="simplemax",
    )


def shared_flags(description: Description) -> dict[int, str]:
    """The flags that the trees read, by feature."""
    features: set[int] = set()
    for branches, _, _ in description.trees:
        features.update(branches.features[~branches.placing_tests].tolist())
    flags = {each: known_flag(description.schema, each) for each in sorted(features) if each >= 0}
    return {feature: flag for feature, flag in flags.items() if flag}


def flag_model(description: Description, feature: int, flag: str) -> Element:
    """It lists the known categories once, so that no branch has to."""
    column = description.schema.features[feature]
    every = Condition(feature, codes=frozenset(range(column.code_count)))
    root = element(
        "Node",
        element("True"),
        element("Node", predicate(description, every), score=1),
        element("Node", element("True"), score=0),
    )
    output = element("Output", figure(flag, feature="predictedValue"))
    return tree_model(root, mining_schema([column.name]), output, has_classes=False)


class Part(NamedTuple):
    """The model of a node and all below it."""

    model: Element
    inputs: set[str]  # A model must name the fields that any model within it reads.
    height: int = 0


class SharingTree:
    """Its `pieces` must come before its `root` in a chain. Their outputs start with `prefix`."""

    def __init__(self, description: Description, tree: DescribedTree, prefix: str) -> None:
        self._schema, self._branches, self._prefix = description.schema, tree.branches, prefix
        self._nodes = TreeNodes(description, tree)
        self._has_classes = bool(description.target.decision)
        self.pieces: list[Element] = []
        parts: dict[int, Part] = {}
        for node_id in reversed(range(len(tree.branches.features))):  # Children come first.
            is_leaf = tree.branches.is_leaf(node_id)
            parts[node_id] = self._end(node_id) if is_leaf else self._test(node_id, parts)
        self.root = parts[0]

    def _end(self, node_id: int) -> Part:
        root, header = self._nodes.end(node_id, element("True")), self._mining_schema(set())
        return Part(tree_model(root, header, has_classes=self._has_classes), set())

    def _test(self, test: int, parts: dict[int, Part]) -> Part:
        feature = int(self._branches.features[test])
        inputs, height, segments = {self._schema.features[feature].name}, 0, []
        if not self._branches.placing_tests[test] and (flag := known_flag(self._schema, feature)):
            inputs.add(flag)
        for way in self._nodes.ways(test):
            part = self._end(test) if way.child == test else parts.pop(way.child)
            inputs, height = inputs | part.inputs, max(height, part.height + 1)
            # A branch with no share is met only alone, and then needs a weight that cancels.
            entry = self._nodes.entry(way, takes_shared=way.share > 0)
            segments.append(element("Segment", entry, part.model, weight=way.share or 1.0))
        header = self._mining_schema(inputs)
        if height < _MOST_LEVELS:
            return Part(average(segments, header, has_classes=self._has_classes), inputs, height)
        return self._set_apart(f"{self._prefix}{test}", segments, header)

    def _set_apart(self, name: str, segments: list[Element], header: Element) -> Part:
        """The test becomes a piece, and a model that repeats its outputs takes its place."""
        classes = self._schema.classes
        names = [f"{name}_{label}" for label in range(len(classes) or 1)]
        output = element("Output", *estimate_figures(names, classes))
        self.pieces.append(average(segments, header, output, has_classes=self._has_classes))
        return Part(repeating(names, classes, self._mining_schema({*names})), {*names})

    def _mining_schema(self, inputs: set[str]) -> Element:
        return mining_schema(sorted(inputs), self._schema.label.name)
