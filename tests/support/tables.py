"""Small tables with a known signal."""

import numpy as np
import pandas as pd

from c45spark._algorithm.routing import Rows
from c45spark._training.encoded_table import TaskBlocks

ODD_VALUES = [
    "it's",
    'say "hi"',
    "a,b",
    "two\nlines",
    "back\\slash\\",
    "<script>alert(1)</script>",
    "晴天",
    "${env:HOME}",
    "&amp;",
]


def mixed(rows=400, seed=0, missing=0.1):
    """Numbers, categories, missing values, weights and three classes."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": random.normal(size=rows).round(2),
            "count": random.integers(0, 12, rows).astype(float),
            "colour": random.choice(
                ["red", "green", "blue", "grey"], rows, p=[0.4, 0.3, 0.25, 0.05]
            ),
            "size": random.choice(["small", "large"], rows),
        }
    )
    score = table.x + (table.colour == "red") + (table["count"] > 7) + random.normal(0, 0.4, rows)
    table = table.mask(random.random(table.shape) < missing)
    table["weight"] = random.choice([0.5, 1.0, 2.3], rows)
    table["label"] = np.array(["low", "mid", "top"])[np.digitize(score, [0.2, 1.3])]
    return table


def to_spark(spark, table, schema=None):
    """With nulls for NaN. The rows stay in the JVM, which makes jobs quick."""
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return spark.createDataFrame(rows, schema or list(table.columns)).localCheckpoint()


def random_rows(seed, rows=80, classes=3, missing=0.15, weighted=True):
    """Encoded rows with three numbers and two categories, and the features' category counts."""
    random = np.random.default_rng(seed)
    numbers = [random.normal(size=rows).round(digits) for digits in (0, 1, 3)]
    values = np.array([*numbers, random.integers(0, 2, rows), random.integers(0, 5, rows)], float)
    score = values[0] + values[1] * values[3] + values[4] % 3 + random.normal(0, 0.8, rows)
    values[random.random(values.shape) < missing] = np.nan
    targets = np.digitize(score, np.linspace(-1, 3, classes + 1)[1:-1]) if classes else score
    weights = random.choice([0.5, 1.0, 2.25], rows) if weighted else np.ones(rows)
    return Rows(values, targets.astype(float), weights), [0, 0, 0, 2, 5]


def shape_of(model):
    """All that defines a tree, for comparing two fits."""
    nodes = model.nodes()
    rounded = nodes[["weight", "errors"]].round(5) + 0.0
    if hasattr(model, "classes"):
        rounded["prediction"] = nodes.prediction
        rounded["distribution"] = np.round(nodes.distribution.tolist(), 5).tolist()
    else:
        rounded["prediction"] = nodes.prediction.round(9) + 0.0
    tests = nodes[["parent", "feature", "threshold", "values"]]
    return tests.join(rounded).map(str).to_numpy().tolist()


def blocks_of(table):
    """An encoded table's blocks, as a pass reads them."""
    return list(TaskBlocks(table.blocks.collect(), table.keying))


def probabilities(scored):
    return np.array([row.probability.toArray() for row in scored.select("probability").collect()])


def written_csv(path, **options):
    """What `predict` wrote: one file, or Spark's folder of them."""
    parts = sorted(path.rglob("part-*")) if path.is_dir() else [path]
    return pd.concat(pd.read_csv(part, **options) for part in parts)
