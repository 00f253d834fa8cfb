"""Notes on what a monitor could not see. Those that could hide an incident are doubts."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from calibcli.cases import OVERALL, BinaryCases, Key
from calibcli.doubts import is_much
from calibcli.monitoring.calendar import AMPLE_PERIODS, FEWEST_PERIODS, NO_PERIOD, Calendar
from calibcli.monitoring.cusum import FEWEST_STEPS
from calibcli.monitoring.log import Log, place_name, places
from calibcli.monitoring.watching import SIGNALS, History
from calibcli.notes import Note, counted, listed
from calibcli.run.lost_rows import amount_of, on_missing_scores, with_many_gaps
from calibcli.run.phrasing import joined
from calibcli.run.plan import Plan

# Periods, beyond --label-delay.
_OVERDUE = 7
# The recent periods are a week's, or this many if that is more.
_RECENT = 7
# Of the recent rows.
_LARGE_GROUP = 0.1


def blind_spots(log: Log, histories: Sequence[History], plan: Plan) -> list[Note]:
    """`histories` has that of all rows first."""
    recent = slice(-max(_RECENT, log.calendar.cycle), None)
    called_for = _called_for(log)
    return [
        *_on_the_dates(log, str(plan.reading.time)),
        *_on_missing_scores(log, histories, recent, plan),
        *_on_labels(log.cases, histories, plan),
        *_on_signals(log, histories[0], called_for),
        *_on_groups(histories, recent, called_for),
        *_on_the_reference(log.calendar, histories[0]),
    ]


def _on_the_dates(log: Log, time: str) -> Iterator[Note]:
    cases, calendar = log.cases, log.calendar
    if calendar.stopped_by is not None:
        message = (
            f"Its rows end at {calendar.names[-1]}, and it is now {calendar.stopped_by:%Y-%m-%d}. "
            "To replay an earlier day, put an upper bound on the time with --where."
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
    if is_much(strays, of=counts.sum()):
        yield Note(
            "rows_undated", f"{message} Mend the dates or, if those rows are old, delete them."
        )
    else:
        yield Note("stray_rows", message)


def _on_missing_scores(
    log: Log, histories: Sequence[History], recent: slice, plan: Plan
) -> Iterator[Note]:
    if (lost := log.cases.unscored_rows) is None:
        return
    periods = range(len(log.calendar.names))[recent]
    counts = lost.counts * (
        log.calendar.periods_of(lost.groups[str(plan.reading.time)]) >= periods.start
    )
    gaps = Counter({OVERALL: int(counts.sum())})
    for by in plan.reading.by:
        totals = np.bincount(lost.groups[by].codes, counts).tolist()
        gaps.update({(by, lost.groups[by].values[code]): int(n) for code, n in enumerate(totals)})
    rows = Counter({one.key: int(one.volume.rows[recent].sum()) for one in histories}) + gaps
    for key in with_many_gaps(gaps, rows):
        where = "" if key == OVERALL else f" of {place_name(key)}"
        amount = amount_of(gaps[key], rows[key], f"rows{where} in the last {len(periods)} periods")
        yield on_missing_scores(f"{amount} have no score")


def _on_labels(cases: BinaryCases, histories: Sequence[History], plan: Plan) -> Iterator[Note]:
    if not histories[0].labels.known.any():
        named = cases.other_outcomes
        message = "There are no labels, so only the scores and the volume are watched."
        if plan.reading.labels_file is not None:
            yield Note("signals_not_watched", f"{message} --labels-file has none for these ids.")
        elif named:
            advice = f"If {listed(named)} holds the outcomes, name it with --label."
            yield Note("signals_not_watched", f"{message} {advice}")
        else:
            yield Note("no_labels", message)
        return
    patience = (plan.settings["label_delay"] or 0) + _OVERDUE
    waits = {one.key: wait for one in histories if (wait := one.labels.lacking) > patience}
    if waits:
        message = (
            f"They are short for {places(list(waits))} in up to {max(waits.values())} of the last "
            "periods, of which ranking, level and slope say little or nothing. If labels take so "
            "long, or some never come, --label-delay says when to judge those that are in."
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
        yield Note("signals_not_watched", f"{message} Choose a later --reference-until.")
    if not whole.signals:
        message = f"An alarm takes {FEWEST_STEPS} periods after the reference."
        yield Note("signals_not_watched", message)
    series = log.series
    if series.is_risk.any() and not series.is_risk.all():
        rows, strays = series.rows(), series.rows(~series.is_risk)
        newest = np.flatnonzero(rows)[-FEWEST_STEPS:]
        if sum(is_much(strays[at], of=rows[at]) for at in newest) > 1:
            message = (
                "Many of the newest scores lie outside 0 to 1, so level and slope do not see those "
                "rows. If such a value stands for no score, name it with --missing."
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
    blind: dict[bool, list[Key]] = {True: [], False: []}
    for one in (group for group in groups if not wanted <= set(group.usable)):
        rows = one.volume.rows[recent].sum()
        blind[bool(rows and rows >= _LARGE_GROUP * whole.volume.rows[recent].sum())].append(one.key)
    cause = "the reference has too few of their rows or outcomes to watch every signal"
    if blind[True]:
        message = (
            f"For {places(blind[True])}, with a tenth or more of the recent rows, {cause}. Choose "
            "a later --reference-until, once you trust the model there."
        )
        yield Note("groups_not_watched", message)
    if blind[False]:
        yield Note("groups_partly_watched", f"For {places(blind[False])}, {cause}.")


def _on_the_reference(calendar: Calendar, whole: History) -> Iterator[Note]:
    if calendar.reference < AMPLE_PERIODS:
        message = (
            f"The reference has {calendar.reference} periods. With under {AMPLE_PERIODS}, it may "
            "not show how much they vary, so alarms come late or falsely."
        )
        yield Note("short_reference", message)
    if odd := [
        calendar.names[at] for at in np.flatnonzero(whole.volume.is_lull | whole.volume.is_flood)
    ]:
        message = f"The usual volume leaves out {listed(odd)}, with far more or fewer rows."
        yield Note("odd_periods", message)
