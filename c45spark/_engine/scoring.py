"""Running a function of a model's encoded values over a table's rows."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column as SparkColumn
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf

from .._algorithm.jit import Array
from .._model.fitted import Fitted
from .._model.schema import Column
from .expressions import Source
from .shipping import shipped

Outputs = Callable[[Array], dict[str, pa.Array]]


def score_column(
    source: Source, fitted: Fitted, outputs: Outputs, fields: dict[str, str]
) -> SparkColumn:
    """A struct of the `fields` that `outputs` computes. Only tested features leave the JVM."""
    features = fitted.schema.features
    used = fitted.used_features
    inputs = [F.expr(source.value(features[feature])) for feature in used] or [F.lit(0)]

    def score(*columns: pa.Array) -> pa.StructArray:
        values = np.empty((len(features), len(columns[0])))
        for feature, cells in zip(used, columns, strict=False):
            values[feature] = _encode(features[feature], cells)
        computed = outputs(values)
        return pa.StructArray.from_arrays([computed[name] for name in fields], list(fields))

    struct = ", ".join(f"{name} {kind}" for name, kind in fields.items())
    return _vectorised(score, struct, source.table.sparkSession)(*inputs)


def _encode(column: Column, cells: pa.Array) -> Array:
    return column.encode(cells) if column.is_categorical else cells.to_numpy(zero_copy_only=False)


def _vectorised(
    score: Callable[..., pa.StructArray], struct: str, spark: SparkSession
) -> Callable[..., SparkColumn]:
    def through_pandas(*columns: Any) -> Any:
        kinds = (pa.float64() if column.dtype.kind in "fi" else pa.string() for column in columns)
        return pa.RecordBatch.from_struct_array(score(*map(pa.array, columns, kinds))).to_pandas()

    # Spark tells the kind of a function by its annotations. Before 4.1 it has none for Arrow.
    decorator: Any
    if hasattr(F, "arrow_udf"):
        function, decorator = shipped(score, spark), F.arrow_udf
        function.__annotations__ = {"arguments": pa.Array, "return": pa.Array}
    else:
        function, decorator = shipped(through_pandas, spark), pandas_udf
        function.__annotations__ = {"arguments": pd.Series, "return": pd.DataFrame}
    return cast(Callable[..., SparkColumn], decorator(function, struct))
