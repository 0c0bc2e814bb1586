"""A categorical feature's table of sums, and its test with one branch per category."""

from ..jit import Array, Record, helper
from ..settings import Settings, least_branch_weight, reaches, uses_entropy
from .entries import KNOWN_SUMS, Workspace, case_of, clear, rank_of
from .impurity import split_info, spread, xlogx


@helper
def tabulate(entries: Array, cases: Array, blocks: Array, block_sums: Array) -> int:
    """Make one block for each category at the node, and return how many."""
    last, category = -1, -1
    for index in range(len(entries)):
        if rank_of(entries[index]) != category:
            category = rank_of(entries[index])
            last += 1
            blocks[last].category, blocks[last].branch, blocks[last].weight = category, last, 0.0
            clear(block_sums[last])
        case = cases[case_of(entries[index])]
        blocks[last].weight += case.weight
        block_sums[last, case.label] += case.amount
    return last + 1


@helper
def score_blocks(count: int, work: Workspace, settings: Settings, candidate: Record) -> None:
    """Score the test with one branch for each of the first `count` blocks."""
    weight, known, entropy = work.totals[0].weight, work.totals[0].known, uses_entropy(settings)
    gain = spread(known, work.sums[KNOWN_SUMS], entropy, work.logs)
    branch_terms, listed, heavy = 0.0, 0.0, 0
    for index in range(count):
        block = work.blocks[index]
        block.spread = spread(block.weight, work.block_sums[index], entropy, work.logs)
        gain -= block.spread
        branch_terms += xlogx(block.weight, work.logs)
        listed += block.weight
        heavy += reaches(block.weight, least_branch_weight(settings))
    candidate.gain = gain / weight
    # Categories in no block count in no part of the split information.
    candidate.split_info = split_info(branch_terms, listed, listed + (weight - known), work.logs)
    candidate.split_info *= (listed + (weight - known)) / weight
    candidate.valid = heavy >= 2
