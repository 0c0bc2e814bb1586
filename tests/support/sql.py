"""Models and rows for checking SQL against `predictProba`, on any database."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    C45RuleClassifier,
    CARTClassifier,
    CARTRegressor,
)

from . import local
from .tables import ODD_VALUES

CASES = [
    "c45",
    "subset",
    "regression",
    "rules",
    "learned",
    "learned means",
    "boosted",
    "forest",
    "large",
    "deep",
]
ODD_NAME = 'it\'s a "名字", `odd`\\'
TYPES = {ODD_NAME: "string", "x": "double", "day": "date", "at": "timestamp_ntz", "flag": "boolean"}


def odd_rows(seed, rows=500):
    random = np.random.default_rng(seed)
    kinds, steps = random.integers(0, len(ODD_VALUES), rows), random.integers(0, 20, (2, rows))
    table = pd.DataFrame(
        {
            ODD_NAME: np.array(ODD_VALUES)[kinds],
            "x": random.normal(size=rows).round(1),
            "day": [date(2024, 1, 1) + timedelta(int(step)) for step in steps[0]],
            "at": pd.Series(
                [datetime(2024, 1, 1) + timedelta(seconds=step / 8) for step in steps[1]],
                dtype=object,
            ),
            "flag": random.random(rows) < 0.5,
        }
    )
    score = kinds % 3 + table.x + (steps[0] > 9) + (steps[1] > 5) + table.flag
    table = table.astype(object).mask(random.random(table.shape) < 0.1, None)
    return table.assign(label=np.array(ODD_VALUES[:3])[np.digitize(score, [2, 3.5])], score=score)


def sql_case(name):
    """A model, and rows with nulls, NaN, infinities and unseen categories, with their types."""
    if name in ("large", "deep"):
        model = local.noise_model(6600) if name == "large" else local.chain_model(2000)
        assert model.numLeaves > 2000
        values = np.random.default_rng(1).normal(size=(40, model.numFeatures)) * (
            1 if name == "large" else 1000
        )
        rows = pd.DataFrame(values, columns=model.featureNames).astype(object)
        rows.iloc[:3, 0] = [None, np.nan, np.inf]
        return model, rows, dict.fromkeys(rows, "double")
    learner = {
        "c45": C45Classifier(pruning="none"),
        "subset": CARTClassifier(maxDepth=5, minCategoryWeight=48),
        "regression": CARTRegressor(labelCol="score", maxDepth=4),
        "rules": C45RuleClassifier(),
        "learned": C45Classifier(missing="learned", pruning="none"),
        "learned means": CARTRegressor(labelCol="score", missing="learned", maxDepth=5),
        "boosted": BoostedC45Classifier(trials=3, maxDepth=3),
        "forest": C45ForestClassifier(numTrees=9, maxDepth=2),
    }[name]
    rows = odd_rows(1, 150)[list(TYPES)]
    rows.iloc[:10, 0], rows.iloc[5:20, 1] = "never seen", [np.nan, np.inf, -np.inf] * 5
    model = learner.setFeatureCols(list(TYPES)).fit(odd_rows(0))
    return model.calibrate(odd_rows(2)) if name == "forest" else model, rows, TYPES


def assert_scored_as_the_model(model, rows, names, scored):
    """`scored` has the columns id, the features, and the outputs."""
    scored = pd.DataFrame(sorted(map(tuple, scored), key=lambda row: row[0]), columns=names)
    assert names[: len(rows.columns) + 1] == ["id", *rows.columns]
    if not hasattr(model, "classes"):
        np.testing.assert_allclose(scored["prediction"], model.predict(rows))
        return
    assert scored["predictedLabel"].tolist() == model.predict(rows).tolist()
    expected = model.predictProba(rows)
    np.testing.assert_allclose(
        scored[[f"probability_{value}" for value in model.classes]], expected, atol=1e-12
    )


def run_on(connection, dialect, marker, model, rows, types):
    """Create, fill and score a table through a DB-API connection."""
    spelled = {"string": "text", "double": "float8", "timestamp_ntz": "timestamp"}
    columns = ", ".join(
        f'"{name.replace(chr(34), chr(34) * 2)}" {spelled.get(kind, kind)}'
        for name, kind in types.items()
    )
    cursor = connection.cursor()
    cursor.execute(f'create table "my rows" (id int, {columns})')
    cursor.executemany(
        f'insert into "my rows" values ({", ".join([marker] * (len(types) + 1))})',
        list(rows.itertuples(name=None)),
    )
    cursor.execute(model.toSQL("my rows", dialect))
    assert_scored_as_the_model(
        model, rows, [column[0] for column in cursor.description], cursor.fetchall()
    )
