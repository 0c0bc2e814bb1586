"""All that a fit is asked to do."""

from dataclasses import dataclass, field

from .._algorithm.learner import Pruning
from .._algorithm.settings import Settings
from .._model.classes import ClassWeights, Costs
from .columns import Choice


@dataclass(frozen=True, kw_only=True)
class Request:
    columns: Choice
    settings: Settings = field(default_factory=Settings)
    pruning: Pruning = field(default_factory=Pruning)
    counts_rows: bool = False  # min_cases of 1 means one row, however light
    min_weight_fraction: float = 0.0
    class_weights: ClassWeights | None = None
    costs: Costs | None = None
    smoothing: float = 0.0
    validation_fraction: float = 0.0
    seed: int = 0
    max_categories: int
    min_category_weight: float = 0.0
    max_bins: int
    local_rows: int | None = None
    histogram_bytes: int = 0
    scratch: str | None = None
