"""Notes on what a monitor could not see. Those that could hide an incident are doubts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, listed
from calibcli.commands.monitor.at_chance import on_its_ranking
from calibcli.commands.monitor.calendar import AMPLE_PERIODS, FEWEST_PERIODS, NO_PERIOD, Calendar
from calibcli.commands.monitor.cusum import FEWEST_STEPS
from calibcli.commands.monitor.damage import on_damage
from calibcli.commands.monitor.log import Log, places
from calibcli.commands.monitor.lost_rows import on_lost_rows
from calibcli.commands.monitor.watching import SIGNALS, History
from calibcli.run.job import Job
from calibcli.run.phrasing import joined
from calibcli.run.signs.lost_rows import with_many_gaps
from calibcli.stats.cases import OVERALL

# A date up to this long before the log begins is a true one, and no default such as 1970.
_YEAR = timedelta(days=365)
# Periods, beyond --label-delay.
_OVERDUE = 7
# Of the recent rows: one group, and all the groups of a column that have no reference at all.
_LARGE_GROUP, _LARGE_TOGETHER = 0.1, 1 / 3


def blind_spots(log: Log, histories: Sequence[History], job: Job) -> list[Note]:
    """Notes on what could not be watched. The first history is that of all rows."""
    called_for = _called_for(log)
    return [
        *_on_the_dates(log, str(job.read_options.time)),
        *on_lost_rows(log, histories, job),
        *_on_labels(log, histories, job),
        *on_damage(log, histories, job),
        *_on_signals(log, histories[0], called_for),
        *_on_groups(histories, log.recent, called_for),
        *_on_the_reference(log.calendar, histories[0]),
        *on_its_ranking(histories[0], log.calendar),
    ]


def _on_the_dates(log: Log, time: str) -> Iterator[Note]:
    cases, calendar = log.cases, log.calendar
    if calendar.stopped_by is not None:
        message = (
            f"Its rows end at {calendar.names[-1]}, and it is now {calendar.stopped_by:%Y-%m-%d}. "
            f"To replay an earlier day, put an upper bound on the time with {arg.where}."
        )
        yield Note("log_stopped", message)
    times, is_stray = cases.groups[time], log.periods == NO_PERIOD
    if not is_stray.any():
        return
    counts = np.ones(len(is_stray)) if cases.sampling.count is None else cases.sampling.count
    strays, dates = int(counts[is_stray].sum()), times.take(is_stray).present()
    far = [date for date in dates if date]
    kinds = ["no date"] if "" in dates else []
    kinds += [f"a date far from the rest ({listed(far, most=3)})"] if far else []
    message = f"{counted(strays, 'row')} with {' or '.join(kinds)} cannot be watched."
    # In a log that is kept in order, undated rows among the recent ones are recent too.
    tail = slice(int(np.argmax(log.periods >= log.recent.start)), None)
    first = calendar.starts[0]
    is_old = np.array(
        [
            one in times.starts and timedelta(0) < first - times.starts[one] < _YEAR
            for one in times.values
        ]
    )
    may_be_recent = is_stray & ~is_old[times.codes]
    recent = None, "recent rows"
    gaps = Counter({OVERALL: strays, recent: int(counts[tail] @ may_be_recent[tail])})
    sizes = Counter({OVERALL: int(counts.sum()), recent: int(counts[tail].sum())})
    if list(with_many_gaps(gaps, sizes)):
        yield Note(
            "rows_undated", f"{message} Mend the dates or, if those rows are old, delete them."
        )
    else:
        yield Note("stray_rows", message)


def _on_labels(log: Log, histories: Sequence[History], job: Job) -> Iterator[Note]:
    if not histories[0].labels.known.any():
        named = log.cases.other_outcomes
        message = "There are no labels, so only the scores and the volume are watched."
        if job.read_options.labels_file is not None:
            yield Note(
                "signals_not_watched", f"{message} {arg.labels_file} has none for these ids."
            )
        elif job.read_options.label_is_named:
            yield Note("signals_not_watched", f"{message} Those that were given are all blank.")
        elif job.settings["label_delay"] or job.read_options.positive is not None:
            option = arg.label_delay if job.settings["label_delay"] else arg.positive
            advice = f"But {option} expects some: name their column with {arg.label}."
            yield Note("signals_not_watched", f"{message} {advice}")
        elif named:
            which = listed(named) if len(named) == 1 else f"one of {listed(named)}"
            advice = f"If {which} holds the outcomes, name it with {arg.label}."
            yield Note("signals_not_watched", f"{message} {advice}")
        else:
            yield Note("no_labels", message)
        return
    settled = histories[0].labels.settled[log.calendar.reference :]
    if job.settings["label_delay"] and len(settled) > _OVERDUE and not settled.any():
        message = (
            f"No period after the reference is settled under this {arg.label_delay}, which counts "
            f"periods. Shorten it, or choose an earlier {arg.reference_until}."
        )
        yield Note("signals_not_watched", message)
    patience = (job.settings["label_delay"] or 0) + _OVERDUE
    waits = {one.key: wait for one in histories if (wait := one.labels.lacking) > patience}
    if waits:
        message = (
            f"They are short for {places(list(waits))} in up to {max(waits.values())} of the last "
            "periods, of which ranking, level and slope say little or nothing. If labels take so "
            f"long, or some never come, {arg.label_delay} says when to judge those that are in."
        )
        yield Note("labels_overdue", message)


def _called_for(log: Log) -> list[str]:
    """The signals that these data could have. Some take labels, and some probabilities too."""
    has_labels = bool(len(log.series.labelled))
    has_risks = has_labels and bool(log.series.is_risk.any())
    needs = {"ranking": has_labels, "level": has_risks, "slope": has_risks}
    return [signal for signal in SIGNALS if needs.get(signal, True)]


def _on_signals(log: Log, whole: History, called_for: Sequence[str]) -> Iterator[Note]:
    if lacking := [signal for signal in called_for if signal not in whole.usable]:
        needs = [] if set(lacking) == {"volume"} else [_NEEDED_FOR_OUTCOMES]
        needs += ["For volume it needs a steadier number of rows"] if "volume" in lacking else []
        message = f"There is no usable reference for {joined(lacking)}. {'. '.join(needs)}."
        yield Note("signals_not_watched", f"{message} Choose a later {arg.reference_until}.")
    if not whole.signals:
        message = f"An alarm takes {FEWEST_STEPS} periods after the reference."
        yield Note("signals_not_watched", message)
    series = log.series
    if series.is_risk.any() and not series.is_risk.all():
        rows, strays = series.rows(), series.rows(~series.is_risk)
        newest = np.flatnonzero(rows)[-FEWEST_STEPS:]
        if sum(is_much(strays[at], of=rows[at]) for at in newest) > 1:
            message = (
                "Many of the newest scores lie outside 0 to 1, so level and slope do not see "
                f"those rows. If such a value stands for no score, name it with {arg.missing}."
            )
            yield Note("signals_not_watched", message)
        elif "level" in called_for:
            message = f"Level and slope leave out {counted(int(strays.sum()), 'row')}"
            first = log.calendar.names[int(np.argmax(strays > 0))]
            yield Note(
                "stray_scores", f"{message} whose scores are no probabilities, first in {first}."
            )


_NEEDED_FOR_OUTCOMES = (
    f"On outcomes it needs {FEWEST_PERIODS} settled periods with both classes, and for level and "
    "slope probabilities that vary"
)


def _on_groups(
    histories: Sequence[History], recent: slice, called_for: Sequence[str]
) -> Iterator[Note]:
    whole, *groups = histories
    wanted = set(called_for) & set(whole.usable)
    in_all = whole.volume.rows[recent].sum() or 1
    blind = [one for one in groups if not wanted <= set(one.usable)]
    shares = {one.key: one.volume.rows[recent].sum() / in_all for one in blind}
    unseen = {one.key for one in blind if not one.usable}
    by_column = {
        by: sum(shares[key] for key in unseen if key[0] == by) for by in {by for by, _ in unseen}
    }
    large = [
        key
        for key, share in shares.items()
        if share >= _LARGE_GROUP or (key in unseen and by_column[key[0]] >= _LARGE_TOGETHER)
    ]
    cause = "the reference has too few of their rows or outcomes to watch every signal"
    if large:
        message = (
            f"For {places(large)}, with a tenth or more of the recent rows, {cause}. Choose a "
            f"later {arg.reference_until}, once you trust the model there."
        )
        yield Note("groups_not_watched", message)
    if small := sorted(shares.keys() - large, key=str):
        yield Note("groups_partly_watched", f"For {places(small)}, {cause}.")


def _on_the_reference(calendar: Calendar, whole: History) -> Iterator[Note]:
    if calendar.reference < AMPLE_PERIODS:
        message = (
            f"The reference has {calendar.reference} periods. With under {AMPLE_PERIODS}, it may "
            "not show how much they vary, so alarms come late or falsely."
        )
        yield Note("short_reference", message)
    if odd := [calendar.names[at] for at in np.flatnonzero(whole.is_odd)]:
        message = f"In the reference, {listed(odd)} lie far from the other periods"
        yield Note("odd_periods", f"{message} on some signal, and do not count for that signal.")
