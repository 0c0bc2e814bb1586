import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import local
from support.tables import random_rows

from c45spark._algorithm.growing.bins import Bins, quantile_edges
from c45spark._algorithm.growing.histograms import Histogram, HistogramSums
from c45spark._algorithm.learner import Pruning, describe_features
from c45spark._algorithm.routing import Rows
from c45spark._algorithm.settings import SQUARED_ERROR, SUBSET, Settings
from c45spark._algorithm.sparse import SparseArray
from c45spark._training.finishing import share_out

LEARNERS = {
    "c45": (Pruning(raising=False), {}),
    "pep": (Pruning("pep"), {}),
    "subset": (Pruning("none"), {"categorical_split": SUBSET}),
    "id3": (local.UNPRUNED, local.ID3),
    "cart": (local.UNPRUNED, local.CART),
    "regression": (local.UNPRUNED, local.CART | {"criterion": SQUARED_ERROR}),
}


@pytest.mark.parametrize("name", LEARNERS)
@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    missing=st.sampled_from([0, 0.2]),
    weighted=st.booleans(),
    peel=st.booleans(),
)
def test_histograms_give_the_tree_of_sorted_columns(name, seed, missing, weighted, peel):
    pruning, options = LEARNERS[name]
    options = options | {"midpoints": True}
    rows, categories = random_rows(seed, 120, 0 if name == "regression" else 3, missing, weighted)
    tree, _ = local.fit_by_histograms(rows, categories, pruning, peel, **options)
    local.assert_same_tree(tree, local.fit(rows, categories, pruning, **options))


def test_a_chain_of_skewed_splits_takes_few_passes():
    flag = np.arange(6000) % 200
    values = (flag == np.arange(40)[:, None]).astype(float)
    rows = Rows(values, (flag < 40).astype(float), np.ones(6000))
    tree, passes = local.fit_by_histograms(rows, [0] * 40, peel=True, midpoints=True)
    local.assert_same_tree(tree, local.fit(rows, [0] * 40, local.UNPRUNED, midpoints=True))
    assert tree.nodes["depth"].max() == 40
    assert passes == 1


@given(arrays(float, st.integers(1, 60), elements=st.floats()), st.integers(2, 20))
def test_each_value_falls_in_the_first_bin_that_reaches_it(values, max_bins):
    edges = quantile_edges(*np.unique(values[~np.isnan(values)], return_counts=True), max_bins)
    bins = Bins(describe_features([0], 1, Settings()), [edges], np.array([False]))
    assert len(edges) <= max_bins
    np.testing.assert_array_equal(bins.encode(values[None])[0], np.searchsorted(edges, values))


def test_a_common_value_leaves_the_other_bins_to_the_rest():
    edges = quantile_edges(np.arange(101.0), np.array([10_000] + [1] * 100), 11)
    assert edges.tolist() == [*range(0, 100, 10), np.inf]


@given(st.lists(st.integers(1, 100), min_size=1, max_size=50), st.integers(1, 4))
def test_no_task_gets_more_rows_than_allowed(sizes, slots):
    tasks = share_out(np.array(sizes), 100, slots)
    loads = [sum(sizes[node] for node in task) for task in tasks]
    assert sorted(node for task in tasks for node in task) == list(range(len(sizes)))
    assert loads == sorted(loads, reverse=True)
    assert loads[0] <= 100


@given(st.dictionaries(st.integers(0, 1999), st.integers(1, 2**33) | st.floats(allow_nan=False)))
def test_a_sparse_array_gives_back_each_number(filled):
    numbers, unpacked = np.zeros(2000), np.zeros(2000)
    numbers[list(filled)] = list(filled.values())
    SparseArray.of(numbers).add_to(unpacked)
    np.testing.assert_array_equal(unpacked, numbers)


def test_a_packed_histogram_has_only_narrow_counts_of_the_touched_cells():
    sums = np.zeros((50_000, 2))
    sums[::500, 1] = 7
    assert Histogram(sums).packed().size < 1000


def test_parts_that_overflow_the_memory_still_add_up():
    random = np.random.default_rng(0)
    whole = Histogram(random.poisson(1, (300, 2)).astype(float))
    weighted = Histogram(whole.sums / 4, whole.row_counts)
    sums = HistogramSums((300, 2), 10_000)
    for part in [whole, weighted] * 40:
        sums.add(5, part.packed())
        assert sums.size <= 10_000
    total = sums.take(5)
    np.testing.assert_array_equal(total.sums, 50 * whole.sums)
    np.testing.assert_array_equal(total.rows, 80 * whole.row_counts)
