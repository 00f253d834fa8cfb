"""A log's rows, placed in its calendar and split into the groups that are watched."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibcli.commands.monitor.calendar import Calendar, calendar_of
from calibcli.commands.monitor.log_rows import LogRows
from calibcli.run.job import Job
from calibcli.run.phrasing import group_label, joined
from calibcli.stats.cases import OVERALL, BinaryCases, Key, Mask, Selection

# Scores are probabilities, with a few strays, if this much of them lies within 0 to 1.
_MOSTLY = 0.9
PLACES_NAMED = 6
# The recent periods are a week's, or this many if that is more.
RECENT = 7


class Log(NamedTuple):
    """A model's rows, placed in the periods of a calendar."""

    cases: BinaryCases
    calendar: Calendar
    # The period of each case, or NO_PERIOD.
    periods: NDArray[np.int16]
    # The cases that have a period, in order of time, and their rows.
    order: Selection
    series: LogRows

    @classmethod
    def of(cls, cases: BinaryCases, job: Job) -> "Log":
        calendar = calendar_of(cases, job)
        periods = calendar.periods_of(cases.groups[str(job.read_options.time)])
        # Most logs are in order of time already, and need no copy.
        is_in_order = (periods[1:] >= periods[:-1]).all()
        order = None if is_in_order else np.argsort(periods, kind="stable")
        ordered = periods if order is None else periods[order]
        edges = ordered.searchsorted(np.arange(len(calendar.names) + 1, dtype=np.int16))
        dated = slice(edges[0], None) if order is None else order[edges[0] :]
        series = LogRows(cases.subgroup(dated), np.diff(edges), np.ones(edges[-1] - edges[0], bool))
        if cases.scale is None:
            series.is_risk = _are_risks(series, calendar)
        return cls(cases, calendar, periods, dated, series)

    @property
    def recent(self) -> slice:
        return slice(max(len(self.calendar.names) - max(RECENT, self.calendar.cycle), 0), None)

    @property
    def recent_rows(self) -> LogRows:
        return self.series.parts(self.recent.start, self.series.size)

    def members(self, by: Sequence[str]) -> Iterator[tuple[Key, LogRows]]:
        """Each group, with its rows."""
        for column in by:
            for value, rows in self.cases.groups[column].take(self.order).members():
                yield (column, value), self.series.take(rows)


def _are_risks(series: LogRows, calendar: Calendar) -> Mask:
    """One score of 1.001, or one day of percentages, must not cost the rest their calibration."""
    inside = (series.scores >= 0) & (series.scores <= 1)
    is_sound = series.where(inside).sizes >= _MOSTLY * series.sizes
    usual = is_sound[: calendar.reference][series.sizes[: calendar.reference] > 0]
    return np.asarray(inside & series.on_rows(is_sound) & (usual.mean() > 0.5))


def place_name(key: Key) -> str:
    return "all rows" if key == OVERALL else group_label(str(key[0]), str(key[1]))


def places(keys: Sequence[Key]) -> str:
    more = [f"{len(keys) - PLACES_NAMED:,} more"] if len(keys) > PLACES_NAMED else []
    return joined([*map(place_name, keys[:PLACES_NAMED]), *more])
