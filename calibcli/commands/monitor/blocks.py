"""Pools each period that is too thin to judge with the next, until together they can be judged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibcli.commands.monitor.calendar import FEWEST_PERIODS
from calibcli.commands.monitor.log_rows import NO_PART
from calibcli.stats.cases import Floats, Integers

_EASING = 0.8


class PeriodBlocks(NamedTuple):
    """Periods joined into blocks, of which the first `reference` are normal.

    `of_periods` has each period's block, or NO_PART.
    """

    of_periods: Integers
    firsts: Integers
    lasts: Integers
    reference: int


def blocks_of(amounts: Sequence[Floats], needs: Sequence[float], reference: int) -> PeriodBlocks:
    """A block ends once it has what it `needs` of each of the `amounts`, which are by period.

    The needs are eased until the reference has enough blocks. Later periods have no say in that,
    so they cannot change what was said before.
    """
    table, needed = np.array(amounts), np.array(needs, float)
    usual = _ends(table[:, :reference], needed)
    while len(usual) < FEWEST_PERIODS and needed.max() > 1:
        needed = np.maximum(needed * _EASING, 1)
        usual = _ends(table[:, :reference], needed)
    later = [reference + end for end in _ends(table[:, reference:], needed)]
    lasts = np.array([*usual, *later], np.int64)
    periods = np.arange(table.shape[1])
    of_periods = lasts.searchsorted(periods)
    # What is left at the end of the reference, or of the log, is not yet a block.
    is_left = of_periods >= np.where(periods < reference, len(usual), len(lasts))
    of_periods[is_left | ~table.any(axis=0)] = NO_PART
    used = np.flatnonzero(of_periods != NO_PART)
    firsts = used[of_periods[used].searchsorted(np.arange(len(lasts)))]
    return PeriodBlocks(of_periods, firsts, lasts, len(usual))


def _ends(table: Floats, needs: Floats) -> list[int]:
    """The last period of each block."""
    totals = np.pad(table.cumsum(axis=1), ((0, 0), (1, 0)))
    # For a block that begins at each period: the period after its last.
    stops = np.max(
        [row.searchsorted(row + need - 1e-9) for row, need in zip(totals, needs, strict=True)],
        axis=0,
    ).tolist()
    ends, stop = [], stops[0]
    while stop < len(stops):
        ends.append(stop - 1)
        stop = stops[stop]
    return ends
