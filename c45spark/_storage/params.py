"""Params as JSON. An object's keys are text, which a class need not be, so mappings are pairs."""

from collections.abc import Mapping

_PAIRS = "pairs"


def encoded_params(params: Mapping[str, object]) -> dict[str, object]:
    # A scratch folder belongs to one cluster, and its address may hold credentials.
    return {name: _encoded(value) for name, value in params.items() if name != "scratchDir"}


def decoded_params(params: Mapping[str, object]) -> dict[str, object]:
    return {name: _decoded(value) for name, value in params.items()}


def _encoded(value: object) -> object:
    if isinstance(value, Mapping):
        return {_PAIRS: [[key, _encoded(item)] for key, item in value.items()]}
    return value


def _decoded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _decoded(item) for key, item in value[_PAIRS]}
    return value
