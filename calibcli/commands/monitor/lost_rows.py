"""Doubts about the recent rows of a log that were left out."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.commands.monitor.log import Log, place_name
from calibcli.commands.monitor.watching import History
from calibcli.run.job import Job
from calibcli.run.signs.lost_rows import (
    amount_of,
    beyond_bounds,
    on_gaps_passed_over,
    on_incomplete_rows,
    on_missing_scores,
    with_many_gaps,
)
from calibcli.stats.cases import OVERALL, Floats, LostRows

_EVENTS = None, "events"


def recent_losses(log: Log, job: Job) -> dict[str, float]:
    """n_dropped and share_dropped in the recent periods, which is where a rule must bound them."""
    if (lost := log.cases.lost_rows) is None:
        return {}
    gaps, kept = float(_recent_counts(lost, log, job).sum()), log.series.rows()[log.recent].sum()
    return {"n_dropped": gaps, "share_dropped": gaps / max(gaps + kept, 1)}


def _recent_counts(lost: LostRows, log: Log, job: Job) -> Floats:
    periods = log.calendar.periods_of(lost.groups[str(job.read_options.time)])
    return np.where(periods >= log.recent.start, lost.counts, 0)


def on_lost_rows(log: Log, histories: Sequence[History], job: Job) -> Iterator[Note]:
    yield from _on_recent_rows_passed_over(log, job)
    if (lost := log.cases.lost_rows) is None:
        return
    recent, counts = log.recent, _recent_counts(lost, log, job)
    kept = Counter({one.key: int(one.volume.rows[recent].sum()) for one in histories})
    kept[_EVENTS] = int(log.series.rows(log.series.events)[recent].sum())
    when = f"in the last {len(log.calendar.names[recent])} periods"
    for lacks_score in (True, False):
        own = counts * (lost.lacks_score == lacks_score)
        gaps = Counter({OVERALL: int(own.sum())})
        for by in job.read_options.by:
            totals = np.bincount(lost.groups[by].codes, own).tolist()
            gaps.update({(by, lost.groups[by].values[at]): int(n) for at, n in enumerate(totals)})
        gaps[_EVENTS] = int(own @ lost.is_event)
        for key in with_many_gaps(gaps, rows := kept + gaps):
            noun = {OVERALL: "rows", _EVENTS: "events"}.get(key) or f"rows of {place_name(key)}"
            amount = amount_of(gaps[key], rows[key], f"{noun} {when}")
            if key == _EVENTS:
                yield from beyond_bounds(gaps[key] / rows[key], amount, rows[OVERALL], job.gate)
            yield (
                on_missing_scores(f"{amount} have no score")
                if lacks_score
                else on_incomplete_rows(amount)
            )


def _on_recent_rows_passed_over(log: Log, job: Job) -> Iterator[Note]:
    """They may be few of all rows, and many of the recent ones."""
    names, passed_over = log.calendar.names[log.recent], log.cases.passed_over
    if any(note.code == "gaps_passed_over" for note in log.cases.notes):
        return
    # The names of periods sort by time.
    gaps = sum(
        size
        for (by, period), size in passed_over.by_group.items()
        if by == job.read_options.time and str(period) >= names[0]
    )
    rows = gaps + int(sum(log.series.sizes[log.recent]))
    if is_much(gaps, of=rows):
        yield on_gaps_passed_over(amount_of(gaps, rows, f"rows since {names[0]}"), passed_over)
