"""A message arrives with every bit that it had, in however few bytes it travelled."""

import io
import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from c45spark._backends.pickling import NarrowPickler

EDGES = [0.0, -0.0, 0.1, 0.5, 255, 256, -1, 32767, 32768, 2**24 + 1, 1e300, np.nan, -np.nan, np.inf]


def pickled(content):
    stream = io.BytesIO()
    NarrowPickler(stream, protocol=5).dump(content)
    return stream.getvalue()


@given(st.lists(st.sampled_from(EDGES), min_size=1, max_size=4), st.integers(0, 299), st.booleans())
def test_one_odd_cell_keeps_its_bits(odd_cells, place, is_flat):
    rows = np.ones((len(odd_cells), 300))
    rows[:, place] = odd_cells
    sent = rows.ravel() if is_flat else rows
    arrived = pickle.loads(pickled(sent))
    assert (arrived.shape, arrived.dtype, arrived.tobytes()) == (sent.shape, float, sent.tobytes())


def test_each_column_takes_only_the_bytes_that_it_needs():
    random = np.random.default_rng(0)
    flags, years = random.integers(1, 3, 10_000), random.integers(1900, 2030, 10_000)
    columns = np.array([flags, years, np.where(flags == 1, np.nan, years), random.random(10_000)])
    assert len(pickled(columns)) < (1 + 2 + 4 + 8) * 10_000 + 1000
