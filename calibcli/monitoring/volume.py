"""Sets each period's rows against those of like periods, or a quiet weekend would hide any fall."""

from typing import NamedTuple

import numpy as np

from calibcli.cases import Floats
from calibcli.monitoring.calendar import Calendar
from calibcli.stats.sorting import Counts

# A lull has under this much of the median of like periods, where that is at least so many rows.
_LULL, _BUSY = 0.25, 12
# Of the reference. More lulls than this are a rhythm.
_MOST_LULLS = 0.1


class Volume(NamedTuple):
    """By period: the log of its rows over the usual, and the usual rows. NaN if there are none."""

    gaps: Floats
    usual: Floats


def volume_of(rows: Counts, first: int, calendar: Calendar) -> Volume:
    """`first` is the first period with rows."""
    reference = calendar.reference
    cycle = calendar.cycle if first + 2 * calendar.cycle <= reference else 1
    lulls = _lulls(rows[:reference], first, cycle)
    volume = Volume(np.full(len(rows), np.nan), np.full(len(rows), np.nan))
    for start in range(first, first + cycle):
        alike = np.setdiff1d(np.arange(start, len(rows), cycle), lulls)
        usual = rows[alike[alike < reference]]
        if len(usual) > 1 and usual.any():
            gaps = np.log(rows[alike] + 0.5) - np.log(usual + 0.5).mean()
            # The reference's periods helped to set the mean, so they lie nearer to it.
            gaps[: len(usual)] *= np.sqrt((len(usual) + 1) / (len(usual) - 1))
            volume.gaps[alike], volume.usual[alike] = gaps, usual.mean()
    return volume


def _lulls(rows: Counts, first: int, cycle: int) -> list[int]:
    """One holiday in the reference would make any fall look usual."""
    lulls = []
    for start in range(first, min(first + cycle, len(rows))):
        alike = np.arange(start, len(rows), cycle)
        if (median := np.median(rows[alike])) >= _BUSY:
            lulls += alike[rows[alike] < _LULL * median].tolist()
    return lulls if len(lulls) <= _MOST_LULLS * (len(rows) - first) else []
