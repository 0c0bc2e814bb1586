"""Pickling the contents of messages in fewer bytes, with no change to any bit."""

import io
import pickle
from typing import Any, Generic, TypeVar

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.sparse import SparseArray

Content = TypeVar("Content")
_LEAST_SPARSE_CELLS, _MOST_SPARSE_SHARE = 1 << 16, 0.5
_LEAST_NARROWED_ROW, _MOST_NARROWED_SHARE = 256, 7 / 8
_NARROW_TYPES = (np.float32, np.int16, np.uint8)
_PROBED = 16  # Most rows of fractions give themselves away in their first cells.


class SparsePickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if type(value) is np.ndarray and value.dtype == float and value.size >= _LEAST_SPARSE_CELLS:
            probe = value.flat[:: value.size // 1021]
            if np.count_nonzero(probe) < _MOST_SPARSE_SHARE * len(probe):
                return _dense, (value.shape, SparseArray.of(value))
        return NotImplemented


class NarrowPickler(SparsePickler):
    """For messages that travel. Many columns of doubles hold only small whole numbers."""

    def reducer_override(self, value: object) -> Any:
        reduced = super().reducer_override(value)
        if reduced is NotImplemented and type(value) is np.ndarray and _has_long_rows(value):
            rows = list(map(_narrowed, np.atleast_2d(value)))
            if sum(row.nbytes for row in rows) <= _MOST_NARROWED_SHARE * value.nbytes:
                return _widened, (value.shape, rows)
        return reduced


class Stored(Generic[Content]):
    """A content that waits in this process. Its other arrays are not copied."""

    def __init__(self, content: Content) -> None:
        stream, self._buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        SparsePickler(stream, protocol=5, buffer_callback=self._buffers.append).dump(content)
        self._pickle = stream.getvalue()

    def content(self) -> Content:
        content: Content = pickle.loads(self._pickle, buffers=self._buffers)
        return content


def _dense(shape: tuple[int, ...], sparse: SparseArray) -> Array:
    array = np.zeros(shape)
    sparse.add_to(array)
    return array


def _has_long_rows(array: Array) -> bool:
    is_plain = array.dtype == float and array.ndim in (1, 2) and array.flags.c_contiguous
    return is_plain and array.size > 0 and array.shape[-1] >= _LEAST_NARROWED_ROW


def _narrowed(row: Array) -> Array:
    narrowest = row
    for kind in _NARROW_TYPES:
        if _exactly_as(row[:_PROBED], kind) is None or (narrow := _exactly_as(row, kind)) is None:
            break
        narrowest = narrow
    return narrowest


def _exactly_as(row: Array, kind: type) -> Array | None:
    with np.errstate(all="ignore"):
        narrow: Array = row.astype(kind)
        is_same = (narrow.astype(float).view(np.uint64) == row.view(np.uint64)).all()
    return narrow if is_same else None


def _widened(shape: tuple[int, ...], rows: list[Array]) -> Array:
    return np.array(rows, float).reshape(shape)
