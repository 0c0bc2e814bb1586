"""All that a read, and then a fit, is asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._algorithm.learner import Pruning
from .._algorithm.settings import Settings
from .._data.fields import ColumnSpec
from .._model.branches import NO_EXCLUSIONS, Exclusions
from .._model.origin import Kind
from .._schema.arms import Arms
from .._schema.columns import Schema, Value
from .._targets.class_params import ClassWeights, Costs
from .._targets.classes import Classes
from .._targets.target import Setup, Target

HISTOGRAM_MB = 128  # By default, the memory of a task that counts or merges histograms.


@dataclass(frozen=True, kw_only=True)
class DataConfig:
    columns: ColumnSpec
    max_categories: int
    min_category_weight: float
    max_bins: int
    scratch: str | None
    partitions: int | None
    keeps_ids: bool = False  # A ranking scores them too.
    schema: Schema | None = None  # A model's columns, which are read in place of chosen ones.
    arms: Arms | None = None  # The same for its arms.


@dataclass(frozen=True, kw_only=True)
class GrowthConfig:
    """Fits that agree in this grow the same tree."""

    kind: Kind = Kind.TREE
    target: type[Target] = Classes
    setup: Setup = field(default_factory=Setup)  # As far as the params tell it.
    honest_share: float = 0.0
    settings: Settings = field(default_factory=Settings)
    counts_rows: bool = False  # A min_cases of 1 means the lightest row.
    min_weight_fraction: float = 0.0
    min_fragment: float | None = 0.0  # None chooses it by the number of rows.
    class_weights: ClassWeights | None = None
    validation_fraction: float = 0.0  # The share of the rows that is drawn and held out.
    seed: int = 0
    local_rows: int | None = None
    histogram_bytes: int = HISTOGRAM_MB * 2**20
    best_first: bool = False
    uses_order: bool = False  # Ordered categories are cut by rank.
    monotone: Mapping[str, int] | None = None
    monotone_class: Value | None = None  # The class whose probability `monotone` speaks of.
    exclusions: Exclusions = NO_EXCLUSIONS  # Those of a given tree.
    tree_count: int = 1  # Of a forest, or the most of boosting.
    first_tree: int = 0  # Its number in the forest, if that is grown in parts.
    feature_subset: str = "all"  # As MLlib's featureSubsetStrategy.
    learning_rate: float = 1.0
    boosted_costs: Costs | None = None  # Boosting weighs each class by what its mistakes cost.

    @property
    def is_forest(self) -> bool:
        return self.kind is Kind.FOREST

    @property
    def is_ensemble(self) -> bool:
        return self.kind in (Kind.BOOSTED, Kind.FOREST)

    @property
    def root_count(self) -> int:
        """How many trees grow at once."""
        return self.tree_count if self.is_forest else 1


@dataclass(frozen=True, kw_only=True)
class FitConfig:
    growth: GrowthConfig
    pruning: Pruning
    target_params: Mapping[str, Any] = field(default_factory=dict)
    shrinkage: float | None = 0.0
    display_names: Mapping[str, str] | None = None
    sample_rows: int = 0  # The most rows that a rule set is made from.
