import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from c45spark._algorithm.growing.columns import sort_columns, sort_keys
from c45spark._algorithm.splitting.entries import RANK_SHIFT, UNKNOWN_RANK

# Neighbours differ only in the last bits, where the sort keeps its row numbers.
NEIGHBOURS = st.builds(
    lambda sign, step: sign * (1 + step * 2.0**-52), st.sampled_from([-1, 1]), st.integers(0, 9)
)


@given(st.lists(st.floats() | NEIGHBOURS | st.sampled_from([0.0, -0.0]), min_size=1, max_size=60))
def test_entries_rank_any_doubles_in_order(numbers):
    values, count = np.array([numbers]), len(numbers)
    [entries] = sort_columns(values, np.array([count]), np.zeros(1, int), 0)
    rows, ranks = entries & 2**RANK_SHIFT - 1, entries >> RANK_SHIFT
    expected = np.sort(values[0])
    assert sorted(rows) == list(range(count))
    np.testing.assert_array_equal(values[0, rows], expected)
    dense = np.unique(expected, return_inverse=True)[1]
    np.testing.assert_array_equal(ranks, np.where(np.isnan(expected), UNKNOWN_RANK, dense))


@pytest.mark.parametrize("spread", [1, 2**20, 2**40, 2**63 - 1])
@pytest.mark.parametrize("outliers", [[], [-(2**63), 2**63 - 1]])
def test_keys_are_sorted_however_close_they_lie(spread, outliers):
    keys = np.random.default_rng(0).integers(-spread, spread, 5000)
    keys[: len(outliers)] = outliers
    expected = np.sort(keys)
    sort_keys(keys, np.empty_like(keys))
    np.testing.assert_array_equal(keys, expected)
