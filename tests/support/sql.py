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
    CompactTreeRegressor,
    UpliftTree,
)

from . import local
from .exports import with_missing_codes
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
    *(f"{name}, with codes" for name in ("c45", "learned", "rules", "forest")),
    *("rates", "ranges", "effects", "bands"),
    "large",
    "deep",
]
ODD_NAME = 'it\'s a "名字", `odd`\\'
TYPES = {ODD_NAME: "string", "x": "double", "day": "date", "at": "timestamp_ntz", "flag": "boolean"}

# Cells that stand for a missing value, and those codes as a model holds them.
CODES = {
    ODD_NAME: {"it's not\\known": "it's not\\known"},
    "x": {-999.0: -999, 99.9: 99.9},
    "day": {date(1900, 1, 1): -25_567.0, date.max: 2_932_896.0},
    "at": {datetime.min: -62_135_596_800e6, datetime.max: 253_402_300_800e6},
}
# Every name that a query makes, some in another case.
OWN_NAMES = [
    *("conditions", "Leaf", "leaf_", "PREDICTEDLABEL", "prediction", "probability_True"),
    *("c45spark_source", "C45spark_row", "c45spark_left", "c45spark__right", "unused"),
    *("tested", "scored", "decided", "enough", "leaf0", "leaf1", "f0", "m0", "p0", "p1"),
]
NAMED_LEARNERS = {
    "one leaf each": C45Classifier(missing="learned", pruning="none"),
    "shared": C45Classifier(maxDepth=4),
    "means": CARTRegressor(missing="learned", maxDepth=4),
    "rules": C45RuleClassifier(),
    "forest": C45ForestClassifier(numTrees=2),
}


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
    if name.endswith(", with codes"):
        model, rows, types = sql_case(name.removesuffix(", with codes"))
        for column, codes in CODES.items():
            gaps = rows.index[rows[column].isna()]
            for place, cell in enumerate(codes):
                rows.loc[gaps[place::3], column] = cell
        held = {column: tuple(codes.values()) for column, codes in CODES.items()}
        return with_missing_codes(model, held), rows, types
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
        "bands": C45Classifier(maxDepth=0),
        "rates": CompactTreeRegressor(labelCol="events", exposureCol="years"),
        "ranges": CompactTreeRegressor(labelCol="score", quantiles=[0.1, 0.9]),
        "effects": UpliftTree(labelCol="score", treatmentCol="arm", minInstancesPerNode=10),
    }[name]
    rows = odd_rows(1, 150)[list(TYPES)]
    rows.iloc[:10, 0], rows.iloc[5:20, 1] = "never seen", [np.nan, np.inf, -np.inf] * 5
    table = odd_rows(0)
    roles = {"years": 1 + table.index % 3 / 4, "arm": table.index % 2}
    table = table.assign(events=2 * np.digitize(table.score, [2, 3.5]), **roles)
    model = learner.setFeatureCols(list(TYPES)).fit(table)
    if name == "bands":
        model = model.split(0, table, "x", at=[-0.5, 0, 0.7]).grow(table, maxDepth=3)
    return model.calibrate(odd_rows(2)) if name == "forest" else model, rows, TYPES


def assert_scored_as_the_model(model, rows, names, scored):
    """`scored` has the columns id, the features, and the outputs."""
    scored = pd.DataFrame(sorted(map(tuple, scored), key=lambda row: row[0]), columns=names)
    assert names[: len(rows.columns) + 1] == ["id", *rows.columns]
    rows = rows.copy()
    for column in set(CODES) & set(rows):
        rows.loc[[cell in CODES[column] for cell in rows[column]], column] = None
    if not hasattr(model, "classes"):
        expected = model.transform(rows).drop(columns=list(rows))
        np.testing.assert_allclose(scored[list(expected)], expected)
        return
    assert scored["predictedLabel"].tolist() == model.predict(rows).tolist()
    expected = model.predictProba(rows)
    np.testing.assert_allclose(
        scored[[f"probability_{value}" for value in model.classes]], expected, atol=1e-12
    )


def own_names_case(learner):
    """A model, and rows whose columns have all the names that its query would use."""
    cells = np.random.default_rng(0).integers(0, 4, (500, len(OWN_NAMES))) / 1
    rows, total = pd.DataFrame(cells, columns=OWN_NAMES), cells.sum(axis=1)
    labels = total if learner == "means" else total > np.median(total)
    return NAMED_LEARNERS[learner].fit(rows.assign(label=labels)), rows


def assert_no_name_twice(model, rows, names, scored):
    """`scored` has the columns id, the features, and the outputs."""
    assert len({name.lower() for name in names}) == len(names)
    scored = pd.DataFrame(sorted(map(tuple, scored)), columns=names)
    np.testing.assert_array_equal(scored[OWN_NAMES], rows)
    if hasattr(model, "classes"):
        assert scored["predictedLabel_"].tolist() == model.predict(rows).tolist()
        np.testing.assert_allclose(scored["probability__true"], model.predictProba(rows)[:, 1])
    else:
        np.testing.assert_allclose(scored["prediction_"], model.predict(rows))
        assert names[-2:] == ["leaf__", "conditions_"]


def run_on(connection, dialect, marker, model, rows, types, check=assert_scored_as_the_model):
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
    check(model, rows, [column[0] for column in cursor.description], cursor.fetchall())
