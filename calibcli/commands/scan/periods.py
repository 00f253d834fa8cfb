"""The metrics of a scan's segments period by period, for drawing."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.commands.scan.conditions import Feature, Selector
from calibcli.run.job import Job
from calibcli.run.pipeline import measured_alone
from calibcli.run.results import Condition, Result
from calibcli.run.selection import narrowed
from calibcli.run.summaries import period_table
from calibcli.stats.cases import BinaryCases, Mask
from calibcli.stats.measurement import Table

# A fault shows in one of these, and they stay steady on the few rows of one period.
SCAN_METRICS = ("oe_ratio", "auc")
MOST_SEGMENTS = 3


def with_periods(results: Sequence[Result], cases: BinaryCases, job: Job) -> list[Result]:
    """A scan's results, the strongest segments with the curves `periods` and `periods_elsewhere`.

    Those follow the segment's place, and the other rows, through all periods: also before the
    fault began. `fault` has its condition on the periods, if any, and when that one starts.
    If nothing was found, the overall result has `periods`.
    """
    times = [name for name, grouping in cases.groups.items() if grouping.starts]
    if "trend" not in job.panels or not times:
        return list(results)
    bare = replace(narrowed(job, SCAN_METRICS), panels=frozenset())
    drawn = list(results)
    for position, result in list(enumerate(results))[1 : MOST_SEGMENTS + 1] or [(0, results[0])]:
        time = next((one.column for one in result.segment if one.column in times), times[0])
        inside = _meeting([one for one in result.segment if one.column != time], cases)
        sides = {"periods": inside, "periods_elsewhere": ~inside}
        curves = {
            name: _by_period(cases, time, side, bare) for name, side in sides.items() if side.any()
        }
        starts = cases.groups[time].starts
        dated = [one for one in result.segment if one.column == time and one.value in starts]
        curves["fault"] = {"condition": dated, "start": [starts[one.value] for one in dated]}
        measured = replace(result.measurement, curves={**result.measurement.curves, **curves})
        drawn[position] = replace(result, measurement=measured)
    return drawn


def _meeting(conditions: Sequence[Condition], cases: BinaryCases) -> Mask:
    met = np.ones(len(cases.labels), dtype=bool)
    for name, op, value in conditions:
        column = Feature.of(name, cases.groups[name])
        met &= Selector(column, op, column.values.index(value)).met()
    return met


def _by_period(cases: BinaryCases, time: str, chosen: Mask, job: Job) -> Table:
    part, periods = cases.subgroup(chosen), cases.groups[time].take(chosen)
    measured = [
        (periods.starts[name], measured_alone(part.subgroup(members), job))
        for name, members in periods.members()
        if name in periods.starts
    ]
    return period_table(measured, SCAN_METRICS)
