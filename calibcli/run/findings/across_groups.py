"""Whether the groups of one column differ by more than chance."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from calibcli.metrics.thresholds import is_found
from calibcli.run.findings import most_serious_first, placed
from calibcli.run.findings.inquiry import is_slight, odds_ratio
from calibcli.run.job import Job
from calibcli.run.phrasing import at_threshold, in_a_sentence, stated, words_for
from calibcli.run.pooled import has_usable_error, on_pooling_scale
from calibcli.run.results import Finding, Result, Standing
from calibcli.run.support import support
from calibcli.stats.pooling import heterogeneity_p, moment_tau
from calibcli.stats.tests import equal_rates_p

# Of the true log-odds or slopes. Most groups are then within a factor of 1.25 of their mean.
_SLIGHT_SD = 0.11
# The rates that are tested, each with the class that it is a share of.
_CLASS_OF = {"sensitivity": "positives", "fpr": "negatives"}


class _Heterogeneity(NamedTuple):
    topic: str
    metric: str
    # Completes "The groups differ in".
    trait: str
    # Of the groups that were tested, from the lowest to the highest: each with its value.
    values: list[tuple[Result, str]]
    p: float
    is_slight: bool
    title: str = "it"


class _Trial(NamedTuple):
    """A test that can be made on any of these groups."""

    on: Callable[[Sequence[Result]], _Heterogeneity | None]
    groups: Sequence[Result]


class _Trait(NamedTuple):
    tested: str
    topic: str
    words: str
    shown: str
    title: str


# The intercept stands for O:E, whose standard error follows its own value too closely for Q.
_TRAITS = (
    _Trait("cal_intercept", "calibration", "how far off the {risks} are", "oe_ratio", "O:E"),
    _Trait("cal_slope", "calibration", "how extreme the {risks} are", "cal_slope", "the slope"),
    _Trait("auc", "ranking", "discrimination", "auc", "AUC"),
)


def examine_groups(groups: Sequence[Result], job: Job, classes: int) -> tuple[Finding, ...]:
    """Corrected for the columns and the tests, with half of alpha left to the single groups."""
    if "findings" not in job.wants:
        return ()
    traits = [trait for trait in _TRAITS if trait.topic in job.command.findings]
    tests = [_Trial(partial(_of_trait, trait, job=job), groups) for trait in traits]
    tests += _of_rates(groups, job)
    shared_by = 2 * len(tests) * len(job.read_options.by) * classes
    found = (_clear(test, job.settings.alpha / shared_by, job) for test in tests)
    return most_serious_first(filter(None, found))


def _of_trait(trait: _Trait, groups: Sequence[Result], job: Job) -> _Heterogeneity | None:
    # Cochran's Q takes the standard errors as known, which those of smaller groups are not.
    tested = [
        group
        for group in groups
        if support(group, trait.tested, job).has_sound_error
        and has_usable_error(group, trait.tested)
    ]
    if len(tested) < 2:
        return None
    tested.sort(key=lambda group: group.metrics[trait.shown] or 0)
    estimates = on_pooling_scale(tested, trait.tested)
    return _Heterogeneity(
        topic=trait.topic,
        metric=trait.shown,
        trait=trait.words.format(risks=words_for(groups[0]).risks),
        values=list(
            zip(
                tested,
                stated(trait.shown, *(one.metrics[trait.shown] for one in tested)),
                strict=True,
            )
        ),
        p=heterogeneity_p(*estimates),
        is_slight=moment_tau(*estimates) < _SLIGHT_SD,
        title=trait.title,
    )


def _of_rates(groups: Sequence[Result], job: Job) -> Iterator[_Trial]:
    thresholds = job.settings.repeated["threshold"] if job.settings.against is None else ()
    each = zip(*(group.at_each_repeat() for group in groups), strict=True)
    for threshold, there in zip(thresholds, each, strict=False):
        # At thresholds of their own, the groups are not treated alike to begin with.
        if job.shares_a_threshold or not is_found(threshold):
            for name in _CLASS_OF:
                yield _Trial(partial(_of_rate, name, at_threshold(threshold), job=job), there)


def _of_rate(name: str, at: str, groups: Sequence[Result], job: Job) -> _Heterogeneity | None:
    estimates = ((group, group.measurement.estimate(name)) for group in groups)
    tested = [
        # Never more than there are, however alike a few clusters happen to be.
        (one.value, min(one.trials, group.metrics[_CLASS_OF[name]] or 0), group)
        for group, one in estimates
        if one and one.trials and support(group, name, job).can_show_a_fault
    ]
    if len(tested) < 2:
        return None
    rates, trials, members = zip(*sorted(tested, key=lambda one: one[:2]), strict=True)
    return _Heterogeneity(
        topic="decision",
        metric=name,
        trait=f"{in_a_sentence(name, groups[0])} {at}",
        values=list(zip(members, stated(name, *rates), strict=True)),
        p=equal_rates_p(np.array(rates), np.array(trials)),
        is_slight=is_slight(odds_ratio(rates[-1], rates[0]) ** 0.5),
    )


def _clear(test: _Trial, alpha: float, job: Job) -> Finding | None:
    """The ends of a range tend to be the smallest groups, so ample ones are cited if they do."""
    if (found := test.on(test.groups)) is None or found.p >= alpha:
        return None
    ample = [group for group, _ in found.values if not support(group, found.metric, job).shortage]
    among_ample = test.on(ample) if len(ample) < len(found.values) else None
    if among_ample and among_ample.p < alpha:
        return _finding(among_ample, test.groups, job, "with ample cases of both outcomes")
    return _finding(found, test.groups, job, "with enough cases to test")


def _finding(test: _Heterogeneity, groups: Sequence[Result], job: Job, which: str) -> Finding:
    ends = test.values[0], test.values[-1]
    lowest, highest = (f"{value} ({group.group or 'empty'})" for group, value in ends)
    evidence = f"{test.title} runs from {lowest} to {highest}, more than chance explains"
    if len(test.values) < len(groups):
        among = f"{len(test.values):,} of {len(groups):,} groups"
        evidence = f"in the {among} {which}, {evidence}"
    for group, _ in ends:
        if shortage := support(group, test.metric, job).shortage:
            evidence += f"; in {group.group or 'the empty group'}, {shortage.partition(',')[0]}"
    standing, degree = (Standing.SLIGHT, " slightly") if test.is_slight else (Standing.PROBLEM, "")
    claim = f"The groups of {groups[0].by} differ{degree} in {test.trait}"
    finding = Finding("groups_differ", standing, test.metric, claim, evidence)
    return placed(finding, groups[0], test.topic)
