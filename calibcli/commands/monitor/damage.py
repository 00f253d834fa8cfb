"""Doubts about the rows of a log: labels made from the score, and scores not its own."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import islice

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.commands.monitor.cusum import are_few
from calibcli.commands.monitor.log import RECENT, Log, place_name
from calibcli.commands.monitor.log_rows import LogRows
from calibcli.commands.monitor.watching import History
from calibcli.inputs.rows import leaks
from calibcli.run.job import Job
from calibcli.run.signs.labels import MOST_GROUPS
from calibcli.run.signs.scores import on_a_code
from calibcli.stats.cases import OVERALL, Floats, Integers

# So many periods of leaked labels or old rows can clear an alarm.
_TO_CLEAR = 3
# Rows that have enough close calls to show a leak.
_ENOUGH_FOR_A_LEAK = 1000
# Rows of each outcome, without which a period may have no error by chance.
_TO_BE_FLAWLESS = 10
# With so many distinct scores, no period is like another by chance, nor do so many rows all tie.
_MANY_SCORES, _TO_BE_FLAT = 10, 30
# A new pile has this share of the newest rows, at least so many, and so many times its old share.
_PILE, _ROWS_OF_A_PILE, _TIMES_AS_MANY = 0.03, 30, 10


def on_damage(log: Log, histories: Sequence[History], job: Job) -> Iterator[Note]:
    yield from list(_on_leaked_labels(log, histories, job)) or _on_flawless_periods(log)
    yield from list(_on_a_new_pile(log)) or _on_a_lasting_code(log)
    yield from _on_a_flat_reference(log)
    yield from islice((note for one in histories for note in _on_a_replay(log, one)), 1)


def _on_leaked_labels(log: Log, histories: Sequence[History], job: Job) -> Iterator[Note]:
    """Labels that have come to be made from the score show no fault, whatever the model does."""
    if any(note.code == "doubtful_label" for note in log.cases.notes):
        return
    for history in nlargest(MOST_GROUPS, histories, key=lambda one: one.volume.rows.sum()):
        labelled = history.series.labelled
        for newest in _newest_periods(labelled.sizes):
            rows = labelled.within(np.isin(np.arange(labelled.size), newest))
            for note in leaks.of_one_score(rows.events, rows.scores, job.read_options.label, ()):
                yield Note(note.code, f"{_since(log, history, newest[0])}: {note.message}")
                return


def _newest_periods(sizes: Integers) -> Iterator[Integers]:
    """Ever longer runs of the last periods with rows: up to the recent ones, or further if thin."""
    periods, length = np.flatnonzero(sizes), _TO_CLEAR
    while length <= len(periods):
        yield periods[-length:]
        if length >= RECENT and sizes[periods[-length:]].sum() >= _ENOUGH_FOR_A_LEAK:
            return
        length += 1 + length // RECENT


def _on_flawless_periods(log: Log) -> Iterator[Note]:
    """Labels that are each day's own top calls have no one cut, so they show only day by day."""
    labelled = log.series.labelled

    def is_flawless(period: int) -> bool:
        rows = labelled.within(np.arange(labelled.size) == period)
        events, others = rows.scores[rows.events], rows.scores[~rows.events]
        return min(len(events), len(others)) >= _TO_BE_FLAWLESS and events.min() > others.max()

    periods = np.flatnonzero(labelled.sizes)
    newest, oldest = periods[-_TO_CLEAR:], periods[:RECENT]
    if len(newest) and all(map(is_flawless, newest)) and not any(map(is_flawless, oldest)):
        message = (
            f"From {log.calendar.names[newest[0]]} on, every event outscores every non-event of "
            "its period, as none did at first. Check that the labels are the true outcomes."
        )
        yield Note("doubtful_label", message)


def _on_a_new_pile(log: Log) -> Iterator[Note]:
    """A fallback on a few rows in a hundred hardly moves the ranks."""
    series, reference = log.series, log.calendar.reference
    periods = (np.flatnonzero(series.sizes[reference:]) + reference)[-_TO_CLEAR:]
    if len(periods) < _TO_CLEAR:
        return
    last = series.parts(periods[-1], periods[-1] + 1)
    scores, codes = np.unique(last.scores, return_inverse=True)
    score = scores[np.bincount(codes, last.copies).argmax()]
    piled, rows = series.rows(series.scores == score), series.rows()
    share, usual = (
        piled[one].sum() / (rows[one].sum() or 1) for one in (periods, slice(reference))
    )
    is_lasting = (piled[periods] >= max(_PILE, _TIMES_AS_MANY * usual) * rows[periods]).all()
    if is_lasting and piled[periods].sum() >= _ROWS_OF_A_PILE:
        message = (
            f"From {log.calendar.names[periods[0]]} on, {share:.0%} of the rows have the score "
            f"{score:.4g}, against {usual:.1%} in the reference. Check for a fallback or a cap."
        )
        yield Note("score_is_a_code", message)


def _on_a_lasting_code(log: Log) -> Iterator[Note]:
    """A filler that has always been there raises no alarm."""
    scores, recent = log.series.scores, log.recent_rows
    if scores.min() == scores.max():
        message = f"Every row has the score {scores[0]:.4g}. Check that the model's were logged."
        yield Note("score_is_a_code", message)
    elif log.cases.scale is None and log.cases.sampling.count is None and len(recent):
        yield from on_a_code(recent.scores, recent.events)


def _on_a_flat_reference(log: Log) -> Iterator[Note]:
    """Beside periods of one score, any later shift looks slight. Those that recur are a rhythm."""
    series, periods = log.series, np.flatnonzero(log.series.sizes)
    is_flat = _extremes(series, np.minimum) == _extremes(series, np.maximum)
    flat = periods[is_flat & (series.rows()[periods] >= _TO_BE_FLAT)]
    reference = log.calendar.reference
    if are_few(int(np.count_nonzero(flat < reference)), of=reference):
        return
    if flat[-1] < log.recent.start and len(np.unique(log.recent_rows.scores)) >= _MANY_SCORES:
        message = (
            f"In {counted(len(flat), 'period')}, from {log.calendar.names[flat[0]]} to "
            f"{log.calendar.names[flat[-1]]}, all rows have one score. Take the reference from "
            f"later periods, with {arg.where} and {arg.reference_until}."
        )
        yield Note("fault_in_reference", message)


def _on_a_replay(log: Log, history: History) -> Iterator[Note]:
    """A stuck export gives old rows a new date. A population that never changed always has."""
    series = history.series
    periods = np.flatnonzero(series.sizes)
    if len(periods) <= _TO_CLEAR:
        return
    # The highest score tells nearly all periods apart, which spares sorting them.
    highest = _extremes(series, np.maximum)
    if highest[-1] not in highest[:-1]:
        return
    hashes = [hash(np.sort(series.parts(at, at + 1).scores).tobytes()) for at in periods.tolist()]
    new = np.unique(hashes, return_index=True)[1]
    first, usual = new.max() + 1, np.flatnonzero(periods < log.calendar.reference)
    is_varied = len(np.unique(series.parts(periods[-1], series.size).scores)) >= _MANY_SCORES
    if is_varied and len(periods) - first >= _TO_CLEAR and np.isin(usual, new).all():
        message = (
            f"{_since(log, history, periods[first])}: each period has the very same scores as an "
            "earlier one, which none had in the reference. Check that these are not old rows with "
            "new dates."
        )
        yield Note("log_stopped", message)


def _extremes(series: LogRows, extreme: np.ufunc) -> Floats:
    """The lowest or highest score of each period that has rows."""
    starts = series.sizes.cumsum() - series.sizes
    found: Floats = extreme.reduceat(series.scores, starts[series.sizes > 0])
    return found


def _since(log: Log, history: History, period: int) -> str:
    place = "" if history.key == OVERALL else f", for {place_name(history.key)}"
    return f"From {log.calendar.names[period]} on{place}"
