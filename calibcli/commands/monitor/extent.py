"""Where a log's history begins and ends, and whether it has stopped.

A test row from before the launch, or a date of 1970 or 2099, must move neither end.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from calibcli.inputs.columns.clock import date_span
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.group_forms import split_form
from calibcli.inputs.options import ReadOptions

# A period is thin with under this much of the rows of a busy one in the reference.
_THIN = 0.05
# So many periods near each other are part of the history, wherever they lie.
_A_RUN = 3
_SPARE_PERIODS, _SPARE_TIME = 3, timedelta(days=2)
# Times that state no zone may be this far ahead of our clock.
_AHEAD = timedelta(days=1)


class Extent(NamedTuple):
    """The starts of the first and last periods, and the longest silence that is to be expected."""

    first: datetime
    last: datetime
    patience: timedelta


def present(zone: tzinfo | None) -> datetime:
    """What the clock shows. Tests put another time in its place."""
    return datetime.now(zone).replace(tzinfo=None)


def now_for(options: ReadOptions, zone: tzinfo | None, *, is_gated: bool) -> datetime | None:
    """The upper bound that --where puts on the time; otherwise, under a gate only, the present."""
    time, bounds = name_key(split_form(str(options.time))[0]), []
    for condition in options.filters:
        column, form = split_form(condition.column)
        if name_key(column) == time and condition.op in ("<", "<=", "="):
            spans = (
                date_span(one, options, getattr(form, "unit", None)) for one in condition.values
            )
            ends = [span.start if condition.op == "<" else span.end for span in spans if span]
            bounds += [max(ends)] if ends else []
    return min([*bounds, present(zone)]) if bounds or is_gated else None


def extent_of(
    rows: Mapping[datetime, float], length: timedelta, reference_end: datetime, now: datetime | None
) -> Extent:
    """Finds the ends of the history. `rows` has the size of each period that has any."""
    starts = sorted(start for start in rows if now is None or start - now <= _AHEAD) or sorted(rows)
    usual = [start for start in starts if start < reference_end] or starts
    least = _THIN * float(np.quantile([rows[start] for start in usual], 0.75))
    solid = [start for start in usual if rows[start] >= least]
    # The second longest, since one outage is no habit.
    usual_step = sorted([length, length, *(b - a for a, b in pairwise(solid))])[-2]
    patience = usual_step - length + max(_SPARE_PERIODS * length, _SPARE_TIME)
    runs = _runs(solid, patience + length)
    body = [run for run in runs if len(run) >= _A_RUN] or runs
    first, last = body[-1][0], body[-1][-1]
    for run in reversed(body[:-1]):
        # A silence that is longer than all the rest sets apart what lies before it.
        if first - run[-1] > max(body[-1][-1] - first, run[-1] - run[0]):
            break
        first = run[0]
    for run in _runs([start for start in starts if start > last], patience + length):
        for place, start in enumerate(run):
            reach = patience + length if rows[start] >= least else usual_step
            # After a closure, full periods are back at once if they are those of the present.
            is_back = rows[start] >= least and (place > 0 if now is None else now - start <= reach)
            if start - last <= reach or is_back or place + 1 >= _A_RUN:
                last = start
    return Extent(first, last, patience)


def _runs(starts: list[datetime], longest_step: timedelta) -> list[list[datetime]]:
    runs: list[list[datetime]] = []
    for start in starts:
        if runs and start - runs[-1][-1] <= longest_step:
            runs[-1].append(start)
        else:
            runs.append([start])
    return runs
