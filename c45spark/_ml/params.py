"""Every param, in groups, and the groups that each estimator and model has."""

from .._targets import METRICS
from .._training.config import HISTOGRAM_MB
from .checked_params import CheckedParam, param_group
from .checks import (
    ARM,
    CLASS,
    CLASS_WEIGHTS,
    COSTS,
    DIRECTIONS,
    DISPLAY_NAMES,
    FEATURE_SUBSET,
    FRACTION,
    GAP,
    NAMES,
    NOT_NEGATIVE,
    ORDERS,
    POSITIVE,
    QUANTILES,
    STRING,
    SWITCH,
    THRESHOLDS,
    number,
    one_of,
    whole,
)

MOST_TREES = 1000
OF_THE_CLUSTER = ("scratchDir", "numPartitions", "maxMemoryInMB")  # They change no model.


_COLUMNS = param_group(
    labelCol=CheckedParam("label", STRING, "the column to predict"),
    featureCols=CheckedParam(None, NAMES, "the feature columns; unset means every other column"),
    excludeCols=CheckedParam([], NAMES, "columns that are not features"),
    categoricalCols=CheckedParam(
        [], NAMES, "columns whose every value is a category, or the label"
    ),
    weightCol=CheckedParam(None, STRING, "how much each row matters, in any unit"),
    countCol=CheckedParam(None, STRING, "how many identical rows each row stands for"),
    groupCol=CheckedParam(
        None, STRING, "rows that share its value are drawn together, and count as one group"
    ),
    timeCol=CheckedParam(None, STRING, "a date, time or number: the latest rows are held out"),
    gap=CheckedParam(None, GAP, "with timeCol: what lies unused before the held-out rows"),
    maxCategories=CheckedParam(
        10_000, whole(1, 1_000_000), "a column with more has its rare values pooled"
    ),
    minCategoryWeight=CheckedParam(0.0, NOT_NEGATIVE, "rarer values are pooled into one"),
    maxBins=CheckedParam(255, whole(2), "the most bins of a continuous feature at large nodes"),
    scratchDir=CheckedParam(
        None, STRING, "a folder for working data, used in place of Spark's cache"
    ),
    numPartitions=CheckedParam(
        None, whole(1, 100_000), "the tasks of a pass; unset sizes them by rows"
    ),
)
_VECTOR = param_group(
    featuresCol=CheckedParam(None, STRING, "an MLlib vector column, in place of featureCols"),
)
_MARKS_AND_ORDERS = param_group(
    validationIndicatorCol=CheckedParam(None, STRING, "a boolean column that marks held-out rows"),
    orderedCols=CheckedParam(
        None, ORDERS, "categories that are cut like numbers, lowest value first"
    ),
)
_GROWTH = param_group(
    minInstancesPerNode=CheckedParam(
        2, POSITIVE, "the least weight of at least two branches of a test"
    ),
    maxDepth=CheckedParam(None, whole(0), "the most tests on a path; 0 is a single leaf"),
    minWeightFractionPerNode=CheckedParam(
        1e-7,
        number("from 0 to 0.5", lambda value: 0 <= value <= 0.5),
        "as minInstancesPerNode, as a share of all weight",
    ),
    minInfoGain=CheckedParam(0.0, NOT_NEGATIVE, "the least gain of a test"),
    minGainRatio=CheckedParam(0.0, NOT_NEGATIVE, "the least gain ratio of a test"),
    categoricalSplit=CheckedParam(
        "multiway", one_of("multiway", "subset", "binary"), "how categories become branches"
    ),
    categoryCost=CheckedParam(
        0.0, NOT_NEGATIVE, "the bits that a test pays for each category it places"
    ),
    minFragment=CheckedParam(
        None,
        number("from 0 to 1", lambda value: 0 <= value <= 1),
        "the least part of a row with a missing value that enters a branch; "
        "unset means 0 up to 50,000 rows, and then 0.25",
    ),
    thresholdStyle=CheckedParam(
        "observed", one_of("observed", "midpoint", "round"), "where thresholds lie"
    ),
    seed=CheckedParam(
        45, whole(-(2**63) + 1, 2**63 - 1), "decides which rows are held out or sampled"
    ),
    displayNames=CheckedParam(None, DISPLAY_NAMES, "what views and reasons call the columns"),
    handleInvalid=CheckedParam(
        "match",
        one_of("match", "error", "keep"),
        "a value that differs from a known one only in its spelling: is that one, is refused, or "
        "is kept as unseen",
    ),
    predictionCol=CheckedParam("prediction", STRING, "output: the prediction as a double"),
    leafCol=CheckedParam("", STRING, "output: the id of the leaf, or of the rule that fired"),
    pathCol=CheckedParam("", STRING, "output: the conditions that the row met"),
)
_CLASSES = param_group(
    criterion=CheckedParam(
        "gain_ratio", one_of("gain_ratio", "gain", "gini"), "how tests are compared"
    ),
    confidenceFactor=CheckedParam(
        0.25,
        number("above 0 and up to 1", lambda value: 0 < value <= 1),
        "pessimistic pruning cuts more when this is lower",
    ),
    collapse=CheckedParam(True, SWITCH, "undo tests that save no training errors"),
    smoothing=CheckedParam(0.0, NOT_NEGATIVE, "a pseudo-count for each class's probability"),
    classWeights=CheckedParam(None, CLASS_WEIGHTS, "'balanced', or a factor for each class's rows"),
    costMatrix=CheckedParam(
        None, COSTS, "prune by cost, and predict the cheapest class; [actual][predicted]"
    ),
    thresholds=CheckedParam(
        None, THRESHOLDS, "predict the class of greatest probability over threshold"
    ),
    positiveClass=CheckedParam(
        None, CLASS, "the class whose rate views show; unset means true, 1 or the rarer of two"
    ),
    predictedLabelCol=CheckedParam(
        "predictedLabel", STRING, "output: the class, in the label's type"
    ),
    probabilityCol=CheckedParam("probability", STRING, "output: the probability of each class"),
    classProbabilityCols=CheckedParam(
        False, SWITCH, "output: on Spark too, a plain column for each class's probability"
    ),
    rawPredictionCol=CheckedParam(
        "rawPrediction", STRING, "output: the probabilities again, for evaluators"
    ),
    labelIndexCol=CheckedParam(
        "labelIndex", STRING, "output: the label, coded as the prediction is"
    ),
)
_TREE = param_group(
    pruning=CheckedParam(
        "pessimistic",
        one_of("pessimistic", "pep", "reduced_error", "cost_complexity", "none"),
        "how the grown tree is cut back",
    ),
    missing=CheckedParam(
        "fractional",
        one_of("fractional", "learned"),
        "share a row with a missing value among the branches, or learn one branch for it",
    ),
    ccpAlpha=CheckedParam(
        None, NOT_NEGATIVE, "the cost of a leaf; unset picks it on held-out rows"
    ),
    validationFraction=CheckedParam(
        0.1, FRACTION, "the share of rows held out, if none are marked"
    ),
    maxLeaves=CheckedParam(None, whole(1), "the most leaves of the tree"),
    growth=CheckedParam(
        "full",
        one_of("full", "best_first"),
        "grow a whole tree and prune it, or grow best first to maxLeaves",
    ),
    monotone=CheckedParam(
        None, DIRECTIONS, "1 or -1: the prediction may only rise or fall with these"
    ),
    shrinkage=CheckedParam(
        0.0,
        NOT_NEGATIVE,
        "the weight of its parent in a node's estimate; unset, a number's noise decides",
    ),
    reasonsCol=CheckedParam(
        "", STRING, "output: the conditions on the row's path that raise its estimate most"
    ),
    numReasons=CheckedParam(4, whole(1), "the most reasons of a row"),
    contributionsCol=CheckedParam("", STRING, "output: a map of each feature's Shapley value"),
    localRows=CheckedParam(
        None,
        whole(0, 2**63 - 1),
        "nodes of at most this many rows are finished exactly in one task; "
        "unset means 250,000, or fewer past 100 features",
    ),
    maxMemoryInMB=CheckedParam(
        HISTOGRAM_MB, whole(1), "a task's memory for the histograms of a level"
    ),
)
_PRUNING_BY_ERRORS = param_group(
    subtreeRaising=CheckedParam(
        True, SWITCH, "let pessimistic pruning replace a test by its largest branch"
    ),
    leafPenalty=CheckedParam(0.5, NOT_NEGATIVE, "the errors that 'pep' pruning adds for each leaf"),
)
_BOOSTING = param_group(
    trials=CheckedParam(None, whole(1, MOST_TREES), "the most trees that boosting grows"),
    learningRate=CheckedParam(
        None,
        number("above 0 and up to 1", lambda value: 0 < value <= 1),
        "how fast boosting moves weight to the rows that it gets wrong",
    ),
)
_FOREST = param_group(
    numTrees=CheckedParam(None, whole(1, MOST_TREES), "the trees of a forest"),
    featureSubsetStrategy=CheckedParam(
        None, FEATURE_SUBSET, "how many features a forest's node tries"
    ),
)
_REGRESSION = param_group(
    criterion=CheckedParam("squared_error", one_of("squared_error"), "how tests are compared"),
)
_EXPOSURE = param_group(
    exposureCol=CheckedParam(
        None, STRING, "the time or amount at risk; the label counts events, and a leaf gives a rate"
    ),
)
_RANGES = param_group(
    quantiles=CheckedParam(None, QUANTILES, "quantiles of the label that each leaf also gives"),
)
_EXPERIMENT = param_group(
    treatmentCol=CheckedParam(None, STRING, "the column of an experiment's arms"),
    control=CheckedParam(None, ARM, "the untreated arm; unset is 0, false, or the one other value"),
    treatment=CheckedParam(None, ARM, "the treated arm; unset is 1, true, or the one other value"),
    propensityCol=CheckedParam(
        None, STRING, "each row's chance of treatment, if it was not the same for all"
    ),
)
_RULES = param_group(
    sampleRows=CheckedParam(
        100_000, whole(1, 200_000), "the most distinct rows that rules are made from"
    ),
)
_SELECTION = param_group(
    numTopFeatures=CheckedParam(50, whole(1), "how many features to keep"),
)

EVALUATOR_PARAMS = param_group(
    metricName=CheckedParam("accuracy", one_of(*METRICS), "the figure, named as in the summaries"),
    predictionCol=CheckedParam(
        None, STRING, "which prediction, if several models scored the table"
    ),
    weightCol=CheckedParam(
        None, STRING, "the column of row weights; unset is the model's own, and '' none"
    ),
    countCol=CheckedParam(None, STRING, "the same for the column of row counts"),
)
SELECTOR_PARAMS = _COLUMNS | _SELECTION
_TABLE = _COLUMNS | _VECTOR | _MARKS_AND_ORDERS
DATASET_PARAMS = _TABLE | _EXPOSURE | _EXPERIMENT
RULE_PARAMS = _COLUMNS | _VECTOR | _GROWTH | _CLASSES | _RULES
_NUMBER_TREE = _TABLE | _GROWTH | _TREE | _REGRESSION
REGRESSION_TREE_PARAMS = _NUMBER_TREE | _EXPOSURE | _RANGES
UPLIFT_PARAMS = _NUMBER_TREE | _EXPERIMENT | {"positiveClass": _CLASSES["positiveClass"]}
CLASSIFICATION_TREE_PARAMS = _TABLE | _GROWTH | _CLASSES | _TREE | _PRUNING_BY_ERRORS
BOOSTING_PARAMS = CLASSIFICATION_TREE_PARAMS | _BOOSTING
FOREST_PARAMS = CLASSIFICATION_TREE_PARAMS | _FOREST


def is_for_sklearn(name: str) -> bool:
    """scikit-learn's estimators have no param that names one column, or that only Spark uses."""
    return not name.endswith("Col") and name not in (
        "scratchDir",
        "numReasons",
        "quantiles",
        "classProbabilityCols",
    )
