"""Running a function of a model's encoded values over a table's rows."""

from collections.abc import Callable
from typing import Any, cast

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column as SparkColumn
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf

from ..._algorithm.jit import Array
from ..._data.encoding import ScoringEncoder
from .expressions import Source
from .packing import pack, unpack
from .shipping import shipped

Outputs = Callable[[Array], dict[str, pa.Array]]

_PACKED_TYPES = {
    "numbers": pa.list_(pa.float64()),
    "texts": pa.list_(pa.string()),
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
    source: Source, encoder: ScoringEncoder, outputs: Outputs, fields: dict[str, str]
) -> SparkColumn:
    """A struct of the `fields` that `outputs` computes. Only tested features leave the JVM."""
    packed = pack(source, encoder.layout)
    names = list(packed)

    def score(*columns: pa.Array) -> pa.StructArray:
        computed = outputs(encoder.values(unpack(pa.table(list(columns), names), encoder.layout)))
        return pa.StructArray.from_arrays([computed[name] for name in fields], list(fields))

    struct = ", ".join(f"{name} {kind}" for name, kind in fields.items())
    types = [_PACKED_TYPES[name] for name in names]
    return _vectorised(score, types, struct, source.table.sparkSession)(
        *map(F.expr, packed.values())
    )


def _from_pandas(cells: Any, kind: pa.DataType) -> pa.Array:
    if isinstance(cells, pd.Series):
        return pa.array(cells, kind, from_pandas=True)
    parts = [_from_pandas(cells[field.name], field.type) for field in kind]
    return pa.StructArray.from_arrays(parts, fields=list(kind))


def _vectorised(
    score: Callable[..., pa.StructArray], types: list[pa.DataType], struct: str, spark: SparkSession
) -> Callable[..., SparkColumn]:
    def through_pandas(*columns: Any) -> Any:
        return pa.RecordBatch.from_struct_array(
            score(*map(_from_pandas, columns, types))
        ).to_pandas()

    # Spark tells the kind of a function by its annotations. Before 4.1 it has none for Arrow.
    decorator: Any
    if hasattr(F, "arrow_udf"):
        function, decorator = shipped(score, spark), F.arrow_udf
        function.__annotations__ = {"arguments": pa.Array, "return": pa.Array}
    else:
        function, decorator = shipped(through_pandas, spark), pandas_udf
        function.__annotations__ = {"arguments": pd.Series, "return": pd.DataFrame}
    return cast(Callable[..., SparkColumn], decorator(function, struct))
