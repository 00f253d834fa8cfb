"""Sets each period's rows against those of like periods, or a quiet weekend would hide any fall."""

from typing import NamedTuple

import numpy as np

from calibcli.commands.monitor.blocks import blocks_of
from calibcli.commands.monitor.calendar import Calendar
from calibcli.commands.monitor.cusum import MOST_ODD
from calibcli.commands.monitor.log_rows import NO_PART
from calibcli.commands.monitor.readings import BlockEstimates
from calibcli.stats.cases import Floats, Integers, Mask

# A period is odd with this many times fewer or more rows than like ones, if either has so many.
_ODD, _BUSY = 4, 12


class Volume(NamedTuple):
    """Each period's rows, the rows of like periods in the reference, and which those are."""

    rows: Floats
    usual: Floats
    slots: Integers
    # Periods of the reference that are set aside: holidays and outages, and backfills.
    is_lull: Mask
    is_flood: Mask

    def readings(self, reference: int) -> BlockEstimates:
        """The log of a block's rows over the usual."""
        counts = ~(self.is_lull | self.is_flood)
        blocks = blocks_of([self.usual * counts], [_BUSY], reference)
        used = blocks.of_periods != NO_PART
        rows, usual = (
            np.bincount(blocks.of_periods[used], one[used]) for one in (self.rows, self.usual)
        )
        gaps = np.log((rows + 0.5) / (usual + 0.5))
        # The reference's periods helped to set the usual, so they lie nearer to it.
        alike = np.bincount(self.slots[:reference][used[:reference]])
        if len(alike) and (each := alike[alike > 0].mean()) > 1:
            gaps[: blocks.reference] *= np.sqrt((each + 1) / (each - 1))
        return BlockEstimates(blocks, gaps, 1 / usual)

    @property
    def is_absent(self) -> Mask:
        """The periods that are usually busy, and have hardly any rows."""
        return (self.usual >= _BUSY) & (self.rows * _ODD < self.usual)


def volume_of(rows: Floats, calendar: Calendar) -> Volume:
    """The volume of one group, whose own history may begin late."""
    periods = np.arange(len(rows))
    busy = np.quantile(rows[: calendar.reference], 0.9) / _ODD
    first = int(np.argmax(rows > busy)) if busy >= _BUSY else int(np.argmax(rows > 0))
    is_usual = (periods >= first) & (periods < calendar.reference)
    has_rhythm = first + 2 * calendar.cycle <= calendar.reference
    slots = calendar.slots * has_rhythm
    medians = _medians(rows[is_usual], slots[is_usual], calendar.cycle)[slots]
    is_lull = is_usual & (medians >= _BUSY) & (rows * _ODD < medians)
    is_flood = is_usual & (rows > _ODD * np.maximum(medians, _BUSY))
    is_lull, is_flood = (
        odd & (odd.sum() <= MOST_ODD * is_usual.sum()) for odd in (is_lull, is_flood)
    )
    counted = is_usual & ~is_lull & ~is_flood
    totals, sizes = (
        np.bincount(slots[counted], one, calendar.cycle) for one in (rows[counted], None)
    )
    usual = (totals / np.maximum(sizes, 1))[slots] * (periods >= first)
    return Volume(rows, usual, slots, is_lull, is_flood)


def _medians(rows: Floats, slots: Integers, cycle: int) -> Floats:
    """The median of each slot. Between two middle values, that of all the slots decides."""
    medians = np.zeros(cycle)
    overall = np.median(rows) if len(rows) else 0
    for slot in np.unique(slots):
        own = rows[slots == slot]
        medians[slot] = np.median(own if len(own) % 2 else np.append(own, overall))
    return medians
