"""Each feature's best test at the root, from one histogram pass."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._algorithm.growing.histograms import Histogram, sum_of
from .._algorithm.jit import Array
from .._algorithm.settings import TIE
from .._data.completing import AN_ID
from .level_passes import LevelPasses
from .levels import first_top
from .training_set import TrainingSet


def rank_features(training: TrainingSet) -> pd.DataFrame:
    """Best first. An ID that was left out comes last, with no scores."""
    training.progress.report("ranking features")
    settings = training.learner.settings._replace(cuts_must_gain=False)  # poor cuts are listed too
    training = replace(training, learner=replace(training.learner, settings=settings))
    with LevelPasses(training) as passes:
        level = passes.score(first_top(training), np.array([0]), to_fetch=np.array([0]))
    scores, histogram = level.scores[0].candidates, sum_of([level.histograms[0]], passes.shape)
    gains, infos = scores["gain"].clip(0), scores["split_info"]
    ratios = gains / np.maximum(infos, TIE)
    rows = [
        (
            training.schema.features[feature].name,
            *(gains[feature], infos[feature], ratios[feature]),
            _threshold(training, histogram, scores, feature),
            training.table.looks_like_id(feature),
        )
        for feature in np.argsort(-ratios.round(9), kind="stable")
    ]
    for name, reason in training.schema.left_out.items():
        if reason == AN_ID:
            rows.append((name, np.nan, np.nan, np.nan, np.nan, True))
    return pd.DataFrame(
        rows, columns=["feature", "gain", "splitInfo", "gainRatio", "threshold", "idLike"]
    )


def _threshold(training: TrainingSet, histogram: Histogram, scores: Array, feature: int) -> object:
    if training.schema.features[feature].is_categorical or scores["split_info"][feature] == 0:
        return np.nan
    offsets = training.bins.offsets
    entry_bins = np.nonzero(histogram.sums[offsets[feature] : offsets[feature + 1]])[0]
    return training.schema.decode(
        feature, training.bins.edges[feature][entry_bins[scores["cut"][feature]]]
    )
