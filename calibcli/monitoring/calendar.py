"""The periods from the first to the last, with none missing, and which are the reference."""

from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibcli.cases import BinaryCases
from calibcli.errors import InputError, Place, UsageError
from calibcli.inputs.columns.clock import period_name, period_start
from calibcli.inputs.filters import unit_of
from calibcli.limits import MAX_GROUPS
from calibcli.notes import counted

FEWEST_PERIODS, AMPLE_PERIODS = 10, 30
NO_PERIOD = -1
_HOURS = {"hour": 1, "day": 24, "week": 168}
_CYCLES = {"hour": (168, 24), "day": (7,)}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


class Calendar(NamedTuple):
    """The first `reference` periods are what is normal. `of_rows` indexes the periods."""

    starts: list[datetime]
    names: list[str]
    reference: int
    of_rows: NDArray[np.int16]
    # The periods after which a rhythm repeats, if the reference shows it twice; otherwise 1.
    cycle: int


def calendar_of(cases: BinaryCases, time: str, until: str) -> Calendar:
    grouping, place = cases.groups[time], Place(cases.source)
    unit = time.rpartition(":")[2].strip().lower()
    used = [grouping.starts[name] for name in grouping.present() if name]
    if not used:
        raise InputError("bad_date", "holds no dates.", place, time)
    lost = [grouping.starts[name] for by, name in cases.dropped if by == time and name]
    last = _last_period(used, lost)
    starts = [used[0]]
    while starts[-1] < last:
        starts.append(following(starts[-1], unit))
        if len(starts) > MAX_GROUPS:
            problem = (
                f"runs from {used[0]:%Y-%m-%d} to {last:%Y-%m-%d}, over the limit of "
                f"{MAX_GROUPS:,} periods. Choose a longer period, or the rows with --where."
            )
            raise InputError("limit_exceeded", problem, place, time)
    end, names = _end_of(until), [period_name(start, unit) for start in starts]
    if (filled := sum(start < end for start in used)) < FEWEST_PERIODS:
        problem = (
            f"has rows in {counted(filled, 'period')} up to --reference-until {until}, and a "
            f"reference needs {FEWEST_PERIODS}. The rows run from {names[0]} to {names[-1]}."
        )
        raise InputError("short_reference", problem, place, time)
    index = {name: position for position, name in enumerate(names)}
    of_codes = np.array([index.get(name, NO_PERIOD) for name in grouping.values], np.int16)
    reference = sum(start < end for start in starts)
    cycle = next((one for one in _CYCLES.get(unit, ()) if 2 * one <= reference), 1)
    return Calendar(starts, names, reference, of_codes[grouping.codes], cycle)


def _last_period(used: list[datetime], lost: list[datetime]) -> datetime:
    """Rows that were left out still show that time has passed, unless their date is a stray."""
    last = used[-1]
    longest_gap = max((later - one for one, later in pairwise(used)), default=timedelta())
    for start in sorted(lost):
        if last < start <= last + longest_gap:
            last = start
    return last


def following(start: datetime, unit: str) -> datetime:
    """
    >>> following(datetime(2024, 10, 1), "quarter").isoformat()
    '2025-01-01T00:00:00'
    """
    if unit in _HOURS:
        return start + timedelta(hours=_HOURS[unit])
    years, month = divmod(start.month - 1 + _MONTHS[unit], 12)
    return datetime(start.year + years, month + 1, 1)


def _end_of(until: str) -> datetime:
    unit = unit_of(until) or "year"
    start = period_start(until, unit)
    if start is None or start.year == datetime.max.year:
        raise UsageError(f'--reference-until must be a date such as 2024-03-31, not "{until}".')
    return following(start, unit)
