"""A role that no reader has heard of reaches the blocks."""

import numpy as np
import pandas as pd

from c45spark._backends.choosing import backend_for
from c45spark._backends.interface import Message, contents_of
from c45spark._data.blocks import Block, Layout
from c45spark._data.fields import ColumnSpec, choose_columns, role_columns
from c45spark._schema.roles import Role
from c45spark._targets.number import Number

AREA = Role("floorAreaCol", "areas", ("number",))
POLICY = Role("policyCol", "policies", ("text",), is_key=True)
CLAIMS = pd.DataFrame(
    {
        "age": [20.0, 30.0, 40.0, 50.0],
        "years": [0.5, 1.0, 0.25, 2.0],
        "policy": ["a", "b", "c", "b"],
        "label": [0.0, 1.0, 0.0, 3.0],
    }
)


def check_roles_travel(table):
    spec = ColumnSpec("label", roles={AREA: "years", POLICY: "policy"})
    with backend_for(table, None) as backend:
        schema = choose_columns(backend.fields, spec, Number.stats_kind)
        layout = Layout(schema, roles=role_columns(backend.fields, spec.roles))

        def as_blocks(partition, parts):
            return (Message(partition, Block.of(cells, layout)) for cells in parts)

        [block] = contents_of(backend.read(layout, as_blocks, 1).collect())
    assert [column.name for column in schema.features] == ["age"]
    later = block.take(np.argsort(block.numbers[0])[1:])
    assert later.roles[AREA].tolist() == [1.0, 0.25, 2.0]
    assert pd.factorize(later.roles[POLICY])[0].tolist() == [0, 1, 0]


def test_a_new_role_travels_in_memory():
    check_roles_travel(CLAIMS)


def test_a_new_role_travels_on_spark(spark):
    check_roles_travel(spark.createDataFrame(CLAIMS).coalesce(1))
