"""Running a function of some cells over a table's rows, for one more column."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column as SparkColumn
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf

from ..._data.blocks import Cells, Layout
from .expressions import Expressions
from .packing import pack, unpack
from .shipping import shipped

_PACKED_TYPES = {
    "numbers": pa.list_(pa.float64()),
    "texts": pa.binary(),
    "nothing": pa.int32(),
    "vector": pa.struct(
        {
            "type": pa.int8(),
            "size": pa.int32(),
            "indices": pa.list_(pa.int32()),
            "values": pa.list_(pa.float64()),
        }
    ),
}


def score_column(
    expressions: Expressions,
    layout: Layout,
    compute: Callable[[Cells], Mapping[str, pa.Array]],
    fields: Mapping[str, str],
) -> SparkColumn:
    """A struct of the `fields` that `compute` gives. Only the layout's columns leave the JVM."""
    packed = pack(expressions, layout)
    names = list(packed)

    def score(*columns: pa.Array) -> pa.StructArray:
        computed = compute(unpack(pa.table(list(columns), names), layout))
        return pa.StructArray.from_arrays([computed[name] for name in fields], list(fields))

    struct = ", ".join(f"{name} {kind}" for name, kind in fields.items())
    numbers = (role for role, own in layout.roles.items() if not expressions.is_written(own))
    known_types = _PACKED_TYPES | {role.param: pa.float64() for role in numbers}
    types = [known_types.get(name, pa.string()) for name in names]
    function = _vectorised(score, types, struct, expressions.table.sparkSession)
    return function(*map(F.expr, packed.values()))


def _from_pandas(cells: "pd.Series[Any] | pd.DataFrame", kind: pa.DataType) -> pa.Array:
    if isinstance(cells, pd.Series):
        return pa.array(cells, kind, from_pandas=True)
    parts = [_from_pandas(cells[field.name], field.type) for field in kind]
    return pa.StructArray.from_arrays(parts, fields=list(kind))


def _vectorised(
    score: Callable[..., pa.StructArray], types: list[pa.DataType], struct: str, spark: SparkSession
) -> Callable[..., SparkColumn]:
    def through_pandas(*columns: "pd.Series[Any] | pd.DataFrame") -> pd.DataFrame:
        scored = score(*map(_from_pandas, columns, types))
        return pd.DataFrame(pa.RecordBatch.from_struct_array(scored).to_pandas())

    # Spark tells the kind of a function by its annotations. Before 4.1 it has none for Arrow.
    decorator: Any  # Neither one's stubs allow a function whose annotations are set here.
    if hasattr(F, "arrow_udf"):
        function, decorator = shipped(score, spark), F.arrow_udf
        function.__annotations__ = {"arguments": pa.Array, "return": pa.Array}
    else:
        function, decorator = shipped(through_pandas, spark), pandas_udf
        function.__annotations__ = {"arguments": pd.Series, "return": pd.DataFrame}
    return cast(Callable[..., SparkColumn], decorator(function, struct))
