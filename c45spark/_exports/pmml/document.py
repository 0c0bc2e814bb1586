"""The document around a model: its columns, and its outputs."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, indent, tostring

from ..._errors import InputError
from ..._model.description import Description
from ..._schema.columns import value_text
from ..._version import __version__
from ..._words import free_name
from ..limits import require_plain_columns, require_size
from .expressions import element, row
from .fields import data_field, derived_fields, label_field, label_type
from .models import Chain, mining_schema, rule_nodes, tree_model, tree_nodes

MAX_LEAVES, MAX_ESTIMATES = 100_000, 500_000
_NAMESPACE = "http://www.dmg.org/PMML-4_4"


def to_pmml(description: Description) -> str:
    require_plain_columns(description, "PMML")
    require_size(description, "PMML", MAX_LEAVES, MAX_ESTIMATES)
    if any(tree.branches.shares_rows for tree in description.trees):
        raise InputError(
            "This model shares a row with a missing value among the branches, as C4.5 does, and "
            "PMML cannot state that exactly. Train with missing='learned', or use toONNX or "
            "toPython."
        )
    schema = description.schema
    fields = [label_field(schema.label)]
    fields += (data_field(schema.features[feature]) for feature in description.inputs)
    derived = [
        each for feature in description.inputs for each in derived_fields(description, feature)
    ]
    transformations = [element("TransformationDictionary", *derived)] if derived else []
    document = element(
        "PMML",
        element("Header", element("Application", name="c45spark", version=__version__)),
        element("DataDictionary", *fields, numberOfFields=len(fields)),
        *transformations,
        _model(description),
        xmlns=_NAMESPACE,
        version="4.4",
    )
    indent(document, " ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, "unicode")}\n'


def _model(description: Description) -> Element:
    schema = description.schema
    inputs = [schema.features[feature].name for feature in description.inputs]
    if description.votes:
        chain = Chain(description, description.votes)
        return chain.model(_output(description, inputs, chain))
    if description.rules:
        root = rule_nodes(description, description.rules)
    else:
        root = tree_nodes(description, description.trees[0])
    header = mining_schema(inputs, schema.label.name), _output(description, inputs, None)
    return tree_model(root, *header, has_classes=bool(description.target.decision))


def _output(description: Description, inputs: list[str], chain: Chain | None) -> Element:
    schema, decision = description.schema, description.target.decision
    taken = {*inputs, schema.label.name}
    name = free_name("predictedLabel" if decision else description.estimate_names[0], taken)
    optype = "categorical" if decision else "continuous"
    fields = [
        element(
            "OutputField",
            name=name,
            optype=optype,
            dataType=label_type(schema.label),
            feature="predictedValue",
        )
    ]
    for label, value in enumerate(schema.classes):
        common = {
            "name": free_name(f"probability({value_text(value)})", taken),
            "optype": "continuous",
            "dataType": "double",
        }
        if chain:
            fields.append(
                element(
                    "OutputField", chain.probability(label), **common, feature="transformedValue"
                )
            )
        else:
            fields.append(element("OutputField", **common, feature="probability", value=value))
    if not decision and len(description.estimate_names) > 1:
        fields += _quantile_fields(description, taken)
    return element("Output", *fields)


def _quantile_fields(description: Description, taken: set[str]) -> Iterator[Element]:
    """A node of PMML has one score, so each quantile is looked up by the leaf."""
    [outcomes], leaf = description.outcomes, free_name("leaf", taken)
    yield element(
        "OutputField", name=leaf, optype="categorical", dataType="string", feature="entityId"
    )
    for column, name in enumerate(description.estimate_names[1:], 1):
        rows = (
            row(leaf=str(node), value=repr(float(outcomes.estimates[node, column])))
            for node in outcomes.leaf_ids.tolist()
        )
        lookup = element(
            "MapValues",
            element("FieldColumnPair", field=leaf, column="leaf"),
            element("InlineTable", *rows),
            outputColumn="value",
            dataType="double",
        )
        yield element(
            "OutputField",
            lookup,
            name=free_name(name, taken),
            optype="continuous",
            dataType="double",
            feature="transformedValue",
        )
