"""Doubts that show before anything is measured: in the rules, or in the rows as they were read."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.base.text import counted
from calibcli.metrics.catalog import OWNER
from calibcli.options.rules import Rule
from calibcli.run.job import Job
from calibcli.run.phrasing import group_label, percent
from calibcli.stats.cases import EVENT, NON_EVENT, Cases, Floats, Mask

# A group without a class is no small group if its scores lead to expect so many of it.
_EXPECTED = 30
# Rows scored 0 are set against this share of the others, those with the lowest scores.
_LOWEST = 0.2


def with_oddities(models: Sequence[Cases], job: Job) -> list[Cases]:
    noted = []
    for cases in models:
        is_baseline = job.command.compares and cases is models[0] and len(models) > 1
        notes = (*_on_the_gate(job), *_on_the_rows(cases, job, is_baseline=is_baseline))
        noted.append(replace(cases, notes=(*cases.notes, *notes)))
    return noted


def _on_the_gate(job: Job) -> Iterator[Note]:
    rules = [rule for rule in job.gate.rules if _is_on_a_value(rule)]
    guarded = {OWNER[rule.metric].name for rule in rules if _keeps_out_the_worse(rule)}
    if reversed_rules := [rule for rule in rules if OWNER[rule.metric].name not in guarded]:
        metric = OWNER[reversed_rules[0].metric]
        message = (
            f'For {metric.name}, {metric.better} is better, so the rule "{reversed_rules[0].text}" '
            "lets the worst model pass. Turn it round, or add one that bounds the other side."
        )
        yield Note("rule_reversed", message)
    if (alpha := job.settings.alpha) > 0.5:
        message = (
            f"{arg.alpha} {alpha:g} gives {percent(1 - alpha)} intervals. For {percent(alpha)} "
            f"intervals, use {arg.alpha} {1 - alpha:g}."
        )
        yield Note("doubtful_alpha", message)


def _is_on_a_value(rule: Rule) -> bool:
    """Whether it bounds a metric, or an end of its interval, that is better in one direction."""
    metric = OWNER[rule.metric]
    suffix = rule.metric.removeprefix(metric.name)
    return metric.better in ("higher", "lower") and suffix in ("", "_ci_low", "_ci_high")


def _keeps_out_the_worse(rule: Rule) -> bool:
    return rule.op.startswith(">") == (OWNER[rule.metric].better == "higher")


def _on_the_rows(cases: Cases, job: Job, *, is_baseline: bool) -> Iterator[Note]:
    if cases.classes or cases.predicted is not None or not cases.has_rows:
        return
    (scores,) = cases.scores
    if cases.scale is None:
        yield from _on_a_code(scores)
    if cases.scale != "probability" or job.command.takes_time:
        return
    if is_baseline:
        yield from _on_filled_scores(scores, cases.outcomes == EVENT)
    if job.gate.min_per_class and job.gate.rules and not job.is_set("follow_up"):
        yield from _on_groups_of_one_class(cases)


def _on_a_code(scores: Floats) -> Iterator[Note]:
    """Probabilities with one whole number among them, such as -1, which ranks as it happens to."""
    is_outside = (scores < 0) | (scores > 1)
    strays, others = scores[is_outside], scores[~is_outside]
    if not is_much(len(strays), of=len(scores)) or strays.min() != strays.max():
        return
    if strays[0] == round(strays[0]) and (others != others.round()).any():
        code = f"{strays[0]:.0f}"
        remedy = to_type(("--missing", code), ("--drop-missing",))
        message = (
            f"The scores lie from 0 to 1, but for {counted(len(strays), 'row')} with {code}. If "
            f"that stands for no score, add {remedy}."
        )
        yield Note("score_is_a_code", message)


def _on_filled_scores(scores: Floats, events: Mask) -> Iterator[Note]:
    """A true score of 0 has fewer events than low scores have, and a filled gap has more."""
    is_zero = scores == 0
    if is_zero.all() or not is_much(int(events[is_zero].sum()), of=int(events.sum())):
        return
    is_low = ~is_zero & (scores <= np.quantile(scores[~is_zero], _LOWEST))
    at_zero, when_low = events[is_zero].mean(), events[is_low].mean()
    error = np.sqrt(at_zero * (1 - at_zero) / is_zero.sum() + when_low / is_low.sum())
    if at_zero - when_low > 3 * error:
        message = (
            f"The baseline scores {counted(int(is_zero.sum()), 'row')} exactly 0, and "
            f"{at_zero:.0%} of them are events, against {when_low:.0%} of its next lowest rows. If "
            "gaps were filled with 0, score those rows."
        )
        yield Note("baseline_filled", message)


def _on_groups_of_one_class(cases: Cases) -> Iterator[Note]:
    """--min-per-class would skip these groups, however large they are."""
    (scores,), counts = cases.scores, cases.sampling.count
    copies = np.ones(len(scores)) if counts is None else counts
    for outcome, noun, chances in ((EVENT, "event", scores), (NON_EVENT, "non-event", 1 - scores)):
        seen, promised = copies * (cases.outcomes == outcome), copies * chances
        if not promised.any():
            continue
        for by, grouping in cases.groups.items():
            # Scaled to the rate of all rows, so that a model need only rank.
            expected = np.bincount(grouping.codes, promised) * seen.sum() / promised.sum()
            expected[np.bincount(grouping.codes, seen) > 0] = 0
            if expected.max() >= _EXPECTED:
                name = group_label(by, grouping.values[expected.argmax()])
                message = (
                    f"{name} has no {noun}, where its scores lead to expect about "
                    f"{expected.max():,.0f}, and {arg.min_per_class} would skip it. Check its "
                    "labels."
                )
                yield Note("group_of_one_class", message)
