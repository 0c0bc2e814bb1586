"""A tree or a rule set as a TreeModel, and an ensemble as a chain: its vote, then the decision.

Evaluators break a tie of votes each in their own way, so the decision is spelled out.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..._model.calibration import Calibration
from ..._model.description import DescribedRules, DescribedTree, Description, Outcomes, Votes
from ..._targets.target import Decision
from .expressions import apply, element, field
from .fields import all_of, own_prefix, predicate

MOST_NESTED = 40  # Parsers recurse, so below this depth a subtree's leaves are listed flat.


def tree_model(root: Element, *header: Element, has_classes: bool = True) -> Element:
    function = "classification" if has_classes else "regression"
    return element("TreeModel", *header, root, functionName=function, missingValueStrategy="none")


def tree_nodes(
    description: Description,
    tree: DescribedTree,
    node_id: int = 0,
    condition: Element | None = None,
) -> Element:
    branches = tree.branches
    condition = element("True") if condition is None else condition
    if branches.is_leaf(node_id):
        return _leaf(tree.outcomes, node_id, condition)
    if branches.depths[node_id] < MOST_NESTED:
        last = branches.otherwise(node_id)
        children = [
            tree_nodes(description, tree, branch.child, predicate(description, branch.condition))
            for branch in branches.out_of(node_id)
            if branch.child != last
        ]
        children.append(tree_nodes(description, tree, last))
    else:
        leaves, conditions = branches.leaves_below(node_id), branches.conditions_from(node_id)
        children = [
            _leaf(tree.outcomes, leaf, all_of(description, conditions(leaf))) for leaf in leaves
        ]
    return element("Node", condition, *children, id=node_id)


def rule_nodes(description: Description, rules: DescribedRules) -> Element:
    """PMML's own RuleSet has no probabilities."""
    children = (
        _leaf(rules.outcomes, rule, all_of(description, conditions))
        for rule, conditions in enumerate(rules.conditions)
    )
    return element("Node", element("True"), *children, id="rules")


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


def mining_schema(inputs: list[str], label: str) -> Element:
    active = (element("MiningField", name=name) for name in inputs)
    return element("MiningSchema", element("MiningField", name=label, usageType="target"), *active)


class Chain:
    def __init__(self, description: Description, votes: Votes) -> None:
        self._description, self._votes = description, votes
        self._prefix = own_prefix(description.schema)
        self._schema, self._count = description.schema, len(description.schema.classes)
        self._inputs = [self._schema.features[feature].name for feature in description.inputs]

    def model(self, output: Element) -> Element:
        segments = (
            element("Segment", element("True"), each)
            for each in (self._vote(), self._decision(output))
        )
        chain = element("Segmentation", *segments, multipleModelMethod="modelChain")
        return element(
            "MiningModel", self._mining_schema(self._inputs), chain, functionName="classification"
        )

    def probability(self, label: int) -> Element:
        return field(self._names("probability")[label])

    def _names(self, kind: str) -> list[str]:
        return [f"{self._prefix}{kind}{label}" for label in range(self._count)]

    def _mining_schema(self, inputs: list[str]) -> Element:
        return mining_schema(inputs, self._schema.label.name)

    def _vote(self) -> Element:
        trees = zip(self._description.trees, self._votes.shares.tolist(), strict=True)
        segments = (
            element(
                "Segment",
                element("True"),
                tree_model(tree_nodes(self._description, tree), self._mining_schema(self._inputs)),
                weight=share,
            )
            for tree, share in trees
        )
        average = element("Segmentation", *segments, multipleModelMethod="weightedAverage")
        output = element("Output", *self._figures())
        return element(
            "MiningModel",
            self._mining_schema(self._inputs),
            output,
            average,
            functionName="classification",
        )

    def _figures(self) -> Iterator[Element]:
        """Each class's vote, probability and merit, and by how much that merit is enough."""
        for name, value in zip(self._names("vote"), self._schema.classes, strict=True):
            yield _figure(name, feature="probability", value=value)
        probabilities = list(map(field, self._names("vote")))
        if self._votes.calibration:
            yield from self._rates(self._votes.calibration)
            probabilities = self._shares_of_rates()
        yield from map(_computed, self._names("probability"), probabilities)
        yield from map(_computed, self._names("merit"), self._merits())
        best = apply("max", *map(field, self._names("merit")))
        yield _computed(f"{self._prefix}enough", apply("-", best, Decision.tie))
        for name, merit in zip(self._names("lead"), self._names("merit"), strict=True):
            yield _computed(name, apply("-", field(merit), field(f"{self._prefix}enough")))

    def _rates(self, calibration: Calibration) -> Iterator[Element]:
        for name, vote, scores, rates in zip(
            self._names("rate"), self._names("vote"), *calibration, strict=True
        ):
            points = (
                element("LinearNorm", orig=score, norm=rate)
                for score, rate in zip(scores, rates, strict=True)
            )
            yield _computed(
                name, element("NormContinuous", *points, field=vote, outliers="asExtremeValues")
            )

    def _shares_of_rates(self) -> list[Element]:
        names = self._names("rate")
        if self._count == 2:
            return [apply("-", 1, field(names[1])), field(names[1])]
        return [apply("/", field(name), apply("sum", *map(field, names))) for name in names]

    def _merits(self) -> Iterator[Element]:
        decision, names = self._description.target.decision, self._names("probability")
        matrix = decision.merits if decision else None
        if matrix is None:
            yield from map(field, names)
            return
        for column in matrix.T.tolist():
            terms = (
                apply("*", field(name), merit)
                for name, merit in zip(names, column, strict=True)
                if merit
            )
            yield apply("sum", 0, *terms)

    def _decision(self, output: Element) -> Element:
        """The first class whose merit is enough."""
        leads = self._names("lead")
        choices = (
            element(
                "Node",
                element("SimplePredicate", field=lead, operator="greaterOrEqual", value=0),
                score=value,
            )
            for lead, value in zip(leads, self._schema.classes, strict=True)
        )
        header = self._mining_schema([*leads, *self._names("probability")]), output
        return tree_model(element("Node", element("True"), *choices), *header)


def _figure(name: str, *expression: Element, **attributes: object) -> Element:
    return element(
        "OutputField",
        *expression,
        name=name,
        optype="continuous",
        dataType="double",
        isFinalResult=False,
        **attributes,
    )


def _computed(name: str, expression: Element) -> Element:
    return _figure(name, expression, feature="transformedValue")
