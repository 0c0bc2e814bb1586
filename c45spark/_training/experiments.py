"""What a fit must know of an experiment before it reads the rows: its arms, and its outcomes."""

import operator
from collections.abc import Iterator

import pyarrow as pa

from .._backends.interface import Backend
from .._data.blocks import Cells, Layout
from .._data.fields import ColumnSpec, Field, column_of
from .._errors import InputError, first_few, warn
from .._schema.arms import Arms, arm_key
from .._schema.columns import BOOLEAN, NUMBER, TEXT, Notation, Schema
from .._schema.roles import TREATMENT
from .._text import forms
from .text_columns import take_as_values

_MOST_VALUES = 100  # A column with more is neither arms nor classes, so no more are listed.


def read_experiment(backend: Backend, spec: ColumnSpec) -> Arms:
    """One pass over the arms and any label in text. The fields then give the label as a number."""
    fields = backend.fields
    treatment = fields.require(spec.roles[TREATMENT], TREATMENT.param, TREATMENT.kinds)
    label = fields.require(spec.label, "labelCol", (NUMBER, BOOLEAN, TEXT))
    arms, *outcomes = _values(backend, [treatment, label] if label.kind == TEXT else [treatment])
    if len(arms) > _MOST_VALUES:
        raise InputError(
            f"{treatment.name!r} has over {_MOST_VALUES} values, too many for the arms of an "
            "experiment. Check treatmentCol."
        )
    if not arms:
        raise InputError(
            f"The table is empty, or has no arm in {treatment.name!r}. Check the input."
        )
    compared = Arms.among(arms, spec.control, spec.treatment, treatment.name)
    if others := sorted(text for text in arms if arm_key(text) not in compared.keys):
        warn(f"Left out the rows of other arms in {treatment.name!r}: {first_few(others, 5)}.")
    if label.kind != NUMBER:
        _take_as_number(backend, label, outcomes[0] if outcomes else {"false", "true"})
    return compared


def _take_as_number(backend: Backend, label: Field, texts: set[str]) -> None:
    trimmed = pa.array([text.strip(forms.PADDING) for text in sorted(texts)], pa.string())
    filled = trimmed.filter(~forms.are_markers(trimmed, ())).to_pylist()
    words = {text.lower(): text for text in filled}
    if len(words) == 2 and not all(word[-1].isdigit() for word in words):
        notation = Notation(words=tuple(words[key] for key in sorted(words)))
        backend.fields.take_as(Field(label.name, NUMBER, "double", notation=notation))
    elif not take_as_values(backend, [label.name]):
        raise InputError(
            f"The label {label.name!r} holds {first_few(list(words.values()), 5)}, but an effect "
            "needs a number, or two classes. Make it say whether the outcome is one of them."
        )


def _values(backend: Backend, fields: list[Field]) -> list[set[str]]:
    columns = tuple(column_of(field, True) for field in fields)

    def merge(one: list[set[str]], other: list[set[str]]) -> list[set[str]]:
        return [set(sorted(both)[: _MOST_VALUES + 1]) for both in map(operator.or_, one, other)]

    def survey(parts: Iterator[Cells]) -> list[set[str]]:
        found = [set[str]() for _ in columns]
        for cells in parts:
            found = merge(found, [set(texts.dictionary.to_pylist()) for texts in cells.texts])
        return found

    layout = Layout(Schema(columns, columns[0]), has_label=False)
    return backend.sum(layout, survey, merge) or [set() for _ in columns]
