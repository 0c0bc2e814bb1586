"""From params to the configs of a read and of a fit, refusing combinations that make no sense."""

from dataclasses import replace

from .._algorithm.learner import Pruning
from .._algorithm.settings import CRITERIA, NO_DEPTH_LIMIT, SPLIT_STYLES, Settings
from .._data.fields import ColumnSpec
from .._errors import InputError, warn
from .._model.origin import Family, Kind
from .._schema.roles import ROLES, Role
from .._targets.target import Setup, Target
from .._training.config import DataConfig, FitConfig, GrowthConfig
from .checked_params import HasParams

ONLY_FOR_PRUNINGS = {
    "confidenceFactor": ("pessimistic",),
    "leafPenalty": ("pep",),
    "validationFraction": ("reduced_error", "cost_complexity"),
}
# Each of these holds only with one leaf for each row. Monotone order also needs two-way tests.
_NEEDS: dict[str, dict[str, object]] = {
    "monotone": {"categoricalSplit": "binary", "missing": "learned", "subtreeRaising": False},
    "exposureCol": {"missing": "learned"},
    "quantiles": {"missing": "learned"},
    "treatmentCol": {"missing": "learned", "shrinkage": 0.0},
}


def named_roles(params: HasParams) -> dict[Role, str]:
    """The name of the column of each role that the params give one."""
    values = params._values()
    return {role: values[role.param] for role in ROLES if values.get(role.param)}


def data_config(params: HasParams) -> DataConfig:
    value = params._value
    optional = params._values().get  # Not every estimator has these.
    vector = optional("featuresCol")
    if vector and value("featureCols") is not None:
        raise InputError("featuresCol and featureCols both name the features. Set only one.")
    if value("gap") and not value("timeCol"):
        raise InputError("gap needs timeCol, whose latest rows are held out. Set that too.")
    for name in ("control", "treatment", "propensityCol"):
        if optional(name) is not None and not optional("treatmentCol"):
            raise InputError(f"{name} needs treatmentCol, the column of the arms. Set that too.")
    columns = ColumnSpec(
        value("labelCol"),
        features=value("featureCols"),
        excluded=value("excludeCols"),
        categorical=value("categoricalCols"),
        vector=vector,
        ordered=optional("orderedCols"),
        roles=named_roles(params),
        gap=value("gap"),
        control=optional("control"),
        treatment=optional("treatment"),
    )
    return DataConfig(
        columns=columns,
        max_categories=value("maxCategories"),
        min_category_weight=value("minCategoryWeight"),
        max_bins=value("maxBins"),
        scratch=value("scratchDir"),
        partitions=value("numPartitions"),
    )


def fit_config(params: HasParams, family: Family, target: type[Target]) -> FitConfig:
    if family.kind is Kind.RULES:
        config = _unpruned_config(params, family, target)
        growth = replace(config.growth, kind=Kind.RULES)
        return replace(config, growth=growth, sample_rows=params._value("sampleRows"))
    config = _tree_config(params, family, target)
    if family.kind is Kind.BOOSTED:
        return replace(config, growth=_for_boosting(params, config.growth))
    if family.kind is Kind.FOREST:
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


def _unpruned_config(params: HasParams, family: Family, target: type[Target]) -> FitConfig:
    value, optional = params._value, params._values().get
    for (name, refused), reason in target.refusals.items():
        if optional(name) == refused:
            raise InputError(f"{name}={refused!r} {reason}")
    settings = Settings(
        stats_kind=target.stats_kind,
        scale_min_cases=family.scale_min_cases,
        cuts_must_gain=family.cuts_must_gain,
        criterion=CRITERIA.index(target.criterion or value("criterion")),
        categorical_split=SPLIT_STYLES.index(value("categoricalSplit")),
        min_cases=float(value("minInstancesPerNode")),
        max_depth=NO_DEPTH_LIMIT if value("maxDepth") is None else value("maxDepth"),
        min_gain=value("minInfoGain"),
        min_gain_ratio=value("minGainRatio"),
        threshold_cost=family.threshold_cost and value("criterion") != "gini",  # a cost in bits
        midpoints=value("thresholdStyle") == "midpoint",
        round_thresholds=value("thresholdStyle") == "round",
        learned_missing=optional("missing") == "learned",
        category_cost=value("categoryCost"),
    )
    growth = GrowthConfig(
        settings=settings,
        counts_rows=not family.scale_min_cases,
        min_weight_fraction=value("minWeightFractionPerNode"),
        min_fragment=value("minFragment"),
        class_weights=optional("classWeights"),
        seed=value("seed"),
        target=target,
        setup=Setup(
            quantiles=tuple(optional("quantiles") or ()),
            positive_class=None if target.has_decision else optional("positiveClass"),
        ),
        honest_share=target.honest_share,
    )
    confidence = optional("confidenceFactor", Pruning.confidence_factor)
    return FitConfig(
        growth=growth,
        pruning=Pruning("none", optional("collapse", False), confidence),
        target_params={name: value(name) for name in target.params},
        display_names=value("displayNames"),
    )


def _tree_config(params: HasParams, family: Family, target: type[Target]) -> FitConfig:
    """Of one of the learner's trees."""
    value, optional = params._value, params._values().get
    config = _unpruned_config(params, family, target)
    pruning = replace(
        config.pruning,
        method="cost_complexity" if implies_pruning(params) else value("pruning"),
        alpha=value("ccpAlpha"),
        max_leaves=value("maxLeaves"),
        raising=optional("subtreeRaising", False),
        leaf_penalty=optional("leafPenalty", Pruning.leaf_penalty),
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
        monotone_class=optional("positiveClass") if value("monotone") else None,
    )
    if growth.best_first and not pruning.max_leaves:
        raise InputError("growth='best_first' needs maxLeaves, at which it stops.")
    return replace(config, growth=growth, pruning=pruning, shrinkage=value("shrinkage"))


def implies_pruning(params: HasParams) -> bool:
    """As in scikit-learn, an alpha is enough to prune a tree that by default is not pruned."""
    is_unpruned = params._value("pruning") == "none" and not params.isSet("pruning")
    return is_unpruned and params._value("ccpAlpha") is not None


def imply_needs(params: HasParams) -> None:
    """Set the params that others need, unless the user has set them otherwise."""
    for cause in filter(params._values().get, _NEEDS):
        for name, needed in _NEEDS[cause].items():
            if params.hasParam(name) and params._value(name) != needed:
                if params.isSet(name):
                    raise InputError(
                        f"{cause} needs {name}={needed!r}. Set that, or leave it unset."
                    )
                params.setParams(**{name: needed})


def _check_pruning(params: HasParams, pruning: Pruning) -> None:
    if pruning.alpha is not None and pruning.method != "cost_complexity":
        raise InputError(
            f"ccpAlpha has no meaning with pruning={pruning.method!r}. Set "
            "pruning='cost_complexity', or leave ccpAlpha unset."
        )
    defaults, uses_held_out = params._defaults(), params.hasParam("trials")
    if uses_held_out:
        del defaults["validationFraction"]
    for name, methods in ONLY_FOR_PRUNINGS.items():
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
