"""The benchmark table and its variants, generated once and kept as Parquet."""

from dataclasses import astuple, dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

_SIGNAL = (
    "x0 * x1 + sin(2 * x2) + 0.7 * abs(x3) - 0.5 + 0.5 * x4 + 0.3 * x5 "
    "+ 0.6 * (k0 % 3 - 1) + 0.8 * int(k1 < 3) * x6 + 0.7 * noise"
)
_ROWS_PER_FILE = 250_000


@dataclass(frozen=True)
class Shape:
    """Normal columns x0, x1, ... and text columns c0 to c7. The label is the sign of a signal."""

    rows: int = 2_000_000
    numbers: int = 20
    values: int = 8  # of c0; the other text columns have 8
    missing: float = 0.0
    label: str = "sign"
    files: int = 0
    seed: int = 1


_LABELS = {
    "sign": f"int({_SIGNAL} > 0)",
    "number": _SIGNAL,
    "questions": f"{_SIGNAL} + int(k8 < 100) * x7",
    # Each of 60 rare flags decides the label, so each test peels 0.5% of the rows off.
    "peeling": f"if(k8 < 60, 1, int({_SIGNAL} > 3))",
}


def table(spark: SparkSession, folder: Path, shape: Shape) -> DataFrame:
    path = folder / "-".join(map(str, astuple(shape)))
    if not (path / "_SUCCESS").exists():
        _generate(spark, shape).write.mode("overwrite").parquet(str(path))
    return spark.read.parquet(str(path))


def _generate(spark: SparkSession, shape: Shape) -> DataFrame:
    # Spark adds the partition's number to a seed, so seeds lie far apart.
    seeds = iter(range(shape.seed * 10**9, 10**12, 10**4))
    sizes = [shape.values, *[8] * 7, 200]
    drawn = spark.range(
        shape.rows, numPartitions=shape.files or -(-shape.rows // _ROWS_PER_FILE)
    ).selectExpr(
        *(f"randn({next(seeds)}L) as x{place}" for place in range(shape.numbers)),
        *(f"int(rand({next(seeds)}L) * {size}) as k{place}" for place, size in enumerate(sizes)),
        f"randn({next(seeds)}L) as noise",
    )
    columns = {f"x{place}": f"x{place}" for place in range(shape.numbers)}
    columns |= {f"c{place}": f"concat('v', k{place})" for place in range(8)}
    if shape.label == "peeling":
        columns |= {f"x_flag{place}": f"double(k8 = {place})" for place in range(60)}
    if shape.label == "questions":
        columns |= {"arm": "int(k8 < 100)", "years": "(1 + k8 % 10) / 10"}
        columns["events"] = f"int((1 + k8 % 10) / 10 * abs({_SIGNAL}))"
    if shape.missing:
        columns = {
            name: f"if(rand({next(seeds)}L) < {shape.missing}, null, {text})"
            for name, text in columns.items()
        }
    return drawn.selectExpr(
        *(f"{text} as {name}" for name, text in columns.items()), f"{_LABELS[shape.label]} as label"
    )
