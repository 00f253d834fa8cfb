"""Sums over the pairs of rows in which one ends before the other, without listing the pairs."""

from typing import NamedTuple

import numpy as np

from calibcli.stats.cases import Floats, Integers
from calibcli.stats.sorting import run_starts_mask


class PairSums(NamedTuple):
    """Each row's sums as the earlier of a pair and as the later. A tie in score counts half."""

    # The `mass` of the later rows, and of those of them with a lower score.
    later: Floats
    later_and_lower: Floats
    # The `lead` of the earlier rows, and of those of them with a higher score.
    earlier: Floats
    earlier_and_higher: Floats


def pair_sums(steps: Integers, ranks: Integers, mass: Floats, lead: Floats) -> PairSums:
    """Sums over all pairs of rows, of which the one with the higher step is the later.

    The rows must ascend in rank.

    Each pair differs first in one bit of its steps. So for each bit, the rows that agree in the
    higher ones form a block, kept in order of rank, within which running sums meet every such pair.

    >>> sums = pair_sums(np.array([2, 0, 1]), np.arange(3), np.ones(3), np.ones(3))
    >>> sums.later_and_lower.tolist(), sums.earlier_and_higher.tolist()
    ([0.0, 1.0, 1.0], [2.0, 0.0, 0.0])
    """
    by_step = [np.bincount(steps, amounts) for amounts in (mass, lead)]
    later, earlier = by_step[0].sum() - by_step[0].cumsum(), by_step[1].cumsum() - by_step[1]
    totals = later[steps], earlier[steps]
    has_ties = ranks[-1] < len(ranks) - 1
    codes = np.array([np.arange(len(steps)), steps, ranks], np.int32)
    amounts = np.array([mass, lead, np.zeros(len(steps)), np.zeros(len(steps))])
    for bit in reversed(range(int(steps.max()).bit_length())):
        is_later = (codes[1] >> bit & 1).astype(bool)
        firsts = run_starts_mask(codes[1] >> bit + 1)
        blocks = np.flatnonzero(firsts)
        ties = np.flatnonzero(firsts | run_starts_mask(codes[2])) if has_ties else None
        is_earlier = ~is_later
        amounts[2] += _below(amounts[0] * is_later, blocks, ties, from_top=False) * is_earlier
        amounts[3] += _below(amounts[1] * is_earlier, blocks, ties, from_top=True) * is_later
        order = is_later.argsort(kind="stable")
        codes, amounts = codes.take(order, axis=1), amounts.take(order, axis=1)
    lower, higher = np.empty((2, len(steps)))
    lower[codes[0]], higher[codes[0]] = amounts[2:]
    return PairSums(totals[0], lower, totals[1], higher)


def _below(amounts: Floats, blocks: Integers, ties: Integers | None, *, from_top: bool) -> Floats:
    """Within each block, the sum before each row, or after it. Half of its ties count."""
    sums = np.zeros(len(amounts) + 1)
    amounts.cumsum(out=sums[1:])
    middle = sums[1:]
    if ties is not None:
        at_ties = sums[np.append(ties, len(amounts))]
        middle = ((at_ties[1:] + at_ties[:-1]) / 2).repeat(np.diff(ties, append=len(amounts)))
    ends = np.append(blocks, len(amounts))
    edge = sums[ends[1:] if from_top else blocks].repeat(np.diff(ends))
    return np.asarray(edge - middle if from_top else middle - edge)
