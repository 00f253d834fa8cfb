"""A monitor's one result: the alarms, the periods, and what could not be watched."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from calibcli.base import progress
from calibcli.base.errors import InputError, Place, blaming
from calibcli.base.limits import MAX_WATCHED_PERIODS
from calibcli.commands.monitor import findings
from calibcli.commands.monitor.blind_spots import blind_spots
from calibcli.commands.monitor.calendar import Calendar
from calibcli.commands.monitor.command import RECENT_PERIODS
from calibcli.commands.monitor.cusum import limit_for
from calibcli.commands.monitor.log import Log
from calibcli.commands.monitor.lost_rows import recent_losses
from calibcli.commands.monitor.values import VALUES
from calibcli.commands.monitor.watching import OF_FLAGS, TESTS, Alarm, History, Terms
from calibcli.run.doubting import with_doubts
from calibcli.run.job import Job
from calibcli.run.results import Result
from calibcli.run.subjects import Subject
from calibcli.run.support import support
from calibcli.stats.cases import OVERALL, BinaryCases
from calibcli.stats.measurement import Measurement, Table

_ALARM_COLUMNS = ("signal", "by", "group", "began", "raised", "cleared")


def monitor(cases: BinaryCases, job: Job) -> list[Result]:
    log = Log.of(cases, job)
    calendar, histories = log.calendar, _histories(log, job)
    alarms = sorted((a for one in histories for a in one.alarms), key=lambda a: a.spell.raised)
    on = [alarm for alarm in alarms if alarm.spell.cleared is None]
    since_settled = [*histories[0].labels.settled[::-1], True].index(True)
    values = _counts(cases) | {
        "alarms": len(on) if any(one.signals for one in histories) else None,
        "unsettled_periods": max(since_settled, *(one.labels.lacking for one in histories)),
    }
    tables = {
        "alarms": _alarm_table(alarms, calendar),
        "periods": _period_table(histories, calendar, job),
    }
    dates = {"period": calendar.names, "start": calendar.starts}
    measured = Measurement(values, blind_spots(log, histories, job), tables, {"calendar": dates})
    if log.series.is_risk.any():
        # The reader's note speaks of the whole column, of which only some rows stray.
        cases = replace(cases, notes=tuple(n for n in cases.notes if n.code != "not_probabilities"))
    result = Subject.of(cases, OVERALL, cases).result(measured, job)
    of_late = replace(result, metrics={**result.metrics, **recent_losses(log, job)})
    result = replace(with_doubts(of_late, job), metrics=result.metrics)
    doubts = support(result, "alarms", job).doubts(on_intervals=False)
    state = findings.state(histories, len(on), doubts, calendar)
    return [replace(result, findings=(state, *result.findings, *findings.of_alarms(on, calendar)))]


def _histories(log: Log, job: Job) -> list[History]:
    """The history of all rows, then that of each group."""
    settings, series, members = job.settings, log.series, list(log.members(job.read_options.by))
    if (1 + len(members)) * series.size > MAX_WATCHED_PERIODS:
        problem = f"has more periods times groups than the limit of {MAX_WATCHED_PERIODS:,}."
        raise InputError("limit_exceeded", problem, Place(log.cases.source))
    # Only the groups of the reference count, or a new one would change what was said before.
    known = 1 + sum(any(rows.sizes[: log.calendar.reference]) for _, rows in members)
    limit = limit_for((TESTS + len(OF_FLAGS) * job.is_set("threshold")) * known, settings.alpha)
    terms = Terms(log.calendar, limit, settings["label_delay"], settings["threshold"])
    with blaming(log.cases.source):
        overall = History(OVERALL, series, terms)
        if job.shares_a_threshold:
            terms = terms._replace(
                threshold=overall.reference.threshold if overall.reference else None
            )
        each = (History(key, rows, terms) for key, rows in members)
        return [overall, *progress.track(each, "Watching groups", len(members))]


def _counts(cases: BinaryCases) -> dict[str, float | None]:
    count, weight = cases.sampling.count, cases.sampling.weight
    known = np.ones(len(cases.labels), bool) if cases.known is None else cases.known
    rows, events, labelled = (
        int(np.count_nonzero(chosen) if count is None else count[chosen].sum())
        for chosen in (np.ones_like(known), cases.labels, known)
    )
    share = events / labelled if labelled else None
    if labelled and weight is not None:
        mass = weight if count is None else weight * count
        share = float(mass[cases.labels].sum() / mass[known].sum())
    codes = cases.sampling.cluster
    clusters = None if codes is None else int(np.count_nonzero(np.bincount(codes)))
    return {
        "n": rows,
        "positives": events,
        "negatives": labelled - events,
        "prevalence": share,
        "clusters": clusters,
    }


def _alarm_table(alarms: Sequence[Alarm], calendar: Calendar) -> Table:
    def period(at: int | None) -> str | None:
        return None if at is None else calendar.names[at]

    rows = [(alarm.signal, *alarm.key, *map(period, alarm.spell[1:])) for alarm in alarms]
    return {name: [row[at] for row in rows] for at, name in enumerate(_ALARM_COLUMNS)}


def _period_table(histories: Sequence[History], calendar: Calendar, job: Job) -> Table:
    """A row for each period from a group's first. A screen shows only the last few of all rows."""
    periods, in_full = np.arange(len(calendar.names)), "every_table" in job.wants
    names = [name for name in VALUES if name != "flagged" or job.is_set("threshold")]
    table: dict[str, list[Any]] = defaultdict(list)
    for one in histories if in_full else histories[:1]:
        labels, (by, group) = one.labels, one.key
        first = 0 if by is None else int(np.argmax(labels.rows > 0))
        shown = periods >= (first if in_full else len(periods) - RECENT_PERIODS)
        values, size = one.values(shown), np.count_nonzero(shown)
        columns = {
            "period": calendar.names[-size:],
            "by": [by] * size,
            "group": [group] * size,
            "n": labels.rows[shown].astype(int).tolist(),
            "labelled": labels.known[shown].astype(int).tolist(),
            "settled": labels.settled[shown].tolist(),
            **{n: [None if math.isnan(v) else v for v in values[n][shown].tolist()] for n in names},
            "in_reference": (periods[shown] < calendar.reference).tolist(),
        }
        for name, cells in columns.items():
            table[name] += cells
    return dict(table)
