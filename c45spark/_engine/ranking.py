"""Each feature's best test at the root, from one histogram pass."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from .._algorithm.growing.histograms import FIRST_SUM
from .._algorithm.growing.levels import split_nodes
from .._algorithm.jit import Array
from .._algorithm.settings import TIE
from .levels import count_histograms, open_root
from .request import Request
from .table import TrainingTable, training_table


def rank_features(data: DataFrame, request: Request) -> pd.DataFrame:
    """Best first. A column with too many values to score comes last, with no scores."""
    with training_table(data, request) as table:
        table.report("ranking features")
        root, nodes = open_root(table), np.array([0])
        histograms = count_histograms(table, root, nodes)
    settings = table.learner.settings._replace(cuts_must_gain=False)  # poor cuts are listed too
    scores = split_nodes(root, nodes, histograms, table.bins, settings)[1][0]
    gains, infos = scores["gain"].clip(0), scores["split_info"]
    ratios = gains / np.maximum(infos, TIE)
    rows = [
        (
            table.schema.features[feature].name,
            *(gains[feature], infos[feature], ratios[feature]),
            _threshold(table, histograms[0], scores, feature),
            table.looks_like_id(feature),
        )
        for feature in np.argsort(-ratios.round(9), kind="stable")
    ]
    for column, values in zip(
        table.profile.layout.categorical, table.profile.categories, strict=True
    ):
        if values is None:
            rows.append((column.name, np.nan, np.nan, np.nan, np.nan, True))
    return pd.DataFrame(
        rows, columns=["feature", "gain", "splitInfo", "gainRatio", "threshold", "idLike"]
    )


def _threshold(table: TrainingTable, histogram: Array, scores: Array, feature: int) -> object:
    if table.schema.features[feature].is_categorical or scores["split_info"][feature] == 0:
        return np.nan
    offsets = table.bins.offsets
    entry_bins = np.nonzero(histogram[offsets[feature] : offsets[feature + 1], FIRST_SUM:])[0]
    return table.schema.decode(
        feature, table.bins.edges[feature][entry_bins[scores["cut"][feature]]]
    )
