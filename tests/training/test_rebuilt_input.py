"""Spark may rebuild a lost partition with its rows in another order."""

from dataclasses import replace

import numpy as np
import pytest
from support.tables import blocks_of, mixed

from c45spark import Dataset, InputError
from c45spark._backends.interface import Message
from c45spark._training.encoded_table import TaskBlocks


def keys_after(table, rebuild):
    """The keys of the rows, if each partition's one block comes back as several."""
    blocks = [each for block in blocks_of(table) for each in rebuild(block)]
    read = TaskBlocks(iter([Message(0, block) for block in blocks]), table.keying)
    return sorted(key for block in read for key in block.keys)


@pytest.fixture
def table():
    with Dataset(mixed(600)[["size", "colour", "label"]], numPartitions=2) as dataset:
        yield dataset._data.for_draws


def test_copies_keep_their_keys_when_they_move_between_a_partitions_blocks(table):
    def in_other_blocks(block):
        order = np.random.default_rng(0).permutation(len(block.hashes))
        for number, rows in enumerate(np.array_split(order, 3)):
            yield replace(block.take(rows), id=(block.id[0], number))

    keys = keys_after(table, lambda block: [block])
    assert len(set(keys)) == 600
    assert keys_after(table, in_other_blocks) == keys


def test_copies_that_move_to_another_partition_stop_the_fit(table):
    with pytest.raises(InputError, match="gave other rows"):
        keys_after(table, lambda block: [replace(block, id=(0, 0))])
