"""The other learners, each with the preparation that raw columns need."""

from typing import Any

import pandas as pd
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import Imputer, StringIndexer, VectorAssembler
from pyspark.ml.regression import DecisionTreeRegressor
from pyspark.sql import DataFrame


def fit_mllib(
    table: DataFrame, depth: int, impurity: str = "entropy", bins: int = 32, impute: bool = False
) -> PipelineModel:
    numbers = [name for name in table.columns if name.startswith("x")]
    texts = [name for name in table.columns if name.startswith("c")]
    indexes = [f"{name}_index" for name in texts]
    learner = DecisionTreeRegressor if impurity == "variance" else DecisionTreeClassifier
    stages: list[Any] = [
        StringIndexer(
            inputCols=texts, outputCols=indexes, handleInvalid="keep" if impute else "error"
        ),
        *([Imputer(inputCols=numbers, outputCols=numbers)] if impute else []),
        VectorAssembler(inputCols=numbers + indexes, outputCol="features"),
        learner(maxDepth=depth, impurity=impurity, maxBins=bins, cacheNodeIds=depth > 10, seed=1),
    ]
    return Pipeline(stages=stages).fit(table)


def as_codes(table: pd.DataFrame) -> pd.DataFrame:
    """The features, with c0 to c7 as numbers."""
    codes = {name: table[name].str[1:].astype(int) for name in table if str(name).startswith("c")}
    return table.drop(columns="label").assign(**codes)  # type: ignore[arg-type]


def fit_sklearn(table: pd.DataFrame) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    learner = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=1)
    return learner.fit(as_codes(table), table["label"])


def fit_ydf(table: pd.DataFrame) -> Any:
    import ydf

    ydf.verbose(0)
    return ydf.CartLearner(label="label").train(table)
