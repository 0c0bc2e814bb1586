"""A categorical feature's table of sums, and its test with one branch per category."""

from ..jit import Array, Record, helper
from ..settings import Settings, least_branch_weight, reaches, uses_entropy
from .entries import KNOWN_SUMS, Workspace, case_of, clear, rank_of
from .impurity import split_info, weighted_impurity, xlogx


@helper
def tabulate(entries: Array, cases: Array, groups: Array, group_sums: Array) -> int:
    """Make one group for each category at the node, and return how many."""
    last, category = -1, -1
    for index in range(len(entries)):
        if rank_of(entries[index]) != category:
            category = rank_of(entries[index])
            last += 1
            groups[last].category, groups[last].branch, groups[last].weight = category, last, 0.0
            clear(group_sums[last])
        case = cases[case_of(entries[index])]
        groups[last].weight += case.weight
        group_sums[last, case.label] += case.amount
    return last + 1


@helper
def score_groups(count: int, work: Workspace, settings: Settings, candidate: Record) -> None:
    """Score the test with one branch for each of the first `count` groups."""
    weight, known, entropy = work.totals[0].weight, work.totals[0].known, uses_entropy(settings)
    gain = weighted_impurity(known, work.sums[KNOWN_SUMS], entropy, work.logs)
    branch_terms, listed, heavy = 0.0, 0.0, 0
    for index in range(count):
        group = work.groups[index]
        group.impurity = weighted_impurity(group.weight, work.group_sums[index], entropy, work.logs)
        gain -= group.impurity
        branch_terms += xlogx(group.weight, work.logs)
        listed += group.weight
        heavy += reaches(group.weight, least_branch_weight(settings))
    candidate.gain = gain / weight
    # Categories in no group count in no part of the split information.
    candidate.split_info = split_info(branch_terms, listed, listed + (weight - known), work.logs)
    candidate.split_info *= (listed + (weight - known)) / weight
    candidate.valid = heavy >= 2
