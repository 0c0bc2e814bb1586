"""Pickling the contents of messages, without the zeros of arrays that are mostly zeros."""

import io
import pickle
from typing import Any, Generic, TypeVar

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.sparse import SparseArray

Content = TypeVar("Content")
_LEAST_SPARSE_CELLS, _MOST_SPARSE_SHARE = 1 << 16, 0.5


class SparsePickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if type(value) is np.ndarray and value.dtype == float and value.size >= _LEAST_SPARSE_CELLS:
            probe = value.flat[:: value.size // 1021]
            if np.count_nonzero(probe) < _MOST_SPARSE_SHARE * len(probe):
                return _dense, (value.shape, SparseArray.of(value))
        return NotImplemented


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
