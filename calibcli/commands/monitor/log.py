"""A log's rows, placed in its calendar and split into the groups that are watched."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calibcli.commands.monitor.calendar import NO_PERIOD, Calendar, calendar_of
from calibcli.commands.monitor.log_rows import LogRows
from calibcli.run.job import Job
from calibcli.run.phrasing import group_label, joined
from calibcli.stats.cases import OVERALL, BinaryCases, Integers, Key, Mask

# Scores are probabilities, with a few strays, if this much of them lies within 0 to 1.
_MOSTLY = 0.9
PLACES_NAMED = 6


class Log(NamedTuple):
    """A model's rows, placed in the periods of a calendar."""

    cases: BinaryCases
    calendar: Calendar
    # The period of each case, or NO_PERIOD.
    periods: Integers
    # The cases that have a period, as indexes, and their rows in that order.
    order: Integers
    series: LogRows

    @classmethod
    def of(cls, cases: BinaryCases, job: Job) -> "Log":
        calendar = calendar_of(cases, job)
        periods = calendar.periods_of(cases.groups[str(job.read_options.time)]).astype(np.int64)
        order = np.argsort(cases.scores, kind="stable")
        order = order[periods[order] != NO_PERIOD]
        dated, parts = cases.subgroup(order), periods[order]
        series = LogRows(dated, parts, len(calendar.names), _are_risks(dated, parts, calendar))
        return cls(cases, calendar, periods, order, series)

    def members(self, by: Sequence[str]) -> Iterator[tuple[Key, Integers]]:
        """Each group, with its rows in `series`."""
        for column in by:
            for value, rows in self.cases.groups[column].take(self.order).members():
                yield (column, value), rows


def _are_risks(cases: BinaryCases, periods: Integers, calendar: Calendar) -> Mask:
    """One score of 1.001, or one day of percentages, must not cost the rest their calibration."""
    if cases.scale is not None:
        return np.ones(len(periods), bool)
    inside = (cases.scores >= 0) & (cases.scores <= 1)
    rows, within = (np.bincount(periods, one, len(calendar.names)) for one in (None, inside))
    is_sound = within >= _MOSTLY * rows
    usual = is_sound[: calendar.reference][rows[: calendar.reference] > 0]
    return np.asarray(inside & is_sound[periods] & (usual.mean() > 0.5))


def place_name(key: Key) -> str:
    return "all rows" if key == OVERALL else group_label(str(key[0]), str(key[1]))


def places(keys: Sequence[Key]) -> str:
    more = [f"{len(keys) - PLACES_NAMED:,} more"] if len(keys) > PLACES_NAMED else []
    return joined([*map(place_name, keys[:PLACES_NAMED]), *more])
