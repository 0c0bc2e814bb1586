"""Every param, grouped by the estimators and models that have it."""

from pyspark.ml.param.shared import HasWeightCol

from .checks import (
    CLASS,
    CLASS_WEIGHTS,
    COSTS,
    DIRECTIONS,
    DISPLAY_NAMES,
    FEATURE_SUBSET,
    FRACTION,
    NAMES,
    NOT_NEGATIVE,
    ORDERS,
    POSITIVE,
    SWITCH,
    TEXT,
    THRESHOLDS,
    number,
    one_of,
    whole,
)
from .settings import HasSettings, Setting

MOST_TREES = 1000


class TableParams(HasSettings, HasWeightCol):  # OneVsRest passes weights only to such a class.
    labelCol = Setting("label", TEXT, "the column to predict")
    featureCols = Setting(None, NAMES, "the feature columns; unset means every other column")
    excludeCols = Setting([], NAMES, "columns that are not features")
    categoricalCols = Setting([], NAMES, "numeric columns that hold codes, or the label")
    weightCol = Setting(None, TEXT, "the column of row weights")
    maxCategories = Setting(10_000, whole(1, 1_000_000), "a column with more values is refused")
    minCategoryWeight = Setting(0.0, NOT_NEGATIVE, "rarer values are pooled into one")
    maxBins = Setting(255, whole(2), "the most bins of a continuous feature at large nodes")
    scratchDir = Setting(None, TEXT, "a folder for working data, used in place of Spark's cache")
    numPartitions = Setting(
        None, whole(1, 100_000), "the tasks of a pass; unset sizes them by rows"
    )


class VectorParams(TableParams):
    featuresCol = Setting(None, TEXT, "an MLlib vector column, in place of featureCols")


class ValidationParams(VectorParams):
    """With those above, all that a Dataset takes."""

    validationIndicatorCol = Setting(None, TEXT, "a boolean column that marks held-out rows")
    orderedCols = Setting(None, ORDERS, "categories that are cut like numbers, lowest value first")


class GrowthParams(VectorParams):
    minInstancesPerNode = Setting(
        2, POSITIVE, "the least weight of at least two branches of a test"
    )
    maxDepth = Setting(None, whole(0), "the most tests on a path; 0 is a single leaf")
    minWeightFractionPerNode = Setting(
        0.0,
        number("from 0 to 0.5", lambda value: 0 <= value <= 0.5),
        "as minInstancesPerNode, as a share of all weight",
    )
    minInfoGain = Setting(0.0, NOT_NEGATIVE, "the least gain of a test")
    minGainRatio = Setting(0.0, NOT_NEGATIVE, "the least gain ratio of a test")
    categoricalSplit = Setting(
        "multiway", one_of("multiway", "subset", "binary"), "how categories become branches"
    )
    categoryCost = Setting(
        0.0, NOT_NEGATIVE, "the bits that a test pays for each category it places"
    )
    minFragment = Setting(
        None,
        number("from 0 to 1", lambda value: 0 <= value <= 1),
        "the least part of a row with a missing value that enters a branch; "
        "unset means 0 up to 50,000 rows, and then 0.25",
    )
    thresholdStyle = Setting(
        "observed", one_of("observed", "midpoint", "round"), "where thresholds lie"
    )
    seed = Setting(45, whole(-(2**63) + 1, 2**63 - 1), "decides which rows are held out or sampled")
    displayNames = Setting(None, DISPLAY_NAMES, "what views and reasons call the columns")
    handleInvalid = Setting(
        "error",
        one_of("error", "keep"),
        "refuse a value that differs from a known one only in its spelling, or keep it as unseen",
    )
    predictionCol = Setting("prediction", TEXT, "output: the prediction as a double")
    leafCol = Setting("", TEXT, "output: the id of the leaf, or of the rule that fired")
    pathCol = Setting("", TEXT, "output: the conditions that the row met")


class ClassParams(GrowthParams):
    criterion = Setting(
        "gain_ratio", one_of("gain_ratio", "gain", "gini"), "how tests are compared"
    )
    confidenceFactor = Setting(
        0.25,
        number("above 0 and up to 1", lambda value: 0 < value <= 1),
        "pessimistic pruning cuts more when this is lower",
    )
    collapse = Setting(True, SWITCH, "undo tests that save no training errors")
    smoothing = Setting(0.0, NOT_NEGATIVE, "a pseudo-count for each class's probability")
    classWeights = Setting(None, CLASS_WEIGHTS, "'balanced', or a factor for each class's rows")
    costMatrix = Setting(
        None, COSTS, "predict the class of least expected cost; [actual][predicted]"
    )
    thresholds = Setting(
        None, THRESHOLDS, "predict the class of greatest probability over threshold"
    )
    positiveClass = Setting(
        None, CLASS, "the class whose rate views show; unset means true, 1 or the rarer of two"
    )
    predictedLabelCol = Setting("predictedLabel", TEXT, "output: the class, in the label's type")
    probabilityCol = Setting("probability", TEXT, "output: the probability of each class")
    rawPredictionCol = Setting(
        "rawPrediction", TEXT, "output: the probabilities again, for evaluators"
    )
    labelIndexCol = Setting("labelIndex", TEXT, "output: the label, coded as the prediction is")


class TreeParams(GrowthParams, ValidationParams):
    pruning = Setting(
        "pessimistic",
        one_of("pessimistic", "pep", "reduced_error", "cost_complexity", "none"),
        "how the grown tree is cut back",
    )
    missing = Setting(
        "fractional",
        one_of("fractional", "learned"),
        "share a row with a missing value among the branches, or learn one branch for it",
    )
    ccpAlpha = Setting(None, NOT_NEGATIVE, "the cost of a leaf; unset picks it on held-out rows")
    validationFraction = Setting(0.1, FRACTION, "the share of rows held out, if none are marked")
    maxLeaves = Setting(None, whole(1), "the most leaves of the tree")
    growth = Setting(
        "full",
        one_of("full", "best_first"),
        "grow a whole tree and prune it, or grow best first to maxLeaves",
    )
    monotone = Setting(None, DIRECTIONS, "1 or -1: the prediction may only rise or fall with these")
    shrinkage = Setting(0.0, NOT_NEGATIVE, "the weight of its parent in a node's estimate")
    reasonsCol = Setting("", TEXT, "output: the conditions that raise the row's prediction most")
    numReasons = Setting(4, whole(1), "the most reasons of a row")
    contributionsCol = Setting("", TEXT, "output: a map of each feature's Shapley value")
    localRows = Setting(
        None,
        whole(0, 2**63 - 1),
        "nodes of at most this many rows are finished exactly in one task; "
        "unset means 250,000, or fewer past 100 features",
    )
    maxMemoryInMB = Setting(128, whole(1), "the size of the histograms of one pass")


class ClassificationTreeParams(ClassParams, TreeParams):
    subtreeRaising = Setting(
        True, SWITCH, "let pessimistic pruning replace a test by its largest branch"
    )
    leafPenalty = Setting(0.5, NOT_NEGATIVE, "the errors that 'pep' pruning adds for each leaf")


class BoostingParams(ClassificationTreeParams):
    trials = Setting(None, whole(1, MOST_TREES), "the most trees that boosting grows")
    learningRate = Setting(
        None,
        number("above 0 and up to 1", lambda value: 0 < value <= 1),
        "how fast boosting moves weight to the rows that it gets wrong",
    )


class ForestParams(ClassificationTreeParams):
    numTrees = Setting(None, whole(1, MOST_TREES), "the trees of a forest")
    featureSubsetStrategy = Setting(None, FEATURE_SUBSET, "how many features a forest's node tries")


class RegressionTreeParams(TreeParams):
    criterion = Setting("squared_error", one_of("squared_error"), "how tests are compared")


class RuleParams(ClassParams):
    sampleRows = Setting(
        100_000, whole(1, 200_000), "the most distinct rows that rules are made from"
    )


class SelectorParams(TableParams):
    numTopFeatures = Setting(50, whole(1), "how many features to keep")
