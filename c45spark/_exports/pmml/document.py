"""The document around a model: its columns, and its outputs."""

from xml.etree.ElementTree import Element, indent, tostring

from ..._model.description import Description
from ..._schema.columns import value_text
from ..._version import __version__
from ..._words import free_name
from ..limits import require_plain_columns, require_size
from .expressions import element, field, row
from .fields import data_field, derived_fields, label_field, label_type
from .models import Chain
from .trees import TreeNodes, mining_schema, rule_nodes, tree_model

MAX_LEAVES, MAX_ESTIMATES = 100_000, 500_000
_NAMESPACE = "http://www.dmg.org/PMML-4_4"


def to_pmml(description: Description) -> str:
    require_plain_columns(description, "PMML")
    require_size(description, "PMML", MAX_LEAVES, MAX_ESTIMATES)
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
    if description.votes or any(tree.branches.shares_rows for tree in description.trees):
        chain = Chain(description)
        return chain.model(_output(description, inputs, chain))
    if description.rules:
        root = rule_nodes(description, description.rules)
    else:
        root = TreeNodes(description, description.trees[0]).root()
    header = mining_schema(inputs, schema.label.name), _output(description, inputs, None)
    return tree_model(root, *header, has_classes=bool(description.target.decision))


def _output(description: Description, inputs: list[str], chain: Chain | None) -> Element:
    schema, names = description.schema, description.estimate_names
    taken = {*inputs, schema.label.name}
    leaf = free_name("leaf", taken)

    def output(name: str, source: Element | str, kind: str = "double", **more: object) -> Element:
        """`source` is an expression, or what PMML calls one of a model's own results."""
        expression, feature = (
            ([], source) if isinstance(source, str) else ([source], "transformedValue")
        )
        about = {"optype": "continuous", "dataType": kind, "feature": feature} | more
        return element("OutputField", *expression, name=free_name(name, taken), **about)

    if description.target.decision:
        kind = label_type(schema.label)
        fields = [output("predictedLabel", "predictedValue", kind, optype="categorical")]
        for label, value in enumerate(schema.classes):
            name = f"probability({value_text(value)})"
            fields.append(
                output(name, field(chain.estimates[label]))
                if chain
                else output(name, "probability", value=value)
            )
    else:
        fields = [output(names[0], "predictedValue")]
    if not description.votes:
        source = field(chain.leaf) if chain else "entityId"
        fields.append(output(leaf, source, "integer", optype="categorical"))
    if not description.target.decision:
        for column, name in enumerate(names[1:], 1):
            fields.append(output(name, _by_leaf(description, leaf, column)))
    return element("Output", *fields)


def _by_leaf(description: Description, leaf: str, column: int) -> Element:
    """A node of PMML has one score, so each further estimate is looked up by the leaf."""
    [outcomes] = description.outcomes
    rows = (
        row(leaf=str(node), value=repr(float(outcomes.estimates[node, column])))
        for node in outcomes.leaf_ids.tolist()
    )
    return element(
        "MapValues",
        element("FieldColumnPair", field=leaf, column="leaf"),
        element("InlineTable", *rows),
        outputColumn="value",
        dataType="double",
    )
