"""The periods from the first to the last, with none missing, and which are the reference."""

from collections import Counter
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibcli.base.errors import InputError, Place, UsageError
from calibcli.base.limits import MAX_GROUPS
from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.commands.monitor.extent import extent_of, now_for
from calibcli.inputs.columns.clock import date_span, period_end, period_name
from calibcli.inputs.columns.zones import zone_named
from calibcli.run.job import Job
from calibcli.stats.cases import BinaryCases, Grouping, Integers

FEWEST_PERIODS, AMPLE_PERIODS = 10, 30
NO_PERIOD = -1
_HOURS = {"hour": 1, "day": 24, "week": 168, "month": 744, "quarter": 2208, "year": 8784}
_CYCLES = {"hour": (168, 24), "day": (7,)}


class Calendar(NamedTuple):
    """The first `reference` periods are what is normal."""

    starts: list[datetime]
    names: list[str]
    reference: int
    # The periods after which a rhythm repeats, if the reference shows it twice; otherwise 1.
    cycle: int
    # Each period's place in that cycle, such as its day of the week.
    slots: Integers
    # The present, if the rows end well before it.
    stopped_by: datetime | None

    def periods_of(self, times: Grouping) -> NDArray[np.int16]:
        """The index of each row's period. NO_PERIOD if it has no date, or one far from the rest."""
        index = {name: position for position, name in enumerate(self.names)}
        return np.array([index.get(name, NO_PERIOD) for name in times.values], np.int16)[
            times.codes
        ]


def calendar_of(cases: BinaryCases, job: Job) -> Calendar:
    options, until = job.read_options, job.settings["reference_until"]
    time, place = str(options.time), Place(cases.source)
    times, unit = cases.groups[time], time.rpartition(":")[2].strip().lower()
    if (span := date_span(until, options)) is None:
        raise UsageError(f'{arg.reference_until} must be a date such as 2024-03-31, not "{until}".')
    sizes = np.bincount(times.codes, cases.sampling.count, len(times.values)).tolist()
    used = +Counter(
        {times.starts[name]: n for name, n in zip(times.values, sizes, strict=True) if name}
    )
    if not used:
        raise InputError("bad_date", "holds no dates.", place, time)
    # Rows that were left out still show that time has passed.
    lost = Counter(
        {times.starts[name]: n for (by, name), n in cases.dropped.items() if by == time and name}
    )
    zone = times.zone or (zone_named(options.timezone) if options.timezone else None)
    now, length = (
        now_for(options, zone, is_gated=bool(job.gate.rules)),
        timedelta(hours=_HOURS[unit]),
    )
    first, last, patience = extent_of(used + lost, length, span.end, now)
    starts = [first]
    while starts[-1] < last:
        starts.append(period_end(starts[-1], unit))
        if len(starts) > MAX_GROUPS:
            problem = (
                f"runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}, over the limit of {MAX_GROUPS:,} "
                f"periods. Choose a longer period, or the rows with {arg.where}."
            )
            raise InputError("limit_exceeded", problem, place, time)
    if unit == "hour" and zone is not None:
        starts = [start for start in starts if start in used or _exists(start, zone)]
    names = [period_name(start, unit) for start in starts]
    if (filled := sum(first <= start < span.end for start in used)) < FEWEST_PERIODS:
        problem = (
            f"has rows in {counted(filled, 'period')} up to {arg.reference_until} {until}, and a "
            f"reference needs {FEWEST_PERIODS}. The rows run from {names[0]} to {names[-1]}."
        )
        raise InputError("short_reference", problem, place, time)
    reference = sum(start < span.end for start in starts)
    cycle = next((one for one in _CYCLES.get(unit, ()) if 2 * one <= reference), 1)
    slots = np.array([(start - first) // length % cycle for start in starts])
    has_stopped = now is not None and now - period_end(last, unit) > patience
    return Calendar(starts, names, reference, cycle, slots, now if has_stopped else None)


def _exists(hour: datetime, zone: tzinfo) -> bool:
    """Whether the clock shows this hour, which it skips when summer time begins."""
    return hour.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).replace(tzinfo=None) == hour
