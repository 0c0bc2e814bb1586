"""All that depends on what is predicted. Other code asks a target, and never tests its type."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from .._algorithm.estimates import likeliest, shrunk, shrunk_by_noise
from .._algorithm.jit import Array
from .._algorithm.settings import TIE
from .._algorithm.tree import Tree
from .._errors import InputError
from .._schema.arms import Arms
from .._schema.columns import Column, Value
from .._schema.roles import Role
from .effective_rows import sums_by_group
from .sums import LabelledBlock, NodeSums, Sums
from .tallies import Tally

Z_95 = 1.959964  # So many standard errors on each side make a 95% interval.
_LEAST_THRESHOLD = 1e-100  # As in MLlib, a class whose threshold is 0 wins wherever it is possible.


@dataclass(frozen=True)
class Decision:
    """The class of the greatest merit is chosen. The earliest within `tie` of it wins."""

    costs: Array | None  # (actual, predicted)
    thresholds: Array | None
    tie: ClassVar[float] = TIE

    @cached_property
    def merits(self) -> Array | None:
        """The matrix that turns probabilities into merits. Without one, they are the merits."""
        if self.costs is not None:
            return np.asarray(-self.costs / (self.costs.max() or 1))
        if self.thresholds is not None:
            return np.diag(1 / self.thresholds.clip(_LEAST_THRESHOLD))
        return None

    def choose(self, probabilities: Array) -> Array:
        """The index of each row's class."""
        return likeliest(probabilities if self.merits is None else probabilities @ self.merits)


class LabelMean(NamedTuple):
    """The mean of a label, or of whether it is one class."""

    mean: float
    spread: float  # The standard deviation of a row.
    is_signed: bool = False  # Only a change of its sign shows a fault.


class Detail(NamedTuple):
    """What views add to a node's estimate."""

    text: str = ""
    is_doubtful: bool = False


class Setup(NamedTuple):
    """What the params and the training table tell a target, before its tree grows."""

    roles: Mapping[Role, str] = {}  # The names of their columns.
    quantiles: tuple[float, ...] = ()
    positive_class: Value | None = None
    # The rest are of an experiment.
    arms: Arms | None = None
    treated_share: float = 0.0
    label_mean: float = 0.0
    has_two_outcomes: bool = False  # The label is 0 or 1.


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """Its class serves before a fit, and an instance of it is part of each fitted model.

    *Stats* are what the nodes hold of their rows, and *estimates* what they give a row. Both are
    arrays with a line for each node.
    """

    label: Column

    name: ClassVar[str]  # In a saved model.
    stats_kind: ClassVar[int]  # What a node sums, and so how the kernels score a test.
    params: ClassVar[tuple[str, ...]] = ()  # Those that `with_params` takes.
    refusals: ClassVar[Mapping[tuple[str, str], str]] = {}  # By a param and its value.
    metrics: ClassVar[Mapping[str, bool]]  # As its summary names them, and whether more is better.
    ranking_metric: ClassVar[str]  # A shift in the label's rate or scale leaves it alone.
    gated_metrics: ClassVar[Mapping[str, str]]  # Those of a retraining, by their names in gates.
    twin_metrics: ClassVar[Mapping[str, str]] = {}  # Each of a pair follows from the other.
    has_decision: ClassVar[bool] = False
    criterion: ClassVar[str | None] = None  # In place of the param's.
    honest_share: ClassVar[float] = (
        0.0  # Of the rows. They choose no test, and only fill the tally.
    )
    has_tally: ClassVar[bool] = False
    estimate_prefix: ClassVar[str]
    purpose: ClassVar[str]  # What messages call such a fit.
    figure: ClassVar[str]  # What views call a node's shown estimate.
    error_name: ClassVar[str] = "squared error"
    is_signed: ClassVar[bool] = False  # Its size matters, whichever its sign.
    legend: ClassVar[str] = ""  # What a picture says of its `detail`.

    @classmethod
    def of(cls, label: Column, setup: Setup) -> Self:
        return cls(label)

    @property
    def question(self) -> tuple[object, ...]:
        """It is equal for the targets of models that can be compared."""
        return self.has_decision, self.label.kind

    # What it reads besides the label.

    @property
    def roles(self) -> Mapping[Role, str]:
        return {}

    @property
    def compared_arms(self) -> Arms | None:
        return None

    @property
    def positive_class(self) -> Value | None:
        """As a `Setup` names it, so that an edit keeps the outcome."""
        return None

    # What a node sums.

    @property
    @abstractmethod
    def width(self) -> int:
        """Of the stats."""

    def encoded(self, labels: Array, roles: Mapping[Role, Array]) -> Array:
        """What growth sums of each row's label, which is a number or the index of a class."""
        return labels

    @property
    def rows_for_one(self) -> float:
        """How many rows count as one towards minInstancesPerNode."""
        return 1.0

    @property
    def grown_as(self) -> "Target":
        """The target that reads the stats of growth."""
        return self

    def new_tally(self, tree: Tree) -> Tally:
        """With `has_tally`, one more pass gives the nodes the stats that all else here reads."""
        raise NotImplementedError

    # What a leaf estimates.

    @abstractmethod
    def estimates(self, stats: Array, weights: Array) -> tuple[Array, Array]:
        """From each node's own rows alone, and the weight of the evidence for them."""

    def shrunk(self, tree: Tree, stats: Array, weights: Array, shrinkage: float | None) -> Array:
        """The estimates, each moved towards its parent's. With None, the noise decides how far."""
        own, evidence = self.estimates(stats, weights)
        if shrinkage is None:
            return shrunk_by_noise(tree, own)
        return shrunk(tree, own, evidence, shrinkage) if shrinkage else own

    @abstractmethod
    def ordered(self, estimates: Array, in_order: Callable[[Array], Array]) -> Array:
        """The estimates, once `in_order` has moved the column that constraints are about."""

    def monotone_sign(self) -> int:
        """-1 if that column falls where the shown one rises."""
        return 1

    @property
    def decision(self) -> Decision | None:
        """How a class is chosen. With none, the first estimate is the prediction."""
        return None

    def choices(self, estimates: Array) -> Array:
        """The index of each line's class, or 0."""
        decision = self.decision
        return decision.choose(estimates) if decision else np.zeros(len(estimates), np.int64)

    def predictions(self, estimates: Array) -> Array:
        """As `predict` gives them."""
        return estimates[:, 0].copy()

    @abstractmethod
    def errors(self, stats: Array, weights: Array, estimates: Array) -> Array:
        """What the estimates get wrong of each node's own rows."""

    @abstractmethod
    def variances(self, stats: Array, weights: Array, estimates: Array) -> Array:
        """The mean squared distance of a row from its node's estimates."""

    # Which columns come out.

    @abstractmethod
    def estimate_names(self, prefix: str, most_bytes: float = np.inf) -> list[str]:
        """A column's name for each estimate. The prefix is `estimate_prefix`, or a user's own."""

    @property
    def shown_column(self) -> int | None:
        """The estimate that views show. None stands for that of each line's own class."""
        return 0

    @property
    def explained_column(self) -> int | None:
        """As `shown_column`, for reasons."""
        return 0

    def columns(self, estimates: Array, column: int | None) -> Array:
        """One of those two for each line."""
        if column is None:
            return self.choices(estimates)
        return np.full(len(estimates), column, np.int64)

    # Its settings.

    def with_params(
        self, params: Mapping[str, Any], totals: Array, earlier: Sequence[Value] = ()
    ) -> Self:
        """With those of its `params` that are given.

        `totals` are the weights of the classes, and `earlier` the classes of an edited model.
        """
        return self

    def showing_class_of(self, other: "Target") -> Self:
        """Two models' recalls must be of one class, though another may have become the rarer."""
        return self

    def to_dict(self) -> dict[str, Any]:
        """All but the label, as plain values."""
        return {"name": self.name}

    @classmethod
    def from_dict(cls, label: Column, fields: Mapping[str, Any]) -> Self:
        return cls(label)

    # Which metrics apply.

    @classmethod
    @abstractmethod
    def usual_metric(cls, has_costs: bool) -> str:
        """The one by which a model is chosen, unless the user names another."""

    @classmethod
    def require_metric(cls, name: str) -> None:
        if name not in cls.metrics:
            known = ", ".join(cls.metrics)
            raise InputError(f"{name!r} is not a metric for {cls.purpose}. Use one of {known}.")

    @classmethod
    @abstractmethod
    def strength(cls, ranking_value: float) -> float:
        """From 0 for chance to 1 for no mistake, as a correlation goes."""

    @classmethod
    @abstractmethod
    def skill(cls, ranking_value: float) -> float:
        """The share of the way from chance to no mistake. It is below 0 for worse than chance."""

    @abstractmethod
    def label_means(self, totals: Array, weight: float) -> dict[str, LabelMean]:
        """Of the training rows, by their names."""

    def is_amount(self, estimates: Array) -> bool:
        """Whether the label is never below 0, so that a factor says how far it has moved."""
        return bool(estimates[:, 0].min() >= 0)

    @abstractmethod
    def new_sums(self, label: Column, weight_name: str | None) -> Sums:
        """From which its metrics follow. `label` is as the measured table has it."""

    @abstractmethod
    def node_sums(self, nodes: Array, block: LabelledBlock, stats: Array) -> Array:
        """For each node, the sums of the rows that end there. The last one counts odd labels."""

    def sums_by_node(
        self, nodes: Array, block: LabelledBlock, stats: Array, columns: Array, rates: Array
    ) -> list[Array]:
        """They add up across tasks. The last two are each node's shown column and its estimate."""
        weights, size = block.rows.weights, len(stats)
        sums = [self.node_sums(nodes, block, stats)]
        sums += [np.bincount(nodes, each, size) for each in (weights, block.squared_weights)]
        if block.groups is not None:
            misses = self.outcomes(block, columns[nodes]) - rates[nodes]
            sums += sums_by_group(nodes, size, block.groups, weights, misses)
        return sums

    def as_node_sums(self, added_up: list[Array]) -> NodeSums:
        """From the total of `sums_by_node`."""
        return NodeSums.of(added_up)

    def outcomes(self, block: LabelledBlock, columns: Array) -> Array:
        """For each row, what that column of the estimates is the mean of."""
        return self.encoded(block.rows.targets, block.roles)

    @abstractmethod
    def segments(
        self, sums: Array, effective_rows: Array, stats: Array, columns: Array
    ) -> pd.DataFrame:
        """The figures of some nodes, which come in the model's ranking, from their `node_sums`."""

    @abstractmethod
    def observed_rates(self, stats: Array, weights: Array, columns: Array) -> Array:
        """What each node's own rows show in that column of the estimates, or NaN."""

    # Which words apply. `name` is the label's.

    @property
    @abstractmethod
    def task(self) -> str:
        """It follows "predicts"."""

    @abstractmethod
    def shown(self, name: str) -> str:
        """What a picture shows."""

    def subject(self, name: str) -> str:
        """What the `figure` is of."""
        return name

    @abstractmethod
    def rate_text(self, rate: float, decimals: int) -> str:
        """A shown estimate. The nodes first differ at so many `decimals`."""

    @abstractmethod
    def prediction_text(self, prediction: Any, decimals: int) -> str: ...

    def detail(self, stats: Array, estimates: Array, decimals: int) -> Detail:
        """Of one node."""
        return Detail()


def named_beside(prediction: str, name: str) -> str:
    """The name of a further output, which gains underscores as the prediction's does."""
    usual = prediction.rstrip("_")
    return name + prediction[len(usual) :] if usual == "prediction" else f"{prediction}_{name}"
