"""The other learners, each with the preparation that raw columns need."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import DecisionTreeClassifier, RandomForestClassifier
from pyspark.ml.feature import Imputer, StringIndexer, VectorAssembler
from pyspark.ml.regression import DecisionTreeRegressor
from pyspark.sql import DataFrame

# A fitted peer in memory: its number of leaves, and a function from rows to probabilities.
Local = tuple[int, Callable[[pd.DataFrame], NDArray[Any]]]

_LEAST_LEAF_ROWS = 25


def fit_mllib(
    table: DataFrame, depth: int, impurity: str = "entropy", bins: int = 32, impute: bool = False
) -> PipelineModel:
    learner = DecisionTreeRegressor if impurity == "variance" else DecisionTreeClassifier
    tree = learner(maxDepth=depth, impurity=impurity, maxBins=bins, cacheNodeIds=depth > 10, seed=1)
    return Pipeline(stages=[*_to_vector(table, impute), tree]).fit(table)


def fit_mllib_forest(table: DataFrame, trees: int, depth: int) -> PipelineModel:
    forest = RandomForestClassifier(numTrees=trees, maxDepth=depth, seed=1)
    return Pipeline(stages=[*_to_vector(table, impute=False), forest]).fit(table)


def fit_xgboost(table: DataFrame, depth: int, rounds: int = 1) -> PipelineModel:
    """A round is one tree, or one for each class. It takes gaps and categories as they are."""
    from xgboost.spark import SparkXGBClassifier

    kinds = [kind for name, kind in table.dtypes if name != "label"]
    types = sorted(("c" if kind == "string" else "q" for kind in kinds), reverse=True)
    tree = SparkXGBClassifier(
        n_estimators=rounds,
        max_depth=depth,
        learning_rate=1 if rounds == 1 else 0.3,
        base_score=0.5,  # From a rare class's own share, a single round overshoots.
        num_workers=2,
        feature_types=types,
    )
    return Pipeline(stages=[*_to_vector(table, impute=False), tree]).fit(table)


def _to_vector(table: DataFrame, impute: bool) -> list[Any]:
    texts = [name for name, kind in table.dtypes if kind == "string"]
    numbers = [name for name in table.columns if name not in (*texts, "label")]
    indexes = [f"{name}_index" for name in texts]
    return [
        StringIndexer(inputCols=texts, outputCols=indexes, handleInvalid="keep"),
        *([Imputer(inputCols=numbers, outputCols=numbers)] if impute else []),
        VectorAssembler(inputCols=numbers + indexes, outputCol="features", handleInvalid="keep"),
    ]


def _as_categories(training: pd.DataFrame) -> Callable[[pd.DataFrame], pd.DataFrame]:
    texts = training.select_dtypes(exclude="number")
    known = {name: pd.Index(texts[name].dropna().unique()) for name in texts}

    def convert(rows: pd.DataFrame) -> pd.DataFrame:
        features = rows.drop(columns="label")
        for name, values in known.items():
            features[name] = pd.Categorical.from_codes(
                values.get_indexer(pd.Index(rows[name])), values
            )
        return features

    return convert


def fit_sklearn(table: pd.DataFrame) -> Local:
    """It has no categorical tests, so categories become their codes."""
    from sklearn.tree import DecisionTreeClassifier

    convert = _as_categories(table)

    def as_codes(rows: pd.DataFrame) -> Any:
        return convert(rows).apply(
            lambda cells: cells.cat.codes if cells.dtype == "category" else cells
        )

    learner = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=_LEAST_LEAF_ROWS, random_state=1
    )
    tree = learner.fit(as_codes(table), table["label"])
    return tree.get_n_leaves(), lambda rows: tree.predict_proba(as_codes(rows))


def fit_lightgbm(table: pd.DataFrame, boosted: bool = False) -> Local:
    """One tree of up to 1,024 leaves, or one for each class. `boosted` gives its 100 rounds."""
    from lightgbm import LGBMClassifier

    convert = _as_categories(table)
    one_tree: dict[str, Any] = {"n_estimators": 1, "num_leaves": 1024, "learning_rate": 1}
    # Without the last two, it diverges on rare classes.
    learner = LGBMClassifier(
        **{} if boosted else one_tree, verbose=-1, boost_from_average=boosted, reg_lambda=1
    )
    model = learner.fit(convert(table), table["label"])
    leaves = sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])
    return leaves, lambda rows: np.asarray(model.predict_proba(convert(rows)))


def fit_ydf(table: pd.DataFrame) -> Local:
    """Its CART, which prunes on held-out rows."""
    import ydf

    ydf.verbose(0)
    model = ydf.CartLearner(label="label", discretize_numerical_columns=True).train(table)
    order = np.argsort(list(map(int, model.label_classes())))

    def probabilities(rows: pd.DataFrame) -> NDArray[Any]:
        scores = model.predict(rows.drop(columns="label"))
        return np.asarray(np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores)[
            :, order
        ]

    return (model.num_nodes() + 1) // 2, probabilities
