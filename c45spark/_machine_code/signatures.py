"""The types for which a kernel is compiled. They are read from its annotations."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import DTypeLike


class ArrayOf:
    """A contiguous array. An annotation that lists several gives a signature for each."""

    def __init__(
        self, element: DTypeLike, dimensions: int = 1, order: Literal["C", "F"] = "C"
    ) -> None:
        self.element, self.dimensions, self.order = np.dtype(element), dimensions, order

    def fits(self, value: object) -> bool:
        return (
            isinstance(value, np.ndarray)
            and value.dtype == self.element
            and value.ndim == self.dimensions
            and (value.flags.c_contiguous if self.order == "C" else value.flags.f_contiguous)
        )


@dataclass(frozen=True)
class Scalar:
    kind: type
    accepted: tuple[type, ...]  # Those that the machine code converts to it.

    def fits(self, value: object) -> bool:
        return isinstance(value, self.accepted)


@dataclass(frozen=True)
class TupleOf:
    kind: type[tuple[object, ...]]  # A NamedTuple.
    fields: "Signature"

    def fits(self, value: object) -> bool:
        return isinstance(value, self.kind) and all_fit(self.fields, value)


ArgumentType = ArrayOf | Scalar | TupleOf
Signature = tuple[ArgumentType, ...]

_SCALARS = {
    bool: Scalar(np.bool_, (bool, np.bool_)),
    int: Scalar(np.int64, (int, np.integer)),
    float: Scalar(np.float64, (float, int, np.floating, np.integer)),
    np.uint64: Scalar(np.uint64, (np.uint64,)),
}


def signatures_of(function: Callable[..., Any]) -> list[Signature]:
    """Also those of a NamedTuple's fields."""
    hints = get_type_hints(function, include_extras=True)
    names = inspect.signature(function).parameters
    return list(product(*(_types_of(hints[name]) for name in names)))


def all_fit(signature: Signature, values: Sequence[object]) -> bool:
    return all(own.fits(value) for own, value in zip(signature, values, strict=True))


def _types_of(annotation: Any) -> Sequence[ArgumentType]:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1:]
    if annotation in _SCALARS:
        return [_SCALARS[annotation]]
    if hasattr(annotation, "_fields"):
        return [TupleOf(annotation, fields) for fields in signatures_of(annotation)]
    raise TypeError(f"A kernel's argument needs an exact type, and {annotation} is none.")
