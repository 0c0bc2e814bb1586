"""The columns that scoring adds to a table: their names, their order, and what each holds.

The scorer computes a few scores for each row. A column's content says how to make it from them,
which Arrow and Spark each do in their own terms.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum, auto
from typing import Any, ClassVar, NamedTuple

from .._data.fields import Fields
from .._errors import InputError, first_few, warn
from .._model.fitted import Fitted
from .._schema.columns import CODE, TEXT, Column, Schema, value_text
from .._schema.spellings import MATCH
from .._targets import target_from_dict
from .._targets.target import Target, named_beside
from .encoding import can_read

OUTPUT_PARAMS = (
    "predictionCol",
    "predictedLabelCol",
    "probabilityCol",
    "rawPredictionCol",
    "labelIndexCol",
    "leafCol",
    "pathCol",
    "reasonsCol",
    "contributionsCol",
)
NOTE = "c45spark.scoring"  # The key of the note in a column's metadata.
_PREDICTIONS = ("predictionCol", "predictedLabelCol")
_EXPLANATIONS = ("leafCol", "pathCol", "reasonsCol", "contributionsCol")


class Score(StrEnum):
    CHOICE = auto()  # The index of the class.
    ESTIMATES = auto()
    EXPECTED = auto()  # The rate times the exposure.
    NODE_ID = auto()
    PATH = auto()
    REASONS = auto()
    CONTRIBUTIONS = auto()


SCORE_TYPES = {
    Score.CHOICE: "int",
    Score.ESTIMATES: "array<double>",
    Score.EXPECTED: "double",
    Score.NODE_ID: "int",
    Score.PATH: "string",
    Score.REASONS: "array<string>",
    Score.CONTRIBUTIONS: "array<double>",
}


@dataclass(frozen=True)
class AsScored:
    score: Score


@dataclass(frozen=True)
class ChosenClass:
    """The class itself, in the label's type."""

    label: Column
    score: ClassVar[Score] = Score.CHOICE


@dataclass(frozen=True)
class OneEstimate:
    index: int
    score: ClassVar[Score] = Score.ESTIMATES


@dataclass(frozen=True)
class ProbabilityVector:
    has_extra_zero: bool = False
    score: ClassVar[Score] = Score.ESTIMATES


@dataclass(frozen=True)
class ContributionMap:
    keys: list[str]
    score: ClassVar[Score] = Score.CONTRIBUTIONS


@dataclass(frozen=True)
class ActualClass:
    """The table's own label: a number is itself, and any other class is its index.

    An unseen label has the index after all classes.
    """

    label: Column
    matches_near_misses: bool
    score: ClassVar[None] = None


ColumnContent = (
    AsScored | ChosenClass | OneEstimate | ProbabilityVector | ContributionMap | ActualClass
)


@dataclass(frozen=True)
class OutputColumn:
    name: str
    content: ColumnContent
    as_double: bool = False
    metadata: dict[str, object] = field(default_factory=dict)


class ScoringNote(NamedTuple):
    """What `transform` notes on its prediction, so that it can be measured without the model."""

    target: Target
    # The names of the table's columns. One that is turned off has an empty name.
    actual: str  # The label's index.
    prediction: str
    probability: str
    handle_invalid: str
    weight_name: str | None
    count_name: str | None

    def to_text(self) -> str:
        return json.dumps([asdict(self.target.label), self.target.to_dict(), *self[1:]])

    @staticmethod
    def from_text(text: str) -> "ScoringNote":
        label, target, *others = json.loads(text)
        return ScoringNote(target_from_dict(Column.from_dict(label), target), *others)


class Style(NamedTuple):
    """Which outputs one kind of table has."""

    params: tuple[str, ...]  # In the order of their columns.
    has_vectors: bool = False  # Otherwise each class has a column of its own.
    fixed_names: Mapping[str, str] = {}  # By param, the names that a user cannot set.
    renames: bool = True  # A usual name that the table has gains an underscore.


SPARK_STYLE = Style(
    (*_PREDICTIONS, "probabilityCol", "rawPredictionCol", *_EXPLANATIONS, "labelIndexCol"),
    has_vectors=True,
)
PANDAS_STYLE = Style((*_PREDICTIONS, "probabilityCol", "labelIndexCol", *_EXPLANATIONS))
FILE_STYLE = Style(
    (*_PREDICTIONS, *_EXPLANATIONS, "probabilityCol"), fixed_names={"probabilityCol": "probability"}
)


class Wanted(NamedTuple):
    """What a model's params ask of scoring."""

    names: Mapping[str, str]  # By param. An output that is turned off has an empty name.
    label_name: str
    most_reasons: int
    weight_name: str | None  # The model's own columns of weights and of counts.
    count_name: str | None
    has_class_columns: bool  # Also beside a vector of probabilities.

    @staticmethod
    def of(params: Mapping[str, Any]) -> "Wanted":
        names = {param: params[param] for param in OUTPUT_PARAMS if param in params}
        return Wanted(
            names,
            params["labelCol"],
            params.get("numReasons", 0),
            params.get("weightCol"),
            params.get("countCol"),
            params.get("classProbabilityCols", False),
        )


def output_columns(
    fitted: Fitted, wanted: Wanted, style: Style, fields: Fields, has_exposure: bool
) -> list[OutputColumn]:
    """A name that the user has set is refused if the table, or another output, has it."""
    label = replace(fitted.schema.label, name=wanted.label_name)
    names = _names(wanted, style, _has_label(fields, label))
    outputs = _Outputs(fitted, label, fields, has_exposure)
    names = {param: outputs.add(param, name, style) for param, name in names.items()}
    if wanted.has_class_columns and (style.has_vectors or "probabilityCol" not in names):
        prefix = wanted.names["probabilityCol"] or "probability"
        prefix = outputs.add("probabilityCol", prefix, style._replace(has_vectors=False))
        names.setdefault("probabilityCol", prefix)
    if outputs.clashes:
        warn(
            f"The table has {first_few(sorted(outputs.clashes), 5)} already, so each new column of "
            "such a name gains an underscore."
        )
    for column in outputs.columns:
        if column.name == names.get("predictionCol"):
            column.metadata[NOTE] = _note(fitted, label, names, wanted).to_text()
    return outputs.columns


class _Outputs:
    """Columns under names that neither the table nor another of them has."""

    def __init__(self, fitted: Fitted, label: Column, fields: Fields, has_exposure: bool) -> None:
        self._has_exposure = has_exposure
        self._fitted, self._label, self._key = fitted, label, fields.name_key
        self._taken = set(map(self._key, fields.names))
        self.columns: list[OutputColumn] = []
        self.clashes: set[str] = set()

    def add(self, param: str, name: str, style: Style) -> str:
        """Returns the name that the param's columns got."""
        is_usual = f"{name}Col" == param
        while True:
            found = _columns_of(param, name, self._label, self._fitted, style)
            if param == "predictionCol" and self._has_exposure:
                found.append(OutputColumn(named_beside(name, "expected"), AsScored(Score.EXPECTED)))
            clashes = [column.name for column in found if self._key(column.name) in self._taken]
            if not clashes:
                break
            if not (style.renames and is_usual):
                raise _name_is_taken(clashes[0], param)
            self.clashes.add(clashes[0])
            name += "_"
        self._taken.update(self._key(column.name) for column in found)
        self.columns += found
        return name


def scores_for(columns: list[OutputColumn]) -> list[Score]:
    """Those that the columns are made from, each once."""
    needed = {column.content.score for column in columns}
    return [score for score in Score if score in needed]


def contribution_names(schema: Schema) -> list[str]:
    names = [column.name for column in schema.features]
    if "baseline" in names:
        raise InputError(
            "Contributions add a column 'baseline', which is a feature's name. Rename it."
        )
    return [*names, "baseline"]


def _has_label(fields: Fields, label: Column) -> bool:
    """In a type that can be coded as the prediction is."""
    if not can_read(fields, label):
        return False
    return label.kind == TEXT or fields.find(label.name, "labelCol").kind != TEXT


def _names(wanted: Wanted, style: Style, has_label: bool) -> dict[str, str]:
    """By param, the names of the outputs that are turned on."""
    names = {}
    for param in style.params:
        if param in wanted.names and (has_label or param != "labelIndexCol"):
            names[param] = style.fixed_names.get(param, wanted.names[param])
    return {param: name for param, name in names.items() if name}


def _columns_of(
    param: str, name: str, label: Column, fitted: Fitted, style: Style
) -> list[OutputColumn]:
    of_estimates = "probabilityCol" if fitted.target.decision else "predictionCol"
    if param == of_estimates and not (style.has_vectors and fitted.target.decision):
        names = fitted.target.estimate_names(name)
        return [OutputColumn(own, OneEstimate(index)) for index, own in enumerate(names)]
    match param:
        case "predictionCol":
            column = _prediction(name, label)
        case "predictedLabelCol":
            column = OutputColumn(name, ChosenClass(label))
        case "probabilityCol":
            column = _vector(name, label, has_extra_zero=False)
        case "rawPredictionCol":
            column = _vector(name, label, _misleads_binary_evaluator(label))
        case "labelIndexCol":
            column = OutputColumn(
                name, ActualClass(label, fitted.handle_invalid == MATCH), _is_coded_as_double(label)
            )
        case "leafCol":
            column = OutputColumn(name, AsScored(Score.NODE_ID))
        case "pathCol":
            column = OutputColumn(name, AsScored(Score.PATH))
        case "reasonsCol":
            column = OutputColumn(name, AsScored(Score.REASONS))
        case "contributionsCol":
            column = OutputColumn(name, ContributionMap(contribution_names(fitted.schema)))
    return [column]


def _prediction(name: str, label: Column) -> OutputColumn:
    """It is coded as `ActualClass` is. MLlib's IndexToString goes by the metadata."""
    content = ChosenClass(label) if label.kind == CODE else AsScored(Score.CHOICE)
    column = OutputColumn(name, content, _is_coded_as_double(label))
    class_names = label.class_names if label.kind == CODE else map(value_text, label.categories)
    if listed := list(class_names):
        column.metadata["ml_attr"] = {"type": "nominal", "vals": listed}
    return column


def _is_coded_as_double(label: Column) -> bool:
    """MLlib's evaluators need that, but a double cannot hold every whole number."""
    return label.kind != CODE or label.fits_doubles


def _vector(name: str, label: Column, has_extra_zero: bool) -> OutputColumn:
    size = len(label.categories) + (1 if has_extra_zero else 0)
    return OutputColumn(
        name, ProbabilityVector(has_extra_zero), metadata={"ml_attr": {"num_attrs": size}}
    )


def _misleads_binary_evaluator(label: Column) -> bool:
    """It takes every label above 0.5 for the second class. It refuses a vector of three."""
    if label.kind != CODE or len(label.categories) != 2:
        return False
    first, second = map(float, label.categories)
    return not first <= 0.5 < second


def _note(fitted: Fitted, label: Column, names: dict[str, str], wanted: Wanted) -> ScoringNote:
    return ScoringNote(
        target=replace(fitted.target, label=label),
        actual=names.get("labelIndexCol", ""),
        prediction=names["predictionCol"],
        probability=names.get("probabilityCol", ""),
        handle_invalid=fitted.handle_invalid,
        weight_name=wanted.weight_name,
        count_name=wanted.count_name,
    )


def _name_is_taken(name: str, param: str) -> InputError:
    return InputError(
        f"The output column {name!r} already exists. Drop it, or set {param} to "
        "another name, or to '' to turn it off."
    )
