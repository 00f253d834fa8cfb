"""A monitor's one result: the alarms, the periods, and the state in words."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from calibcli import progress
from calibcli.cases import OVERALL, BinaryCases, Integers, Key
from calibcli.errors import InputError, Place, blaming
from calibcli.inputs.columns.usual_names import OUTCOME, words_of
from calibcli.limits import MAX_WATCHED_PERIODS
from calibcli.metrics.catalog import CATALOG
from calibcli.monitoring.calendar import (
    AMPLE_PERIODS,
    FEWEST_PERIODS,
    NO_PERIOD,
    Calendar,
    calendar_of,
)
from calibcli.monitoring.cusum import FEWEST_STEPS, limit_for
from calibcli.monitoring.watching import SIGNALS, TESTS, Alarm, History, Terms, Watched
from calibcli.notes import Note, counted, listed
from calibcli.run.doubting import with_doubts
from calibcli.run.phrasing import UNDEFINED, group_label, joined
from calibcli.run.plan import Plan
from calibcli.run.results import Finding, Result, Standing
from calibcli.run.subjects import Subject
from calibcli.stats.measurement import Measurement, Table

_TITLES = {
    "median_score": "median score",
    "score_sd": "SD of the scores",
    "rows": "rows per period",
    "cal_slope": "slope",
}
_ALARM_COLUMNS = ("signal", "by", "group", "began", "raised", "cleared")
_PLACES_NAMED = 6
# Periods, beyond --label-delay.
_OVERDUE = 3


def monitor(models: Sequence[BinaryCases], plan: Plan, classes: int) -> list[Result]:
    (cases,), settings = models, plan.settings
    calendar = calendar_of(cases, str(plan.reading.time), settings["reference_until"])
    members = list(_members(cases, calendar, plan.reading.by))
    if len(members) * len(calendar.names) > MAX_WATCHED_PERIODS:
        problem = f"has more periods times groups than the limit of {MAX_WATCHED_PERIODS:,}."
        raise InputError("limit_exceeded", problem, Place(cases.source))
    # Only the groups of the reference count, or a new one would change what was said before.
    known = sum(calendar.of_rows[rows[0]] < calendar.reference for _, rows in members)
    limit = limit_for(TESTS * known, settings.alpha)
    terms = Terms(
        calendar, limit, settings["label_delay"], settings["threshold"], "every_table" in plan.wants
    )
    each = (History(key, cases, rows, terms).watch() for key, rows in members)
    with blaming(cases.source):
        watched = list(progress.track(each, "Watching groups", len(members)))
    alarms = sorted((a for one in watched for a in one.alarms), key=lambda a: a.spell.raised)
    on = [alarm for alarm in alarms if alarm.spell.cleared is None]
    state = _state(watched, len(on), calendar)
    values = _counts(cases) | {"alarms": None if state.code == "cannot_tell" else len(on)}
    settled = [row["settled"] for row in watched[0].periods]
    waits = {one.key: one.dry for one in watched}
    waits[OVERALL] = max(waits[OVERALL], [*settled[::-1], True].index(True))
    values["unsettled_periods"] = max(waits.values())
    periods = [row for one in watched for row in one.periods]
    columns = [name for name in periods[0] if name != "flagged" or plan.is_set("threshold")]
    tables = {
        "alarms": _alarm_table(alarms, calendar),
        "periods": {name: [row[name] for row in periods] for name in columns},
    }
    in_reference = [at < calendar.reference for at in range(len(calendar.names))]
    dates = {"period": calendar.names, "start": calendar.starts, "in_reference": in_reference}
    notes = list(_notes(watched, calendar, cases))
    overdue = [key for key, wait in waits.items() if wait > (terms.label_delay or 0) + _OVERDUE]
    if any(settled) and overdue:
        message = (
            f"Labels are lacking for {_places(overdue)} in up to {max(waits.values())} of the last "
            "periods, of which ranking, level and slope then say little or nothing. To fail when "
            "labels stop, add a rule on unsettled_periods."
        )
        notes.append(Note("labels_overdue", message))
    measured = Measurement(values, notes, tables, {"calendar": dates})
    findings = (state, *_of_alarms(on, calendar))
    result = Subject.of(cases, OVERALL, cases).result(measured, plan)
    return [with_doubts(replace(result, findings=findings), plan)]


def _members(
    cases: BinaryCases, calendar: Calendar, by: Sequence[str]
) -> Iterator[tuple[Key, Integers]]:
    order = np.argsort(calendar.of_rows, kind="stable")[
        np.count_nonzero(calendar.of_rows == NO_PERIOD) :
    ]
    yield OVERALL, order
    for column in by:
        for value, rows in cases.groups[column].take(order).members():
            yield (column, value), order[rows]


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


def _name(key: Key) -> str:
    return "all rows" if key == OVERALL else group_label(str(key[0]), str(key[1]))


def _places(keys: Sequence[Key]) -> str:
    more = [f"{len(keys) - _PLACES_NAMED:,} more"] if len(keys) > _PLACES_NAMED else []
    return joined([*map(_name, keys[:_PLACES_NAMED]), *more])


def _state(watched: Sequence[Watched], on: int, calendar: Calendar) -> Finding:
    whole, newest = watched[0], calendar.names[-1]
    state = partial(Finding, metric="alarms", topic="state")
    if not any(one.signals for one in watched):
        later = sum(row["n"] > 0 for row in whole.periods[calendar.reference :])
        cause = f"no period follows the reference, which ends with the newest, {newest}"
        if later:
            cause = (
                f"an alarm takes {FEWEST_STEPS} periods after the reference, and {later} had rows"
            )
        return state("cannot_tell", Standing.UNCLEAR, claim="Nothing was watched", evidence=cause)
    if whole.is_off_scale and not on:
        cause = "the newest scores are not all probabilities, as those of the reference were"
        claim = "Level and slope are no longer watched"
        return state("cannot_tell", Standing.UNCLEAR, claim=claim, evidence=cause)
    groups = sum(bool(one.signals) for one in watched[1:])
    in_all = len(watched) - 1
    scope = f" in all rows and {groups:,} of {counted(in_all, 'group')}" if in_all else ""
    signals = (
        "every signal" if len(whole.signals) == len(SIGNALS) else f"only {joined(whole.signals)}"
    )
    evidence = f"watched {signals}{scope}; {_on_labels(watched, calendar)}"
    if on:
        return state(
            "alarms_on",
            Standing.PROBLEM,
            claim=f"{counted(on, 'alarm')} on at {newest}",
            evidence=evidence,
        )
    return state("no_alarm", Standing.FINE, claim=f"No alarm at {newest}", evidence=evidence)


def _on_labels(watched: Sequence[Watched], calendar: Calendar) -> str:
    later = [row for row in watched[0].periods[calendar.reference :] if row["n"]]
    settled = [at for at, row in enumerate(later) if row["settled"]]
    if not settled:
        return "no period after the reference is settled"
    words = f"labels settled to {later[settled[-1]]['period']}"
    if gaps := settled[-1] + 1 - len(settled):
        words += f", apart from {counted(gaps, 'earlier period')}"
    waiting = len(calendar.names) - 1 - calendar.names.index(later[settled[-1]]["period"])
    if dry := [one.key for one in watched if one.dry > waiting + _OVERDUE]:
        words += f", but lacking of late for {_places(dry)}"
    return words


def _of_alarms(alarms: Sequence[Alarm], calendar: Calendar) -> Iterator[Finding]:
    """One for each kind. If one group alone has it besides all rows, it reads as that group's."""
    for test in (test for tests in SIGNALS.values() for test in tests):
        same = [alarm for alarm in alarms if alarm.test == test]
        whole = [alarm for alarm in same if alarm.key == OVERALL]
        groups = [alarm for alarm in same if alarm.key != OVERALL]
        is_local = len({alarm.key[0] for alarm in groups}) == len(groups)
        leading = (groups if is_local else whole) or (whole or groups)[:_PLACES_NAMED]
        for alarm in leading:
            title = _TITLES.get(test.shown) or CATALOG[test.shown].title
            began, raised = calendar.names[alarm.spell.began], calendar.names[alarm.spell.raised]
            since, before = (_short(value) for value in (alarm.since, alarm.before))
            evidence = f"{title} {since} until the alarm on {raised}, against {before}"
            evidence += " in the reference"
            if alarm is leading[-1] and (others := [a.key for a in same if a not in leading]):
                evidence += f". This alarm is also on for {_places(others)}"
            # What is tested is not quite what is shown, and the words must fit the numbers.
            change = 0 if None in (alarm.since, alarm.before) else alarm.since - alarm.before  # type: ignore[operator]
            is_shown = since != before and change * test.direction > 0
            what = (
                test.claim
                if is_shown
                else f"The {alarm.signal} signal has departed from the reference"
            )
            claim = f"{what} for {_name(alarm.key)} since {began}"
            yield Finding("alarm", Standing.PROBLEM, None, claim, evidence, topic=alarm.signal)


def _short(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"


def _notes(watched: Sequence[Watched], calendar: Calendar, cases: BinaryCases) -> Iterator[Note]:
    whole, groups = watched[0], watched[1:]
    lacking = [name for name in SIGNALS if name not in whole.signals]
    if calendar.reference < AMPLE_PERIODS:
        message = (
            f"The reference has {calendar.reference} periods. With under {AMPLE_PERIODS}, it may "
            "not show how much they vary, so alarms come late or falsely."
        )
        yield Note("short_reference", message)
    if undated := int(np.count_nonzero(calendar.of_rows == NO_PERIOD)):
        yield Note("rows_left_out", f"{counted(undated, 'row')} with no date cannot be watched.")
    if cases.known is not None and not cases.known.any():
        named = [name for name in cases.other_columns[:1000] if OUTCOME.search(words_of(name))]
        named = [name for name in named if name.casefold() != "label"]
        hint = f" If {listed(named)} holds the outcomes, name it with --label." if named else ""
        yield Note("no_labels", f"There are no labels, so only the scores are watched.{hint}")
    elif whole.signals and lacking and not whole.is_off_scale:
        message = (
            f"Not watched: {joined(lacking)}. That needs {FEWEST_STEPS} settled periods after the "
            f"reference, and in it {FEWEST_PERIODS} with both classes; for level and slope, also "
            "probabilities that vary."
        )
        yield Note("signals_not_watched", message)
    if whole.signals and (absent := [one.key for one in groups if not one.signals]):
        message = f"Not watched, having rows in under {FEWEST_PERIODS} periods of the reference"
        yield Note("groups_not_watched", f"{message}: {_places(absent)}.")
    if partly := [one.key for one in groups if 0 < len(one.signals) < len(whole.signals)]:
        message = f"Too few settled outcomes to watch every signal for {_places(partly)}."
        yield Note("groups_partly_watched", message)
