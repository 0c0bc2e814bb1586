"""From params to the configs of a read and of a fit, refusing combinations that make no sense."""

from dataclasses import replace

from .._algorithm.learner import Pruning
from .._algorithm.settings import CRITERIA, NO_DEPTH_LIMIT, SPLIT_STYLES, Settings
from .._data.columns import ColumnSpec
from .._errors import InputError, warn
from .._training.config import DataConfig, FitConfig, GrowthConfig, Kind
from .checked_params import HasParams

BOOSTED, FOREST, RULES = "BoostedC45Classifier", "C45ForestClassifier", "C45RuleClassifier"
_CART = Settings(threshold_cost=False, scale_min_cases=False, cuts_must_gain=False)
_COMPACT = Settings(scale_min_cases=False)
# The settings that no param changes, by learner. Any other has C4.5's.
_FAMILIES = {
    "ID3Classifier": Settings(threshold_cost=False, scale_min_cases=False),
    "CARTClassifier": _CART,
    "CARTRegressor": _CART,
    FOREST: _CART,
    "CompactTreeClassifier": _COMPACT,
    "CompactTreeRegressor": _COMPACT,
}
_ONLY_FOR = {
    "confidenceFactor": ("pessimistic",),
    "leafPenalty": ("pep",),
    "validationFraction": ("reduced_error", "cost_complexity"),
}


def data_config(params: HasParams) -> DataConfig:
    value = params._value
    optional = params._values().get  # Not every estimator has these.
    vector = optional("featuresCol")
    if vector and value("featureCols") is not None:
        raise InputError("featuresCol and featureCols both name the features. Set only one.")
    columns = ColumnSpec(
        value("labelCol"),
        features=value("featureCols"),
        excluded=value("excludeCols"),
        categorical=value("categoricalCols"),
        vector=vector,
        weight=value("weightCol"),
        indicator=optional("validationIndicatorCol"),
        ordered=optional("orderedCols"),
        group=value("groupCol"),
        time=value("timeCol"),
    )
    return DataConfig(
        columns=columns,
        max_categories=value("maxCategories"),
        min_category_weight=value("minCategoryWeight"),
        max_bins=value("maxBins"),
        scratch=value("scratchDir"),
        partitions=value("numPartitions"),
    )


def fit_config(params: HasParams, learner: str) -> FitConfig:
    """`learner` is the name of an estimator's class."""
    value = params._value
    if learner == RULES:
        config = unpruned_config(params, Settings())
        growth = replace(config.growth, kind=Kind.RULES)
        return replace(config, growth=growth, sample_rows=value("sampleRows"))
    config = tree_config(params, learner)
    if learner == BOOSTED:
        return replace(config, growth=_for_boosting(params, config.growth))
    if learner == FOREST:
        return replace(config, growth=_for_forest(params, config.growth))
    return config


def _for_boosting(params: HasParams, growth: GrowthConfig) -> GrowthConfig:
    if params.isSet("validationFraction"):
        growth = replace(growth, validation_fraction=params._value("validationFraction"))
    return replace(
        growth,
        kind=Kind.BOOSTED,
        tree_count=params._value("trials"),
        learning_rate=params._value("learningRate"),
        boosted_costs=params._value("costMatrix"),
    )


def _for_forest(params: HasParams, growth: GrowthConfig) -> GrowthConfig:
    trees, subset = params._value("numTrees"), params._value("featureSubsetStrategy")
    if subset == "auto":
        subset = "sqrt" if trees > 1 else "all"
    return replace(growth, kind=Kind.FOREST, tree_count=trees, feature_subset=subset)


def unpruned_config(params: HasParams, family: Settings) -> FitConfig:
    value = params._value
    settings = family._replace(
        criterion=CRITERIA.index(value("criterion")),
        categorical_split=SPLIT_STYLES.index(value("categoricalSplit")),
        min_cases=float(value("minInstancesPerNode")),
        max_depth=NO_DEPTH_LIMIT if value("maxDepth") is None else value("maxDepth"),
        min_gain=value("minInfoGain"),
        min_gain_ratio=value("minGainRatio"),
        threshold_cost=family.threshold_cost and value("criterion") != "gini",  # a cost in bits
        midpoints=value("thresholdStyle") == "midpoint",
        round_thresholds=value("thresholdStyle") == "round",
        learned_missing=params.hasParam("missing") and value("missing") == "learned",
        category_cost=value("categoryCost"),
    )
    growth = GrowthConfig(
        settings=settings,
        counts_rows=not family.scale_min_cases,
        min_weight_fraction=value("minWeightFractionPerNode"),
        min_fragment=value("minFragment"),
        seed=value("seed"),
    )
    if params._is_regression:
        return FitConfig(
            growth=growth,
            pruning=Pruning("none", collapse=False),
            display_names=value("displayNames"),
        )
    return FitConfig(
        growth=replace(growth, class_weights=value("classWeights")),
        pruning=Pruning("none", value("collapse"), value("confidenceFactor")),
        costs=value("costMatrix"),
        smoothing=value("smoothing"),
        thresholds=value("thresholds"),
        positive_class=value("positiveClass"),
        display_names=value("displayNames"),
    )


def tree_config(params: HasParams, learner: str) -> FitConfig:
    """Of one of the learner's trees."""
    value, config = params._value, unpruned_config(params, _FAMILIES.get(learner, Settings()))
    method = "cost_complexity" if implies_pruning(params) else value("pruning")
    pruning = replace(
        config.pruning, method=method, alpha=value("ccpAlpha"), max_leaves=value("maxLeaves")
    )
    if params._is_regression:
        _check_regression(method, value("categoricalSplit"))
    else:
        pruning = replace(
            pruning, raising=value("subtreeRaising"), leaf_penalty=value("leafPenalty")
        )
    _check_pruning(params, pruning)
    growth = replace(
        config.growth,
        validation_fraction=value("validationFraction") if pruning.needs_held_out_rows else 0.0,
        local_rows=value("localRows"),
        histogram_bytes=value("maxMemoryInMB") * 2**20,
        best_first=value("growth") == "best_first",
        uses_order=True,
        monotone=value("monotone"),
        monotone_class=config.positive_class if value("monotone") else None,
    )
    if growth.best_first and not pruning.max_leaves:
        raise InputError("growth='best_first' needs maxLeaves, at which it stops.")
    return replace(config, growth=growth, pruning=pruning, shrinkage=value("shrinkage"))


def implies_pruning(params: HasParams) -> bool:
    """As in scikit-learn, an alpha is enough to prune a tree that by default is not pruned."""
    is_unpruned = params._value("pruning") == "none" and not params.isSet("pruning")
    return is_unpruned and params._value("ccpAlpha") is not None


def imply_monotone_needs(params: HasParams) -> None:
    """Monotone order holds only with two-way tests, one leaf for each row, and no raising."""
    if not params._value("monotone"):
        return
    needs = {"categoricalSplit": "binary", "missing": "learned", "subtreeRaising": False}
    for name, needed in needs.items():
        if params.hasParam(name) and params._value(name) != needed:
            if params.isSet(name):
                raise InputError(f"monotone needs {name}={needed!r}. Set that, or leave it unset.")
            params.setParams(**{name: needed})


def _check_regression(method: str, split_style: str) -> None:
    if method in ("pessimistic", "pep"):
        raise InputError(
            f"pruning={method!r} counts misclassified rows, so it cannot prune a regression "
            "tree. Use 'cost_complexity', 'reduced_error' or 'none'."
        )
    if split_style == "subset":
        raise InputError(
            "categoricalSplit='subset' groups values by their classes, so a regression tree "
            "cannot use it. Use 'binary' or 'multiway'."
        )


def _check_pruning(params: HasParams, pruning: Pruning) -> None:
    if pruning.alpha is not None and pruning.method != "cost_complexity":
        raise InputError(
            f"ccpAlpha has no meaning with pruning={pruning.method!r}. Set "
            "pruning='cost_complexity', or leave ccpAlpha unset."
        )
    defaults, uses_held_out = params._defaults(), params.hasParam("trials")
    if uses_held_out:
        del defaults["validationFraction"]
    for name, methods in _ONLY_FOR.items():
        if (
            name in defaults
            and params._value(name) != defaults[name]
            and pruning.method not in methods
        ):
            warn(f"{name} has no effect with pruning={pruning.method!r}.")
    if params._value("validationIndicatorCol") and not (
        uses_held_out or pruning.needs_held_out_rows
    ):
        warn(
            "The rows that validationIndicatorCol marks are not trained on, but with "
            f"pruning={pruning.method!r} they only give pruningPath() its held-out errors."
        )
