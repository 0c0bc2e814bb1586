"""A tree or a rule set as a TreeModel. A row takes the first child whose predicate is true."""

from xml.etree.ElementTree import Element

from ..._model.description import DescribedRules, DescribedTree
from ..._model.outcomes import Outcomes
from .expressions import element
from .fields import all_of, predicate

MOST_NESTED = 40  # Parsers recurse, so below this depth a subtree's leaves are listed flat.


def tree_model(root: Element, *header: Element, is_regression: bool = False) -> Element:
    function = "regression" if is_regression else "classification"
    return element("TreeModel", *header, root, functionName=function, missingValueStrategy="none")


def tree_nodes(tree: DescribedTree, node_id: int = 0, condition: Element | None = None) -> Element:
    branches, schema = tree.branches, tree.outcomes.schema
    condition = element("True") if condition is None else condition
    if branches.is_leaf(node_id):
        return _leaf(tree.outcomes, node_id, condition)
    if branches.depths[node_id] < MOST_NESTED:
        last = branches.otherwise(node_id)
        children = [
            tree_nodes(tree, branch.child, predicate(schema, branch.condition))
            for branch in branches.out_of(node_id)
            if branch.child != last
        ]
        children.append(tree_nodes(tree, last))
    else:
        leaves, conditions = branches.leaves_below(node_id), branches.conditions_from(node_id)
        children = [_leaf(tree.outcomes, leaf, all_of(schema, conditions(leaf))) for leaf in leaves]
    return element("Node", condition, *children, id=node_id)


def rule_nodes(rules: DescribedRules) -> Element:
    """PMML's own RuleSet has no probabilities."""
    schema = rules.outcomes.schema
    children = (
        _leaf(rules.outcomes, rule, all_of(schema, conditions))
        for rule, conditions in enumerate(rules.conditions)
    )
    return element("Node", element("True"), *children, id="rules")


def _leaf(outcomes: Outcomes, node_id: int, condition: Element) -> Element:
    estimates, classes = outcomes.estimates[node_id].tolist(), outcomes.schema.classes
    if outcomes.schema.regression:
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
