"""Draws for rows that have the same features.

A table of a few categories holds few different rows. If all copies of one drew alike, a model
would never see whole parts of its data, and would be judged on just those. So the copies of a
common row are numbered, and each has a draw of its own. The first few still draw alike, so that
a row which was delivered twice is not on both sides.
"""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from ..._algorithm.jit import Array
from ..._backends.spark.expressions import TEMPORARY
from .draws import local_copy_draws, spark_copy_draw

_DRAWN_ALIKE = 3
_MOST_COMMON_ROWS = 2000  # Rarer ones draw alike, so that the driver can list the others.
_MOST_IN_ONE_TASK = 10_000_000
_NUMBER, _PARTITION = f"{TEMPORARY}copy", f"{TEMPORARY}partition"


def _least_copies(rows: int) -> int:
    return max(_DRAWN_ALIKE + 1, rows // _MOST_COMMON_ROWS)


def local_copies_apart(draws: Array, label_draws: Array, order_draws: Array) -> Array:
    """The draws, of which those of later copies are new. The last only orders them."""
    rows = pd.DataFrame({"draw": draws, "label": label_draws, "order": order_draws})
    common = rows[rows.groupby("draw")["draw"].transform("size") >= _least_copies(len(rows))]
    numbers = common.sort_values("order", kind="stable").groupby(["draw", "label"]).cumcount() + 1
    later = numbers[numbers > _DRAWN_ALIKE]
    places, apart = later.index.to_numpy(), draws.copy()
    apart[places] = local_copy_draws(draws[places], label_draws[places], np.asarray(later, float))
    return apart


def spark_copies_apart(table: DataFrame, draw: str, label_draw: str, order_draw: str) -> DataFrame:
    """As `local_copies_apart`, for the column `draw` and two expressions."""
    counts = table.groupBy(draw).count().where(F.col("count") > _DRAWN_ALIKE)
    commonest = counts.orderBy(F.desc("count")).limit(2 * _MOST_COMMON_ROWS).collect()
    least = _least_copies(table.count()) if commonest else 0
    common = {value: copies for value, copies in commonest if copies >= least}
    if not common:
        return table
    # One task cannot number so many, and with so many it does not matter which are held out.
    too_many = [value for value, copies in common.items() if copies > _MOST_IN_ONE_TASK]
    partition = F.when(F.expr(_is_among(draw, too_many)), F.spark_partition_id())
    copies = Window.partitionBy(draw, F.expr(label_draw), _PARTITION).orderBy(F.expr(order_draw))
    is_common, own_draw = _is_among(draw, list(common)), spark_copy_draw(draw, label_draw, _NUMBER)
    numbered = (
        table.where(is_common)
        .withColumn(_PARTITION, partition)
        .withColumn(_NUMBER, F.row_number().over(copies))
        .withColumn(draw, F.expr(f"if({_NUMBER} > {_DRAWN_ALIKE}, {own_draw}, {draw})"))
        .drop(_PARTITION, _NUMBER)
    )
    return table.where(f"not {is_common}").union(numbered)


def _is_among(draw: str, values: list[float]) -> str:
    listed = ", ".join(f"{value!r}D" for value in values)
    return f"({draw} in ({listed}))" if values else "false"
