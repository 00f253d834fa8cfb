"""A monitor's state and its alarms, in words."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from calibcli.base.doubts import DOUBTS
from calibcli.base.text import counted
from calibcli.commands.monitor.calendar import Calendar
from calibcli.commands.monitor.cusum import FEWEST_STEPS
from calibcli.commands.monitor.log import PLACES_NAMED, place_name, places
from calibcli.commands.monitor.watching import OF_FLAGS, SIGNALS, Alarm, History
from calibcli.metrics.catalog import CATALOG
from calibcli.run.phrasing import UNDEFINED, joined
from calibcli.run.results import STATE, Finding, Standing
from calibcli.stats.cases import OVERALL

_TITLES = {
    "median_score": "median score",
    "score_sd": "SD of the scores",
    "rows": "rows per period",
    "cal_slope": "slope",
    "flagged": "share flagged",
}


def state(
    histories: Sequence[History], on: int, doubts: Sequence[str], calendar: Calendar
) -> Finding:
    """One of three things: alarms are on, something was not watched, or all is quiet."""
    whole, names = histories[0], calendar.names
    finding = partial(Finding, metric="alarms", topic=STATE)
    reference = f"the reference is {names[0]} to {names[calendar.reference - 1]}"
    if not any(one.signals for one in histories):
        later = np.count_nonzero(whole.volume.rows[calendar.reference :])
        cause = f"an alarm takes {FEWEST_STEPS} periods after it, and {later} had rows"
        evidence = f"{reference}; {cause if later else 'no period follows the reference'}"
        return finding(
            "cannot_tell", Standing.UNCLEAR, claim="Nothing was watched", evidence=evidence
        )
    facts = f"{_on_labels(histories, calendar)}; {reference}"
    evidence = f"{_watched(histories)}; {facts}"
    if on:
        claim = f"{counted(on, 'alarm')} on at {names[-1]}"
        return finding("alarms_on", Standing.PROBLEM, claim=claim, evidence=evidence)
    if doubts:
        causes = joined(list(dict.fromkeys(DOUBTS[code].claim.lower() for code in doubts)))
        claim, evidence = (
            "Not all was watched",
            f"{causes}. The rows run to {names[-1]}; {facts}",
        )
        return finding("cannot_tell", Standing.UNCLEAR, claim=claim, evidence=evidence)
    return finding("no_alarm", Standing.FINE, claim=f"No alarm at {names[-1]}", evidence=evidence)


def _watched(histories: Sequence[History]) -> str:
    whole, *groups = histories
    signals = (
        "every signal"
        if len(whole.signals) == len(SIGNALS)
        else f"only {joined(whole.signals or ['groups'])}"
    )
    fully = sum(set(one.signals) >= set(whole.signals) for one in groups)
    scope = f" in all rows and {fully:,} of {counted(len(groups), 'group')}" if groups else ""
    return f"watched {signals}{scope}"


def _on_labels(histories: Sequence[History], calendar: Calendar) -> str:
    labels = histories[0].labels
    if not labels.known.any():
        return "there are no labels"
    later = np.flatnonzero(labels.rows[calendar.reference :]) + calendar.reference
    settled = later[labels.settled[later]]
    if not len(settled):
        return "no period after the reference is settled"
    words = f"labels settled to {calendar.names[settled[-1]]}"
    if gaps := int(np.count_nonzero(later <= settled[-1])) - len(settled):
        words += f", apart from {counted(gaps, 'earlier period')}"
    waiting = len(calendar.names) - 1 - settled[-1]
    if short := [one.key for one in histories[1:] if one.labels.lacking > waiting + FEWEST_STEPS]:
        words += f", but lacking of late for {places(short)}"
    return words


def of_alarms(alarms: Sequence[Alarm], calendar: Calendar) -> Iterator[Finding]:
    """One for each kind. If one group alone has it besides all rows, it reads as that group's."""
    for test in chain(*SIGNALS.values(), OF_FLAGS):
        same = [alarm for alarm in alarms if alarm.test == test]
        whole = [alarm for alarm in same if alarm.key == OVERALL]
        groups = [alarm for alarm in same if alarm.key != OVERALL]
        is_local = len({alarm.key[0] for alarm in groups}) == len(groups)
        leading = (groups if is_local else whole) or (whole or groups)[:PLACES_NAMED]
        others = [alarm.key for alarm in same if alarm not in leading]
        for alarm in leading:
            is_last = others and alarm is leading[-1]
            also = f". This alarm is also on for {places(others)}" if is_last else ""
            yield _of_alarm(alarm, calendar, also)


def _of_alarm(alarm: Alarm, calendar: Calendar, also: str) -> Finding:
    test = alarm.test
    title = _TITLES.get(test.shown) or CATALOG[test.shown].title
    began, raised = calendar.names[alarm.spell.began], calendar.names[alarm.spell.raised]
    since, before = _short(alarm.since), _short(alarm.before)
    when = f"in {alarm.apart} of the periods up to" if alarm.apart else "until"
    evidence = f"{title} {since} {when} the alarm on {raised}, against {before} in the reference"
    if alarm.since is None or alarm.before is None:
        change, evidence = 0.0, f"the alarm was raised on {raised}; these rows give no {title}"
    else:
        change = alarm.since - alarm.before
    # What is tested is not quite what is shown, and the words must fit the numbers.
    is_shown = since != before and change * test.direction > 0
    what = test.claim if is_shown else f"The {alarm.signal} signal has departed from the reference"
    claim = f"{what} for {place_name(alarm.key)} since {began}"
    return Finding("alarm", Standing.PROBLEM, None, claim, evidence + also, topic=alarm.signal)


def _short(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
