"""Doubts that show before anything is measured: in the rules, or in the rows as they were read."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.base.text import counted, quoted
from calibcli.metrics.catalog import OWNER
from calibcli.metrics.thresholds import target_of
from calibcli.options.rules import Rule
from calibcli.options.settings import Scale
from calibcli.run.job import Job
from calibcli.run.phrasing import group_label, percent
from calibcli.stats.cases import EVENT, NON_EVENT, Cases, Floats, Mask
from calibcli.stats.scales import to_probability

# A group has lost a class if it has under this share of the rows expected, and those are so many.
_LEFT, _EXPECTED = 0.1, 30
# Rows at an end of the scale are set against this share of the others.
_NEAREST = 0.2
# A 0 or 1 that was clipped, as for a log loss, lies within this much of it.
_CLIPPED = 0.01
_FIRST_LOOK = 1000


def with_oddities(models: Sequence[Cases], job: Job) -> list[Cases]:
    return [
        replace(cases, notes=(*cases.notes, *_on_the_gate(job), *_on_the_rows(cases, job)))
        for cases in models
    ]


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
    for rule in job.gate.rules:
        metric = OWNER[rule.metric]
        is_a_test = metric.has_test and rule.metric.endswith(("_p", "_p_holm")) and "<" in rule.op
        if is_a_test and metric.name not in guarded:
            message = (
                f'The test is two-sided, so the rule "{rule.text}" lets a clearly worse model '
                f"pass. Add a rule on {metric.name} itself."
            )
            yield Note("rule_reversed", message)
    yield from _on_the_target(job)
    if (alpha := job.settings.alpha) > 0.5:
        message = (
            f"{arg.alpha} {alpha:g} gives {percent(1 - alpha)} intervals. For {percent(alpha)} "
            f"intervals, use {arg.alpha} {1 - alpha:g}."
        )
        yield Note("doubtful_alpha", message)


def _on_the_target(job: Job) -> Iterator[Note]:
    """A target sets one rate, so rules on that rate alone examine nothing."""
    threshold = job.settings["threshold"]
    target, rules = target_of(threshold), job.gate.rules
    at_it = [
        (rule, OWNER[rule.metric]) for rule in rules if OWNER[rule.metric].topic == "confusion"
    ]
    # A model may be unable to reach a precision, and at a shared threshold the groups may differ.
    if not at_it or target is None or target.metric == "ppv":
        return
    judges_groups = job.shares_a_threshold and bool(job.read_options.by)
    if all(
        (metric.difference_of or metric.name) in target.holds
        and (rule.overall_only or not judges_groups)
        for rule, metric in at_it
    ):
        message = (
            f'Each threshold is chosen to meet {threshold}, so the rule "{at_it[0][0].text}" says '
            "nothing of the model. Put a rule on another rate, or give the threshold as a number."
        )
        yield Note("rule_met_by_design", message)


def _is_on_a_value(rule: Rule) -> bool:
    """Whether it bounds a metric, or an end of its interval, that is better in one direction."""
    metric = OWNER[rule.metric]
    suffix = rule.metric.removeprefix(metric.name)
    return metric.better in ("higher", "lower") and suffix in ("", "_ci_low", "_ci_high")


def _keeps_out_the_worse(rule: Rule) -> bool:
    return rule.op.startswith(">") == (OWNER[rule.metric].better == "higher")


def _on_the_rows(cases: Cases, job: Job) -> Iterator[Note]:
    """A log is left to the monitor, which judges its scores period by period."""
    is_of_answers = cases.predicted is not None or cases.is_graded
    if job.command.takes_time or is_of_answers or not cases.has_rows:
        return
    if job.gate.rules and cases.scale and not job.is_set("follow_up"):
        yield from _on_absent_outcomes(cases, cases.scale)
    if cases.classes:
        return
    (scores,) = cases.scores
    if (times := cases.sampling.follow_up) is not None:
        yield from _on_a_copy_of_the_time(scores, times, cases.outcomes == EVENT)
    codes = [] if cases.scale else list(_on_a_code(scores))
    yield from codes or _on_the_ends(cases, scores)
    if cases.scale and job.gate.min_per_class and job.gate.rules and not job.is_set("follow_up"):
        risks = to_probability(scores, cases.scale)
        yield from _on_groups_of_one_class(cases, risks, job.gate.min_per_class)


def _on_absent_outcomes(cases: Cases, scale: Scale) -> Iterator[Note]:
    """A model makes no errors on an outcome whose rows are lost, or whose labels were filled in."""
    counts = cases.sampling.count
    rows = np.bincount(cases.outcomes, minlength=max(len(cases.classes), 2))
    for code in np.flatnonzero(rows == 0).tolist():
        chances = to_probability(cases.scores[code if cases.classes else 0], scale)
        if cases.classes:
            noun = f"row of class {quoted(cases.classes[code])}"
        else:
            noun, chances = ("event", chances) if code == EVENT else ("non-event", 1 - chances)
        if (expected := chances.sum() if counts is None else chances @ counts) >= _EXPECTED:
            message = (
                f"There is no {noun}, where the scores lead to expect about {expected:,.0f}. "
                "Check that no rows were lost, and no labels filled in."
            )
            yield Note("outcome_absent", message)
            return


def _on_a_code(scores: Floats) -> Iterator[Note]:
    """Probabilities with a whole number among them, such as -1, which ranks as it happens to."""
    is_outside = (scores < 0) | (scores > 1)
    strays, others = scores[is_outside], scores[~is_outside]
    is_whole = strays == strays.round()
    if not is_much(int(is_whole.sum()), of=len(scores)) or (others == others.round()).all():
        return
    if not is_much(int((~is_whole).sum()), of=len(scores)):
        codes, sizes = np.unique(strays[is_whole], return_counts=True)
        code, rows = f"{codes[sizes.argmax()]:.0f}", counted(int(sizes.max()), "row")
        remedy = to_type(("--missing", code), ("--drop-missing",))
        message = (
            f"The scores look like probabilities, but for {rows} with {code}. If that stands for "
            f"no score, add {remedy}."
        )
        yield Note("score_is_a_code", message)


def _on_a_copy_of_the_time(scores: Floats, times: Floats, events: Mask) -> Iterator[Note]:
    rows = np.flatnonzero(events)[:_FIRST_LOOK]
    by_time = scores[rows][np.lexsort((-scores[rows], times[rows]))]
    if min(len(np.unique(one)) for one in (by_time, times[rows])) < _EXPECTED:
        return
    if (np.diff(by_time) <= 0).all():
        message = (
            "The scores put the events in the exact order of their times, as if they were made "
            f"from the follow-up. Check {arg.score}."
        )
        yield Note("doubtful_label", message)


def _on_the_ends(cases: Cases, scores: Floats) -> Iterator[Note]:
    """A gap is filled with 0 or 1 among probabilities, and with any extreme among other scores."""
    events, least, most = cases.outcomes == EVENT, float(scores.min()), float(scores.max())
    if cases.scale not in ("probability", "percent"):
        yield from _on_filled_scores(scores, least, events, "events", "with the lowest risk")
        yield from _on_filled_scores(scores, most, ~events, "non-events", "with the highest risk")
        return
    top = 100 if cases.scale == "percent" else 1
    if least <= _CLIPPED * top:
        yield from _on_filled_scores(scores, least, events, "events", f"scored {least:.15g}")
    if most >= (1 - _CLIPPED) * top:
        yield from _on_filled_scores(scores, most, ~events, "non-events", f"scored {most:.15g}")


def _on_filled_scores(
    scores: Floats, end: float, is_wrong: Mask, noun: str, which: str
) -> Iterator[Note]:
    """A true 0 or 1 is less often wrong than the scores near it, and a filled gap more often."""
    is_end = scores == end
    errors = int(np.count_nonzero(is_wrong & is_end))
    if is_end.all() or not is_much(errors, of=int(np.count_nonzero(is_wrong))):
        return
    distance = np.abs(scores - end)
    is_near = ~is_end & (distance <= np.quantile(distance[~is_end], _NEAREST))
    at_end, nearby = is_wrong[is_end].mean(), is_wrong[is_near].mean()
    error = np.sqrt(at_end * (1 - at_end) / is_end.sum() + nearby / is_near.sum())
    if at_end - nearby > 3 * error:
        message = (
            f"Of the {int(is_end.sum()):,} rows {which}, {at_end:.0%} are {noun}, against "
            f"{nearby:.0%} of the rows nearest to them. If gaps were filled in with that score, "
            "score those rows."
        )
        yield Note("scores_filled", message)


def _on_groups_of_one_class(cases: Cases, risks: Floats, least: int) -> Iterator[Note]:
    """Groups with fewer rows of a class than `least` are skipped, however large they are."""
    copies = np.ones(len(risks)) if cases.sampling.count is None else cases.sampling.count
    for outcome, noun, chances in ((EVENT, "event", risks), (NON_EVENT, "non-event", 1 - risks)):
        seen, promised = copies * (cases.outcomes == outcome), copies * chances
        if not promised.any():
            continue
        for by, grouping in cases.groups.items():
            found = np.bincount(grouping.codes, seen)
            # Scaled to the rate of all rows, so that a model need only rank.
            expected = np.bincount(grouping.codes, promised) * seen.sum() / promised.sum()
            expected[(found >= least) | (found >= _LEFT * expected)] = 0
            if expected[worst := expected.argmax()] >= _EXPECTED:
                message = (
                    f"{group_label(by, grouping.values[worst])} has "
                    f"{counted(int(found[worst]), noun)}, where its scores lead to expect about "
                    f"{expected[worst]:,.0f}, and {arg.min_per_class} would skip it. Check its "
                    "labels."
                )
                yield Note("group_of_one_class", message)
